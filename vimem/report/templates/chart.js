// A clip's curve, or a long video's timeline. Positions are percentages, so the chart fits any width.

const CLOCK_STEPS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function multiples(step, from, to) {
  const first = Math.ceil(from / step - 1e-9);
  const length = Math.floor(to / step + 1e-9) - first + 1;
  return Array.from({ length }, (_, index) => Number(((first + index) * step).toPrecision(10)));
}

// The range is never narrower than `leastSpan`, so that a wobble far inside the interval does not look like a cliff.
function scoreAxis(scores, leastSpan) {
  const [least, most] = [Math.min(...scores), Math.max(...scores)];
  const span = 1.3 * Math.max(most - least, leastSpan) || 1;
  const power = 10 ** Math.floor(Math.log10(span / 4));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= span / 4.9);
  const top = (least + most + span) / 2;
  return { ticks: multiples(step, top - span, top), y: (score) => (100 * (top - score)) / span };
}

const curveOf = (clip) => (clip.timeline?.scores ?? clip.scores).filter((score) => score !== null);

// Runs of [seconds, score] corners. A timeline is drawn in steps, and breaks at a shot that has no score.
function cornersOf(clip) {
  if (!clip.timeline) return [clip.times.map((seconds, index) => [seconds, clip.scores[index]])];
  const { starts, scores } = clip.timeline;
  const runs = [[]];
  scores.forEach((score, index) => {
    if (score === null) runs.push([]);
    else runs.at(-1).push([starts[index], score], [starts[index + 1] ?? clip.duration, score]);
  });
  return runs.filter((run) => run.length);
}

function drawClip(clip, axis = scoreAxis(curveOf(clip), (clip.high - clip.low) / 2)) {
  const crowds = (better, best) => Math.abs(better.start_s - best.start_s) < clip.duration / 25;
  const marks = clip.timeline?.best.map((best, index, all) => [
    (best.start_s + best.end_s) / 2,
    best.score,
    all.slice(0, index).some((better) => crowds(better, best)) ? "" : index + 1,
  ]);
  const runs = cornersOf(clip);
  return drawChart(clip.duration || 1, axis, runs, marks ?? runs[0], clip.timeline && clip.score);
}

// `marks` are [seconds, value, label], and `dashed` is a value to draw a line at.
function drawChart(duration, { ticks, y }, runs, marks, dashed) {
  const x = (seconds) => (100 * seconds) / duration;
  const level = (value, kind) => shape("line", { class: kind, x2: "100%", y1: `${y(value)}%`, y2: `${y(value)}%` });
  const mark = ([seconds, value, label = ""]) =>
    shape(
      "svg",
      { class: "mark", x: `${x(seconds)}%`, y: `${y(value)}%` },
      shape("circle", { r: 4 }),
      shape("text", { y: -12 }, label),
    );
  const curve = (run) => {
    const corners = run.map(([seconds, value]) => [x(seconds), y(value)]);
    const floor = [[corners.at(-1)[0], 100], [corners[0][0], 100]];
    return [
      shape("polygon", { class: "area", points: [...corners, ...floor].join(" ") }),
      shape("polyline", { class: "curve", points: corners.join(" ") }),
    ];
  };
  const stepS = CLOCK_STEPS_S.find((step) => duration / step <= 7);
  const timeLabel = (seconds) => (duration > 30 ? clock(seconds).slice(0, -4) : `${seconds} s`);

  const cursor = shape("line", { class: "cursor", y2: "100%" });
  const chart = shape(
    "svg",
    {},
    ...ticks.flatMap((tick) => [level(tick, "grid"), shape("text", { class: "y", x: -8, y: `${y(tick)}%` }, tick)]),
    ...multiples(stepS, 0, duration).map((tick) =>
      shape("text", { class: "x", x: `${x(tick)}%`, y: "100%", dy: 16 }, timeLabel(tick)),
    ),
    shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, ...runs.flatMap(curve)),
    ...(dashed === null ? [] : [level(dashed, "mean")]),
    cursor,
    ...marks.map(mark),
  );
  return {
    chart,
    moveCursor: (seconds) => ["x1", "x2"].forEach((end) => cursor.setAttribute(end, `${x(seconds)}%`)),
    secondsAt: (event) => duration * shareAcross(chart.parentElement, event)[0],
  };
}

// Where a pointer is in an element, from 0 to 1 across and down.
function shareAcross(target, event) {
  const { x, y, width, height } = target.getBoundingClientRect();
  return [(event.clientX - x) / width, (event.clientY - y) / height].map((share) => Math.min(1, Math.max(0, share)));
}
