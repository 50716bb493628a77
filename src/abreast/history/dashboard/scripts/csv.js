// Downloading what a view shows.

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run text that starts like a formula.
  const text = /^\s*[=+\-@]|^[\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** `rowsOf` gives the heading and the rows when the button is pressed. */
function csvButton(name, rowsOf) {
  const download = () => {
    const text = rowsOf()
      .map((row) => `${row.map(csvCell).join(",")}\r\n`)
      .join("");
    const href = URL.createObjectURL(new Blob([text], { type: "text/csv;charset=utf-8" }));
    el("a", { href, download: `${name.replace(/[^\p{L}\p{N}=-]+/gu, "_").slice(0, 100)}.csv` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60000);
  };
  return el("button.last", { onclick: download }, "Download CSV");
}
