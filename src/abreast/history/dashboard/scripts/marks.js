// The small things that several views show: sparklines, verdicts in words, and links.

const toneOf = (worse) => (worse == null ? "quiet" : worse ? "bad" : "good");
const stepTone = (step) =>
  step.undone || step.small ? "quiet" : step.accepted != null && step.worse ? "warn" : toneOf(step.worse);
const directionWord = (worse) => (worse == null ? "changed" : worse ? "worse" : "better");
const pill = (tone, sign, words) => el(`span.pill.${tone}`, el("span", { "aria-hidden": "true" }, sign), " ", words);
const arrow = (before, after) => (after > before ? "▲" : "▼");
const stepWords = (step) => `${percent(step.change)} ${directionWord(step.worse)}`.trim();
const stepPill = (step) => pill(stepTone(step), arrow(step.before, step.after), stepWords(step));
const testbedTag = (place) => site.testbeds.length > 1 && [" ", el("span.tag", testbedName(place))];

function fromTo(before, after, unit) {
  const [old, now] = amounts([before, after], unit);
  return `${old.split(" ")[0]} → ${now}`;
}

function stepRemarks(step) {
  return [
    step.small && "Under the threshold",
    step.undone && "Since undone",
    step.accepted != null && `Accepted: ${step.accepted}`,
  ];
}

function statePill(trace) {
  const { state, step, slide } = trace;
  if (state === "failing") return pill("bad", "✕", "failing");
  if (state === "red") return pill("bad", "!", "failed the gate");
  if (state === "gone") return pill("warn", "∅", "gone");
  if (state === "drifting") return pill("bad", arrow(...slide), `${percent(changeOf(...slide))} drift`.trim());
  if (state === "watch") return pill("warn", "!", `${percent(changeOf(...slide))} in last run`.trim());
  if (step) return stepPill(step);
  return el("span.quiet", state === "young" ? "too few runs" : "steady");
}

/** The value of its latest run. An earlier one must not stand in for a run that failed. */
const currentValue = (trace) => (trace.state === "failing" || trace.state === "gone" ? null : trace.latest);

function sparkline([heights, at], tone) {
  const [width, height] = [132, 28];
  const x = (place) => (2 + ((width - 5) * place) / Math.max(1, heights.length - 1)).toFixed(1);
  const y = (place) => (height - 3 - ((height - 6) * heights[place]) / 99).toFixed(1);
  const points = heights.map((_, place) => `${x(place)},${y(place)}`);
  const last = heights.length - 1;
  return svg(
    "svg.spark",
    { width, height, "aria-hidden": "true" },
    svg("polyline.quiet", { points: points.slice(0, at ?? undefined).join(" ") }),
    at != null && svg(`polyline.after.${tone}`, { points: points.slice(Math.max(0, at - 1)).join(" ") }),
    last >= 0 && svg(`circle.${tone}`, { cx: x(last), cy: y(last), r: 2 }),
  );
}

const runName = (run) => (run.commit ? run.commit.slice(0, 9) : run.ref.replace("-", " "));

function commitAddress(testbed, run) {
  const start = site.testbeds[testbed].commitUrl;
  return start && run.commit ? start + encodeURIComponent(run.commit) : null;
}

function commitLink(testbed, run) {
  const href = commitAddress(testbed, run);
  const name = el("code", { title: run.commit }, runName(run));
  return href ? el("a", { href }, name) : name;
}

/** A pattern for `name` that every shell reads as one plain word, since `?` stands for any character. */
const shellPattern = (name) => `'${name.replace(/[^\p{L}\p{N} _.,:=/+()[\]<>-]/gu, "?")}'`;

/** A command to paste. It is offered only for plain hashes, which no shell reads as anything else. */
function command(verb, base, head, flags = "") {
  const hashes = [base.commit, head.commit];
  if (base.commit === head.commit || !hashes.every((hash) => /^[0-9a-f]{7,}$/.test(hash ?? ""))) return null;
  return el("code.command", `abreast ${verb} ${hashes.map((hash) => hash.slice(0, 12)).join(" ")}${flags}`);
}

/** `tagged` is false where the testbed has been named already. */
function nameCell({ series, testbed, run }, remarks, tagged = true) {
  const small = joined(remarks, " · ");
  const link = el("a", { href: chartAddress(series, testbed, run) }, series);
  return el("th.name", { scope: "row" }, link, tagged && testbedTag(testbed), small.length > 0 && el("small", small));
}
