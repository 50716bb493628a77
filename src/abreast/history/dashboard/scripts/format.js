// Formatting numbers and times. The units are those of model/numbers.py.

import { unique } from "./arrays.js";

/** @typedef {[size: number, name: string]} UnitScale */

export const DAY = 86400;

/** @type {(unit: string) => UnitScale[]} */
const withSiPrefixes = (unit) => ["", "k", "M", "G", "T", "P"].map((prefix, power) => [1000 ** power, prefix + unit]);

/** @type {Map<string, UnitScale[]>} */
export const UNITS = new Map([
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
  ["1/s", withSiPrefixes("/s")],
  ["count", [[1, ""]]],
  ["B", withSiPrefixes("B")],
  ["B/s", withSiPrefixes("B/s")],
  ["FLOP/s", withSiPrefixes("FLOP/s")],
]);

export const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/**
 * Returns the multiple of `unit` in which to show values up to `largest`.
 * @param {number} largest
 * @param {string} unit
 * @returns {UnitScale}
 */
export function unitScale(largest, unit) {
  const scales = UNITS.get(unit) ?? [[1, unit]];
  return scales.findLast(([size]) => (largest || 1) >= size) ?? scales[0];
}

/**
 * Formats a number with a fixed count of decimals, or with four significant digits if it would be very long.
 * @param {number} value
 * @param {number} decimals
 */
export function formatFixed(value, decimals) {
  if (decimals > 12 || Math.abs(value) >= 1e15) return value.toPrecision(4);
  const digits = Math.max(0, decimals);
  return (value + 0).toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

/**
 * Formats values in one unit, with enough digits to tell them apart.
 * @param {(number | null)[]} values
 * @param {string} unit
 * @param {number} digits The minimum count of significant digits.
 */
export function formatValues(values, unit, digits = 3) {
  const known = values.filter((value) => value != null);
  const [size, name] = unitScale(Math.max(0, ...known.map(Math.abs)), unit);
  const areIntegers = size === 1 && unit !== "s" && known.every(Number.isInteger);
  /** @param {number} value */
  const format = (value) =>
    formatFixed(value / size, areIntegers || !value ? 0 : digits - 1 - Math.floor(Math.log10(Math.abs(value / size))));
  while (digits < 12 && unique(known.map(format)).length < unique(known).length) digits += 1;
  return values.map((value) => (value == null ? "–" : `${format(value)} ${name}`.trim()));
}

/** @type {(value: number | null, unit: string, digits?: number) => string} */
export const formatValue = (value, unit, digits) => formatValues([value], unit, digits)[0];

/**
 * Formats two values as in "1.20 → 1.35 ms".
 * @param {number} before
 * @param {number} after
 * @param {string} unit
 */
export function formatFromTo(before, after, unit) {
  const [from, to] = formatValues([before, after], unit);
  return `${from.split(" ")[0]} → ${to}`;
}

/**
 * Returns after / before - 1, or null if a value is missing or `before` is not positive.
 * @param {number | null} before
 * @param {number | null} after
 */
export const relativeChange = (before, after) =>
  before != null && before > 0 && after != null ? after / before - 1 : null;

/** @param {number} fraction */
export const formatPercent = (fraction) => `${Number((fraction * 100).toPrecision(3))}%`;

/** @param {number | null} noise */
export const formatNoise = (noise) =>
  noise == null ? "–" : noise && noise < 0.0005 ? "<0.1%" : `${(noise * 100).toFixed(1)}%`;

/** @type {(count: number, noun: string) => string} */
export const formatCount = (count, noun) =>
  `${count.toLocaleString("en")} ${noun}${count === 1 || noun.endsWith("s") ? "" : "s"}`;

/**
 * Formats a relative change as a signed percentage, or as a factor from tenfold up.
 * @param {number | null} change
 */
export function formatChange(change) {
  if (change == null) return "";
  if (change >= 9) return `×${formatFixed(change + 1, 0)}`;
  const size = Math.abs(change) * 100;
  return `${change > 0 ? "+" : change < 0 ? "−" : ""}${size && size < 0.05 ? size.toPrecision(1) : size.toFixed(1)}%`;
}

/** @param {number | null} time */
export const formatIsoTime = (time) => (time == null ? "" : new Date(time * 1000).toISOString().replace(".000", ""));

/** @param {number | null} time */
export const formatDate = (time) => formatIsoTime(time).slice(0, 10);

/** @param {number | null} time */
export const formatDateTime = (time) => formatIsoTime(time).slice(0, 16).replace("T", " ");

/**
 * Formats a duration in one rounded unit, as in "3 days".
 * @param {number} seconds
 */
export function formatDuration(seconds) {
  /** @type {UnitScale[]} */
  const units = [
    [365 * DAY, "year"],
    [30 * DAY, "month"],
    [DAY, "day"],
    [3600, "hour"],
    [60, "minute"],
  ];
  const [size, noun] = units.find(([size]) => seconds >= (size > DAY ? 2 : 0.95) * size) ?? [1, "second"];
  return formatCount(Math.max(0, Math.round(seconds / size)), noun);
}
