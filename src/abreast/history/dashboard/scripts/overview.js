// The first page.

// By the reader's clock: when the nightly job dies, nothing builds the dashboard again.
const isSilent = (testbed) => testbed.due != null && testbed.due < Date.now() / 1000;

const lastHeardOf = (testbed) => `${testbed.name} (last run ${day(testbed.latest)})`;

function overviewView() {
  if (!site.testbeds.length) {
    const words = ["No runs are stored yet. Add one with ", el("code", "abreast record"), "."];
    return [heading("Overview"), el("p.card.empty", words)];
  }
  const lately = `Lately means the ${counted(site.days, "day")} up to the newest run, and at least ${site.recentRuns} runs.`;
  const none = site.judged ? "No step, lately." : "There are too few runs to tell.";
  const silent = site.testbeds.filter(isSilent);
  return [
    heading("Overview", lately),
    el(
      "div.tiles",
      tile(site.worse.series + site.red.series + site.drifting.series, "series worse", "bad", "worse"),
      tile(site.better.series, "series better", "good", "better"),
      tile(site.failing.series, "series failing", "bad", "failing"),
      tile(silent.length, `${silent.length === 1 ? "testbed" : "testbeds"} silent`, "warn", "testbeds"),
    ),
    silent.length > 0 && el("p.card.notice", el("b", "Stopped reporting: "), silent.map(lastHeardOf).join(", "), "."),
    seriesSection("failing", "Failing", "The latest run crashed, timed out or gave a wrong answer."),
    stepSection("worse", "Got worse", none),
    seriesSection("red", "Failed the gate", "In their latest run, though they have no recent step."),
    seriesSection("drifting", "Drifting", "Worse than they were, with no one step to blame."),
    seriesSection("watch", "Worse in the last run", "It is too early to tell a step from a spike."),
    seriesSection("gone", "Gone", "Their testbed still reports, but no longer these."),
    stepSection("better", "Got better", none),
    site.moved.steps > 0 && stepSection("moved", "Changed, with no known direction"),
    testbedSection(),
    badgeSection(),
  ];
}

function tile(count, words, tone, id) {
  const onclick = () => document.getElementById(id)?.focus();
  const figure = el(`b.${count ? tone : "quiet"}`, count.toLocaleString("en"));
  return el("button.tile.card", { onclick }, figure, " ", words);
}

const section = (id, title, ...parts) => el("section", el("h2", { id, tabindex: -1 }, title), parts);

function stepSection(kind, title, none) {
  const { steps, groups } = site[kind];
  if (!steps) return section(kind, title, el("p.card.empty", none));
  const shown = groups.reduce((sum, group) => sum + group.total, 0);
  const all = el("p", el("a", { href: address("steps", { kind, when: "lately" }) }, `All ${counted(steps, "step")}`));
  return section(
    kind,
    title,
    el(
      "table.list.card.groups",
      groups.map((one) => stepGroup(kind, one)),
    ),
    shown < steps && all,
  );
}

function stepGroup(kind, { total, steps }) {
  const { testbed, run, previous, coincides } = steps[0];
  const facts = [
    [commitLink(testbed, previous), " → ", commitLink(testbed, run)],
    day(run.time),
    site.testbeds.length > 1 && testbedName(testbed),
    el("a", { href: compareAddress(testbed, previous, run) }, "Compare"),
    coincides && el("span.warn", `◆ Coincides with ${coincides}`),
  ];
  const rest = address("steps", { kind, testbed: testbedName(testbed), run: run.ref });
  const row = (step) =>
    el(
      "tr",
      nameCell(step, stepRemarks(step), false),
      el("td.picture", sparkline(step.spark, stepTone(step))),
      el("td.figure", fromTo(step.before, step.after, step.unit)),
      el("td.state", stepPill(step)),
    );
  return el(
    "tbody",
    el("tr.commit", el("th", { colspan: 4, scope: "rowgroup" }, joined(facts, " · "))),
    steps.map(row),
    total > steps.length &&
      el("tr", el("td", { colspan: 4 }, el("a", { href: rest }, `and ${total - steps.length} more`))),
  );
}

function seriesSection(state, title, words) {
  const { series, first } = site[state];
  if (!series) return null;
  const row = (trace) =>
    el(
      "tr",
      nameCell(trace, [trace.failure, state === "gone" && `Last seen ${day(trace.run.time) || runName(trace.run)}`]),
      el("td.picture", sparkline([trace.spark[0], null], state === "drifting" ? "bad" : "quiet")),
      el("td.figure", trace.slide && fromTo(...trace.slide, trace.unit)),
      el("td.state", statePill(trace)),
    );
  const all = el("p", el("a", { href: address("series", { state }) }, `All ${counted(series, "series")}`));
  const rows = el("table.list.card.groups", el("tbody", first.map(row)));
  return section(state, [title, " ", el("small", words)], rows, series > first.length && all);
}

function testbedSection() {
  const row = (testbed) => {
    const age = testbed.latest == null ? null : span(Date.now() / 1000 - testbed.latest);
    const facts = [
      `${counted(testbed.runs, "run")} of ${counted(testbed.series, "series")}`,
      testbed.usualGap != null && `usually ${span(testbed.usualGap)} apart`,
    ];
    const state = isSilent(testbed) ? pill("warn", "!", `silent for ${age}`) : pill("good", "✓", "reporting");
    const link = el("a", { href: address("series", { testbed: testbed.name }) }, testbed.name);
    return el(
      "tr",
      el("th.name", { scope: "row" }, link, el("small", joined(facts, ", "))),
      el("td.picture", commitLink(site.testbeds.indexOf(testbed), testbed.last)),
      el("td.figure", minute(testbed.latest)),
      el("td.state", age ? state : el("span.quiet", "undated")),
    );
  };
  const headings = [
    ["name", "Testbed"],
    ["picture", "Last commit"],
    ["figure", "Last run"],
    ["state", "State"],
  ];
  const silentFirst = site.testbeds.toSorted((one, other) => isSilent(other) - isSilent(one));
  return section("testbeds", "Testbeds", table(headings, silentFirst.map(row)));
}

function badgeSection() {
  const home = new URL(".", location.href).href;
  const picture = el("img", { src: `badge.svg?${BUILD}`, alt: "The badge", height: 20 });
  const markdown = el("code.command", `[![benchmarks](${home}badge.svg)](${home})`);
  return section("badge", "Badge", el("div.controls", picture, markdown));
}
