// Two runs of one testbed, series by series.

const DEVIATIONS = 3 * Math.SQRT2; // Three standard deviations of the gap between two runs.
const OUTCOMES = new Map([
  ["failed", ["bad", "✕"]],
  ["worse", ["bad"]],
  ["gone", ["warn", "∅"]],
  ["better", ["good"]],
  ["changed", ["quiet"]],
  ["fixed", ["good", "✓"]],
  ["new", ["quiet", "+"]],
  ["noise unknown", ["quiet", "?"]],
  ["within noise", ["quiet", "≈"]],
  ["under threshold", ["quiet", "="]],
]);

async function loadRun(testbed, index) {
  const { values, failures } = await load(`values-${testbed}-${Math.floor(index / site.runsInAFile)}`);
  const reasons = new Map(failures.filter(([run]) => run === index).map(([, number, reason]) => [number, reason]));
  return (number) => ({ value: values[index % site.runsInAFile][number], failure: reasons.get(number) });
}

/** A suite may be recorded in parts, so what a run lacks is looked for in the other runs of its commit. */
async function loadCommit(testbed, runs, index, otherIndex) {
  const { commit } = runs[index];
  const isPart = (place) =>
    place === index || (commit && commit === runs[place].commit && commit !== runs[otherIndex].commit);
  const nearest = [...runs.keys()].filter(isPart).sort((one, other) => Math.abs(one - index) - Math.abs(other - index));
  const parts = await Promise.all(nearest.map((place) => loadRun(testbed, place)));
  return (number) =>
    parts.map((part) => part(number)).find(({ value, failure }) => value != null || failure != null) ?? {};
}

function outcomeOf(series, trace, base, head) {
  if (head.failure != null) return "failed";
  if (head.value == null) return base.value == null && base.failure == null ? null : "gone";
  if (base.value == null) return base.failure == null ? "new" : "fixed";
  const gap = Math.abs(head.value - base.value);
  if (!gap || gap < trace.threshold * Math.abs(base.value)) return "under threshold";
  if (trace.noise == null) return "noise unknown";
  if (gap < DEVIATIONS * trace.noise * Math.sqrt(Math.abs(base.value * head.value))) return "within noise";
  return directionWord(series.better ? head.value > base.value === (series.better === "lower") : null);
}

async function comparedRows(catalog, testbed, runs, baseIndex, headIndex) {
  const [baseOf, headOf] = await Promise.all([
    loadCommit(testbed, runs, baseIndex, headIndex),
    loadCommit(testbed, runs, headIndex, baseIndex),
  ]);
  const rank = (row) => [...OUTCOMES.keys()].indexOf(row.outcome);
  return catalog
    .flatMap((series) =>
      series.traces
        .filter((trace) => trace.testbed === testbed)
        .map((trace) => {
          const [base, head] = [baseOf(trace.number), headOf(trace.number)];
          return {
            series,
            trace,
            base,
            head,
            change: changeOf(base.value, head.value),
            outcome: outcomeOf(series, trace, base, head),
          };
        }),
    )
    .filter((row) => row.outcome)
    .sort((one, other) => rank(one) - rank(other) || Math.abs(other.change) - Math.abs(one.change));
}

/** Only in the facts that the history counts as a change of machine. */
function setupDifferences(setups, runs, ...ends) {
  const [before, after] = ends.map((index) => new Map(setups[runs[index].setup]));
  const changes = runs.slice(Math.min(...ends) + 1, Math.max(...ends) + 1).flatMap((run) => run.changes ?? []);
  return distinct([...before.keys(), ...after.keys()])
    .filter((name) => before.get(name) !== after.get(name) && changes.some((change) => change.startsWith(`${name} `)))
    .map((name) => `${name} ${before.get(name) ?? "none"} to ${after.get(name) ?? "none"}`);
}

function commitField(name, label, text, go) {
  return el(
    "label",
    label,
    el("input.commit", {
      type: "text",
      name,
      value: text,
      placeholder: text,
      list: "runs",
      spellcheck: "false",
      autocapitalize: "off",
      // A browser offers only the runs that fit what is in the field.
      onpointerdown: ({ target }) => target.value === text && (target.value = ""),
      onblur: ({ target }) => (target.value ||= text),
      onchange: ({ target }) => target.value.trim() && go({ [name]: target.value.trim() }),
    }),
  );
}

async function compareView() {
  if (!site.testbeds.length) return overviewView();
  const testbed = Math.max(0, testbedPlace(param("testbed")));
  const [catalog, { runs, setups }] = await Promise.all([load("catalog"), load(`runs-${testbed}`)]);
  const earlier = runs.findLast((run) => run.commit !== runs.at(-1).commit) ?? runs.at(-2) ?? runs[0];
  const texts = { base: param("base") || earlier.ref, head: param("head") || runs.at(-1).ref };
  const [baseIndex, headIndex] = [findRun(runs, texts.base), findRun(runs, texts.head)];
  const go = (values) => {
    setParams({ ...texts, ...values });
    render();
  };
  const top = [
    heading(
      "Compare",
      "Two stored runs, one value a side. A change counts when it passes both the threshold and the series' noise.",
    ),
    el(
      "div.controls",
      choice("testbed", "Testbed", sameWords(testbedNames()), render),
      commitField("base", "Base", texts.base, go),
      commitField("head", "Head", texts.head, go),
      el("button", { name: "swap", onclick: () => go({ base: texts.head, head: texts.base }) }, "Swap"),
      el(
        "datalist",
        { id: "runs" },
        runs.toReversed().map((run) => el("option", { value: run.ref }, minute(run.time))),
      ),
    ),
  ];
  if (baseIndex < 0 || headIndex < 0) {
    const missing = el("code", baseIndex < 0 ? texts.base : texts.head);
    const words = [
      missing,
      ` names no run on ${testbedName(testbed)}. Give the start of a recorded commit's hash, or pick one from the list.`,
    ];
    return [top, el("p.card.empty", { role: "alert" }, words)];
  }
  const rows = await comparedRows(catalog, testbed, runs, baseIndex, headIndex);
  const [base, head] = [runs[baseIndex], runs[headIndex]];
  const differences = setupDifferences(setups, runs, baseIndex, headIndex);
  const race = command("compare", base, head);
  const side = (run) => [commitLink(testbed, run), run.time != null && ` (${minute(run.time)})`];
  return [
    top,
    el("p", "From ", side(base), " to ", side(head), ".", race && [" For proof, race them: ", race]),
    differences.length > 0 && el("p.warn", `◆ More than the code differs: ${differences.join("; ")}.`),
    comparedTable(catalog, testbed, rows, head),
  ];
}

function comparedTable(catalog, testbed, rows, headRun) {
  function chosen() {
    const found = searchTest();
    return rows.filter(
      ({ series, outcome }) =>
        found(series.title) && passes("outcome", outcome) && (!series.secondary || param("secondary")),
    );
  }
  const row = ({ series, trace, base, head, change, outcome }) => {
    const [tone, sign] = OUTCOMES.get(outcome);
    const figures = amounts([base.value, head.value], series.unit);
    const [before, after] = [base, head].map((side, place) => (side.failure == null ? figures[place] : "failed"));
    return el(
      "tr",
      nameCell({ series: series.title, testbed, run: headRun }, [head.failure], false),
      el("td.picture.figure", `${before} → ${after}`),
      el(`td.figure.${tone}`, percent(change)),
      el("td.figure.quiet.extra", noiseWords(trace.noise)),
      el("td.state", pill(tone, sign ?? arrow(base.value, head.value), outcome)),
    );
  };
  const headings = [
    ["name", "Series"],
    ["picture.figure", "Base → head"],
    ["figure", "Change"],
    ["figure.extra", "Noise"],
    ["state", "Outcome"],
  ];
  const results = el("div");
  const update = () => fill(results, longTable(headings, chosen(), row, "series"));
  const outcomes = distinct([...rows.map(({ outcome }) => outcome), param("outcome")].filter(Boolean));
  const csv = () => [
    ["series", "testbed", "unit", "base", "head", "change", "noise", "outcome"],
    ...chosen().map((one) => [
      one.series.title,
      testbedName(testbed),
      one.series.unit,
      one.base.value,
      one.head.value,
      one.change,
      one.trace.noise,
      one.outcome,
    ]),
  ];
  update();
  const outcomeFilter = choice("outcome", "Outcome", [["", "Any outcome"], ...sameWords(outcomes)], update);
  return [
    el("div.controls", searchBox(update), outcomeFilter, secondaryFilter(catalog, update), csvButton("compare", csv)),
    results,
  ];
}
