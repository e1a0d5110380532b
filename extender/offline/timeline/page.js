// The bars and plots are drawn without this script. It adds the time axis, zoom, order and search.
// A position is a fraction of the whole time span.
"use strict";

const byId = (id) => document.getElementById(id);
const main = document.querySelector("main");
const start = Number(main.dataset.start);
const length = Number(main.dataset.length);
const elapsed = main.dataset.clock === "elapsed";
const DAY = 86400;
const STEPS = [
  0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30,
  60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, DAY, 2 * DAY, 7 * DAY,
];
let from = 0;
let span = 1;

function label(time, step) {
  const text = new Date(Math.round(time * 1000)).toISOString();
  const day = elapsed ? `day ${Math.floor(time / DAY)}` : text.slice(0, 10);
  const clock = text.slice(11, step < 1 ? 23 : step < 60 ? 19 : 16);
  if (step >= DAY || (time % DAY === 0 && !elapsed)) return day;
  return elapsed && length > DAY ? `${day} ${clock}` : clock;
}

function drawAxis() {
  const ticks = byId("ticks");
  const [left, seconds] = [start + from * length, span * length];
  const pixels = Math.max(ticks.clientWidth, 1) / seconds;
  const step = STEPS.find((step) => step * pixels >= 110) ?? Math.ceil(110 / pixels / DAY) * DAY;
  const first = Math.ceil(left / step);
  ticks.replaceChildren();
  for (let n = first; (left + seconds - n * step) * pixels > 90; n++) {
    const tick = ticks.appendChild(document.createElement("span"));
    tick.textContent = label(n * step, step);
    tick.style.left = `${(n * step - left) * pixels}px`;
  }
  main.style.setProperty("--tick-at", `${(first * step - left) * pixels}px`);
  main.style.setProperty("--tick-gap", `${step * pixels}px`);
}

function showMatchingGangs() {
  const wanted = byId("search").value.trim().toLowerCase();
  for (const row of document.querySelectorAll("details")) {
    const inView = Number(row.dataset.b) >= from && Number(row.dataset.a) <= from + span;
    row.hidden = !inView || !row.querySelector(".name").textContent.toLowerCase().includes(wanted);
  }
}

function orderGangs() {
  const byWait = byId("order").value === "wait";
  const key = (row) => (byWait ? -row.dataset.wait : Number(row.dataset.a));
  const rows = [...document.querySelectorAll("details")];
  byId("gangs").append(...rows.sort((one, other) => key(one) - key(other)));
}

function zoom(newFrom, newSpan) {
  // Browsers lay out lengths of up to about 30 million pixels.
  [from, span] = [newFrom, Math.max(newSpan, 1e-4)];
  main.style.setProperty("--from", from);
  main.style.setProperty("--span", span);
  for (const plot of document.querySelectorAll(".plot svg")) {
    plot.setAttribute("viewBox", `${from * 1000} 0 ${span * 1000} 100`);
  }
  byId("reset").hidden = span === 1;
  byId("hint").hidden = span !== 1;
  drawAxis();
  showMatchingGangs();
}

function positionOf(pointer) {
  const box = byId("ticks").getBoundingClientRect();
  return from + span * Math.min(Math.max((pointer.clientX - box.left) / box.width, 0), 1);
}

main.addEventListener("pointerdown", (down) => {
  if (down.button || !down.target.closest(".track")) return;
  const selection = byId("selection");
  const drag = new AbortController();
  const on = (name, listener) => addEventListener(name, listener, { signal: drag.signal });
  const range = (pointer) => [positionOf(down), positionOf(pointer)].sort((a, b) => a - b);
  const finish = () => {
    drag.abort();
    selection.hidden = true;
  };
  on("pointermove", (move) => {
    const [a, b] = range(move);
    selection.style.setProperty("--a", a);
    selection.style.setProperty("--b", b);
    selection.hidden = false;
  });
  on("pointercancel", finish);
  on("pointerup", (up) => {
    finish();
    if (Math.abs(up.clientX - down.clientX) < 6) return;
    // The click that ends a drag must not open the row.
    const swallow = (click) => click.preventDefault();
    addEventListener("click", swallow, { signal: AbortSignal.timeout(50) });
    const [a, b] = range(up);
    zoom(a, b - a);
  });
});
byId("reset").addEventListener("click", () => zoom(0, 1));
byId("search").addEventListener("input", showMatchingGangs);
byId("order").addEventListener("change", orderGangs);
addEventListener("resize", drawAxis);
zoom(0, 1);
