// Sort, filter and walk the list of clips. The address holds all of that and the open clip, so Back and Reload work.

const failed = [...document.querySelectorAll(".failures div")];
const folded = (text) => text.normalize("NFKD").replace(/\p{Mn}/gu, "").toLowerCase(); // cafe finds Café
const names = new Map([...ranked, ...failed].map((item) => [item, textIn(item, ".name")]));
const collator = new Intl.Collator(undefined, { numeric: true }); // take2 before take10
const byName = () => [...ranked].sort((one, other) => collator.compare(names.get(one), names.get(other)));
const hint = byId("shown").textContent;

const ORDERS = {
  highest: () => ranked,
  lowest: () => [...ranked].reverse(),
  name: byName,
  nameReversed: () => byName().reverse(),
};

function arrange() {
  const wanted = folded(byId("filter").value.trim());
  const matches = (item) => folded(names.get(item)).includes(wanted);
  const shown = ORDERS[byId("sort").value]().filter(matches);
  if (shown.some((item, at) => item !== list.children[at]) || shown.length < list.children.length) {
    list.replaceChildren(...shown);
  }
  for (const item of failed) item.hidden = !matches(item);
  const unscored = failed.length ? `, and ${count(failed.filter(matches))} of ${count(failed)} unscored` : "";
  byId("shown").textContent = wanted ? `Showing ${count(shown)} of ${count(ranked)}${unscored}` : hint;
}

function address() {
  const state = { sort: byId("sort").value, filter: byId("filter").value };
  return `#${new URLSearchParams(viewer.open ? { ...state, clip: opened.item.dataset.rank } : state)}`;
}

function followAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  if (location.hash !== "#failures") {
    byId("sort").value = Object.hasOwn(ORDERS, state.get("sort")) ? state.get("sort") : "highest";
    byId("filter").value = state.get("filter") ?? "";
    arrange();
  }
  const item = ranked[state.get("clip") - 1];
  byId("comparison").close();
  if (item?.querySelector("script")) openClip(item);
  else viewer.close();
}

byId("sort").onchange = byId("filter").oninput = () => {
  arrange();
  history.replaceState(null, "", address());
};

list.onclick = (event) => {
  const item = event.target.closest("li");
  if (event.target.matches(".tick")) tick(event.target.checked, item);
  if (!event.target.closest("button")) return;
  openClip(item);
  history.pushState("opened here", "", address());
};

list.onkeydown = (event) => {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  neighbour(event.target.closest("li"), step)?.querySelector(event.target.localName).focus();
};

viewer.onclose = () => {
  if (viewer.open) return;
  video.pause();
  document.body.append(byId("ticked"));
  opened.item.querySelector("button").focus();
  if (history.state) history.back();
  else history.replaceState(null, "", address());
};

window.onpopstate = followAddress;
followAddress();
