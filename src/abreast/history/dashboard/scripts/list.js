// The list of all series, with search and filters.

/** @import { Series, State, Trace } from "./types.js" */
import { unique } from "./arrays.js";
import {
  asOptions,
  dropdown,
  heading,
  matchesParam,
  pagedTable,
  searchBox,
  searchMatcher,
  secondaryFilter,
  testbedFilter,
} from "./controls.js";
import { csvButton } from "./csv.js";
import { load, testbedName } from "./data.js";
import { el, setChildren } from "./dom.js";
import { formatNoise, formatValue, naturalOrder } from "./format.js";
import { currentValue, nameCell, sparkline, statePill, stepNotes, stepTone } from "./marks.js";
import { param } from "./route.js";

/** @typedef {{ series: Series, trace: Trace }} SeriesRow */

/**
 * The label of each state, worst first.
 * @type {Record<State, string>}
 */
const STATES = {
  failing: "Failing",
  worse: "Worse",
  red: "Failed the gate",
  drifting: "Drifting",
  watch: "Worse in the last run",
  gone: "Gone",
  better: "Better lately",
  steady: "Steady",
  young: "Too few runs",
};
const ORDERS = Object.entries({ "": "Worst first", name: "By name", noise: "Noisiest first" });
const COLUMNS = { name: "Series", picture: "Recent runs", figure: "Latest", "figure.extra": "Noise", state: "State" };

/**
 * Returns the comparison function for one of ORDERS, to sort rows that are in order of name.
 * @param {string} order
 * @returns {(a: SeriesRow, b: SeriesRow) => number}
 */
function comparator(order) {
  if (order === "name") return () => 0;
  if (order === "noise") return (a, b) => (b.trace.noise ?? 0) - (a.trace.noise ?? 0);
  const states = Object.keys(STATES);
  return ({ trace: a }, { trace: b }) =>
    states.indexOf(a.state) - states.indexOf(b.state) || Math.abs(b.step?.change ?? 0) - Math.abs(a.step?.change ?? 0);
}

/** @param {SeriesRow} row */
function renderRow({ series, trace }) {
  const notes = [trace.failure, ...(trace.step ? stepNotes(trace.step) : [])];
  return el(
    "tr",
    nameCell({ series: series.title, testbed: trace.testbed }, notes),
    el("td.picture", sparkline(trace.spark, trace.step ? stepTone(trace.step) : "quiet")),
    el("td.figure", formatValue(currentValue(trace), series.unit)),
    el("td.figure.quiet.extra", formatNoise(trace.noise)),
    el("td.state", statePill(trace)),
  );
}

export async function listView() {
  const catalog = await load("catalog");
  const rows = catalog
    .flatMap((series) => series.traces.map((trace) => ({ series, trace })))
    .sort((a, b) => naturalOrder(a.series.title, b.series.title));

  function matchingRows() {
    const matchesSearch = searchMatcher();
    return rows
      .filter(
        ({ series, trace }) =>
          matchesSearch(series.title) &&
          matchesParam("testbed", testbedName(trace.testbed)) &&
          matchesParam("state", trace.state) &&
          matchesParam("metric", series.metric) &&
          (!series.secondary || param("secondary") || param("metric")),
      )
      .sort(comparator(param("order")));
  }

  const results = el("div");
  const update = () => setChildren(results, pagedTable(COLUMNS, matchingRows(), renderRow, "series"));
  const metrics = unique(catalog.map((series) => series.metric));
  const csv = () => [
    ["series", "testbed", "metric", "unit", "latest", "level", "noise", "state"],
    ...matchingRows().map(({ series, trace }) => [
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
      dropdown("state", "State", [["", "Any state"], ...Object.entries(STATES)], update),
      metrics.length > 1 && dropdown("metric", "Metric", [["", "All metrics"], ...asOptions(metrics)], update),
      dropdown("order", "Order", ORDERS, update),
      secondaryFilter(catalog, update),
      csvButton("series", csv),
    ),
    results,
  ];
}
