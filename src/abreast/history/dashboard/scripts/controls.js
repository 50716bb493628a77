// Controls that keep their state in the address, and tables.

const PAGE_SIZE = 100;

function searchBox(update) {
  const oninput = (event) => {
    setParams({ q: event.target.value });
    update();
  };
  const label = "Search series";
  return el("input", { type: "search", value: param("q"), placeholder: label, "aria-label": label, oninput });
}

/** Every word must be there. `*` stands for any text, and a word that starts with `-` must not be there. */
function searchTest() {
  const holds = (text, word) => {
    let from = 0;
    return word.split("*").every((part) => (from = text.indexOf(part, from)) >= 0 && (from += part.length) >= 0);
  };
  const words = param("q").toLowerCase().split(/\s+/).filter(Boolean);
  return (title) =>
    words.every((word) =>
      /^-./.test(word) ? !holds(title.toLowerCase(), word.slice(1)) : holds(title.toLowerCase(), word),
    );
}

/** `options` are pairs of a value and its words. With only one there is nothing to choose. */
function choice(name, label, options, update, chosen = param(name)) {
  if (options.length < 2) return null;
  const onchange = (event) => {
    setParams({ [name]: event.target.value });
    update();
  };
  const items = options.map(([value, words]) => el("option", { value, selected: value === chosen }, words));
  return el("select", { name, "aria-label": label, title: label, onchange }, items);
}

const sameWords = (values) => values.map((value) => [value, value]);
const testbedNames = () => site.testbeds.map((testbed) => testbed.name);
const testbedFilter = (update) =>
  site.testbeds.length > 1 &&
  choice("testbed", "Testbed", [["", "All testbeds"], ...sameWords(testbedNames())], update);
const passes = (name, value) => !param(name) || param(name) === value;

function secondaryFilter(items, update) {
  const onchange = (event) => {
    setParams({ secondary: event.target.checked && "1" });
    update();
  };
  const box = el("input", { type: "checkbox", checked: Boolean(param("secondary")), onchange });
  return items.some((item) => item.secondary) && el("label", box, "Secondary figures");
}

/** `headings` are pairs of a cell's classes and its words. */
function table(headings, rows) {
  const heading = el(
    "tr",
    headings.map(([classes, words]) => el(`th.${classes}`, { scope: "col" }, words)),
  );
  return el("table.list.card", el("thead", heading), el("tbody", rows));
}

/** A table that makes its rows a page at a time. */
function longTable(headings, items, rowOf, noun) {
  if (!items.length) return el("p.card.empty", { role: "status" }, "Nothing matches.");
  const made = table(headings, []);
  const body = made.tBodies[0];
  const count = el("span.hint", { role: "status" });
  const extend = () => {
    const rows = items.slice(body.rows.length, body.rows.length + PAGE_SIZE).map(rowOf);
    body.append(...rows);
    more.hidden = body.rows.length === items.length;
    fill(count, more.hidden ? "" : `${body.rows.length.toLocaleString("en")} of `, counted(items.length, noun));
    return rows[0];
  };
  const more = el("button", { onclick: () => extend().querySelector("a")?.focus() }, "Show more");
  extend();
  return [made, el("div.controls", more, count)];
}

const heading = (title, words) => el("header.heading", el("h1", title), words && el("p.quiet", words));
