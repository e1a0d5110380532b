// The picture: a square for each node that has the chosen resource.

// The parts of a node's room, as the totals and the cards name them.
const PARTS = {
  used: "used",
  reserved: "reserved",
  free: "free",
  awaited: "used and reserved",
  closed: "out of service",
};
const USUAL_PARTS = ["used", "reserved", "free"];

const byName = new Intl.Collator("en", { numeric: true }).compare;

// Devices first, GPUs before the rest: they are what gangs wait for.
function rank(resource) {
  if (resource.includes("/")) return /[gt]pu/i.test(resource) ? 0 : 1;
  return { cpu: 2, memory: 3 }[resource] ?? 4;
}

// A domain comes as its path, such as block/rack. Nodes in none go last.
const isDomain = (path) => path !== null;
const domainName = (path) => path ?? "(none)";
const byDomain = (a, b) =>
  isDomain(a) && isDomain(b) ? byName(a, b) || (a > b) - (a < b) : isDomain(b) - isDomain(a);

// The square in the next line up or down, or -1.
function nearest(spots, from, direction) {
  const { x, y } = spots[from];
  let [found, least] = [-1, Infinity];
  spots.forEach((spot, index) => {
    const distance = (spot.y - y) * direction * 1e4 + Math.abs(spot.x - x);
    if ((spot.y - y) * direction > 0 && distance < least) [found, least] = [index, distance];
  });
  return found;
}

class NodePicture {
  #table = null;
  #rows = []; // Of the table, in the order of the names.
  #drawn = []; // Those that have a square.
  #grid = { pitch: 1, spots: [] };
  #picked = ""; // The resource, once the reader has chosen one.
  #chosen = "";
  #hovered = "";
  #found = "";
  #gang = { name: "", nodes: new Set() };

  constructor() {
    const canvas = byId("picture");
    const draw = () => this.#draw();
    const hover = (name) => {
      if (name === this.#hovered) return;
      this.#hovered = name;
      this.#showCard();
    };
    canvas.onpointermove = (event) => hover(this.#nameAt(event));
    canvas.onpointerleave = () => hover("");
    canvas.onclick = (event) => {
      const name = this.#nameAt(event);
      this.#choose(name === this.#chosen ? "" : name);
    };
    canvas.onkeydown = (event) => this.#step(event);
    byId("resource").onchange = (event) => {
      this.#picked = event.target.value;
      draw();
    };
    byId("level").onchange = draw;
    byId("find-node").oninput = () => {
      this.#chosen = this.#hovered = "";
      draw();
    };
    addEventListener("resize", draw);
    matchMedia("(prefers-color-scheme: dark)").onchange = draw;
  }

  // Null until the cache is synced.
  show(table) {
    this.#table = table ?? { names: [], size: {}, anywhere: {}, levels: {} };
    const { names, size } = this.#table;
    this.#rows = [...names.keys()].sort((a, b) => byName(names[a], names[b]));
    const resources = Object.keys(size).sort((a, b) => rank(a) - rank(b) || byName(a, b));
    const menu = byId("resource");
    setChildren(menu, resources.map((resource) => new Option(resource, resource)));
    menu.value = resources.includes(this.#picked) ? this.#picked : resources[0];
    menu.hidden = byId("totals").hidden = !resources.length;
    this.#offerLevels(Object.keys(this.#table.levels));
    this.#draw();
  }

  #offerLevels(levels) {
    const menu = byId("level");
    const picked = menu.value;
    const options = levels.map((level) => new Option(`by ${level}`, level));
    setChildren(menu, [new Option("by name", ""), ...options]);
    menu.value = levels.includes(picked) ? picked : "";
    menu.hidden = !levels.length;
  }

  mark(nodes, name = "") {
    this.#gang = { name, nodes: new Set(nodes.filter(Boolean)) };
    this.#draw();
  }

  #choose(name) {
    this.#chosen = name;
    this.#hovered = "";
    this.#showCard();
  }

  #nameAt({ offsetX, offsetY }) {
    const { pitch, spots } = this.#grid;
    const covers = (start, at) => start <= at && at < start + pitch;
    const square = spots.findIndex(({ x, y }) => covers(x, offsetX) && covers(y, offsetY));
    return this.#table?.names[this.#drawn[square]] ?? "";
  }

  #step(event) {
    if (event.key === "Escape") this.#choose("");
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const names = this.#drawn.map((row) => this.#table.names[row]);
    const at = names.indexOf(this.#chosen);
    const isSideways = /Left|Right/.test(event.key);
    const next = at < 0 ? 0 : isSideways ? at + step : nearest(this.#grid.spots, at, step);
    this.#choose(names[next] ?? this.#chosen);
  }

  // A node may stop offering a device while its pods keep theirs.
  #has(resource, row) {
    return Boolean(this.#table.size[resource]?.[row] || this.#table.used?.[resource]?.[row]);
  }

  #room(resource, row) {
    const [size, used, reserved, awaited] = ["size", "used", "reserved", "awaited"].map(
      (column) => this.#table[column][resource][row],
    );
    const left = Math.max(size - used - reserved, 0);
    const [free, closed] = this.#table.closed[row] ? [0, left] : [left, 0];
    return { size, used, reserved, free, awaited, closed };
  }

  #draw() {
    if (!this.#table) return;
    const { names, closed } = this.#table;
    const resource = byId("resource").value;
    const wanted = byId("find-node").value.trim().toLowerCase();
    const isMarked = (row) =>
      wanted ? names[row].toLowerCase().includes(wanted) : this.#gang.nodes.has(names[row]);
    const marked = this.#rows.filter(isMarked);
    this.#found = wanted && marked.length === 1 ? names[marked[0]] : wanted;

    this.#drawn = this.#rows.filter((row) => this.#has(resource, row));
    const domains = this.#table.levels[byId("level").value];
    if (domains) this.#drawn.sort((a, b) => byDomain(domains[a], domains[b]));
    const squares = this.#drawn.map((row) => ({
      ...this.#room(resource, row),
      domain: domains && domainName(domains[row]),
      isClosed: Boolean(closed[row]),
      dimmed: Boolean(wanted || marked.length) && !isMarked(row),
    }));
    this.#grid = paint(byId("picture"), squares);
    showTotals(resource, squares);
    setText(byId("caption"), this.#caption(resource, wanted, marked.length));
    this.#showCard();
  }

  #showCard() {
    const [ring, card] = [byId("ring"), byId("card")];
    const name = this.#hovered || this.#chosen || this.#found;
    const row = this.#table?.names.indexOf(name) ?? -1;
    const square = this.#drawn.indexOf(row);
    ring.hidden = square < 0;
    card.hidden = row < 0;
    if (card.hidden) return;
    card.classList.toggle("passing", name !== this.#chosen && name !== this.#found);
    setChildren(byId("node"), this.#details(row));
    pointOut(ring, card, Math.max(square, 0), this.#grid);
  }

  #caption(resource, wanted, marked) {
    const [all, drawn] = [this.#rows.length, this.#drawn.length];
    if (!all) return "No nodes yet.";
    const others = all > drawn ? `; ${number(all - drawn)} without` : "";
    const domains = this.#table.levels[byId("level").value];
    const distinct = new Set(this.#drawn.map((row) => domains?.[row] ?? null).filter(isDomain));
    const grouped = domains ? ` in ${count(distinct.size, "domain")}` : "";
    const kept = this.#table.anywhere[resource];
    const loose = `${amount(resource, kept)} is reserved through minResources, on no fixed node.`;
    const nodes = `${count(drawn, "node")} with ${resource}${grouped}${others}.`;
    const tally = kept ? `${nodes} ${loose}` : nodes;
    if (wanted) return `${tally} Found ${count(marked, "node")} by name.`;
    if (marked) return `${tally} Gang ${this.#gang.name} has ${count(marked, "node")}.`;
    return `${tally} Point at one, or click it, for details.`;
  }

  #details(row) {
    const { names, closed } = this.#table;
    const line = (tag, head, cells) =>
      element("tr", element("th", head), ...cells.map((cell) => element(tag, cell)));
    const rooms = [...byId("resource").options]
      .filter(({ value }) => this.#has(value, row))
      .map(({ value }) => [value, this.#room(value, row)]);
    const isShown = (part) => USUAL_PARTS.includes(part) || rooms.some(([, room]) => room[part]);
    const parts = ["size", ...Object.keys(PARTS).filter(isShown)];
    const lines = rooms.map(([resource, room]) =>
      line("td", resource, parts.map((part) => amount(resource, room[part]))),
    );
    const domains = Object.entries(this.#table.levels).map(([level, values]) => {
      const cell = Object.assign(element("td", domainName(values[row])), { colSpan: parts.length });
      return Object.assign(element("tr", element("th", level), cell), { className: "domain" });
    });
    const title = element("caption", names[row] + (closed[row] && ` (${closed[row]})`));
    return [title, line("th", "", parts.map((part) => PARTS[part] ?? part)), ...lines, ...domains];
  }
}

function showTotals(resource, squares) {
  for (const part of Object.keys(PARTS)) {
    const total = squares.reduce((sum, square) => sum + square[part], 0);
    setText(byId(part), amount(resource, total));
    byId(part).parentElement.hidden = !total && !USUAL_PARTS.includes(part);
  }
}
