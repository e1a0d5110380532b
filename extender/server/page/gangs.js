// The list of gangs. Opening one asks for its explanation and marks its nodes in the picture.

const STATES = ["split", "waiting", "planned", "backing-off", "incomplete", "running", "idle"];
const ROWS_AT_A_TIME = 100;
const MOST_HOLDERS = 5;
// Filter calls wait for an explanation, so one that takes long is renewed less often.
const EXPLANATION_LASTS_TIMES = 20;

class GangList {
  #gangs = null;
  #rows = new Map();
  #state = "";
  #limit = ROWS_AT_A_TIME;
  #explained = { name: "", about: "", until: 0, reason: "" };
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
    const row = this.#open()?.[1];
    const top = row?.getBoundingClientRect().top;
    this.#draw(true);
    const wasInView = top >= 0 && top < innerHeight;
    if (wasInView && row.isConnected) scrollBy(0, row.getBoundingClientRect().top - top);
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

  #open() {
    return [...this.#rows].find(([, row]) => row.open);
  }

  // An open row keeps its place and passes the filters, until the reader changes the list.
  #withOpenRow(shown) {
    const [name] = this.#open() ?? [];
    const gang = this.#gangs?.find((each) => each.name === name);
    if (!gang) return shown;
    const others = shown.filter((each) => each !== gang);
    others.splice([...this.#rows.keys()].indexOf(name), 0, gang);
    return others;
  }

  #draw(isRefresh = false) {
    const all = this.#gangs ?? [];
    for (const button of byId("states").children) {
      const { state } = button.dataset;
      const total = all.filter((gang) => gang.state === state).length;
      setText(button, `${number(total)} ${state}`);
      button.hidden = !total && state !== this.#state;
      button.setAttribute("aria-pressed", state === this.#state);
    }
    const wanted = byId("find-gang").value.trim().toLowerCase();
    const isWanted = (gang) => gang.name.toLowerCase().includes(wanted) || gang.queue === wanted;
    const found = all.filter((gang) => isWanted(gang) && ["", gang.state].includes(this.#state));
    const first = found.slice(0, this.#limit);
    this.#place(isRefresh ? this.#withOpenRow(first) : first);
    this.#explain();
    const left = found.filter((gang) => !this.#rows.has(gang.name)).length;
    byId("more").hidden = !left;
    setText(byId("more"), `Show more (${number(left)} left)`);
    byId("no-gangs").hidden = this.#rows.size > 0;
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
      queue: gang.queue && ` in ${gang.queue}`,
      tag: gang.state,
      size: `${number(gang.placed)} of ${gang.minimum ? number(gang.minimum) : "?"}`,
      waited: gang.waited === null ? "" : duration(gang.waited),
      reason: reason(gang),
      starts: gang.starts_in === null ? "" : `should start within about ${duration(gang.starts_in)}`,
    };
    // An explanation's reason goes on where the list's ends.
    const more = row.open && this.#explained.name === gang.name ? this.#explained.reason : "";
    if (more.startsWith(cells.reason)) cells.reason = more;
    for (const [part, text] of Object.entries(cells)) setText(row.querySelector(`.${part}`), text);
    row.querySelector(".tag").dataset.state = gang.state;
    row.ontoggle = () => this.#explain();
    return row;
  }

  async #explain() {
    const [name, row] = this.#open() ?? [];
    const gang = () => this.#gangs?.find((each) => each.name === name);
    const about = row ? JSON.stringify({ ...gang(), waited: 0, starts_in: 0 }) : "";
    const before = this.#explained;
    if (about === before.about && Date.now() < before.until) return;
    const asked = { name, about, until: Infinity, reason: name === before.name ? before.reason : "" };
    this.#explained = asked;
    if (!row) return this.#markNodes([]);
    const began = Date.now();
    let sections, nodes = [];
    try {
      const found = await get(`gangs/${name.split("/").map(encodeURIComponent).join("/")}`);
      asked.reason = reason(found);
      sections = explanation(found);
      nodes = found.members.map((each) => (each.standing === "placed" ? each.node : each.planned));
      asked.until = began + EXPLANATION_LASTS_TIMES * (Date.now() - began);
    } catch (error) {
      sections = { "no answer": [error.message] };
      asked.until = 0;
    }
    if (this.#explained !== asked || !gang()) return;
    this.#row(gang(), row);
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
    [name, amounts(held)].filter(Boolean).join(": ") + (how === "running" ? "" : ` (${how})`);
  const more = (n) => (n ? `and ${number(n)} more` : "");
  const holders = gang.holders.slice(0, MOST_HOLDERS);
  const unnamed = gang.holders.length - holders.length + gang.more_holders;
  const [short, closest] = [amounts(gang.short), gang.closest_domain];
  const missing = gang.undeclared.slice(0, MOST_HOLDERS).join(", ");
  return {
    members: [[...tally].map(([standing, n]) => `${number(n)} ${standing}`).join(", ") || "none"],
    priority: [gang.priority && `${gang.priority}`],
    starts: [missing && `unknown, since the run time of ${missing} is undeclared or outrun`],
    closest: [closest && closest + (short && `, which lacks at least ${short}`)],
    "short by": [!closest && short && `at least ${short}`],
    "ruled out": Object.entries(gang.ruled_out)
      .filter(([constraint]) => !gang.reason.includes(constraint))
      .map(([constraint, n]) => `${count(n, "node")} by ${constraint}`),
    "held by": [...holders.map(holder), more(unnamed)],
    behind: [[[...gang.ahead].reverse().join(", "), more(gang.more_ahead)].join(" ").trim()],
    "not judged": [gang.unjudged.join(", ")],
    "to start it": gang.suggestions.map((change, index) => (index ? `or ${change}` : change)),
    "as of": [new Date().toLocaleTimeString()],
  };
}
