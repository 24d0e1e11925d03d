// Sort, filter and walk the list of clips.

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

function arrange() {
  const wanted = folded(byId("filter").value.trim());
  const shown = ORDERS[byId("sort").value]().filter((item) => folded(names.get(item)).includes(wanted));
  list.replaceChildren(...shown);
  byId("shown").textContent = wanted ? `Showing ${count(shown)} of ${count(ranked)}` : hint;
}

byId("sort").onchange = byId("filter").oninput = arrange;

list.onclick = (event) => {
  if (event.target.closest("button")) openClip(event.target.closest("li"));
};

list.onkeydown = (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  neighbour(event.target.closest("li"), step)?.querySelector("button").focus();
};
