// The list of all steps, with search and filters.

/** @import { ListedStep, Step } from "./types.js" */
import {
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
import { formatDate, formatFromTo, formatIsoTime } from "./format.js";
import { commitLink, directionLabel, nameCell, stepNotes, stepPill, stepSize } from "./marks.js";
import { param } from "./route.js";

const KINDS = Object.entries({ "": "Either way", worse: "Worse", better: "Better", moved: "No direction" });
const PERIODS = Object.entries({ "": "All time", lately: "Lately" });
const ORDERS = Object.entries({ "": "Newest first", size: "Largest first" });
const SIZES = Object.entries({ "": "Past the threshold", any: "Any size" });
const COLUMNS = { name: "Series", picture: "First run after", figure: "Level", state: "Change" };

/** @param {Step} step */
const kindOf = (step) => (step.worse == null ? "moved" : directionLabel(step.worse));

/** @type {(a: Step, b: Step) => number} */
const largestFirst = (a, b) => stepSize(b) - stepSize(a);

/** @type {(a: Step, b: Step) => number} */
const newestFirst = (a, b) => (b.run.time ?? 0) - (a.run.time ?? 0) || b.index - a.index || largestFirst(a, b);

/** @param {ListedStep} step */
function renderRow(step) {
  return el(
    "tr",
    nameCell(step, [...stepNotes(step), step.coincides && `Coincides with ${step.coincides}`]),
    el("td.picture", commitLink(step.testbed, step.run), " ", el("span.quiet", formatDate(step.run.time))),
    el("td.figure", formatFromTo(step.before, step.after, step.unit)),
    el("td.state", stepPill(step)),
  );
}

export async function stepsView() {
  const steps = await load("steps");

  function matchingSteps() {
    const matchesSearch = searchMatcher();
    return steps
      .filter(
        (step) =>
          matchesSearch(step.series) &&
          matchesParam("testbed", testbedName(step.testbed)) &&
          matchesParam("kind", kindOf(step)) &&
          matchesParam("run", step.run.ref) &&
          (step.recent || !param("when")) &&
          (!step.small || param("size")) &&
          (!step.secondary || param("secondary")),
      )
      .sort(param("order") === "size" ? largestFirst : newestFirst);
  }

  const results = el("div");
  const update = () =>
    setChildren(
      results,
      steps.length
        ? pagedTable(COLUMNS, matchingSteps(), renderRow, "step")
        : el("p.card.empty", "No series has a step."),
    );
  const csv = () => [
    "series testbed last_before first_after time unit before after change kind coincides accepted".split(" "),
    ...matchingSteps().map((step) => [
      step.series,
      testbedName(step.testbed),
      step.previous.commit ?? step.previous.ref,
      step.run.commit ?? step.run.ref,
      formatIsoTime(step.run.time),
      step.unit,
      step.before,
      step.after,
      step.change,
      kindOf(step),
      step.coincides,
      step.accepted,
    ]),
  ];
  const run = param("run");
  update();
  return [
    heading("Steps", "A step is a lasting change of level. A spike is none."),
    el(
      "div.controls",
      searchBox(update),
      testbedFilter(update),
      dropdown("kind", "Direction", KINDS, update),
      dropdown("when", "Period", PERIODS, update),
      run &&
        dropdown(
          "run",
          "Run",
          [
            ["", "Any run"],
            [run, `At ${run}`],
          ],
          update,
        ),
      dropdown("order", "Order", ORDERS, update),
      steps.some((step) => step.small) && dropdown("size", "Size", SIZES, update),
      secondaryFilter(steps, update),
      csvButton("steps", csv),
    ),
    results,
  ];
}
