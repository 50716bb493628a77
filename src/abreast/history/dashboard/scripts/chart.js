// A chart that answers the pointer and the keyboard.

const FEWEST_SLOTS = 5;
const LEAST_DRAG = 8;

class Chart {
  /** `view` has lines, slots, events, unit, mode, from, to and selected. `changed` is called when the last three change. */
  constructor(view, label, changed) {
    Object.assign(this, { view, changed, dragFrom: null });
    this.picture = svg("svg.picture", { "aria-hidden": "true" });
    this.overlay = svg("g");
    this.tip = el("div.tip", { hidden: true });
    this.node = el(
      "div.chart",
      {
        tabindex: 0,
        role: "application",
        "aria-label": label,
        "aria-describedby": "keys",
        onkeydown: (event) => this.key(event),
        onpointerdown: (event) => this.press(event),
        onpointermove: (event) => this.move(event),
        onpointerup: (event) => this.release(event),
        onpointercancel: () => this.leave(),
        onpointerleave: () => this.leave(),
        ondblclick: () => this.reset(),
      },
      this.picture,
      this.tip,
    );
    this.node.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    new ResizeObserver(() => this.draw()).observe(this.node);
  }

  draw() {
    const { view, node } = this;
    if (!node.clientWidth) return;
    const frame = (this.frame = frameOf(view, node.clientWidth, node.clientHeight));
    const lines = view.lines.map((line, place) => drawLine(line, place, frame));
    fill(
      this.picture,
      drawAxes(view, frame),
      lines,
      drawEvents(view, frame),
      drawCursor(view, view.selected, frame),
      this.overlay,
    );
  }

  show(from, count) {
    const { view } = this;
    const size = Math.min(view.slots.length, Math.max(FEWEST_SLOTS, Math.round(count)));
    view.from = clamp(Math.round(from), 0, view.slots.length - size);
    view.to = view.from + size - 1;
    this.leave();
    this.draw();
    this.changed();
  }

  get size() {
    return this.view.to - this.view.from + 1;
  }

  reset() {
    this.show(0, this.view.slots.length);
  }

  pan(share) {
    this.show(this.view.from + share * this.size, this.size);
  }

  /** The slot `around` stays where it is. */
  zoom(factor, around = this.view.selected) {
    const { from, to } = this.view;
    const fixed = around >= from && around <= to ? around : (from + to) / 2;
    const count = Math.max(FEWEST_SLOTS, (factor > 1 ? Math.ceil : Math.floor)(this.size * factor));
    this.show(fixed - ((fixed - from) * (count - 1)) / Math.max(1, this.size - 1), count);
  }

  select(slot) {
    const { view } = this;
    view.selected = clamp(slot, 0, view.slots.length - 1);
    this.show(clamp(view.from, view.selected - this.size + 1, view.selected), this.size);
  }

  key(event) {
    const { selected, slots, events } = this.view;
    const stride = event.shiftKey ? 10 : 1;
    const marked = events.map(({ slot }) => slot).sort((a, b) => a - b);
    const action = {
      ArrowLeft: () => this.select(selected - stride),
      ArrowRight: () => this.select(selected + stride),
      Home: () => this.select(0),
      End: () => this.select(slots.length - 1),
      p: () => this.select(marked.findLast((slot) => slot < selected) ?? selected),
      n: () => this.select(marked.find((slot) => slot > selected) ?? selected),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => this.reset(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  xOf(event) {
    return clamp(event.clientX - this.node.getBoundingClientRect().left, this.frame.left, this.frame.right);
  }

  /** Where runs are dense, a mark near the pointer wins, or it could never be hit. */
  slotNear(x) {
    const distance = (slot) => Math.abs(this.frame.x(slot) - x);
    const near = this.view.events
      .map(({ slot }) => slot)
      .filter((slot) => this.frame.shows(slot) && distance(slot) < 3);
    return near.sort((one, other) => distance(one) - distance(other))[0] ?? this.frame.slotAt(x);
  }

  press(event) {
    if (event.button !== 0) return;
    this.dragFrom = this.xOf(event);
    this.node.setPointerCapture(event.pointerId);
  }

  move(event) {
    const { frame, dragFrom, tip } = this;
    if (!frame) return;
    const x = this.xOf(event);
    if (dragFrom != null && Math.abs(x - dragFrom) >= LEAST_DRAG) {
      const box = {
        x: Math.min(x, dragFrom),
        y: frame.top,
        width: Math.abs(x - dragFrom),
        height: frame.bottom - frame.top,
      };
      fill(this.overlay, svg("rect.brush", box));
      tip.hidden = true;
    } else if (event.pointerType !== "touch") {
      const slot = this.slotNear(x);
      fill(this.overlay, drawCursor(this.view, slot, frame));
      fill(tip, tipOf(this.view, slot)).hidden = false;
      tip.style.left = `${Math.max(0, x > this.node.clientWidth / 2 ? x - tip.offsetWidth - 14 : x + 14)}px`;
    }
  }

  release(event) {
    const [x, start] = [this.xOf(event), this.dragFrom];
    if (start == null) return;
    const [first, last] = [Math.min(x, start), Math.max(x, start)].map(this.frame.slotAt);
    if (Math.abs(x - start) < LEAST_DRAG) this.select(this.slotNear(x));
    else this.show(first, last - first + 1);
  }

  leave() {
    this.dragFrom = null;
    this.tip.hidden = true;
    fill(this.overlay);
  }

  wheel(event) {
    // A plain wheel is left to scroll the page. A pinch on a touchpad arrives with ctrlKey.
    if (!(event.ctrlKey || event.metaKey) || !event.deltaY) return;
    event.preventDefault();
    this.zoom(Math.exp(clamp(event.deltaY, -40, 40) / 120), this.frame.slotAt(this.xOf(event)));
  }
}
