// Drawing a chart. Lines differ in shape and dash as well as in colour, and every mark has a sign of its own.

const MARGIN = { top: 52, right: 10, bottom: 26 };
const LETTER = 6.6; // About the width of one, in a label.
const STEP_ROWS = [28, 12];
const MOST_RULES = 25;
const CORNERS = ["m-1-1h2v2h-2z", "m0-1.4l1.4 1.4-1.4 1.4-1.4-1.4z", "m0-1.3l1.3 2.3h-2.6z"];
const DASHES = [null, "7 3", "2 3"];
const COLOURS = 6;

/** A circle, a square, a diamond or a triangle, to follow a move in a path. */
function shapeOf(look, radius) {
  const corners = CORNERS[(look % (CORNERS.length + 1)) - 1];
  if (!corners)
    return `m${-radius} 0a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;
  return corners.replace(/[\d.]+/g, (length) => (length * radius).toFixed(1));
}

function lineSample(look) {
  return svg(
    `svg.sample.line-${look % COLOURS}`,
    { width: 30, height: 12, "aria-hidden": "true" },
    svg("path.level", { d: "M0 6h30", "stroke-dasharray": DASHES[look % DASHES.length] }),
    svg("path.dots", { d: `M15 6${shapeOf(look, 3.5)}` }),
  );
}

/** Where things go, for the slots `from` to `to` in a picture of the given size. */
function frameOf({ lines, unit, mode, from, to }, width, height) {
  const scale = verticalScale(lines, from, to, mode);
  const ticks = verticalTicks(scale, unit, mode);
  const left = 14 + LETTER * Math.max(2, ...ticks.map(([, label]) => label.length));
  const [right, top, bottom] = [width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const pitch = (right - left) / (to - from + 1);
  const heightOf = (value) => bottom - ((value - scale.low) / (scale.high - scale.low)) * (bottom - top);
  return {
    left,
    right,
    top,
    bottom,
    pitch,
    ticks,
    heightOf,
    x: (slot) => Number(clamp(left + (slot - from + 0.5) * pitch, left, right).toFixed(1)),
    y: (value, line) => Number(clamp(heightOf(value / scale.divisors[line]), top, bottom).toFixed(1)),
    isOff: (value, line) => value / scale.divisors[line] > scale.high || value / scale.divisors[line] < scale.low,
    slotAt: (x) => clamp(from + Math.floor((x - left) / pitch), from, to),
    shows: (slot) => slot >= from && slot <= to,
  };
}

function drawAxes({ slots, from, to }, frame) {
  const { left, right, bottom } = frame;
  const across = horizontalTicks(slots, from, to, Math.max(2, Math.floor((right - left) / 120)));
  return [
    frame.ticks.map(([value, label]) => [
      svg("path.grid", { d: `M${left} ${Math.round(frame.heightOf(value)) + 0.5}H${right}` }),
      svg("text", { x: left - 8, y: frame.heightOf(value) + 4, "text-anchor": "end" }, label),
    ]),
    svg("path.edge", {
      d: `M${left} ${bottom + 0.5}H${right}${across.map(([slot]) => `M${frame.x(slot)} ${bottom}v5`).join("")}`,
    }),
    across.map(([slot, label]) =>
      svg("text", { x: Math.min(frame.x(slot), right - 26), y: bottom + 19, "text-anchor": "middle" }, label),
    ),
  ];
}

function drawLine(line, place, frame) {
  const y = (value) => frame.y(value, place);
  const dot = shapeOf(line.look, frame.pitch > 12 ? 3 : frame.pitch > 2.5 ? 2 : 1.2);
  const failed = new Set(line.failures.map(([index]) => index));
  let [trail, dots, spikes, pen] = ["", "", "", "M"];
  line.values.forEach((value, index) => {
    if (failed.has(index)) pen = "M";
    if (value == null || !frame.shows(line.slots[index])) return;
    const point = `${frame.x(line.slots[index])} ${y(value)}`;
    trail += pen + point;
    pen = "L";
    if (!frame.isOff(value, place)) dots += `M${point}${dot}`;
    else spikes += y(value) === frame.top ? `M${point}m-4 5l4-5 4 5` : `M${point}m-4-5l4 5 4-5`;
  });
  let [bands, levels] = ["", ""];
  for (const [first, last, level] of line.levels) {
    const [start, end] = [frame.x(line.slots[first] - 0.5), frame.x(line.slots[last] + 0.5)];
    const [low, high] = bandOf(level, line.noise);
    if (end <= start) continue;
    bands += `M${start} ${y(low)}H${end}V${y(high)}H${start}z`;
    levels += `M${start} ${y(level)}H${end}`;
  }
  return svg(
    `g.line-${line.look % COLOURS}`,
    svg("path.band", { d: bands }),
    svg("path.trail", { d: trail }),
    svg("path.dots", { d: dots }),
    svg("path.spikes", { d: spikes }),
    svg("path.level", { d: levels, "stroke-dasharray": DASHES[line.look % DASHES.length] }),
  );
}

/** Steps are named in two rows above the plot, the largest first, as far as there is room. */
function drawSteps(events, frame, overlaid) {
  const taken = [];
  const size = (event) => Math.abs(event.step.change ?? Number.MAX_VALUE);
  const isFree = ({ y, middle, half }) =>
    taken.every((other) => other.y !== y || Math.abs(other.middle - middle) >= other.half + half);
  const rules = [];
  const labels = events
    .toSorted((one, other) => size(other) - size(one))
    .map(({ slot, step, sign, line }) => {
      const x = frame.x(slot - 0.5);
      const tone = stepTone({ ...step, undone: false });
      const whose = overlaid ? `${testbedName(line.testbed).slice(0, 14)} ` : "";
      const wordings = [`${whose}${sign} ${stepWords(step)}`, `${sign} ${percent(step.change)}`, sign];
      const places = wordings.slice(step.small ? 1 : 0).flatMap((label) => {
        const half = (label.length * LETTER) / 2 + 4;
        return STEP_ROWS.map((y) => ({ label, y, half, middle: clamp(x, half, frame.right + MARGIN.right - half) }));
      });
      const place = places.find(isFree);
      rules.push(svg(`path.rule.${tone}`, { d: `M${x} ${(place?.y ?? STEP_ROWS[0]) + 5}V${frame.bottom}` }));
      if (!place) return null;
      taken.push(place);
      return svg(`text.${tone}`, { x: place.middle, y: place.y, "text-anchor": "middle" }, place.label);
    });
  return svg("g.steps", rules, labels);
}

function drawEvents({ events, lines }, frame) {
  const kinds = groupBy(
    events.filter((event) => frame.shows(event.slot)),
    (event) => event.kind,
  );
  const marks = (kind, y) => {
    const found = kinds.get(kind) ?? [];
    let lastX = -Infinity;
    return found
      .toSorted((one, other) => one.slot - other.slot)
      .map(({ slot, sign, tone }) => {
        const x = frame.x(kind === "machine" ? slot - 0.5 : slot);
        if (x - lastX < 5) return null;
        lastX = x;
        const rule =
          kind === "machine" && found.length <= MOST_RULES && svg("path.rule", { d: `M${x} ${y + 3}V${frame.bottom}` });
        return svg(`g.${kind}.${tone}`, rule, svg("text", { x, y, "text-anchor": "middle" }, sign));
      });
  };
  const steps = drawSteps(kinds.get("step") ?? [], frame, lines.length > 1);
  return [
    steps,
    marks("machine", frame.top - 6),
    marks("accepted", frame.top + 8),
    marks("failed", frame.bottom - 4),
    marks("red", frame.bottom - 4),
  ];
}

function drawCursor({ lines, slots }, slot, frame) {
  if (slot == null || !frame.shows(slot)) return null;
  const x = frame.x(slot);
  const rings = lines.map((line, place) => {
    const value = line.values[slots[slot].indexes[place]];
    return value != null && svg(`circle.ring.line-${line.look % COLOURS}`, { cx: x, cy: frame.y(value, place), r: 5 });
  });
  return [svg("path.cursor", { d: `M${x} ${frame.top}V${frame.bottom}` }), rings];
}
