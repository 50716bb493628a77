// Showing the view that the address names.

const VIEWS = new Map([
  ["", overviewView],
  ["series", listView],
  ["chart", seriesView],
  ["steps", stepsView],
  ["compare", compareView],
  ["matrix", matrixView],
]);
const SITE_TITLE = document.title;
const main = document.querySelector("main");
let newestRender = 0;

async function viewOrFault(name) {
  try {
    site = await load("overview");
    return await (VIEWS.get(name) ?? overviewView)();
  } catch (fault) {
    const reload = el("button", { onclick: () => location.reload() }, "Reload");
    return [heading("This view cannot be shown"), el("p.card.empty", { role: "alert" }, fault.message, " ", reload)];
  }
}

/** Says whether it was shown: a slow view gives way to one that was asked for since. */
async function render() {
  const turn = ++newestRender;
  const { view } = currentRoute();
  main.ariaBusy = "true";
  const content = await viewOrFault(view);
  // After a field's change event, focus has yet to reach the next control.
  await new Promise((resolve) => setTimeout(resolve));
  if (turn !== newestRender) return false;
  const focused = main.contains(document.activeElement) && document.activeElement.name;
  fill(main, content).ariaBusy = "false";
  if (focused) main.querySelector(`[name="${focused}"]`)?.focus();
  document.title = `${main.querySelector("h1").textContent} · ${SITE_TITLE}`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.view === (view === "chart" ? "series" : view) ? "page" : null;
  }
  return true;
}

function setUpTheme() {
  const picker = document.getElementById("theme");
  const apply = () => (document.documentElement.dataset.theme = picker.value);
  picker.addEventListener("change", apply);
  try {
    picker.value = localStorage.getItem("abreast-theme") ?? "";
    picker.addEventListener("change", () => localStorage.setItem("abreast-theme", picker.value));
  } catch {
    // Where storage is forbidden, the choice lasts until the page is closed.
  }
  apply();
}

addEventListener("hashchange", async () => {
  if (!(await render())) return;
  main.focus({ preventScroll: true });
  scrollTo(0, 0);
});
addEventListener("keydown", (event) => {
  const search = main.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input, select")) return;
  event.preventDefault();
  search.focus();
});
setUpTheme();
fill(main, el("p.hint", "Loading…"));
render();
