// Amounts and times for the eye. Text reaches the page only as text nodes, never as markup.

const byId = (id) => document.getElementById(id);
const number = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
const cores = new Intl.NumberFormat("en", { maximumSignificantDigits: 7 }).format;
const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// Leaving what has not changed alone keeps the reader's selection and focus through a refresh.
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

function setChildren(target, children) {
  const same = (child, index) => child.isEqualNode(target.children[index]);
  if (children.length !== target.children.length || !children.every(same)) {
    target.replaceChildren(...children);
  }
}

function amount(resource, value) {
  if (resource === "cpu") return cores(value / 1000);
  if (!/^(memory$|ephemeral-storage$|hugepages-)/.test(resource)) return number(value);
  const power = Math.min(Math.floor(Math.log2(value || 1) / 10), 5);
  return number(value / 1024 ** power) + ["", "Ki", "Mi", "Gi", "Ti", "Pi"][power];
}

function amounts(byResource) {
  return Object.entries(byResource).map(([name, n]) => `${amount(name, n)} ${name}`).join(", ");
}

function duration(seconds) {
  const [s, m, h, d] = [1, 60, 3600, 86400].map((unit) => Math.floor(seconds / unit));
  if (d) return `${d}d${h % 24}h`;
  if (h) return `${h}h${m % 60}m`;
  return m ? `${m}m${s % 60}s` : `${s}s`;
}

async function get(relativeUrl) {
  const reply = await fetch(relativeUrl, { signal: AbortSignal.timeout(15000) });
  if (reply.ok) return reply.json();
  const failure = await reply.json().catch(() => ({}));
  throw new Error(failure.Error ?? `HTTP ${reply.status}`);
}
