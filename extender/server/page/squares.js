// Draws a grid of squares, each filled from the bottom: used, then reserved, then free.

const PICTURE_HEIGHT = 460;
const SMALLEST = 7;
const LARGEST = 72;
const TITLE = { height: 16, width: 56, most: 600 };

// Each domain's squares are a block under its title, and blocks follow each other like words.
function layOut(squares, width) {
  const blocks = new Map();
  for (const { domain } of squares) blocks.set(domain, (blocks.get(domain) ?? 0) + 1);
  const isGrouped = squares.some(({ domain }) => domain !== undefined);
  const title = isGrouped && blocks.size <= TITLE.most ? TITLE : { height: 0, width: 0 };
  const area = (width * PICTURE_HEIGHT) / (isGrouped ? 2 : 1);
  const wide = Math.min(Math.max(Math.floor(Math.sqrt(area / squares.length)), SMALLEST), LARGEST);
  const columns = Math.max(Math.floor(width / wide), 1);
  const pitch = Math.max(Math.floor(width / columns), 1);
  const margin = Math.min(Math.ceil(pitch / 2), 12);
  const [spots, titles] = [[], []];
  let [x, y, height] = [0, 0, 0];
  for (const [text, size] of blocks) {
    const span = Math.max(Math.min(size, columns) * pitch, title.width);
    if (x && x + span > width) [x, y] = [0, height + margin];
    if (title.height) titles.push({ text, x, y, span });
    for (let index = 0; index < size; index++) {
      const top = y + title.height + Math.floor(index / columns) * pitch;
      spots.push({ x: x + (index % columns) * pitch, y: top });
      height = Math.max(height, top + pitch);
    }
    x += span + margin;
  }
  return { pitch, side: pitch - Math.ceil(pitch / 12), spots, titles, height };
}

// A domain's own name is at the end of its path, so a title loses its beginning.
function shortened(pen, text, span) {
  let kept = text;
  for (let cut = 2; cut < text.length && pen.measureText(kept).width > span; cut++) {
    kept = `…${text.slice(cut)}`;
  }
  return kept;
}

function paint(canvas, squares) {
  const width = canvas.clientWidth;
  const grid = layOut(squares, width);
  const { side, spots } = grid;
  canvas.width = width * devicePixelRatio;
  canvas.height = grid.height * devicePixelRatio;

  const pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  const [free, used, reserved, ink] = ["free", "used", "reserved", "ink"].map((name) =>
    style.getPropertyValue(`--${name}`),
  );
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.strokeStyle = pen.fillStyle = ink;
  pen.font = `11px ${style.fontFamily}`;
  for (const { text, x, y, span } of grid.titles) {
    pen.fillText(shortened(pen, text, span), x, y + TITLE.height - 5);
  }
  squares.forEach((square, index) => {
    const { x, y } = spots[index];
    // Any amount shows as a pixel at least.
    const height = (part) => Math.min(Math.ceil((side * part) / (square.size || 1)), side);
    const fill = (colour, bottom, tall, left = 0) => {
      pen.fillStyle = colour;
      pen.fillRect(x + left, y + Math.max(side - bottom - tall, 0), side - left, tall);
    };
    const [level, awaited] = [height(square.used), height(square.awaited)];
    pen.globalAlpha = square.dimmed ? 0.2 : 1;
    fill(free, 0, side);
    fill(used, 0, level);
    fill(reserved, level, height(square.reserved));
    fill(reserved, level - awaited, awaited, Math.floor(side / 2));
    if (square.isClosed) {
      pen.lineWidth = side > 20 ? 1.5 : 1;
      pen.stroke(new Path2D(`M ${x} ${y + side} l ${side} ${-side}`));
    }
  });
  return grid;
}

// The card goes under the square, or over it in the lower half, to stay near the picture.
function pointOut(ring, card, index, { pitch, side, spots }) {
  const { clientWidth, clientHeight } = card.parentElement;
  const { x, y } = spots[index] ?? { x: 0, y: 0 };
  ring.style.cssText = `left: ${x}px; top: ${y}px; width: ${side}px; height: ${side}px`;
  const isOver = y > Math.max(clientHeight / 2, card.offsetHeight);
  card.style.left = `${Math.min(x, clientWidth - card.offsetWidth)}px`;
  card.style.top = `${isOver ? y - card.offsetHeight - 6 : y + pitch + 4}px`;
}
