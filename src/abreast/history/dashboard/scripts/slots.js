// One axis for the runs of several testbeds. Each keeps its order, and runs of the same commit share a slot.

/** A slot has the facts of its first run, and in `indexes` the run that each line has there. */
function slotsOf(lines) {
  let slots = [];
  lines.forEach(({ runs }, line) => {
    slots = withLine(slots, runs, line);
  });
  return slots;
}

function withLine(slots, runs, line) {
  const slotsAhead = new Set(slots.map((slot) => slot.ref));
  const runsAhead = new Set(runs.map((run) => run.ref));
  const merged = [];
  let [next, index] = [0, 0];
  while (next < slots.length || index < runs.length) {
    const [slot, run] = [slots[next], runs[index]];
    const same = slot?.ref === run?.ref;
    const slotFirst =
      !run || (slot && !same && comesFirst(slot, run, runsAhead.has(slot.ref), slotsAhead.has(run.ref)));
    const taken = same || slotFirst ? slots[next++] : { ref: run.ref, commit: run.commit, time: run.time, indexes: [] };
    if (same || slotFirst) slotsAhead.delete(slot.ref);
    if (!slotFirst) {
      taken.indexes[line] = index++;
      runsAhead.delete(run.ref);
    }
    merged.push(taken);
  }
  return merged;
}

/** What both have waits for its match. Otherwise the clock decides. */
function comesFirst(slot, run, slotIsShared, runIsShared) {
  return slotIsShared === runIsShared ? (slot.time ?? 0) <= (run.time ?? 0) : runIsShared;
}
