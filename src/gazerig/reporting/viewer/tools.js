// What every part of the viewer uses. page.py joins the parts into one script.
// The viewer draws what packing.py prepared, and users' text enters the page only as text nodes.
"use strict";

const byId = (id) => document.getElementById(id);
const index = JSON.parse(byId("index").textContent);
const pages = index.pages.map((page, number) => ({ ...index.trials[page.trialId], ...page, number }));
// `view` is what the address names. `page`, `layout` and `text` are its payloads, and `layer` is the one drawn.
const state = { view: null, page: null, layout: null, text: null, layer: null, curve: 0, playing: false };

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children) node.append(child);
  return node;
}
const html = (tag, attributes = {}, children = []) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, children = []) =>
  filled(document.createElementNS(byId("stage").namespaceURI, tag), attributes, children);
const paragraph = (text, kind = "") => html("p", { class: kind }, [text]);
const rectangle = ([left, top, right, bottom]) => ({ x: left, y: top, width: right - left, height: bottom - top });
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const seconds = (ms) => (ms / 1000).toFixed(1);

function countUpTo(times, ms) {
  let [low, high] = [0, times.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times[middle] > ms) high = middle;
    else low = middle + 1;
  }
  return low;
}

// A long page has more values than a call takes arguments.
const leastOf = (values) => values.reduce((one, other) => Math.min(one, other), Infinity);
const mostOf = (values) => values.reduce((one, other) => Math.max(one, other), -Infinity);

const whose = ({ label, name }) => [label, name].filter(Boolean).join(" · ");
const option = (text, value) => html("option", { value }, [text]);
const tableRow = (cells, attributes = {}) => html("tr", attributes, cells.map((cell) => html("td", {}, [cell])));

function say(text, isBad = false) {
  byId("said").textContent = text;
  byId("said").classList.toggle("bad", isBad);
}

// Scrolls a list, and never the window.
function reveal(row) {
  const list = row.closest(".list");
  const [inner, outer] = [row.getBoundingClientRect(), list.getBoundingClientRect()];
  if (inner.top < outer.top + 2 * inner.height || inner.bottom > outer.bottom - inner.height) {
    list.scrollTop += inner.top - outer.top - outer.height / 2;
  }
}
