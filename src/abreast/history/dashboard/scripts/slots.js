// The horizontal axis for the runs of several testbeds. Each keeps its order, and runs of one commit share a position.

/** @import { Run } from "./types.js" */

/** @typedef {Run & { indexes: number[] }} Slot A position on the axis. `indexes` has each line's run there, if any. */

/**
 * Merges the runs of several lines into one sequence of slots.
 * @param {{ runs: Run[] }[]} lines
 */
export function slotsOf(lines) {
  /** @type {Slot[]} */
  let slots = [];
  lines.forEach(({ runs }, line) => {
    slots = mergeRuns(slots, runs, line);
  });
  return slots;
}

/**
 * Merges the runs of one more line into the slots.
 * @param {Slot[]} slots
 * @param {Run[]} runs
 * @param {number} line
 */
function mergeRuns(slots, runs, line) {
  const remainingSlots = new Set(slots.map((slot) => slot.ref));
  const remainingRuns = new Set(runs.map((run) => run.ref));
  const merged = [];
  let [slotIndex, runIndex] = [0, 0];
  while (slotIndex < slots.length || runIndex < runs.length) {
    const [slot, run] = [slots[slotIndex], runs[runIndex]];
    const same = slot?.ref === run?.ref;
    const slotFirst =
      !run || (slot && !same && isSlotFirst(slot, run, remainingRuns.has(slot.ref), remainingSlots.has(run.ref)));
    /** @type {Slot} */
    const next =
      same || slotFirst ? slots[slotIndex++] : { ref: run.ref, commit: run.commit, time: run.time, indexes: [] };
    if (same || slotFirst) remainingSlots.delete(slot.ref);
    if (!slotFirst) {
      next.indexes[line] = runIndex++;
      remainingRuns.delete(run.ref);
    }
    merged.push(next);
  }
  return merged;
}

/**
 * Returns whether the slot goes before the run. If only one has a later match, it goes second; otherwise time decides.
 * @param {Slot} slot
 * @param {Run} run
 * @param {boolean} slotHasMatch
 * @param {boolean} runHasMatch
 */
function isSlotFirst(slot, run, slotHasMatch, runHasMatch) {
  return slotHasMatch === runHasMatch ? (slot.time ?? 0) <= (run.time ?? 0) : runHasMatch;
}
