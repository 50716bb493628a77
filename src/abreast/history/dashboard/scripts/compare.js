// The comparison of two runs of one testbed, series by series.

/** @import { Tone } from "./marks.js" */
/** @import { Run, RunsFile, Series, Trace } from "./types.js" */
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
} from "./controls.js";
import { csvButton } from "./csv.js";
import { findRun, load, overview, testbedName, testbedNames } from "./data.js";
import { el, setChildren } from "./dom.js";
import { formatChange, formatDateTime, formatNoise, formatValues, relativeChange } from "./format.js";
import { arrow, command, commitLink, directionLabel, nameCell, pill } from "./marks.js";
import { overviewView } from "./overview.js";
import { param, setParams } from "./route.js";

/** @typedef {{ value: number | null, failure?: string }} Result One series in one run. */
/** @typedef {(traceNumber: number) => Result} ResultLookup */
/** @typedef {keyof typeof OUTCOMES} Outcome */
/**
 * @typedef {object} ComparedRow
 * @property {Series} series
 * @property {Trace} trace
 * @property {Result} base
 * @property {Result} head
 * @property {number | null} change
 * @property {Outcome} outcome
 */

const DEVIATIONS = 3 * Math.SQRT2; // Three standard deviations of the difference between two runs.

/**
 * The colour and symbol of each outcome, in the order of the table. With no symbol, an arrow is shown.
 * @satisfies {Record<string, [tone: Tone, symbol: string | null]>}
 */
const OUTCOMES = {
  failed: ["bad", "✕"],
  worse: ["bad", null],
  gone: ["warn", "∅"],
  better: ["good", null],
  changed: ["quiet", null],
  fixed: ["good", "✓"],
  new: ["quiet", "+"],
  "noise unknown": ["quiet", "?"],
  "within noise": ["quiet", "≈"],
  "under threshold": ["quiet", "="],
};
const COLUMNS = {
  name: "Series",
  "picture.figure": "Base → head",
  figure: "Change",
  "figure.extra": "Noise",
  state: "Outcome",
};

/**
 * Loads the results of one run.
 * @param {number} testbed
 * @param {number} index
 * @returns {Promise<ResultLookup>}
 */
async function loadRun(testbed, index) {
  const { runsInAFile } = overview();
  const { values, failures } = await load(`values-${testbed}-${Math.floor(index / runsInAFile)}`);
  const reasons = new Map(failures.filter(([run]) => run === index).map(([, number, reason]) => [number, reason]));
  return (number) => ({ value: values[index % runsInAFile][number], failure: reasons.get(number) });
}

/**
 * Loads the results of one run, and takes any that it lacks from the nearest other run of its commit.
 * A suite may be recorded in parts.
 * @param {number} testbed
 * @param {Run[]} runs
 * @param {number} index
 * @param {number} otherIndex The run that it is compared with. If that has the same commit, only `index` is used.
 * @returns {Promise<ResultLookup>}
 */
async function loadCommit(testbed, runs, index, otherIndex) {
  const { commit } = runs[index];
  const nearestFirst = [...runs.keys()]
    .filter((run) => run === index || (commit && commit === runs[run].commit && commit !== runs[otherIndex].commit))
    .sort((a, b) => Math.abs(a - index) - Math.abs(b - index));
  const parts = await Promise.all(nearestFirst.map((run) => loadRun(testbed, run)));
  return (number) =>
    parts.map((part) => part(number)).find(({ value, failure }) => value != null || failure != null) ?? { value: null };
}

/**
 * Classifies the change between two results. Returns null if neither run has the series.
 * @param {Series} series
 * @param {Trace} trace
 * @param {Result} base
 * @param {Result} head
 * @returns {Outcome | null}
 */
function outcomeOf(series, trace, base, head) {
  if (head.failure != null) return "failed";
  if (head.value == null) return base.value == null && base.failure == null ? null : "gone";
  if (base.value == null) return base.failure == null ? "new" : "fixed";
  const difference = Math.abs(head.value - base.value);
  if (!difference || difference < trace.threshold * Math.abs(base.value)) return "under threshold";
  if (trace.noise == null) return "noise unknown";
  if (difference < DEVIATIONS * trace.noise * Math.sqrt(Math.abs(base.value * head.value))) return "within noise";
  return directionLabel(series.better ? head.value > base.value === (series.better === "lower") : null);
}

/**
 * Compares every series of a testbed between two runs. The rows are sorted by outcome, then by size of change.
 * @param {Series[]} catalog
 * @param {number} testbed
 * @param {Run[]} runs
 * @param {number} baseIndex
 * @param {number} headIndex
 * @returns {Promise<ComparedRow[]>}
 */
async function compareRuns(catalog, testbed, runs, baseIndex, headIndex) {
  const [baseOf, headOf] = await Promise.all([
    loadCommit(testbed, runs, baseIndex, headIndex),
    loadCommit(testbed, runs, headIndex, baseIndex),
  ]);
  const order = Object.keys(OUTCOMES);
  return catalog
    .flatMap((series) =>
      series.traces
        .filter((trace) => trace.testbed === testbed)
        .flatMap((trace) => {
          const [base, head] = [baseOf(trace.number), headOf(trace.number)];
          const outcome = outcomeOf(series, trace, base, head);
          return outcome
            ? [{ series, trace, base, head, change: relativeChange(base.value, head.value), outcome }]
            : [];
        }),
    )
    .sort(
      (a, b) =>
        order.indexOf(a.outcome) - order.indexOf(b.outcome) || Math.abs(b.change ?? 0) - Math.abs(a.change ?? 0),
    );
}

/**
 * Describes how the machine and labels differ between two runs, in the facts that the history records as changes.
 * @param {RunsFile} file
 * @param {[base: number, head: number]} indexes
 */
function setupDifferences({ runs, setups }, ...indexes) {
  const [before, after] = indexes.map((index) => new Map(setups[runs[index].setup]));
  const changes = runs.slice(Math.min(...indexes) + 1, Math.max(...indexes) + 1).flatMap((run) => run.changes ?? []);
  return unique([...before.keys(), ...after.keys()])
    .filter((name) => before.get(name) !== after.get(name) && changes.some((change) => change.startsWith(`${name} `)))
    .map((name) => `${name} ${before.get(name) ?? "none"} to ${after.get(name) ?? "none"}`);
}

/**
 * Creates the text field that selects one side's run.
 * @param {"base" | "head"} name
 * @param {string} label
 * @param {string} text
 * @param {(refs: Record<string, string>) => void} selectRuns
 */
function commitField(name, label, text, selectRuns) {
  /** @type {HTMLInputElement} */
  const input = el("input.commit", {
    type: "text",
    name,
    value: text,
    placeholder: text,
    list: "runs",
    spellcheck: "false",
    autocapitalize: "off",
    // Clear the field, because a browser suggests only the runs that match its text.
    onpointerdown: () => input.value === text && (input.value = ""),
    onblur: () => (input.value ||= text),
    onchange: () => input.value.trim() && selectRuns({ [name]: input.value.trim() }),
  });
  return el("label", label, input);
}

/** @param {() => void} rerender */
export async function compareView(rerender) {
  if (!overview().testbeds.length) return overviewView();
  const testbed = Math.max(0, testbedNames().indexOf(param("testbed")));
  const [catalog, runsFile] = await Promise.all([load("catalog"), load(`runs-${testbed}`)]);
  const { runs } = runsFile;
  const newest = runs[runs.length - 1];
  const earlier = runs.findLast((run) => run.commit !== newest.commit) ?? runs.at(-2) ?? runs[0];
  const refs = { base: param("base") || earlier.ref, head: param("head") || newest.ref };
  const [baseIndex, headIndex] = [findRun(runs, refs.base), findRun(runs, refs.head)];
  /** @param {Record<string, string>} changed */
  const selectRuns = (changed) => {
    setParams({ ...refs, ...changed });
    rerender();
  };
  const suggestions = runs.toReversed().map((run) => el("option", { value: run.ref }, formatDateTime(run.time)));
  const header = [
    heading(
      "Compare",
      "Two stored runs, one value a side. A change counts when it passes both the threshold and the series' noise.",
    ),
    el(
      "div.controls",
      dropdown("testbed", "Testbed", asOptions(testbedNames()), rerender),
      commitField("base", "Base", refs.base, selectRuns),
      commitField("head", "Head", refs.head, selectRuns),
      el("button", { name: "swap", onclick: () => selectRuns({ base: refs.head, head: refs.base }) }, "Swap"),
      el("datalist", { id: "runs" }, suggestions),
    ),
  ];
  if (baseIndex < 0 || headIndex < 0) {
    const message = [
      el("code", baseIndex < 0 ? refs.base : refs.head),
      ` names no run on ${testbedName(testbed)}. Give the start of a recorded commit's hash, or pick one from the list.`,
    ];
    return [header, el("p.card.empty", { role: "alert" }, message)];
  }
  const rows = await compareRuns(catalog, testbed, runs, baseIndex, headIndex);
  const [base, head] = [runs[baseIndex], runs[headIndex]];
  const differences = setupDifferences(runsFile, baseIndex, headIndex);
  const compare = command("compare", base, head);
  /** @param {Run} run */
  const side = (run) => [commitLink(testbed, run), run.time != null && ` (${formatDateTime(run.time)})`];
  return [
    header,
    el("p", "From ", side(base), " to ", side(head), ".", compare && [" To be sure, measure them in pairs: ", compare]),
    differences.length > 0 && el("p.warn", `◆ More than the code differs: ${differences.join("; ")}.`),
    comparisonTable(catalog, testbed, rows, head),
  ];
}

/**
 * Creates the table of compared series, with its filters.
 * @param {Series[]} catalog
 * @param {number} testbed
 * @param {ComparedRow[]} rows
 * @param {Run} headRun
 */
function comparisonTable(catalog, testbed, rows, headRun) {
  function matchingRows() {
    const matchesSearch = searchMatcher();
    return rows.filter(
      ({ series, outcome }) =>
        matchesSearch(series.title) && matchesParam("outcome", outcome) && (!series.secondary || param("secondary")),
    );
  }
  /** @param {ComparedRow} row */
  const renderRow = ({ series, trace, base, head, change, outcome }) => {
    const [tone, symbol] = OUTCOMES[outcome];
    const figures = formatValues([base.value, head.value], series.unit);
    const [before, after] = [base, head].map((side, index) => (side.failure == null ? figures[index] : "failed"));
    return el(
      "tr",
      nameCell({ series: series.title, testbed, run: headRun }, [head.failure], false),
      el("td.picture.figure", `${before} → ${after}`),
      el(`td.figure.${tone}`, formatChange(change)),
      el("td.figure.quiet.extra", formatNoise(trace.noise)),
      el("td.state", pill(tone, symbol ?? arrow(base.value ?? 0, head.value ?? 0), outcome)),
    );
  };
  const results = el("div");
  const update = () => setChildren(results, pagedTable(COLUMNS, matchingRows(), renderRow, "series"));
  const outcomes = unique([...rows.map(({ outcome }) => outcome), param("outcome")].filter(Boolean));
  const csv = () => [
    ["series", "testbed", "unit", "base", "head", "change", "noise", "outcome"],
    ...matchingRows().map((row) => [
      row.series.title,
      testbedName(testbed),
      row.series.unit,
      row.base.value,
      row.head.value,
      row.change,
      row.trace.noise,
      row.outcome,
    ]),
  ];
  update();
  const outcomeFilter = dropdown("outcome", "Outcome", [["", "Any outcome"], ...asOptions(outcomes)], update);
  return [
    el("div.controls", searchBox(update), outcomeFilter, secondaryFilter(catalog, update), csvButton("compare", csv)),
    results,
  ];
}
