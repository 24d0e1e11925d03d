// What the other scripts share.

const byId = (id) => document.getElementById(id);
const list = byId("clips");
const ranked = [...list.children];
const count = (items) => items.length.toLocaleString("en");
const number = (score) => score.toFixed(list.dataset.decimals);
const textIn = (item, selector) => item.querySelector(selector)?.textContent ?? "";

function element(tag, className = "", ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

// All that the page holds on one clip of the list.
function clipOf(item) {
  const clip = JSON.parse(textIn(item, "script") || "{}");
  for (const key of ["score", "low", "high", "gap"]) clip[key] = Number(item.dataset[key]);
  return { ...clip, name: textIn(item, ".name"), note: textIn(item, ".note") };
}

// To the millisecond, which is enough to find a frame.
function clock(seconds) {
  const time = new Date(Math.round(seconds * 1000)).toISOString().slice(11, 23);
  return time.replace(/^00:0?|^0/, "");
}

// Only a click that both begins and ends on the backdrop closes a dialog, and not the second of a double click.
function closeOnBackdrop(dialog, closeButton) {
  let pressed;
  dialog.onpointerdown = (event) => (pressed = event.target);
  dialog.onclick = (event) => {
    const onBackdrop = event.target === dialog && pressed === dialog;
    if (event.detail < 2 && (onBackdrop || closeButton.contains(event.target))) dialog.close();
  };
}
