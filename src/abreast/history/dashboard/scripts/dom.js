// Making elements. Text only ever enters a page as text nodes and attributes, never as markup.

const NOT_PRINTABLE = /[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;

/** `spec` is a tag with its classes, as in "td.figure.quiet". A plain object before the children holds attributes. */
const el = (spec, ...parts) => furnish(document.createElement(spec.split(".")[0]), spec, parts);
const svg = (spec, ...parts) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", spec.split(".")[0]), spec, parts);

function furnish(node, spec, parts) {
  for (const name of spec.split(".").slice(1)) if (name) node.classList.add(name);
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, parts);
}

/** Replaces the node's children. What is null, false or empty is left out. */
function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child instanceof Node) node.append(child);
    else if (child != null && child !== false && child !== "") node.append(String(child).replace(NOT_PRINTABLE, " "));
  }
  return node;
}

const joined = (parts, between) => parts.filter(Boolean).flatMap((part, place) => (place ? [between, part] : [part]));
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const distinct = (items) => [...new Set(items)];

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
