// Every series, with search and filters.

const STATES = new Map([
  ["failing", "Failing"],
  ["worse", "Worse"],
  ["red", "Failed the gate"],
  ["drifting", "Drifting"],
  ["watch", "Worse in the last run"],
  ["gone", "Gone"],
  ["better", "Better lately"],
  ["steady", "Steady"],
  ["young", "Too few runs"],
]);

async function listView() {
  const catalog = await load("catalog");
  const all = catalog
    .flatMap((series) => series.traces.map((trace) => ({ series, trace })))
    .sort((one, other) => naturalOrder(one.series.title, other.series.title));
  const rank = ({ trace }) => [...STATES.keys()].indexOf(trace.state);
  const size = ({ trace }) => Math.abs(trace.step?.change ?? 0);
  const orders = new Map([
    ["", (one, other) => rank(one) - rank(other) || size(other) - size(one)],
    ["name", () => 0],
    ["noise", (one, other) => (other.trace.noise ?? 0) - (one.trace.noise ?? 0)],
  ]);

  function chosen() {
    const found = searchTest();
    const wanted = ({ series, trace }) =>
      found(series.title) &&
      passes("testbed", testbedName(trace.testbed)) &&
      passes("state", trace.state) &&
      passes("metric", series.metric) &&
      (!series.secondary || param("secondary") || param("metric"));
    return all.filter(wanted).sort(orders.get(param("order")) ?? orders.get(""));
  }

  const row = ({ series, trace }) =>
    el(
      "tr",
      nameCell({ series: series.title, testbed: trace.testbed }, [
        trace.failure,
        ...(trace.step ? stepRemarks(trace.step) : []),
      ]),
      el("td.picture", sparkline(trace.spark, trace.step ? stepTone(trace.step) : "quiet")),
      el("td.figure", amount(currentValue(trace), series.unit)),
      el("td.figure.quiet.extra", noiseWords(trace.noise)),
      el("td.state", statePill(trace)),
    );
  const headings = [
    ["name", "Series"],
    ["picture", "Recent runs"],
    ["figure", "Latest"],
    ["figure.extra", "Noise"],
    ["state", "State"],
  ];
  const results = el("div");
  const update = () => fill(results, longTable(headings, chosen(), row, "series"));
  const metrics = distinct(catalog.map((series) => series.metric));
  const csv = () => [
    ["series", "testbed", "metric", "unit", "latest", "level", "noise", "state"],
    ...chosen().map(({ series, trace }) => [
      series.title,
      testbedName(trace.testbed),
      series.metric,
      series.unit,
      currentValue(trace),
      trace.level,
      trace.noise,
      trace.state,
    ]),
  ];
  update();
  return [
    heading("Series"),
    el(
      "div.controls",
      searchBox(update),
      testbedFilter(update),
      choice("state", "State", [["", "Any state"], ...STATES], update),
      metrics.length > 1 && choice("metric", "Metric", [["", "All metrics"], ...sameWords(metrics)], update),
      choice(
        "order",
        "Order",
        [
          ["", "Worst first"],
          ["name", "By name"],
          ["noise", "Noisiest first"],
        ],
        update,
      ),
      secondaryFilter(catalog, update),
      csvButton("series", csv),
    ),
    results,
  ];
}
