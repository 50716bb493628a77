// Small elements that several views show: status labels, sparklines, links and commands.

/** @import { Content } from "./dom.js" */
/** @import { Run, Sparkline, Status, Step } from "./types.js" */
import { separated } from "./arrays.js";
import { hasSeveralTestbeds, overview, testbedName } from "./data.js";
import { el, svg } from "./dom.js";
import { formatChange, relativeChange } from "./format.js";
import { chartUrl } from "./route.js";

/** @typedef {"good" | "bad" | "warn" | "quiet"} Tone A CSS class that sets the colour. */

/** @type {(step: Step) => Tone} */
export const stepTone = (step) => {
  if (step.undone || step.small || step.worse == null) return "quiet";
  if (!step.worse) return "good";
  return step.accepted == null ? "bad" : "warn";
};

/**
 * Returns the size of a step, for sorting. A step with no relative change is the largest.
 * @param {Step} step
 */
export const stepSize = (step) => Math.abs(step.change ?? Number.MAX_VALUE);

/** @param {boolean | null} worse */
export const directionLabel = (worse) => (worse == null ? "changed" : worse ? "worse" : "better");

/** @type {(before: number, after: number) => string} */
export const arrow = (before, after) => (after > before ? "▲" : "▼");

/** @type {(tone: Tone, symbol: string, label: string) => HTMLElement} */
export const pill = (tone, symbol, label) =>
  el(`span.pill.${tone}`, el("span", { "aria-hidden": "true" }, symbol), " ", label);

/** @param {Step} step */
export const stepLabel = (step) => `${formatChange(step.change)} ${directionLabel(step.worse)}`.trim();

/** @param {Step} step */
export const stepPill = (step) => pill(stepTone(step), arrow(step.before, step.after), stepLabel(step));

/** @param {Step} step */
export const stepNotes = (step) => [
  step.small && "Under the threshold",
  step.undone && "Since undone",
  step.accepted != null && `Accepted: ${step.accepted}`,
];

/** @param {number} testbed */
export const testbedTag = (testbed) => hasSeveralTestbeds() && [" ", el("span.tag", testbedName(testbed))];

/** @param {Status} status */
export function statePill({ state, step, slide }) {
  if (state === "failing") return pill("bad", "✕", "failing");
  if (state === "red") return pill("bad", "!", "failed the gate");
  if (state === "gone") return pill("warn", "∅", "gone");
  if (slide) {
    const change = formatChange(relativeChange(...slide));
    if (state === "drifting") return pill("bad", arrow(...slide), `${change} drift`.trim());
    if (state === "watch") return pill("warn", "!", `${change} in last run`.trim());
  }
  if (step) return stepPill(step);
  return el("span.quiet", state === "young" ? "too few runs" : "steady");
}

/**
 * Returns the value of the latest run, or null if that run failed or lacks the series.
 * @param {Status} status
 */
export const currentValue = ({ state, latest }) => (state === "failing" || state === "gone" ? null : latest);

/**
 * Draws a sparkline.
 * @param {Sparkline} spark
 * @param {Tone} tone The colour of the last point, and of the line after the step.
 */
export function sparkline([heights, stepAt], tone) {
  const [width, height] = [132, 28];
  /** @param {number} index */
  const x = (index) => (2 + ((width - 5) * index) / Math.max(1, heights.length - 1)).toFixed(1);
  /** @param {number} index */
  const y = (index) => (height - 3 - ((height - 6) * heights[index]) / 99).toFixed(1);
  const points = heights.map((_, index) => `${x(index)},${y(index)}`);
  const last = heights.length - 1;
  return svg(
    "svg.spark",
    { width, height, "aria-hidden": "true" },
    svg("polyline.quiet", { points: points.slice(0, stepAt ?? undefined).join(" ") }),
    stepAt != null && svg(`polyline.after.${tone}`, { points: points.slice(Math.max(0, stepAt - 1)).join(" ") }),
    last >= 0 && svg(`circle.${tone}`, { cx: x(last), cy: y(last), r: 2 }),
  );
}

/** @param {Run} run */
export const runName = (run) => (run.commit ? run.commit.slice(0, 9) : run.ref.replace("-", " "));

/**
 * Shows a run's name, as a link to its commit if the repository has a web address.
 * @param {number} testbed
 * @param {Run} run
 */
export function commitLink(testbed, run) {
  const { commitUrl } = overview().testbeds[testbed];
  const name = el("code", { title: run.commit }, runName(run));
  return commitUrl && run.commit ? el("a", { href: commitUrl + encodeURIComponent(run.commit) }, name) : name;
}

/**
 * Returns a quoted glob that matches `name`. Characters that are unsafe in some shell become `?`.
 * @param {string} name
 */
export const shellPattern = (name) => `'${name.replace(/[^\p{L}\p{N} _.,:=/+()[\]<>-]/gu, "?")}'`;

/**
 * Shows an abreast command for two different commits. Returns null unless both are hexadecimal, and so safe to paste.
 * @param {string} subcommand
 * @param {Run} base
 * @param {Run} head
 */
export function command(subcommand, base, head, flags = "") {
  const hashes = [base.commit ?? "", head.commit ?? ""];
  if (base.commit === head.commit || !hashes.every((hash) => /^[0-9a-f]{7,}$/.test(hash))) return null;
  return el("code.command", `abreast ${subcommand} ${hashes.map((hash) => hash.slice(0, 12)).join(" ")}${flags}`);
}

/**
 * Creates a row's header cell: a link to the series' chart, with notes below it.
 * @param {{ series: string, testbed: number, run?: Run | null }} target
 * @param {Content[]} notes
 */
export function nameCell({ series, testbed, run }, notes, showTestbed = true) {
  const small = separated(notes, " · ");
  const link = el("a", { href: chartUrl(series, testbed, run) }, series);
  return el(
    "th.name",
    { scope: "row" },
    link,
    showTestbed && testbedTag(testbed),
    small.length > 0 && el("small", small),
  );
}
