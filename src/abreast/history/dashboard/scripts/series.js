// One series: its chart, the chosen run, and its events.

async function loadLine(series, trace) {
  const [runs, own] = await Promise.all([
    load(`runs-${trace.testbed}`),
    load(`trace-${trace.testbed}-${trace.number}`),
  ]);
  return { ...runs, ...own, testbed: trace.testbed, noise: trace.noise, look: series.traces.indexOf(trace), slots: [] };
}

function chartViewOf(series, lines) {
  const slots = slotsOf(lines);
  slots.forEach((slot, place) => slot.indexes.forEach((index, line) => (lines[line].slots[index] = place)));
  const last = slots.length - 1;
  const slotNamed = (name, otherwise) => {
    const place = findRun(slots, param(name));
    return place < 0 ? otherwise : place;
  };
  const [from, to] = [slotNamed("from", 0), slotNamed("to", last)].sort((a, b) => a - b);
  const events = eventsOf(lines, series.unit);
  return { lines, slots, events, unit: series.unit, mode: param("scale"), from, to, selected: slotNamed("run", to) };
}

async function seriesView() {
  const series = (await load("catalog")).find(({ title }) => title === param("series"));
  if (!series) {
    const words = [
      "No series is named ",
      el("code", param("series")),
      ". ",
      el("a", { href: address("series") }, "See them all"),
      ".",
    ];
    return [heading("No such series"), el("p.card.empty", words)];
  }
  const named = series.traces.filter((trace) =>
    currentRoute().params.getAll("testbed").includes(testbedName(trace.testbed)),
  );
  const traces = named.length ? named : series.traces.slice(0, 1);
  const view = chartViewOf(series, await Promise.all(traces.map((trace) => loadLine(series, trace))));
  const details = el("div.details", { "aria-live": "polite" }, runDetails(view, series));
  const chart = new Chart(view, `Chart of ${series.title}`, () => {
    const { slots, from, to, selected } = view;
    setParams({
      from: from > 0 && slots[from].ref,
      to: to < slots.length - 1 && slots[to].ref,
      run: slots[selected].ref,
    });
    fill(details, runDetails(view, series));
  });
  const reveal = (slot) => {
    chart.select(slot);
    chart.node.focus();
  };
  return [
    heading(series.title, seriesFacts(series, traces)),
    series.traces.length > 1 && testbedChips(series, traces),
    el("div.card.figure-card", chartControls(series, chart), chart.node, legend(view), details),
    el(
      "p.hint",
      { id: "keys" },
      "Drag to zoom, and click for a run. Keys on the chart: ← → move, n and p go to the next and previous event, + and − zoom, 0 shows all.",
    ),
    el("h2", "Events"),
    eventTable(view, series.title, reveal),
  ];
}

function seriesFacts(series, traces) {
  const [trace] = traces;
  const alone = traces.length === 1;
  const facts = [
    alone && statePill(trace),
    series.traces.length === 1 && testbedName(trace.testbed),
    series.better ? `${series.better} is better` : "no known direction",
    series.unit && !UNITS.has(series.unit) && `in ${series.unit}`,
    alone && trace.noise != null && `noise ${noiseWords(trace.noise)}`,
    alone && `threshold ${share(trace.threshold)}`,
    series.params.length > 0 && el("a", { href: matrixAddress(series) }, "Matrix"),
  ];
  return joined(facts, " · ");
}

function testbedChips(series, shown) {
  const chip = (trace, look) => {
    const isShown = shown.includes(trace);
    const onclick = () => {
      const next = isShown ? shown.filter((other) => other !== trace) : [...shown, trace];
      if (!next.length) return;
      setParams({ testbed: next.map((one) => testbedName(one.testbed)) });
      render();
    };
    const attributes = { name: `testbed-${look}`, "aria-pressed": String(isShown), onclick };
    return el("button.chip", attributes, lineSample(look), " ", testbedName(trace.testbed));
  };
  return el("div.controls", { role: "group", "aria-label": "Testbeds to overlay" }, series.traces.map(chip));
}

function chartControls(series, chart) {
  const { view } = chart;
  const button = (sign, label, onclick) => el("button", { "aria-label": label, title: label, onclick }, sign);
  const rescale = () => {
    view.mode = param("scale");
    chart.draw();
  };
  const csvRows = (line) => {
    const failures = new Map(line.failures);
    return line.runs.flatMap((run, index) => {
      const shown = line.slots[index] >= view.from && line.slots[index] <= view.to;
      if (!shown || (line.values[index] == null && !failures.has(index))) return [];
      return [
        [
          series.title,
          testbedName(line.testbed),
          run.commit,
          isoTime(run.time),
          line.values[index],
          series.unit,
          failures.get(index),
          run.link,
        ],
      ];
    });
  };
  const csv = () => [
    ["series", "testbed", "commit", "time", "value", "unit", "failure", "link"],
    ...view.lines.flatMap(csvRows),
  ];
  return el(
    "div.controls",
    el(
      "span.buttons",
      button("←", "Earlier", () => chart.pan(-0.5)),
      button("−", "Zoom out", () => chart.zoom(2)),
      button("+", "Zoom in", () => chart.zoom(0.5)),
      button("→", "Later", () => chart.pan(0.5)),
      button("All", "All runs", () => chart.reset()),
    ),
    choice("scale", "Scale", SCALES, rescale),
    csvButton(series.title, csv),
  );
}

function legend({ lines, events }) {
  const kinds = new Set(events.map((event) => event.kind));
  const entry = (kind, tone, sign, words) => kinds.has(kind) && el("span", el(`b.${tone}`, sign), " ", words);
  const band = svg(
    `svg.sample.line-${lines[0].look % COLOURS}`,
    { width: 22, height: 12, "aria-hidden": "true" },
    svg("path.band", { d: "M0 0h22v12H0z" }),
    svg("path.level", { d: "M0 6h22" }),
  );
  return el(
    "p.legend.hint",
    el(
      "span",
      band,
      lines.some((line) => line.noise != null)
        ? ` level, and noise of ±${BAND_DEVIATIONS} standard deviations`
        : " level",
    ),
    entry("step", "quiet", "▲▼", "step"),
    entry("accepted", "warn", "✓", "accepted change"),
    entry("failed", "bad", "✕", "failed run"),
    entry("red", "bad", "!", "failed the gate"),
    entry("machine", "quiet", "◆", "machine or label changed"),
    el("span.off-scale", el("b", "∧"), " off the scale"),
  );
}
