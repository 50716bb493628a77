// Search and filters. The page is whole without them.
(() => {
  "use strict";
  const FEW = 300;
  const filters = document.getElementById("filters");
  if (!filters) return;
  const search = document.getElementById("search");
  const secondary = document.getElementById("secondary");
  const chips = [...filters.querySelectorAll(".chip")];
  const rows = [...document.querySelectorAll(".rows tbody")];
  const isQuiet = (row) => !row.querySelector(".pill.bad, .pill.good");

  function update() {
    const words = search.value.toLowerCase().split(/\s+/);
    const verdicts = chips.filter((chip) => chip.ariaPressed === "true").map((chip) => chip.dataset.verdict);
    let parent = null;
    for (const row of rows) {
      if (row.classList.contains("nested")) {
        // A secondary figure that only repeats its row's verdict is no news.
        const isNews = !isQuiet(row) && row.dataset.verdict !== parent.dataset.verdict;
        row.hidden = parent.hidden || !(secondary.checked || isNews);
        continue;
      }
      parent = row;
      const name = row.dataset.name.toLowerCase();
      const wanted = verdicts.length === 0 || verdicts.includes(row.dataset.verdict);
      row.hidden = !(wanted && words.every((word) => name.includes(word)));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    for (const box of document.querySelectorAll(".testbed, .part, .rows")) {
      box.hidden = !box.querySelector("tbody:not([hidden])");
    }
    for (const part of document.querySelectorAll(".part")) part.open = shown <= FEW;
    document.getElementById("shown").textContent =
      shown === rows.length ? "" : `Showing ${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows.`;
  }

  for (const chip of chips) {
    chip.addEventListener("click", () => {
      chip.ariaPressed = String(chip.ariaPressed !== "true");
      update();
    });
  }
  if (secondary) secondary.checked = rows.length <= 12;
  filters.addEventListener("input", update);
  filters.hidden = false;
  update();
})();
