// Downloading a view's data as CSV.

import { el } from "./dom.js";

/** @typedef {string | number | null | undefined} CsvValue */

/** @param {CsvValue} value */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run text that starts like a formula.
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * Creates a button that downloads a CSV file.
 * @param {string} name The file's name, without its extension.
 * @param {() => CsvValue[][]} getRows Returns the header and the rows. It is called on each click.
 */
export function csvButton(name, getRows) {
  const download = () => {
    const text = getRows()
      .map((row) => `${row.map(csvCell).join(",")}\r\n`)
      .join("");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv;charset=utf-8" }));
    el("a", { href, download: `${name.replace(/[^\p{L}\p{N}=-]+/gu, "_").slice(0, 100)}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  };
  return el("button.last", { onclick: download }, "Download CSV");
}
