// The teams' queues as a tree: a row for each resource of a queue, and of each of its pools.

const MOST_QUEUES = 200;
const AMOUNTS = ["guarantee", "limit", "used", "borrowed", "wanted"];

class QueueTree {
  #queues = [];

  constructor() {
    byId("find-queue").oninput = () => this.#draw();
  }

  // Each parent comes before its children.
  show(queues) {
    this.#queues = queues;
    this.#draw();
  }

  #draw() {
    byId("teams").hidden = !this.#queues.length;
    const accounts = this.#queues.flatMap((queue) => [queue, ...queue.pools]);
    const governed = new Set(accounts.flatMap(stated));
    // One scale for each resource, so that the bars of two queues can be compared.
    const scales = new Map();
    for (const [name, n] of accounts.flatMap(sizes)) scales.set(name, Math.max(scales.get(name) ?? 1, n));
    const found = this.#found();
    const rows = found.slice(0, MOST_QUEUES).flatMap((queue) => queueRows(queue, governed, scales));
    setChildren(byId("queues"), rows);
    const left = found.length - MOST_QUEUES;
    byId("queues-left").hidden = found.length > 0 && left <= 0;
    setText(byId("queues-left"), left > 0 ? `${number(left)} more; find one by name.` : "No queue matches.");
  }

  // Those that match, with what is above and below them.
  #found() {
    const wanted = byId("find-queue").value.trim().toLowerCase();
    const shown = new Set();
    for (const { name, parent } of this.#queues) {
      if (name.toLowerCase().includes(wanted) || shown.has(parent)) shown.add(name);
    }
    for (const { name, parent } of [...this.#queues].reverse()) if (shown.has(name)) shown.add(parent);
    return this.#queues.filter((queue) => shown.has(queue.name));
  }
}

const stated = (account) => Object.keys({ ...account.guarantee, ...account.limit });
const sizes = (account) => [...Object.entries(account.guarantee), ...Object.entries(account.used)];
const within = (amounts, name) => (amounts && Object.hasOwn(amounts, name) ? amounts[name] : null);

function queueRows(queue, governed, scales) {
  const taken = Object.keys({ ...queue.used, ...queue.wanted });
  const shown = taken.filter((name) => governed.has(name) || !governed.size);
  const rows = accountRows(queue, queue.name, queue.depth, [...stated(queue), ...shown], scales);
  rows[0].lastChild.append(number(queue.waiting));
  rows[0].firstChild.title = `weight ${queue.weight}; namespaces: ${queue.namespaces.join(", ") || "none"}`;
  for (const kind of ["problem", "warning"].filter((each) => queue[each])) {
    const text = Object.assign(element("td", queue[kind]), { colSpan: AMOUNTS.length + 3 });
    rows.push(Object.assign(element("tr", element("th"), text), { className: `more ${kind}` }));
  }
  for (const pool of queue.pools) {
    const more = accountRows(pool, `pool ${pool.name}`, queue.depth + 1, stated(pool), scales);
    for (const row of more) row.classList.add("pool");
    rows.push(...more);
  }
  return rows;
}

function accountRows(account, title, depth, resources, scales) {
  return (resources.length ? [...new Set(resources)].sort() : [""]).map((name, index) => {
    const head = element("th", index ? "" : title);
    head.style.paddingLeft = `${depth * 1.1}rem`;
    const figures = AMOUNTS.map((field) => within(account[field], name) ?? (name && field === "used" ? 0 : null));
    const texts = figures.map((n) => (n === null ? "" : amount(name, n)));
    const cells = [name, bar(account, name, scales.get(name) ?? 1), ...texts, ""];
    const row = element("tr", head, ...cells.map((cell) => element("td", cell)));
    row.classList.toggle("more", index > 0);
    return row;
  });
}

function bar(account, name, scale) {
  const [guarantee, used, borrowed] = ["guarantee", "used", "borrowed"].map(
    (field) => within(account[field], name) ?? 0,
  );
  const parts = { used: used - borrowed, borrowed, free: Math.max(guarantee - used, 0) };
  const spans = Object.entries(parts).map(([className, n]) => {
    const span = Object.assign(element("span"), { className });
    span.style.width = `${(100 * n) / scale}%`;
    return span;
  });
  return Object.assign(element("div", ...spans), { className: "bar" });
}
