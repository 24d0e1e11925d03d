// The clips and shots that the reader has ticked: side by side, or as a list to download.

const MOST_COMPARED = 4;
const ticked = new Map(); // from "rank" or "rank shot" to the clip's list item and the shot

const tickKey = (item, shot) => [item.dataset.rank, shot?.number].join(" ");

function tick(checked, item, shot) {
  if (checked) ticked.set(tickKey(item, shot), { item, shot });
  else ticked.delete(tickKey(item, shot));
  showTicked();
}

function showTicked() {
  byId("ticked").hidden = !ticked.size;
  byId("ticked-count").textContent = `${ticked.size} ticked`;
  byId("compare").disabled = ticked.size < 2 || ticked.size > MOST_COMPARED;
  byId("compare").title = `Compare two to ${MOST_COMPARED}`;
}

// A shot takes the form of a clip that lasts as long as it does, with its own frames.
function tickedParts() {
  return [...ticked.values()].map(({ item, shot }) => {
    const clip = clipOf(item);
    const best = shot ? nearestFrame(clip, shot.best_frame_s) : clip.best;
    const part = { ...clip, file: clip.name, picture: () => (clip.frames ? [pictureMaker(clip)(best)] : []) };
    if (!shot) return { ...part, start_s: clip.frames && 0, end_s: clip.duration, best_frame_s: clip.times?.[best] };
    const timeline = { starts: [0], scores: [shot.score], best: [] };
    return { ...part, ...shot, name: `${clip.name}, shot ${shot.number}`, duration: shot.end_s - shot.start_s, timeline };
  });
}

function compare() {
  const parts = tickedParts().sort((one, other) => other.score - one.score);
  const [least, most] = [Math.min(...parts.map((part) => part.low)), Math.max(...parts.map((part) => part.high))];
  const axis = scoreAxis(parts.flatMap((part) => (part.frames ? curveOf(part) : [])), (most - least) / 2);
  const column = (part) => {
    const interval = element("span", "interval");
    for (const end of ["low", "score", "high"]) {
      interval.style.setProperty(`--${end}`, `${(100 * (part[end] - least)) / (most - least)}%`);
    }
    const figures = [element("b", "", number(part.score)), ` ${number(part.low)} to ${number(part.high)}`];
    const curve = part.duration > 0.1 ? [element("div", "chart", drawClip(part, axis).chart)] : [];
    const words = [element("bdi", "name", part.name), element("p", "", ...figures), element("span", "note", part.note)];
    return element("div", "", element("div", "screen", ...part.picture()), ...words, interval, ...curve);
  };
  const verdict = (one, other) => {
    const [difference, gap] = [one.score - other.score, Math.max(one.gap, other.gap)];
    const real = difference >= gap && difference > 0;
    const reason = real
      ? "Pairs this far apart came out in the right order at least 70% of the time."
      : `That is less than ${number(gap)}, below which the model's order is right less than 70% of the time.`;
    const claim = [element("bdi", "", one.name), ` is ${number(difference)} above `, element("bdi", "", other.name)];
    return element("li", "", element("b", "", real ? "Likely real: " : "Too close to call: "), ...claim, `. ${reason}`);
  };
  byId("compared").replaceChildren(...parts.map(column));
  byId("differences").replaceChildren(
    ...parts.flatMap((one, at) => parts.slice(at + 1).map((other) => verdict(one, other))),
  );
  byId("comparison").showModal();
}

// A spreadsheet must find no formula in a name.
function csvCell(value) {
  if (typeof value !== "string") return Number.isFinite(value) ? Number(value.toFixed(6)) : "";
  const guard = value.startsWith("-") && /\.\w+$/.test(value) ? "./" : /^['\s]*[-=+@]/.test(value) ? "'" : "";
  return `"${guard}${value.replaceAll('"', '""')}"`;
}

function download() {
  const columns = ["file", "start_s", "end_s", "score", "low", "high", "best_frame_s", "note"];
  const rows = [columns, ...tickedParts().map((part) => columns.map((column) => csvCell(part[column])))];
  const href = URL.createObjectURL(new Blob(rows.map((row) => `${row.join(",")}\n`), { type: "text/csv" }));
  Object.assign(element("a"), { href, download: "ticked.csv" }).click();
}

byId("compare").onclick = compare;
byId("download").onclick = download;
byId("untick").onclick = () => {
  ticked.clear();
  for (const within of [...ranked, byId("shots")]) {
    for (const checkbox of within.querySelectorAll("input")) checkbox.checked = false;
  }
  showTicked();
};
closeOnBackdrop(byId("comparison"), byId("close-comparison"));
