// The dialog that shows one clip. Its pictures are decoded only when it is opened.

const viewer = byId("viewer");
let opened; // the clip and its list item, the selected frame's index, and the function that selects another

function openClip(item) {
  const [clip, focused] = [clipOf(item), document.activeElement];
  const wasOnFrame = focused.closest("#strip");
  opened = { item, clip };
  describe(item, clip);
  loadVideo(clip.video);
  showFrames(item, clip);
  measureBox();
  byId("sheet").append(byId("ticked")); // as all else is out of reach behind the dialog
  if (!viewer.open) viewer.showModal();
  // A control that is still there keeps the focus. It never moves to one that a stray key would press.
  if (wasOnFrame && !byId("over-time").hidden) byId("strip").children[opened.index].focus();
  else if (!viewer.contains(focused) || !focused.checkVisibility()) byId("sheet").focus();
}

function describe(item, clip) {
  const part = clip.timeline?.shots ? "shot" : "window";
  byId("place").textContent = `Rank ${item.dataset.rank} of ${count(ranked)}`;
  byId("title").textContent = clip.name;
  byId("caption").textContent = textIn(item, ".caption");
  byId("note").textContent = clip.note;
  byId("verdict").replaceChildren(
    element("b", "", number(clip.score)),
    element("p", "", `90% interval ${textIn(item, ".score small")}`),
    ...[".percentile", ".long-term", ".rivals"].map((selector) => element("p", "", textIn(item, selector))),
  );
  byId("chart-note").textContent = clip.timeline
    ? `The score of each ${part}. The dashed line is the whole video's.`
    : "The score of each sampled frame.";
  byId("windows-title").textContent = `Best ${part}s, and the weakest`;
  byId("previous").ariaDisabled = !neighbour(item, -1);
  byId("next").ariaDisabled = !neighbour(item, 1);
  byId("attention-note").hidden = !clip.attention;
  byId("all-shots").hidden = !clip.timeline?.shots;
  byId("with-regions").hidden = !clip.regions;
  byId("without-regions").hidden = Boolean(clip.regions);
  byId("over-time").hidden = byId("moment").hidden = clip.times.length === 1 && !clip.timeline;
  for (const heading of viewer.querySelectorAll(".long-only")) heading.hidden = !clip.timeline;
  viewer.style.setProperty("--aspect", clip.aspect);
}

// Among the frames of the window or shot at that time. It is -1 if the page has none of them.
function nearestFrame(clip, seconds) {
  const partAt = (time) => clip.timeline?.starts.findLastIndex((start) => start <= time + 0.0005);
  const gaps = clip.times.map((time) => (partAt(time) === partAt(seconds) ? Math.abs(time - seconds) : Infinity));
  return Math.min(...gaps) < Infinity ? gaps.indexOf(Math.min(...gaps)) : -1;
}

function showFrames(item, clip) {
  const picture = pictureMaker(clip);
  const { chart, moveCursor, secondsAt } = drawClip(clip);
  const button = (seconds, ...children) =>
    Object.assign(element("button", "", ...children), { onclick: () => goTo(seconds, false) });
  const attention = (index) => (clip.attention ? [attentionBar(clip.attention, index)] : []);
  const frames = clip.times.map((seconds, index) => button(seconds, picture(index), clock(seconds), ...attention(index)));

  function selectFrame(index) {
    if (!frames[index]) return;
    opened.index = index;
    frames.forEach((frame, other) => {
      frame.ariaCurrent = other === index;
      frame.tabIndex = other === index ? 0 : -1;
    });
    if (frames.includes(document.activeElement)) frames[index].focus();
    byId("stage").replaceChildren(picture(index));
    const kind = index === clip.best ? "The best frame" : "This frame";
    const when = clock(clip.times[index]) + (clip.timecodes ? ` (${clip.timecodes[index]})` : "");
    byId("moment").textContent = `${kind}, at ${when}, scores ${number(clip.scores[index])}`;
    moveCursor(clip.times[index]);
    seekVideo(clip.times[index], false);
  }

  function goTo(seconds, withVideo) {
    const index = nearestFrame(clip, seconds);
    if (index < 0) {
      byId("stage").replaceChildren(element("span", "picture"));
      byId("moment").textContent = `The page has no frame from around ${clock(seconds)}`;
      moveCursor(seconds);
    } else if (!(withVideo && video.readyState)) selectFrame(index);
    if (withVideo || index < 0) seekVideo(seconds, true);
  }

  video.ontimeupdate = () => {
    if (video.hidden) return;
    moveCursor(video.currentTime);
    byId("moment").textContent = `The video at ${clock(video.currentTime)}`;
  };
  byId("chart").onpointerdown = (event) => {
    byId("chart").setPointerCapture(event.pointerId);
    goTo(secondsAt(event), true);
  };
  byId("chart").onpointermove = (event) => event.buttons && goTo(secondsAt(event), true);
  byId("chart").replaceChildren(chart);
  byId("strip").replaceChildren(...frames);
  showParts(item, clip, button);
  opened.selectFrame = selectFrame;
  selectFrame(clip.best);
}

// The best and weakest windows or shots, and the table of all the shots.
function showParts(item, clip, button) {
  const { best = [], weakest = [], shots } = clip.timeline ?? {};
  const interval = (part) => element("small", "", `${number(part.low)} to ${number(part.high)}`);
  const card = (part, label) =>
    element("li", "", button(
      part.best_frame_s,
      element("i", "", label + (shots ? ` · shot ${part.number}` : "")),
      element("span", "", `${clock(part.start_s)} to ${clock(part.end_s)}`),
      element("b", "", number(part.score)),
      interval(part),
    ));
  const row = (shot) => {
    const scored = shot.score !== null;
    const checkbox = Object.assign(element("input"), { type: "checkbox", ariaLabel: `Tick shot ${shot.number}` });
    Object.assign(checkbox, { disabled: !scored, checked: ticked.has(tickKey(item, shot)) });
    checkbox.onchange = () => tick(checkbox.checked, item, shot);
    const ends = [shot.start_s, shot.end_s].map((end, at) => [clock(end), element("small", "", shot.timecodes?.[at] ?? "")]);
    const score = [...(scored ? [element("b", "", number(shot.score)), interval(shot)] : []), element("span", "note", shot.note)];
    const cells = [[checkbox], [button(shot.best_frame_s ?? shot.start_s, `Shot ${shot.number}`)], ...ends, score];
    return element("tr", "", ...cells.map((cell) => element("td", "", ...cell)));
  };
  byId("windows").replaceChildren(...best.map((part, at) => card(part, at + 1)), ...weakest.map((part) => card(part, "Weakest")));
  byId("shots").replaceChildren(...(shots ?? []).map(row));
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
  if (!item) return;
  openClip(item);
  history.replaceState(history.state, "", address());
}

const SHORTCUTS = {
  arrowleft: () => opened.selectFrame(opened.index - 1),
  arrowright: () => opened.selectFrame(opened.index + 1),
  p: () => stepClip(-1),
  n: () => stepClip(1),
};

byId("previous").onclick = SHORTCUTS.p;
byId("next").onclick = SHORTCUTS.n;
byId("saliency").onchange = byId("regions").onchange = () => opened.selectFrame(opened.index); // in front of the video
closeOnBackdrop(viewer, byId("close"));
viewer.onkeydown = (event) => {
  const shortcut = SHORTCUTS[event.key.toLowerCase()];
  if (!shortcut || event.altKey || event.ctrlKey || event.metaKey || event.target.type === "number") return;
  event.preventDefault();
  shortcut();
};
