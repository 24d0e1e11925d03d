// A box on the picture, and its share of the predicted attention in each frame.

const edgeFields = [...byId("box-edges").querySelectorAll("input")];
let box = null; // left, top, right and bottom, from 0 to 1; it stays from clip to clip

function shareInside(tile, [left, top, right, bottom]) {
  const inside = (cell, cells, low, high) => Math.max(0, Math.min(cell + 1, high * cells) - Math.max(cell, low * cells));
  let [within, total] = [0, 0];
  for (let at = 0; at < tile.width * tile.height; at++) {
    const density = tile.data[4 * at] ** 2; // the maps hold its root
    const [row, column] = [Math.floor(at / tile.width), at % tile.width];
    within += density * inside(column, tile.width, left, right) * inside(row, tile.height, top, bottom);
    total += density;
  }
  return within / total;
}

function outlineBox(edges) {
  byId("box").hidden = !edges;
  if (!edges) return;
  const [left, top, right, bottom] = edges;
  byId("box").style.inset = [top, 1 - right, 1 - bottom, left].map((share) => `${100 * share}%`).join(" ");
}

async function measureBox() {
  const [{ clip }, measured] = [opened, box];
  outlineBox(box);
  byId("box-over-time").hidden = !box;
  byId("box-share").textContent = "";
  if (!box) return;
  const read = tileReader(clip, clip.saliency);
  const shares = await Promise.all(clip.times.map(async (_, index) => 100 * shareInside(await read(index), measured)));
  if (opened.clip !== clip || box !== measured) return;
  const area = 100 * (box[2] - box[0]) * (box[3] - box[1]);
  const mean = shares.reduce((sum, share) => sum + share) / shares.length;
  const over = shares.length > 1 ? `, averaged over ${count(shares)} frames` : "";
  byId("box-share").textContent =
    `The box is ${area.toFixed(1)}% of the picture, and gets ${mean.toFixed(1)}% of the attention${over}.`;
  const points = clip.times.map((seconds, index) => [seconds, shares[index]]);
  const axis = scoreAxis([0, area, ...shares], 1);
  byId("box-chart").replaceChildren(drawChart(clip.duration || 1, axis, [points], points, area).chart);
}

function setBox(edges) {
  box = edges && edges[2] - edges[0] >= 0.01 && edges[3] - edges[1] >= 0.01 ? edges : null;
  measureBox();
}

byId("box-edges").oninput = () => setBox(edgeFields.map((field) => Math.min(1, Math.max(0, field.valueAsNumber / 100))));

byId("screen").onpointerdown = (press) => {
  const screen = byId("screen");
  const [x, y] = shareAcross(screen, press);
  const edgesTo = (event) => {
    const [otherX, otherY] = shareAcross(screen, event);
    return [Math.min(x, otherX), Math.min(y, otherY), Math.max(x, otherX), Math.max(y, otherY)];
  };
  screen.setPointerCapture(press.pointerId);
  screen.onpointermove = (event) => outlineBox(edgesTo(event));
  screen.onpointerup = (event) => {
    screen.onpointermove = screen.onpointerup = null;
    setBox(edgesTo(event));
    edgeFields.forEach((field, edge) => (field.value = box ? Math.round(100 * box[edge]) : ""));
    byId("box-panel").open ||= Boolean(box);
  };
};
