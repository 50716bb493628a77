// Search and filters. The page is complete without them. This module is inlined in the page, so it cannot import.

const MAX_UNFOLDED_ROWS = 300;
const MAX_ROWS_WITH_SECONDARY = 12;

/** @param {string} selector */
const findAll = (selector) => [...document.querySelectorAll(selector)].filter((node) => node instanceof HTMLElement);

/**
 * Shows the filter controls, and hides the rows that do not match them whenever they change.
 * @param {HTMLElement} filters
 */
function setUpFilters(filters) {
  const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));
  const secondary = /** @type {HTMLInputElement | null} */ (document.getElementById("secondary"));
  const count = /** @type {HTMLElement} */ (document.getElementById("shown"));
  const chips = findAll("#filters .chip");
  const rows = findAll(".rows tbody");

  function update() {
    const words = search.value.toLowerCase().split(/\s+/);
    const verdicts = chips.filter((chip) => chip.ariaPressed === "true").map((chip) => chip.dataset.verdict);
    let parent = rows[0];
    for (const row of rows) {
      const { name = "", verdict } = row.dataset;
      if (row.classList.contains("nested")) {
        // By default, a secondary figure is shown only if its verdict is good or bad and differs from its parent's.
        const isNotable = row.querySelector(".pill.bad, .pill.good") && verdict !== parent.dataset.verdict;
        row.hidden = parent.hidden || !(secondary?.checked || isNotable);
        continue;
      }
      parent = row;
      const matchesVerdict = verdicts.length === 0 || verdicts.includes(verdict);
      row.hidden = !(matchesVerdict && words.every((word) => name.toLowerCase().includes(word)));
    }
    const shown = rows.filter((row) => !row.hidden).length;
    for (const group of findAll(".testbed, .part, .rows")) group.hidden = !group.querySelector("tbody:not([hidden])");
    for (const part of findAll(".part")) part.toggleAttribute("open", shown <= MAX_UNFOLDED_ROWS);
    count.textContent =
      shown === rows.length ? "" : `Showing ${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")} rows.`;
  }

  for (const chip of chips) {
    chip.addEventListener("click", () => {
      chip.ariaPressed = String(chip.ariaPressed !== "true");
      update();
    });
  }
  if (secondary) secondary.checked = rows.length <= MAX_ROWS_WITH_SECONDARY;
  filters.addEventListener("input", update);
  filters.hidden = false;
  update();
}

const filters = document.getElementById("filters");
if (filters) setUpFilters(filters);
