// The dialog that shows one clip. Its pictures are decoded only when it is opened.

const byId = (id) => document.getElementById(id);
const [list, viewer] = [byId("clips"), byId("viewer")];
const ranked = [...list.children];
const count = (items) => items.length.toLocaleString("en");
const number = (score) => score.toFixed(list.dataset.decimals);
let opened; // the clip's list item, its selected frame's index, and the function that selects another

function openClip(item) {
  const clip = JSON.parse(item.querySelector("script").textContent);
  for (const key of ["score", "low", "high"]) clip[key] = Number(item.dataset[key]);
  const focusIsReplaced = document.activeElement.closest("#strip, #windows, #with-regions");
  describe(item, clip);
  opened = { item };
  showFrames(clip);
  const wasOpen = viewer.open;
  if (!wasOpen) viewer.showModal();
  if (!wasOpen || focusIsReplaced) byId("close").focus();
}

function describe(item, clip) {
  const text = (selector) => item.querySelector(selector)?.textContent ?? "";
  byId("place").textContent = `Rank ${item.dataset.rank} of ${count(ranked)}`;
  byId("title").textContent = text(".name");
  byId("caption").textContent = text(".caption");
  byId("note").textContent = text(".note");
  byId("verdict").replaceChildren(
    element("b", "", text(".score b")),
    element("p", "", `90% interval ${text(".score small")}`),
    element("p", "", text(".long-term")),
    element("p", "", text(".rivals")),
  );
  byId("chart-note").textContent = clip.timeline
    ? "The score of each window. The video's score is their mean, the dashed line."
    : "The score of each sampled frame.";
  byId("previous").ariaDisabled = !neighbour(item, -1);
  byId("next").ariaDisabled = !neighbour(item, 1);
  byId("attention-note").hidden = !clip.attention;
  byId("with-regions").hidden = !clip.regions;
  byId("without-regions").hidden = Boolean(clip.regions);
  byId("over-time").hidden = byId("moment").hidden = clip.times.length === 1 && !clip.timeline;
  for (const part of viewer.querySelectorAll(".long-only")) part.hidden = !clip.timeline;
  viewer.style.setProperty("--aspect", clip.aspect);
}

function showFrames(clip) {
  const picture = pictureMaker(clip);
  const { chart, moveCursor, secondsAt } = drawChart(clip);
  const when = (seconds) => (clip.timeline ? clock(seconds) : `${seconds.toFixed(1)} s`);
  const nearest = (seconds) => {
    const gaps = clip.times.map((time) => Math.abs(time - seconds));
    return gaps.indexOf(Math.min(...gaps));
  };
  const button = (index, ...children) =>
    Object.assign(element("button", "", ...children), { onclick: () => selectFrame(index) });
  const attention = (index) => (clip.attention ? [attentionBar(clip.attention, index)] : []);
  const frames = clip.times.map((seconds, index) => button(index, picture(index), when(seconds), ...attention(index)));

  function selectFrame(index) {
    if (!frames[index] || index === opened.index) return;
    Object.assign(opened, { index, selectFrame });
    frames.forEach((frame, other) => {
      frame.ariaCurrent = other === index;
      frame.tabIndex = other === index ? 0 : -1;
    });
    if (frames.includes(document.activeElement)) frames[index].focus();
    byId("stage").replaceChildren(picture(index));
    const kind = index === clip.best ? "The best frame" : "This frame";
    byId("moment").textContent = `${kind}, at ${when(clip.times[index])}, scores ${number(clip.scores[index])}`;
    moveCursor(clip.times[index]);
  }

  const windows = (clip.timeline?.best ?? []).map((best) =>
    button(
      nearest(best.best_frame_s),
      element("span", "", `${clock(best.start_s)} to ${clock(best.end_s)}`),
      element("b", "", number(best.score)),
      element("small", "", `${number(best.low)} to ${number(best.high)}`),
    ),
  );
  chart.onclick = (event) => selectFrame(nearest(secondsAt(event)));
  byId("chart").replaceChildren(chart);
  byId("strip").replaceChildren(...frames);
  byId("windows").replaceChildren(...windows.map((child) => element("li", "", child)));
  selectFrame(clip.best);
}

function attentionBar(weights, index) {
  const bar = element("span", "attention", `${Math.round(100 * weights[index])}%`);
  bar.style.setProperty("--share", weights[index] / Math.max(...weights));
  return bar;
}

// The clip before (-1) or after (1) this one in the list, as it is now sorted and filtered.
function neighbour(item, step) {
  return step < 0 ? item.previousElementSibling : item.nextElementSibling;
}

function stepClip(step) {
  const item = neighbour(opened.item, step);
  if (item) openClip(item);
}

const SHORTCUTS = {
  arrowleft: () => opened.selectFrame(opened.index - 1),
  arrowright: () => opened.selectFrame(opened.index + 1),
  p: () => stepClip(-1),
  n: () => stepClip(1),
};

byId("previous").onclick = SHORTCUTS.p;
byId("next").onclick = SHORTCUTS.n;
byId("close").onclick = () => viewer.close();
viewer.onclick = (event) => {
  if (event.target === viewer) viewer.close(); // the sheet covers all but the backdrop
};
viewer.onclose = () => opened.item.querySelector("button").focus();
viewer.onkeydown = (event) => {
  const shortcut = SHORTCUTS[event.key.toLowerCase()];
  if (!shortcut || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  shortcut();
};
