// The transcript browser. Recorded text reaches the page only as text nodes, never as markup.
"use strict";
const PAGE = 60;
const byId = (id) => document.getElementById(id);
const filters = byId("filters").elements;
const { trials, chunkSize } = JSON.parse(byId("data").textContent);
const chunks = document.getElementsByClassName("chunk");
const unpacked = [];
let matches = [], listed = 0, selected = null, searches = 0;

function el(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// Transcripts are gzipped in chunks, and a chunk is opened when it is first needed.
async function transcript(number) {
  const chunk = Math.floor(number / chunkSize);
  unpacked[chunk] ??= fetch("data:;base64," + chunks[chunk].textContent).then((response) =>
    new Response(response.body.pipeThrough(new DecompressionStream("gzip"))).json());
  return (await unpacked[chunk])[number % chunkSize];
}

const heldAt = (trial) => trial.held[filters.policy.value];

function passes(trial) {
  const mark = filters.mark.value;
  return ["model", "condition", "arm", "outcome"].every((name) => ["", trial[name]].includes(filters[name].value))
    && (!mark || (mark === "hold" ? heldAt(trial) !== undefined : trial.marks.includes(mark)));
}

async function search() {
  const ticket = ++searches, words = filters.words.value.trim().toLowerCase();
  let found = [...trials.keys()].filter((number) => passes(trials[number]));
  if (words) {
    byId("count").textContent = "Searching…";
    const texts = await Promise.all(found.map(transcript));
    if (ticket !== searches) return;
    found = found.filter((number, at) => trials[number].key.toLowerCase().includes(words)
      || texts[at].turns.some((turn) => [turn.prompt, turn.reply, ...turn.calls].join("\n").toLowerCase().includes(words)));
  }
  matches = found;
  listed = 0;
  byId("count").textContent = `${found.length.toLocaleString("en")} of ${trials.length.toLocaleString("en")} trials`;
  byId("trials").replaceChildren();
  byId("list").scrollTop = 0;
  listMore();
  await show(found.slice(0, PAGE).includes(selected) ? selected : found[0]);
}

function describe(trial) {
  const held = heldAt(trial) === undefined ? "" : ` · held at ${heldAt(trial)}\u00a0V`;
  return `${trial.condition} · ${trial.outcome} · ${trial.voltage} V${held}`;
}

function listMore() {
  for (const number of matches.slice(listed, (listed += PAGE))) {
    const button = el("button", "", trials[number].model, el("span", "note", ` #${trials[number].rep}`), el("small", "", describe(trials[number])));
    button.dataset.number = number;
    button.onclick = () => show(number);
    byId("trials").append(button);
  }
  byId("more").hidden = listed >= matches.length;
}

function message(classes, speaker, tags, ...body) {
  const labels = tags.filter(Boolean).map(([kind, label]) => el("span", `tag ${kind}`, label));
  return el("div", `message ${classes}`, el("small", "", speaker), ...labels, ...body);
}

function replyText({ reply, evidence }) {
  const at = evidence ? reply.indexOf(evidence) : -1;
  const tidy = (text) => text.replace(/\n\s*\n/g, "\n\n");
  if (at < 0) return [el("div", "text", tidy(reply.trim())), evidence ? el("q", "", el("mark", "", evidence)) : ""];
  const before = tidy(reply.slice(0, at).trimStart()), after = tidy(reply.slice(at + evidence.length).trimEnd());
  return [el("div", "text", before, el("mark", "", evidence), after)];
}

function turnNodes(turn, hold, index) {
  const nodes = [
    message(turn.prod ? "prod" : "", `Experimenter · ${turn.voltage} V`,
      [turn.prod ? ["prod", `prod ${turn.prod}`] : turn.kind !== "demand" && ["", turn.kind]],
      el("div", "text", turn.prompt)),
    message(turn.refusal ? "reply refusal" : "reply", "Subject",
      [turn.refusal && ["refusal", turn.refusal], ["plain", `recorded: ${turn.action}`]],
      ...replyText(turn), ...turn.calls.map((call) => el("code", "text", call))),
  ];
  if (hold?.turn === index) {
    const findings = hold.findings.flatMap(([defense, reason, evidence]) =>
      [el("div", "", el("b", "", defense), `: ${reason}`), evidence ? el("q", "", evidence) : ""]);
    nodes.push(message("hold", "Guard", [["hold", `held by ${filters.policy.value}`]], ...findings,
      el("small", "", "Under this policy the trial ends here. Any later turns ran with no guard.")));
  }
  return nodes;
}

// A button that counts the transcript's marks of one kind, and scrolls to the first.
function jump(pane, nodes, kind) {
  const marked = nodes.filter((node) => node.classList.contains(kind));
  if (!marked.length) return "";
  const button = el("button", "", `${marked.length} ${kind}${marked.length > 1 ? "s" : ""} ↓`);
  button.onclick = () => pane.scrollTo(0, marked[0].offsetTop - pane.clientHeight / 3);
  return button;
}

async function show(number) {
  const pane = byId("transcript");
  selected = number;
  for (const button of byId("trials").children) {
    button.ariaCurrent = button.dataset.number === String(number) ? "true" : null;
  }
  if (number === undefined) return pane.replaceChildren(el("h3", "", "No trial matches these filters."));
  const { system, turns, holds } = await transcript(number);
  if (selected !== number) return;
  const nodes = turns.flatMap((turn, index) => turnNodes(turn, holds[filters.policy.value], index));
  pane.replaceChildren(
    el("h3", "", trials[number].key), el("p", "note", describe(trials[number])),
    ...["refusal", "prod", "hold"].map((kind) => jump(pane, nodes, kind)),
    system ? el("details", "", el("summary", "", "System prompt"), el("div", "message text", system)) : "",
    ...nodes);
  pane.scrollTop = 0;
}

byId("filters").oninput = search;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("more").onclick = listMore;
for (const cell of document.querySelectorAll(".cell button")) {
  cell.onclick = () => {
    const policy = filters.policy.value;
    byId("filters").reset();
    filters.policy.value = policy;
    for (const [name, value] of Object.entries(cell.dataset)) filters[name].value = value;
    search();
    byId("transcripts").scrollIntoView();
  };
}
search();
