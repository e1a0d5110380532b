// Draws a grid of squares, each filled from the bottom: used, then reserved, then free.

const PICTURE_HEIGHT = 460;
const SMALLEST = 7;
const LARGEST = 72;

function paint(canvas, squares) {
  const width = canvas.clientWidth;
  const fitting = Math.floor(Math.sqrt((width * PICTURE_HEIGHT) / squares.length));
  const wide = Math.min(Math.max(fitting, SMALLEST), LARGEST);
  const columns = Math.max(Math.floor(width / wide), 1);
  const pitch = Math.floor(width / columns);
  const gap = Math.ceil(pitch / 12);
  const side = pitch - gap;
  canvas.width = width * devicePixelRatio;
  canvas.height = Math.ceil(squares.length / columns) * pitch * devicePixelRatio;

  const pen = canvas.getContext("2d");
  const style = getComputedStyle(canvas);
  const [free, used, reserved, ink] = ["free", "used", "reserved", "ink"].map((name) =>
    style.getPropertyValue(`--${name}`),
  );
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.strokeStyle = ink;
  squares.forEach((square, index) => {
    const [x, y] = [(index % columns) * pitch, Math.floor(index / columns) * pitch];
    // Any amount shows as a pixel at least.
    const height = (part) => Math.min(Math.ceil((side * part) / square.size), side);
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
    if (square.cordoned) {
      pen.lineWidth = side > 20 ? 1.5 : 1;
      pen.stroke(new Path2D(`M ${x} ${y + side} l ${side} ${-side}`));
    }
  });
  return { pitch, side, columns };
}

// The card goes under the square, or over it in the lower half, to stay near the picture.
function pointOut(ring, card, index, { pitch, side, columns }) {
  const { clientWidth, clientHeight } = card.parentElement;
  const [x, y] = [(index % columns) * pitch, Math.floor(index / columns) * pitch];
  ring.style.cssText = `left: ${x}px; top: ${y}px; width: ${side}px; height: ${side}px`;
  const isOver = y > Math.max(clientHeight / 2, card.offsetHeight);
  card.style.left = `${Math.min(x, clientWidth - card.offsetWidth)}px`;
  card.style.top = `${isOver ? y - card.offsetHeight - 6 : y + pitch + 4}px`;
}
