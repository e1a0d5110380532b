// Draws the charts and the time axis, and adds zoom, order and search.
// A position is in seconds from the start.
"use strict";

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const main = document.querySelector("main");
const { start, length, elapsed, unrecorded, charts } = JSON.parse(main.dataset.timeline);
const rows = [...document.querySelectorAll("#gangs details")].map((element) => ({
  element,
  name: element.querySelector(".name").title.toLowerCase(),
  wait: Number(element.dataset.wait),
  a: Number(element.dataset.a),
  b: Number(element.dataset.b),
}));
document.querySelectorAll(".chart").forEach((element, index) => {
  const chart = Object.assign(charts[index], { element, isQueue: element.id === "queue" });
  chart.points = chart.points.map(([at, size, used, reserved, peak, isMean], n, all) => (
    { at, until: all[n + 1]?.[0] ?? Infinity, size, used, reserved, peak, isMean }
  ));
});

const DAY = 86400;
const STEPS = [
  0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30,
  60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY, 2 * DAY, 7 * DAY,
];
const SHORTEST = Math.min(0.01, length);
const DRAG_PIXELS = 6;
const ARROW_STEPS = 50;
let from = 0;
let span = length;
let cursor = null;

// The time axis.

function dayAndClock(time, digits) {
  const text = new Date(Math.round(time * 1000)).toISOString();
  return [elapsed ? `day ${Math.floor(time / DAY)}` : text.slice(0, 10), text.slice(11, digits)];
}

function label(time, step) {
  const [day, clock] = dayAndClock(time, step < 1 ? 23 : step < 60 ? 19 : 16);
  if (step >= DAY || (time % DAY === 0 && !elapsed)) return day;
  return elapsed && length > DAY ? `${day} ${clock}` : clock;
}

function drawAxis() {
  const ticks = byId("ticks");
  const left = start + from;
  const pixels = Math.max(ticks.clientWidth, 1) / span;
  const step = STEPS.find((step) => step * pixels >= 110) ?? Math.ceil(110 / pixels / DAY) * DAY;
  const first = Math.ceil(left / step);
  ticks.replaceChildren();
  for (let n = first; (left + span - n * step) * pixels > 70; n++) {
    const tick = ticks.appendChild(document.createElement("span"));
    tick.textContent = label(n * step, step);
    tick.style.left = `${(n * step - left) * pixels}px`;
  }
  main.style.setProperty("--tick-at", `${(first * step - left) * pixels}px`);
  main.style.setProperty("--tick-gap", `${step * pixels}px`);
}

// The charts.

function recordedSeconds(a, b) {
  const overlap = ([c, d]) => Math.max(Math.min(b, d) - Math.max(a, c), 0);
  return unrecorded.reduce((seconds, hole) => seconds - overlap(hole), b - a);
}

function caption(chart, points) {
  let [used, size, seconds, peak] = [0, 0, 0, 0];
  for (const point of points) {
    const lasted = recordedSeconds(Math.max(point.at, from), Math.min(point.until, from + span));
    used += point.used * lasted;
    size += point.size * lasted;
    seconds += lasted;
    if (lasted > 0) peak = Math.max(peak, point.peak);
  }
  if (seconds < 1e-6) return "not recorded";
  if (chart.isQueue) return `at most ${chart.texts[peak]} at once`;
  return `${Math.round((100 * used) / (size || 1))}% on average, at most ${chart.texts[peak]}`;
}

function area(kind, points, top, amount) {
  const x = (point) => (1000 * Math.max(point.at - from, 0)) / span;
  const steps = points.map((point) => `H${x(point)}V${100 - (100 * amount(point)) / (top || 1)}`);
  const path = document.createElementNS(document.querySelector("svg").namespaceURI, "path");
  path.setAttribute("class", kind);
  path.setAttribute("d", `M0 100${steps.join("")}H1000V100Z`);
  return path;
}

function drawChart(chart) {
  const points = chart.points.filter((point) => point.until > from && point.at < from + span);
  const top = points.reduce((top, point) => Math.max(top, point.size, point.peak), 0);
  const layers = chart.isQueue ? { waiting: (point) => point.used } : {
    capacity: (point) => point.size,
    // Room that is held for a gang may still have its last pods in it.
    reserved: (point) => point.reserved && Math.min(point.used + point.reserved, point.size),
    running: (point) => point.used,
  };
  const paths = Object.entries(layers).map(([kind, amount]) => area(kind, points, top, amount));
  chart.element.querySelector("svg").replaceChildren(...paths);
  chart.element.querySelector(".top").textContent = chart.texts[top];
  chart.element.querySelector("small").textContent = caption(chart, points);
}

function figures({ points, texts, isQueue }, at) {
  const point = points.findLast((point) => point.at <= at);
  if (!point || unrecorded.some(([a, b]) => a < at && at < b)) return "not recorded";
  const used = (point.isMean ? "about " : "") + texts[point.used];
  if (isQueue) return used;
  return `${used} of ${texts[point.size]} in use, ${texts[point.reserved]} reserved`;
}

/** Show every chart's figures of one moment, beside the chart in `track`. */
function pointAt(at, track) {
  const [box, line] = [byId("moment"), byId("cursor")];
  cursor = at === null ? null : clamp(at, from, from + span);
  box.hidden = line.hidden = cursor === null;
  if (cursor === null) return;
  setRange(line, cursor, cursor);
  const lines = [
    [dayAndClock(start + cursor, span < 600 ? 23 : 19).join(" "), ""],
    ...charts.map((chart) => [`${chart.name}: `, figures(chart, cursor)]),
  ];
  box.replaceChildren(...lines.map(([name, text]) => {
    const row = document.createElement("div");
    row.appendChild(document.createElement("b")).textContent = name;
    row.append(text);
    return row;
  }));
  const [chart, page] = [track, main].map((each) => each.getBoundingClientRect());
  const x = chart.left - page.left + ((cursor - from) / span) * chart.width;
  const left = x + 12 + box.offsetWidth < page.width ? x + 12 : x - 12 - box.offsetWidth;
  box.style.left = `${Math.max(left, 0)}px`;
  box.style.top = `${chart.bottom - page.top + 4}px`;
}

function setRange(bar, a, b) {
  bar.style.setProperty("--a", a);
  bar.style.setProperty("--b", b);
}

// The gangs.

function showMatchingGangs() {
  const wanted = byId("search").value.trim().toLowerCase();
  for (const { element, name, a, b } of rows) {
    const isInView = element.open || (b >= from && a <= from + span);
    element.hidden = !(isInView && name.includes(wanted));
  }
}

function orderGangs() {
  const key = byId("order").value === "wait" ? (row) => -row.wait : (row) => row.a;
  const ordered = rows.toSorted((one, other) => key(one) - key(other));
  byId("gangs").append(...ordered.map((row) => row.element));
}

// Zoom.

function show(newFrom, newSpan) {
  span = clamp(newSpan, SHORTEST, length);
  from = clamp(newFrom, 0, length - span);
  main.style.setProperty("--from", from);
  main.style.setProperty("--span", span);
  // A disabled button would lose the focus.
  const atLimit = {
    earlier: from === 0,
    later: from >= length - span,
    in: span === SHORTEST,
    out: span === length,
    reset: span === length,
  };
  for (const [id, isAt] of Object.entries(atLimit)) byId(id).setAttribute("aria-disabled", isAt);
  pointAt(null);
  drawAxis();
  charts.forEach(drawChart);
  showMatchingGangs();
}

/** The moment `about` stays where it is. */
function zoom(factor, about = from + span / 2) {
  const newSpan = clamp(span / factor, SHORTEST, length);
  show(about - ((about - from) * newSpan) / span, newSpan);
}

function fractionAt(x) {
  const box = byId("ticks").getBoundingClientRect();
  return clamp((x - box.left) / box.width, 0, 1);
}

const positionAt = (x) => from + span * fractionAt(x);

// One pointer selects a stretch of time. Two fingers each keep hold of their moment.

const held = new Map();
let isPinch = false;
let endsDrag = false;

function selected({ downX, x }) {
  if (isPinch || Math.abs(x - downX) < DRAG_PIXELS) return null;
  return [positionAt(Math.min(downX, x)), positionAt(Math.max(downX, x))];
}

function pinch([one, other]) {
  const apart = fractionAt(other.x) - fractionAt(one.x);
  const newSpan = (other.at - one.at) / apart;
  if (newSpan > 0 && Number.isFinite(newSpan)) show(one.at - fractionAt(one.x) * newSpan, newSpan);
}

function follow(pointer) {
  const track = pointer.target.closest?.(".chart .track");
  pointAt(track ? positionAt(pointer.clientX) : null, track);
}

addEventListener("pointerdown", (down) => {
  endsDrag = false;
  follow(down);
  if (down.button || !down.target.closest(".track")) return;
  held.set(down.pointerId, { downX: down.clientX, x: down.clientX, at: positionAt(down.clientX) });
  isPinch = held.size > 1;
});

addEventListener("pointermove", (move) => {
  const pointer = held.get(move.pointerId);
  if (pointer) pointer.x = move.clientX;
  const range = pointer && selected(pointer);
  byId("selection").hidden = !range;
  if (range) setRange(byId("selection"), ...range);
  if (held.size > 1) pinch(held.values());
  else follow(move);
});

for (const name of ["pointerup", "pointercancel"]) {
  addEventListener(name, (up) => {
    const pointer = held.get(up.pointerId);
    const range = name === "pointerup" && pointer && selected(pointer);
    held.delete(up.pointerId);
    byId("selection").hidden = true;
    endsDrag = Boolean(range);
    if (range) show(range[0], range[1] - range[0]);
  });
}

// The click that ends a drag must not open the row. One made by a key has no `detail`.
addEventListener("click", (click) => endsDrag && click.detail && click.preventDefault());

main.addEventListener("keydown", (press) => {
  if (press.ctrlKey || press.metaKey || press.altKey || press.target.closest("input, select")) return;
  const track = press.target.closest(".chart .track");
  let at = cursor ?? from + span / 2;
  const move = (direction) => {
    const movesCursor = track && !press.shiftKey;
    const by = (direction * span) / (movesCursor ? ARROW_STEPS : 2);
    at += by;
    if (!movesCursor || at < from || at > from + span) show(from + by, span);
  };
  const action = {
    "+": () => zoom(2, at),
    "=": () => zoom(2, at),
    "-": () => zoom(0.5, at),
    0: () => show(0, length),
    ArrowLeft: () => move(-1),
    ArrowRight: () => move(1),
    Escape: () => (at = null),
  }[press.key];
  if (!action) return;
  press.preventDefault();
  action();
  pointAt(track && at, track);
});

main.addEventListener("focusin", ({ target }) => {
  const isChart = target.matches(".chart .track");
  pointAt(isChart ? cursor ?? from + span / 2 : null, target);
});

const buttons = {
  earlier: () => show(from - span / 2, span),
  later: () => show(from + span / 2, span),
  in: () => zoom(2),
  out: () => zoom(0.5),
  reset: () => show(0, length),
};
for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener("click", action);
byId("search").addEventListener("input", showMatchingGangs);
byId("order").addEventListener("change", orderGangs);
addEventListener("resize", () => show(from, span));
show(0, length);
