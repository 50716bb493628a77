// Every step of every series.

async function stepsView() {
  const all = await load("steps");
  const kindOf = (step) => (step.worse == null ? "moved" : directionWord(step.worse));
  const size = (step) => Math.abs(step.change ?? Number.MAX_VALUE);
  const largestFirst = (one, other) => size(other) - size(one);
  const newestFirst = (one, other) =>
    other.run.time - one.run.time || other.index - one.index || largestFirst(one, other);

  function chosen() {
    const found = searchTest();
    const wanted = (step) =>
      found(step.series) &&
      passes("testbed", testbedName(step.testbed)) &&
      passes("kind", kindOf(step)) &&
      passes("run", step.run.ref) &&
      (step.recent || !param("when")) &&
      (!step.small || param("size")) &&
      (!step.secondary || param("secondary"));
    return all.filter(wanted).sort(param("order") === "size" ? largestFirst : newestFirst);
  }

  const row = (step) =>
    el(
      "tr",
      nameCell(step, [...stepRemarks(step), step.coincides && `Coincides with ${step.coincides}`]),
      el("td.picture", commitLink(step.testbed, step.run), " ", el("span.quiet", day(step.run.time))),
      el("td.figure", fromTo(step.before, step.after, step.unit)),
      el("td.state", stepPill(step)),
    );
  const headings = [
    ["name", "Series"],
    ["picture", "First run after"],
    ["figure", "Level"],
    ["state", "Change"],
  ];
  const results = el("div");
  const update = () =>
    fill(
      results,
      all.length ? longTable(headings, chosen(), row, "step") : el("p.card.empty", "No series has a step."),
    );
  const csv = () => [
    [
      "series",
      "testbed",
      "last_before",
      "first_after",
      "time",
      "unit",
      "before",
      "after",
      "change",
      "kind",
      "coincides",
      "accepted",
    ],
    ...chosen().map((step) => [
      step.series,
      testbedName(step.testbed),
      step.previous.commit ?? step.previous.ref,
      step.run.commit ?? step.run.ref,
      isoTime(step.run.time),
      step.unit,
      step.before,
      step.after,
      step.change,
      kindOf(step),
      step.coincides,
      step.accepted,
    ]),
  ];
  const kinds = [
    ["", "Either way"],
    ["worse", "Worse"],
    ["better", "Better"],
    ["moved", "No direction"],
  ];
  update();
  return [
    heading("Steps", "A step is a lasting change of level. A spike is none."),
    el(
      "div.controls",
      searchBox(update),
      testbedFilter(update),
      choice("kind", "Direction", kinds, update),
      choice(
        "when",
        "Period",
        [
          ["", "All time"],
          ["lately", "Lately"],
        ],
        update,
      ),
      param("run") &&
        choice(
          "run",
          "Run",
          [
            ["", "Any run"],
            [param("run"), `At ${param("run")}`],
          ],
          update,
        ),
      choice(
        "order",
        "Order",
        [
          ["", "Newest first"],
          ["size", "Largest first"],
        ],
        update,
      ),
      all.some((step) => step.small) &&
        choice(
          "size",
          "Size",
          [
            ["", "Past the threshold"],
            ["any", "Any size"],
          ],
          update,
        ),
      secondaryFilter(all, update),
      csvButton("steps", csv),
    ),
    results,
  ];
}
