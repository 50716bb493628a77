// What happened to a series, and what is known of one run: in the chart's tip, under it, and as a table.

/** Newest first. */
function eventsOf(lines, unit) {
  const events = lines.flatMap((line) => {
    const at = (index, kind, tone, sign, label, words, step) => ({
      slot: line.slots[index],
      run: line.runs[index],
      index,
      line,
      kind,
      tone,
      sign,
      label,
      words,
      step,
    });
    const stepText = (step) => joined([fromTo(step.before, step.after, unit), ...stepRemarks(step)], " · ").join("");
    return [
      ...line.steps.map((step) =>
        at(step.index, "step", stepTone(step), arrow(step.before, step.after), stepWords(step), stepText(step), step),
      ),
      ...line.failures.map(([index, reason]) => at(index, "failed", "bad", "✕", "failed", reason)),
      ...line.red.map((index) => at(index, "red", "bad", "!", "red", "It failed the gate.")),
      ...line.acceptances.map(([index, reason]) => at(index, "accepted", "warn", "✓", "accepted", reason)),
      ...line.runs.flatMap((run, index) =>
        run.changes ? [at(index, "machine", "quiet", "◆", "machine", run.changes.join("; "))] : [],
      ),
    ];
  });
  return events.sort((one, other) => other.slot - one.slot);
}

const eventLine = (event) => el("p", pill(event.tone, event.sign, event.label), " ", event.words);

function valueWords(line, index, unit) {
  if (line.values[index] != null) return amount(line.values[index], unit, 4);
  return line.failures.some(([run]) => run === index) ? "failed" : "no value";
}

function tipOf({ lines, slots, events, unit }, place) {
  const slot = slots[place];
  return [
    el("p.quiet", el("code", runName(slot)), " ", minute(slot.time)),
    lines.map((line, number) => {
      const index = slot.indexes[number];
      const name = lines.length > 1 && [lineSample(line.look), ` ${testbedName(line.testbed)} `];
      return index != null && el("p", name, el("b", valueWords(line, index, unit)));
    }),
    events
      .filter((event) => event.slot === place)
      .slice(0, 4)
      .map(eventLine),
  ];
}

function runDetails({ lines, slots, events, unit, selected }, series) {
  const flags = ` --series ${shellPattern(series.label)} --metric ${shellPattern(series.metric)}`;
  return lines.map((line, number) => {
    const index = slots[selected].indexes[number];
    if (index == null) return null;
    const [run, value, { testbed }] = [line.runs[index], line.values[index], line];
    const previous = line.values.findLastIndex((earlier, place) => place < index && earlier != null);
    const change = changeOf(line.values[previous], value);
    const own = events.filter((event) => event.line === line && event.index === index);
    const bisect =
      own.some((event) => event.step?.worse && event.step.accepted == null) &&
      command("bisect", line.runs[previous], run, flags);
    const setup = line.setups[run.setup];
    const facts = [
      [run.commit && "Commit ", commitLink(testbed, run)],
      minute(run.time),
      run.link && el("a", { href: run.link }, "CI run"),
      previous >= 0 &&
        el("a", { href: compareAddress(testbed, line.runs[previous], run) }, "Compare with the run before"),
    ];
    return el(
      "div.run",
      el(
        "p",
        el("b.value", valueWords(line, index, unit)),
        change != null && el("span.quiet", ` ${percent(change)} on the run before`),
        testbedTag(testbed),
      ),
      el("p", joined(facts, " · ")),
      own.map(eventLine),
      bisect && el("p", "To confirm it and name the commit: ", bisect),
      setup.length > 0 &&
        el(
          "details",
          el("summary.quiet", "Machine and labels"),
          el(
            "dl.facts",
            setup.map(([name, fact]) => [el("dt", name), el("dd", fact)]),
          ),
        ),
    );
  });
}

function eventTable({ events, lines }, title, reveal) {
  if (!events.length) return el("p.card.empty", "No step, failure or change of machine.");
  const row = (event) => {
    const onclick = (click) => {
      click.preventDefault();
      reveal(event.slot);
    };
    const href = chartAddress(title, event.line.testbed, event.run);
    return el(
      "tr",
      el("th.name", { scope: "row" }, event.words, lines.length > 1 && testbedTag(event.line.testbed)),
      el("td.picture", commitLink(event.line.testbed, event.run), " ", el("span.quiet", day(event.run.time))),
      el("td.figure", el("a", { href, onclick }, "Show")),
      el("td.state", pill(event.tone, event.sign, event.label)),
    );
  };
  return longTable(
    [
      ["name", "What"],
      ["picture", "Run"],
      ["figure", "Chart"],
      ["state", "Kind"],
    ],
    events,
    row,
    "event",
  );
}
