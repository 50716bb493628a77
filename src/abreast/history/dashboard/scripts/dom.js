// Creating elements. Text enters the page only as text nodes and attributes, never as markup.

/** @typedef {Node | string | number | false | null | undefined | Content[]} Content */
/**
 * @typedef {{ [K in keyof HTMLElementEventMap as `on${K}`]?: (event: HTMLElementEventMap[K]) => unknown }} Listeners
 */
/** @typedef {string | number | boolean | null | undefined} AttributeValue */
/** @typedef {Listeners & Record<string, AttributeValue | ((event: never) => unknown)>} Attributes */
/**
 * @template {string} Selector
 * @typedef {Selector extends `${infer Tag}.${string}` ? Tag : Selector} TagOf
 */
/** @typedef {keyof HTMLElementTagNameMap} HtmlTag */

const NOT_PRINTABLE = /[\p{Control}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/**
 * Creates an HTML element.
 * @template {HtmlTag | `${HtmlTag}.${string}`} Selector
 * @param {Selector} selector A tag and its classes, as in "td.figure.quiet".
 * @param {Attributes | Content} [first] A plain object of attributes and listeners, or the first child.
 * @param {Content[]} rest
 */
export function el(selector, first, ...rest) {
  const element = initialise(document.createElement(selector.split(".")[0]), selector, first, rest);
  return /** @type {HTMLElementTagNameMap[TagOf<Selector> & HtmlTag]} */ (element);
}

/**
 * Creates an SVG element. The arguments are those of `el`.
 * @param {string} selector
 * @param {Attributes | Content} [first]
 * @param {Content[]} rest
 */
export function svg(selector, first, ...rest) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", selector.split(".")[0]);
  return initialise(element, selector, first, rest);
}

/**
 * Gives a new element its classes, attributes, listeners and children, and returns it.
 * @template {Element} E
 * @param {E} element
 * @param {string} selector
 * @param {Attributes | Content} first
 * @param {Content[]} rest
 */
function initialise(element, selector, first, rest) {
  for (const name of selector.split(".").slice(1)) if (name) element.classList.add(name);
  if (!isAttributes(first)) return setChildren(element, first, rest);
  for (const [name, value] of Object.entries(first)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  return setChildren(element, rest);
}

/**
 * @param {Attributes | Content} value
 * @returns {value is Attributes}
 */
const isAttributes = (value) => value?.constructor === Object;

/**
 * Replaces an element's children, and returns it. Lists are flattened; null, false and "" are skipped.
 * @template {Element} E
 * @param {E} element
 * @param {Content[]} children
 */
export function setChildren(element, ...children) {
  /** @param {Content} child */
  const append = (child) => {
    if (Array.isArray(child)) child.forEach(append);
    else if (child instanceof Node) element.append(child);
    else if (child != null && child !== false && child !== "")
      element.append(String(child).replace(NOT_PRINTABLE, " "));
  };
  element.replaceChildren();
  append(children);
  return element;
}
