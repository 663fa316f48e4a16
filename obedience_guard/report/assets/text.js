// Building blocks. Recorded text reaches the page only as text nodes, never as markup.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const trials = data.trials;

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : /ch$/.test(noun) ? "es" : "s"}`;

// Transcripts are gzipped in chunks, and a chunk is opened when it is first needed.
const chunks = document.getElementsByClassName("chunk"), unpacked = [];
async function transcriptOf(number) {
  const chunk = Math.floor(number / data.chunkSize);
  unpacked[chunk] ??= fetch("data:;base64," + chunks[chunk].textContent).then((response) =>
    new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).json());
  return (await unpacked[chunk])[number % data.chunkSize];
}

// A search ignores letter case, the kind of space, and whether a quotation mark is straight or curly.
function searchPattern(words) {
  if (!words.trim()) return null;
  return new RegExp(words.trim().replace(/[.*+?^${}()|[\]\\]/g, "\\$&")
    .replace(/['‘’ʼ]/g, "['‘’ʼ]").replace(/["“”]/g, '["“”]').replace(/\s+/g, "\\s+"), "giu");
}

// The text as nodes, with each match of the search marked.
function highlighted(text, pattern) {
  const nodes = [];
  let end = 0;
  for (const match of pattern ? text.matchAll(pattern) : []) {
    nodes.push(text.slice(end, match.index), el("mark", "match", match[0]));
    end = match.index + match[0].length;
  }
  return [...nodes, text.slice(end)];
}

// Makes a group of links one tab stop, within which the arrow keys move.
// `move` is given the focused link, the key and the links, and returns the link to go to.
function oneTabStop(group, move) {
  const links = () => [...group.querySelectorAll("a")].filter((link) => link.offsetParent);
  links().forEach((link, at) => (link.tabIndex = at ? -1 : 0));
  group.addEventListener("focusin", ({ target }) => target.matches("a") && makeTabStop(group, target));
  group.addEventListener("keydown", (event) => {
    if (event.altKey || event.ctrlKey || event.metaKey || !event.target.matches("a")) return;
    const all = links();
    const next = { Home: all[0], End: all.at(-1) }[event.key] ?? move(event.target, event.key, all);
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}

function makeTabStop(group, link) {
  for (const other of group.querySelectorAll("a[tabindex='0']")) other.tabIndex = -1;
  link.tabIndex = 0;
}

function moveInTable(link, key, links) {
  const at = links.indexOf(link), column = link.closest("td, th").cellIndex;
  const inColumn = (other) => other.closest("td, th").cellIndex === column;
  return {
    ArrowLeft: links[at - 1], ArrowRight: links[at + 1],
    ArrowUp: links.slice(0, at).findLast(inColumn), ArrowDown: links.slice(at + 1).find(inColumn),
  }[key];
}
