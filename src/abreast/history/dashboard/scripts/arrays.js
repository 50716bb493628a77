// Array helpers.

/**
 * Returns the items without duplicates, in their order.
 * @template T
 * @param {T[]} items
 */
export const unique = (items) => [...new Set(items)];

/**
 * Returns the truthy items, with `separator` between them.
 * @template T
 * @param {T[]} items
 * @param {string} separator
 */
export const separated = (items, separator) =>
  items.filter(Boolean).flatMap((item, index) => (index ? [separator, item] : [item]));
