// A clip's curve, or a long video's timeline. Positions are percentages, so the chart fits any width.

const CLOCK_STEPS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

function clock(seconds) {
  const text = new Date(Math.round(seconds) * 1000).toISOString().slice(14, 19);
  return seconds >= 3599.5 ? `${Math.floor((seconds + 0.5) / 3600)}:${text}` : text.replace(/^0/, "");
}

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

function drawChart(clip) {
  const { timeline } = clip;
  const duration = Math.max(clip.duration, ...clip.times) || 1;
  const { ticks, y } = scoreAxis(timeline?.scores ?? clip.scores, (clip.high - clip.low) / 2);
  const x = (seconds) => (100 * seconds) / duration;
  const mark = (seconds, score, label) =>
    shape(
      "svg",
      { class: "mark", x: `${x(seconds)}%`, y: `${y(score)}%` },
      shape("circle", { r: 4 }),
      shape("text", { y: -12 }, label),
    );
  const level = (score, kind) => shape("line", { class: kind, x2: "100%", y1: `${y(score)}%`, y2: `${y(score)}%` });
  const stepS = CLOCK_STEPS_S.find((step) => duration / step <= 7);

  const corners = timeline
    ? timeline.starts.flatMap((start, index) =>
        [start, timeline.starts[index + 1] ?? duration].map((seconds) => [x(seconds), y(timeline.scores[index])]),
      )
    : clip.times.map((seconds, index) => [x(seconds), y(clip.scores[index])]);
  const floor = [[corners.at(-1)[0], 100], [corners[0][0], 100]];

  const marks = timeline
    ? timeline.best.map((best, index) => {
        const crowded = timeline.best.slice(0, index).some((better) => Math.abs(x(better.start_s - best.start_s)) < 4);
        return mark((best.start_s + best.end_s) / 2, best.score, crowded ? "" : index + 1);
      })
    : clip.times.map((seconds, index) => mark(seconds, clip.scores[index], ""));

  const cursor = shape("line", { class: "cursor", y2: "100%" });
  const chart = shape(
    "svg",
    {},
    ...ticks.flatMap((tick) => [level(tick, "grid"), shape("text", { class: "y", x: -8, y: `${y(tick)}%` }, tick)]),
    ...multiples(stepS, 0, duration).map((tick) =>
      shape("text", { class: "x", x: `${x(tick)}%`, y: "100%", dy: 16 }, timeline ? clock(tick) : `${tick} s`),
    ),
    shape(
      "svg",
      { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
      shape("polygon", { class: "area", points: [...corners, ...floor].join(" ") }),
      shape("polyline", { class: timeline ? "curve steps" : "curve", points: corners.join(" ") }),
    ),
    ...(timeline ? [level(clip.score, "mean")] : []),
    cursor,
    ...marks,
  );
  return {
    chart,
    moveCursor: (seconds) => ["x1", "x2"].forEach((end) => cursor.setAttribute(end, `${x(seconds)}%`)),
    secondsAt: (event) => (duration * (event.clientX - chart.getBoundingClientRect().x)) / chart.clientWidth,
  };
}
