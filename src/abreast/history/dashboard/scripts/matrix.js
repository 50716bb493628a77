// The latest values of one benchmark, over its parameters.

const BY_TESTBED = "(testbed)";
const familyOf = (series) => `${series.name} (${series.metric})`;
const matrixAddress = (series) => address("matrix", { benchmark: familyOf(series) });

async function matrixView() {
  const catalog = await load("catalog");
  const families = groupBy(
    catalog.filter((series) => series.params.length),
    familyOf,
  );
  if (!families.size) {
    const words = [
      "No series has parameters. A benchmark gets them from its ",
      el("code", "matrix"),
      ", or from its harness.",
    ];
    return [heading("Matrix"), el("p.card.empty", words)];
  }
  const isSecondary = (name) => families.get(name)[0].secondary;
  const names = [...families.keys()].sort(
    (one, other) => isSecondary(one) - isSecondary(other) || naturalOrder(one, other),
  );
  const family = families.has(param("benchmark")) ? param("benchmark") : names[0];
  const cells = families
    .get(family)
    .flatMap((series) =>
      series.traces.map((trace) => ({
        series,
        trace,
        at: new Map([...series.params, [BY_TESTBED, testbedName(trace.testbed)]]),
      })),
    );
  const valuesOf = (key) => distinct(cells.map((cell) => cell.at.get(key) ?? "")).sort(valueOrder);
  const keys = distinct(cells.flatMap((cell) => cell.series.params.map(([key]) => key)));
  if (valuesOf(BY_TESTBED).length > 1) keys.unshift(BY_TESTBED);
  const narrowest = keys
    .filter((key) => valuesOf(key).length > 1)
    .sort((one, other) => valuesOf(one).length - valuesOf(other).length)[0];
  const across = keys.includes(param("columns")) ? param("columns") : (narrowest ?? keys[0]);
  const down = keys.filter((key) => key !== across);
  const columns = valuesOf(across);
  const lines = [...groupBy(cells, (cell) => JSON.stringify(down.map((key) => cell.at.get(key) ?? "")))]
    .map(([key, own]) => ({
      labels: JSON.parse(key),
      cells: columns.map((value) => own.find((cell) => (cell.at.get(across) ?? "") === value)),
    }))
    .sort((one, other) =>
      one.labels.reduce((order, label, place) => order || valueOrder(label, other.labels[place]), 0),
    );

  const keyName = (key) => (key === BY_TESTBED ? "testbed" : key);
  const columnName = (value) => (across === BY_TESTBED ? value : `${across}=${value}`);
  const csvValue = (cell) => cell && (currentValue(cell.trace) ?? cell.trace.state);
  const csv = () => [
    [...down.map(keyName), ...columns.map(columnName), "unit"],
    ...lines.map((line) => [...line.labels, ...line.cells.map(csvValue), cells[0].series.unit]),
  ];
  const { better } = cells[0].series;
  return [
    heading(
      `Matrix of ${family}`,
      `The latest value of each case, and how it has moved lately.${better ? ` The ${better} the better.` : ""}`,
    ),
    el(
      "div.controls",
      choice("benchmark", "Benchmark", sameWords(names), render, family),
      choice(
        "columns",
        "Columns",
        keys.map((key) => [key, `Columns: ${keyName(key)}`]),
        render,
        across,
      ),
      csvButton(family, csv),
    ),
    el(
      "div.card.wide",
      { tabindex: 0, role: "region", "aria-label": family },
      el(
        "table.matrix",
        el(
          "thead",
          el(
            "tr",
            down.map((key) => el("th", { scope: "col" }, keyName(key))),
            columns.map((value) => el("th.figure", { scope: "col" }, columnName(value))),
          ),
        ),
        el(
          "tbody",
          lines.map((line) =>
            el(
              "tr",
              line.labels.map((label) => el("th", { scope: "row" }, label || "–")),
              line.cells.map(matrixCell),
            ),
          ),
        ),
      ),
    ),
  ];
}

const valueOrder = (one, other) => Number(one) - Number(other) || naturalOrder(one, other);

function matrixCell(cell) {
  if (!cell) return el("td.figure.quiet", "–");
  const { series, trace } = cell;
  const isQuiet = !trace.step && (trace.state === "steady" || trace.state === "young");
  const value = currentValue(trace);
  const parts = [!isQuiet && statePill(trace), value != null && amount(value, series.unit)];
  return el(
    "td.figure",
    el("a", { href: chartAddress(series.title, trace.testbed), title: trace.failure }, joined(parts, " ")),
  );
}
