// The picture: a square for each node that has the chosen resource.

const byName = new Intl.Collator("en", { numeric: true }).compare;

// Devices first, GPUs before the rest: they are what gangs wait for.
function rank(resource) {
  if (resource.includes("/")) return /[gt]pu/i.test(resource) ? 0 : 1;
  return { cpu: 2, memory: 3 }[resource] ?? 4;
}

class NodePicture {
  #table = null;
  #rows = []; // Of the table, in the order of the names.
  #drawn = []; // Those that have a square.
  #grid = { pitch: 1, columns: 1 };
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
    byId("find-node").oninput = () => {
      this.#chosen = this.#hovered = "";
      draw();
    };
    addEventListener("resize", draw);
    matchMedia("(prefers-color-scheme: dark)").onchange = draw;
  }

  // Null until the cache is synced.
  show(table) {
    this.#table = table ?? { names: [], size: {} };
    const { names, size } = this.#table;
    this.#rows = [...names.keys()].sort((a, b) => byName(names[a], names[b]));
    const resources = Object.keys(size)
      .filter((resource) => size[resource].some(Boolean))
      .sort((a, b) => rank(a) - rank(b) || byName(a, b));
    const menu = byId("resource");
    setChildren(menu, resources.map((resource) => new Option(resource, resource)));
    menu.value = resources.includes(this.#picked) ? this.#picked : resources[0];
    menu.hidden = byId("totals").hidden = !resources.length;
    this.#draw();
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
    const { pitch, columns } = this.#grid;
    const [x, y] = [Math.floor(offsetX / pitch), Math.floor(offsetY / pitch)];
    return (x < columns && this.#table?.names[this.#drawn[y * columns + x]]) || "";
  }

  #step(event) {
    if (event.key === "Escape") this.#choose("");
    const { columns } = this.#grid;
    const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!step) return;
    event.preventDefault();
    const names = this.#drawn.map((row) => this.#table.names[row]);
    const at = names.indexOf(this.#chosen);
    this.#choose(names[at < 0 ? 0 : at + step] ?? this.#chosen);
  }

  // A reservation may wait for room that is still in use: that part is `awaited`.
  #room(resource, row) {
    const [size, used, promised] = ["size", "used", "reserved"].map(
      (column) => this.#table[column][resource][row],
    );
    const reserved = Math.min(promised, Math.max(size - used, 0));
    const free = Math.max(size - used - reserved, 0);
    return { size, used, reserved, free, awaited: Math.min(promised - reserved, used) };
  }

  #draw() {
    if (!this.#table) return;
    const { names, size, cordoned } = this.#table;
    const resource = byId("resource").value;
    const wanted = byId("find-node").value.trim().toLowerCase();
    const isMarked = (row) =>
      wanted ? names[row].toLowerCase().includes(wanted) : this.#gang.nodes.has(names[row]);
    const marked = this.#rows.filter(isMarked);
    this.#found = wanted && marked.length === 1 ? names[marked[0]] : wanted;

    this.#drawn = this.#rows.filter((row) => size[resource]?.[row]);
    const squares = this.#drawn.map((row) => ({
      ...this.#room(resource, row),
      cordoned: cordoned[row],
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
    const tally = `${count(drawn, "node")} with ${resource}${others}.`;
    if (wanted) return `${tally} Found ${count(marked, "node")} by name.`;
    if (marked) return `${tally} Gang ${this.#gang.name} has ${count(marked, "node")}.`;
    return `${tally} Point at one, or click it, for details.`;
  }

  #details(row) {
    const { names, size, cordoned } = this.#table;
    const line = (tag, head, cells) =>
      element("tr", element("th", head), ...cells.map((cell) => element(tag, cell)));
    const resources = [...byId("resource").options].map((option) => option.value);
    const lines = resources.filter((each) => size[each][row]).map((resource) => {
      const room = this.#room(resource, row);
      const values = [room.size, room.used, this.#table.reserved[resource][row], room.free];
      return line("td", resource, values.map((value) => amount(resource, value)));
    });
    const title = element("caption", names[row] + (cordoned[row] ? " (cordoned)" : ""));
    return [title, line("th", "", ["size", "used", "reserved", "free"]), ...lines];
  }
}

function showTotals(resource, squares) {
  const totals = { used: 0, reserved: 0, free: 0, awaited: 0, cordoned: 0 };
  for (const square of squares) {
    for (const part of ["used", "reserved", "awaited"]) totals[part] += square[part];
    totals[square.cordoned ? "cordoned" : "free"] += square.free;
  }
  for (const [part, total] of Object.entries(totals)) setText(byId(part), amount(resource, total));
  byId("awaited").parentElement.hidden = !totals.awaited;
}
