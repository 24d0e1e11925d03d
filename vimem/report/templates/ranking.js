// Sort, filter and walk the list of clips.

const ranked = [...list.children];
const names = new Map(ranked.map((item) => [item, item.querySelector(".name").textContent]));
const collator = new Intl.Collator(undefined, { numeric: true }); // take2 before take10
const byName = () => [...ranked].sort((one, other) => collator.compare(names.get(one), names.get(other)));
const folded = (text) => text.normalize().toLowerCase(); // macOS may store an accent apart from its letter
const hint = byId("shown").textContent;

const ORDERS = {
  highest: () => ranked,
  lowest: () => [...ranked].reverse(),
  name: byName,
  nameReversed: () => byName().reverse(),
};

byId("sort").onchange = (event) => list.append(...ORDERS[event.target.value]());

byId("filter").oninput = (event) => {
  const wanted = folded(event.target.value.trim());
  for (const item of ranked) item.hidden = !folded(names.get(item)).includes(wanted);
  const shown = ranked.filter((item) => !item.hidden).length;
  byId("shown").textContent = wanted ? `Showing ${shown.toLocaleString("en")} of ${ranked.length.toLocaleString("en")}` : hint;
};

list.onclick = (event) => {
  if (event.target.closest("button")) openClip(event.target.closest("li"));
};

list.onkeydown = (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  neighbour(event.target.closest("li"), step)?.querySelector("button").focus();
};
