// Figures and times as people read them. The units are those of render/numbers.py.

const DAY = 86400;
const prefixed = (unit) => ["", "k", "M", "G", "T", "P"].map((prefix, power) => [1000 ** power, prefix + unit]);
const UNITS = new Map([
  [
    "s",
    [
      [1e-12, "ps"],
      [1e-9, "ns"],
      [1e-6, "µs"],
      [1e-3, "ms"],
      [1, "s"],
    ],
  ],
  ["1/s", prefixed("/s")],
  ["count", [[1, ""]]],
  ...["B", "B/s", "FLOP/s"].map((unit) => [unit, prefixed(unit)]),
]);
const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

function unitFor(largest, unit) {
  const scales = UNITS.get(unit) ?? [[1, unit]];
  return scales.findLast(([size]) => (largest || 1) >= size) ?? scales[0];
}

function withDecimals(value, decimals) {
  if (decimals > 12 || Math.abs(value) >= 1e15) return value.toPrecision(4);
  const digits = Math.max(0, decimals);
  return (value + 0).toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/** All in one unit, with digits enough to tell them apart. */
function amounts(values, unit, digits = 3) {
  const known = values.filter((value) => value != null);
  const [size, name] = unitFor(Math.max(0, ...known.map(Math.abs)), unit);
  const whole = size === 1 && unit !== "s" && known.every(Number.isInteger);
  const figure = (value) =>
    withDecimals(value / size, whole || !value ? 0 : digits - 1 - Math.floor(Math.log10(Math.abs(value / size))));
  while (digits < 12 && distinct(known.map(figure)).length < distinct(known).length) digits += 1;
  return values.map((value) => (value == null ? "–" : `${figure(value)} ${name}`.trim()));
}

const amount = (value, unit, digits) => amounts([value], unit, digits)[0];
const changeOf = (before, after) => (before > 0 && after != null ? after / before - 1 : null);
const share = (fraction) => `${Number((fraction * 100).toPrecision(3))}%`;
const noiseWords = (noise) =>
  noise == null ? "–" : noise && noise < 0.0005 ? "<0.1%" : `${(noise * 100).toFixed(1)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 || noun.endsWith("s") ? "" : "s"}`;

function percent(change) {
  if (change == null) return "";
  if (change >= 9) return `×${withDecimals(change + 1, 0)}`;
  const size = Math.abs(change) * 100;
  return `${change > 0 ? "+" : change < 0 ? "−" : ""}${size && size < 0.05 ? size.toPrecision(1) : size.toFixed(1)}%`;
}

const isoTime = (seconds) => (seconds == null ? "" : new Date(seconds * 1000).toISOString().replace(".000", ""));
const day = (seconds) => isoTime(seconds).slice(0, 10);
const minute = (seconds) => isoTime(seconds).slice(0, 16).replace("T", " ");

function span(seconds) {
  const units = [
    [365 * DAY, "year"],
    [30 * DAY, "month"],
    [DAY, "day"],
    [3600, "hour"],
    [60, "minute"],
  ];
  const [size, noun] = units.find(([size]) => seconds >= (size > DAY ? 2 : 0.95) * size) ?? [1, "second"];
  return counted(Math.max(0, Math.round(seconds / size)), noun);
}
