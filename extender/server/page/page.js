// Keeps the page up to date, and says so when it is not.

const REFRESH_MS = 2000;

const picture = new NodePicture();
const tree = new QueueTree();
const list = new GangList((nodes, gang) => picture.mark(nodes, gang));

function announce(mode, notice) {
  const tag = byId("mode");
  tag.hidden = false;
  tag.dataset.state = byId("notice").dataset.state = mode;
  setText(tag, mode);
  byId("notice").hidden = !notice;
  setText(byId("notice"), notice.charAt(0).toUpperCase() + notice.slice(1));
  document.querySelector("main").classList.toggle("outdated", ["unreachable", "cut off"].includes(mode));
}

async function refresh() {
  try {
    const { mode, notice, queues, gangs, nodes } = await get("?data");
    announce(mode, notice);
    picture.show(nodes);
    tree.show(queues ?? []);
    list.show(gangs);
    setText(byId("updated"), `updated ${new Date().toLocaleTimeString()}`);
  } catch (error) {
    announce("unreachable", `no answer from the extender (${error.message}); trying again`);
  }
  // A hidden tab gets no frames, and so costs the extender nothing.
  setTimeout(() => requestAnimationFrame(refresh), REFRESH_MS);
}

refresh();
