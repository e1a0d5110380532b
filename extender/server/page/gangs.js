// The list of gangs. Opening one asks for its explanation and marks its nodes in the picture.

const STATES = ["split", "waiting", "planned", "backing-off", "incomplete", "running", "idle"];
const ROWS_AT_A_TIME = 100;
const MOST_HOLDERS = 5;
// An explanation walks over the cluster's pods while filter calls wait, so it is not polled.
const EXPLANATION_LASTS_MS = 60000;

class GangList {
  #gangs = null;
  #rows = new Map();
  #state = "";
  #limit = ROWS_AT_A_TIME;
  #explained = { about: "", at: 0 };
  #markNodes;

  constructor(markNodes) {
    this.#markNodes = markNodes;
    byId("states").append(...STATES.map((state) => this.#stateButton(state)));
    byId("find-gang").oninput = () => this.#draw();
    byId("more").onclick = () => {
      this.#limit += ROWS_AT_A_TIME;
      this.#draw();
    };
  }

  // Null when the extender makes no decisions.
  show(gangs) {
    this.#gangs = gangs;
    this.#draw();
  }

  #stateButton(state) {
    const button = Object.assign(element("button"), { className: "tag", hidden: true });
    button.dataset.state = state;
    button.onclick = () => {
      this.#state = this.#state === state ? "" : state;
      this.#draw();
    };
    return button;
  }

  #draw() {
    const all = this.#gangs ?? [];
    for (const button of byId("states").children) {
      const { state } = button.dataset;
      const total = all.filter((gang) => gang.state === state).length;
      setText(button, `${number(total)} ${state}`);
      button.hidden = !total && state !== this.#state;
      button.setAttribute("aria-pressed", state === this.#state);
    }
    const wanted = byId("find-gang").value.trim().toLowerCase();
    const found = all.filter(
      (gang) => gang.name.toLowerCase().includes(wanted) && ["", gang.state].includes(this.#state),
    );
    this.#place(found.slice(0, this.#limit));
    this.#explain();
    byId("more").hidden = found.length <= this.#limit;
    setText(byId("more"), `Show more (${number(found.length - this.#limit)} left)`);
    byId("no-gangs").hidden = found.length > 0;
    const none = all.length ? "No gang matches." : "No gangs.";
    setText(byId("no-gangs"), this.#gangs ? none : "Only an active extender has a queue.");
  }

  #place(gangs) {
    const before = this.#rows;
    this.#rows = new Map(gangs.map((gang) => [gang.name, this.#row(gang, before.get(gang.name))]));
    for (const [name, row] of before) if (!this.#rows.has(name)) row.remove();
    const list = byId("gangs");
    [...this.#rows.values()].forEach((row, index) => {
      if (list.children[index] !== row) list.insertBefore(row, list.children[index] ?? null);
    });
  }

  #row(gang, row = byId("gang").content.firstElementChild.cloneNode(true)) {
    const cells = {
      place: `${gang.place ?? ""}`,
      name: gang.name,
      tag: gang.state,
      size: `${number(gang.placed)} of ${gang.minimum ? number(gang.minimum) : "?"}`,
      waited: gang.waited === null ? "" : duration(gang.waited),
      reason: reason(gang),
    };
    // The list has what the members were last told; an open row has its explanation's counts.
    if (row.open) delete cells.reason;
    for (const [part, text] of Object.entries(cells)) setText(row.querySelector(`.${part}`), text);
    row.querySelector(".tag").dataset.state = gang.state;
    row.ontoggle = () => this.#explain();
    return row;
  }

  async #explain() {
    const [name, row] = [...this.#rows].find(([, each]) => each.open) ?? [];
    const gang = row && this.#gangs.find((each) => each.name === name);
    const about = row ? JSON.stringify([name, gang.state, gang.placed, gang.pending]) : "";
    const { about: before, at } = this.#explained;
    if (about === before && Date.now() - at < EXPLANATION_LASTS_MS) return;
    this.#explained = { about, at: Date.now() };
    if (!row) return this.#markNodes([]);
    let sections, nodes = [];
    try {
      const found = await get(`gangs/${name.split("/").map(encodeURIComponent).join("/")}`);
      setText(row.querySelector(".reason"), reason(found));
      sections = explanation(found);
      nodes = found.members.map((each) => (each.standing === "placed" ? each.node : each.planned));
    } catch (error) {
      sections = { "no answer": [error.message] };
      this.#explained.at = 0;
    }
    if (!row.open || !row.isConnected) return;
    const terms = Object.entries(sections).flatMap(([label, lines]) => {
      const told = lines.filter(Boolean).map((line) => element("dd", line));
      return told.length ? [element("dt", label), ...told] : [];
    });
    setChildren(row.querySelector("dl"), terms);
    this.#markNodes(nodes, name);
  }
}

const reason = (gang) => gang.reason.replace(`gang ${gang.name}: `, "");

function explanation(gang) {
  const tally = new Map();
  for (const { standing } of gang.members) tally.set(standing, (tally.get(standing) ?? 0) + 1);
  const holder = ({ name, how, amounts: held }) =>
    `${name}: ${amounts(held)}${how === "running" ? "" : ` (${how})`}`;
  const short = amounts(gang.short);
  return {
    members: [[...tally].map(([standing, n]) => `${number(n)} ${standing}`).join(", ") || "none"],
    priority: [gang.priority && `${gang.priority}`],
    "short by": [short && `at least ${short}`],
    "ruled out": Object.entries(gang.ruled_out)
      .filter(([constraint]) => !gang.reason.includes(constraint))
      .map(([constraint, n]) => `${count(n, "node")} by ${constraint}`),
    "held by": gang.holders.slice(0, MOST_HOLDERS).map(holder),
    "not judged": [gang.unjudged.join(", ")],
    "to start it": gang.suggestions.map((change, index) => (index ? `or ${change}` : change)),
    "as of": [new Date().toLocaleTimeString()],
  };
}
