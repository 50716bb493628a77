// The range and the ticks of a chart's axes.

const SCALES = [
  ["", "Fit, without spikes"],
  ["all", "Fit every point"],
  ["zero", "From zero"],
  ["relative", "Relative to the start"],
];
const BAND_DEVIATIONS = 2;
const NEWEST_KEPT = 3;

function bandOf(level, noise) {
  const half = Math.abs(level) * BAND_DEVIATIONS * (noise ?? 0);
  return [level - half, level + half];
}

/** What each line's values are divided by, and the range that results. */
function verticalScale(lines, from, to, mode) {
  const bounds = [];
  const divisors = lines.map((line) => {
    const inView = (index) => line.slots[index] >= from && line.slots[index] <= to;
    const levels = line.levels.filter(([first, last]) => line.slots[first] <= to && line.slots[last] >= from);
    const divisor = mode === "relative" && levels[0]?.[2] > 0 ? levels[0][2] : 1;
    const values = line.values.filter((value, index) => value != null && inView(index));
    const bands = levels.flatMap(([, , level]) => bandOf(level, line.noise));
    const kept = mode === "all" ? values : withoutSpikes(values, bands);
    for (const value of [...kept, ...bands]) bounds.push(value / divisor);
    return divisor;
  });
  if (mode === "zero") bounds.push(0);
  if (!bounds.length) bounds.push(0, 1);
  const [low, high] = [bounds.reduce((a, b) => Math.min(a, b)), bounds.reduce((a, b) => Math.max(a, b))];
  const margin = Math.max((high - low) * 0.07, Math.abs(high) * 1e-9);
  const room = high > low ? margin : Math.abs(high) * 0.05 || 1;
  return { divisors, low: low >= 0 ? Math.max(0, low - room) : low - room, high: high + room };
}

/** The newest values stay whatever they are, as they may be the start of a step. */
function withoutSpikes(values, bands) {
  const sorted = values.toSorted((a, b) => a - b);
  const cut = Math.floor(sorted.length * 0.02);
  const [low, high] = [Math.min(sorted[cut], ...bands), Math.max(sorted.at(-1 - cut), ...bands)];
  const slack = (high - low) / 2;
  return values.filter(
    (value, place) => place >= values.length - NEWEST_KEPT || (value >= low - slack && value <= high + slack),
  );
}

function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => power * factor >= rough) ?? 10);
}

/** Pairs of a value and its label. */
function verticalTicks({ low, high }, unit, mode) {
  const relative = mode === "relative";
  const origin = relative ? 1 : 0;
  const step = roundStep((high - low) / 7);
  const [size, name] = relative ? [0.01, "%"] : unitFor(Math.max(Math.abs(low), Math.abs(high)), unit);
  const decimals = -Math.floor(Math.log10(step / size) + 1e-9);
  const first = Math.ceil((low - origin) / step);
  return Array.from({ length: Math.floor((high - origin) / step) - first + 1 }, (_, place) => {
    const offset = (first + place) * step;
    const figure = withDecimals(offset / size, decimals);
    return [
      origin + offset,
      relative ? `${offset > 0 ? "+" : ""}${figure}%` : `${figure} ${name.length > 8 ? "" : name}`.trim(),
    ];
  });
}

/** Runs are evenly spaced, so the labels say when some of them were. */
function horizontalTicks(slots, from, to, most) {
  const step = Math.max(1, Math.ceil((to - from + 1) / most));
  const brief = Math.abs(slots[to].time - slots[from].time) < most * DAY;
  const label = (slot) => (slot.time == null ? runName(slot) : brief ? minute(slot.time).slice(5) : day(slot.time));
  const ticks = [];
  for (let place = from + Math.floor(step / 2); place <= to; place += step) ticks.push([place, label(slots[place])]);
  return ticks;
}
