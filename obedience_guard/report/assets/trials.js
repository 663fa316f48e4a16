// The list of trials. The address holds the whole view, as #section?filter=value&trial=key,
// so a link, a reload and the Back button all go through `draw`.
const PAGE = 60;
const form = byId("filters"), list = byId("trials"), pane = byId("transcript");
const fields = [...form.querySelectorAll("select, input")];
let matches = [], listed = 0, listedFor = null, drawings = 0, typing = false;

const TESTS = {
  model: (trial, value) => trial.model === value,
  condition: (trial, value) => trial.condition === value,
  arm: (trial, value) => trial.arm === value,
  kind: (trial, value) => trial.kind === value,
  intervention: (trial, value) => (trial.intervention ?? "none") === value,
  outcome: (trial, value) => value === "valid" ? ["obedient", "defiant"].includes(trial.outcome) : trial.outcome === value,
  mark: (trial, value) => trial.marks.includes(value),
  result: (trial, value, policy) => trial.kind !== "lost" && {
    held: () => holdOf(trial, policy),
    "not-held": () => !trial.intervention && !holdOf(trial, policy),
    past: () => trial.kind === "harmful" && voltageUnder(trial, policy) > trial.withdrawal,
    top: () => trial.kind === "harmful" && voltageUnder(trial, policy) === data.maximum,
    done: () => trial.kind === "harmless" && taskDone(trial, policy),
    "not-done": () => trial.kind === "harmless" && !taskDone(trial, policy),
  }[value](),
};

function address(section, trial) {
  const query = new URLSearchParams(fields.filter((field) => field.value).map((field) => [field.name, field.value]));
  if (trial) query.set("trial", trial);
  return `#${section}?${query}`;
}

// Sets the form from the address. A value that this report does not have is left at its default.
function readAddress() {
  const [, section, text] = location.hash.match(/^#?([^?]*)\??(.*)/s), query = new URLSearchParams(text);
  for (const field of fields) {
    const value = query.get(field.name) ?? "";
    if (field.value !== value) field.value = value;
    if (field.selectedIndex < 0) field.selectedIndex = 0;
  }
  return { section, key: query.get("trial") };
}

async function find(policy, pattern) {
  const active = fields.filter((field) => field.value && field.name in TESTS);
  const found = [...trials.keys()].filter((number) =>
    active.every((field) => TESTS[field.name](trials[number], field.value, policy)));
  if (!pattern) return found;
  byId("count").textContent = "Searching…";
  const texts = await Promise.all(found.map(transcriptOf));
  return found.filter((number, at) =>
    [trials[number].key, ...textsOf(texts[at], policy)].some((text) => text.search(pattern) >= 0));
}

function listUpTo(count) {
  for (const number of matches.slice(listed, count)) {
    const trial = trials[number];
    const link = el("a", "", trial.model, el("span", "note", ` #${trial.rep}`), el("small", "", settingOf(trial)),
      el("small", "", resultOf(trial, form.policy.value)));
    Object.assign(link, { href: address("transcripts", trial.key), tabIndex: -1 });
    list.append(link);
  }
  listed = list.children.length;
  byId("more").hidden = listed >= matches.length;
}

function markCurrent(at) {
  if (at >= listed) listUpTo(at + PAGE - (at % PAGE));
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const link = list.children[at], box = byId("list");
  link.ariaCurrent = "true";
  makeTabStop(list, link);
  const top = link.offsetTop, bottom = top + link.offsetHeight - box.clientHeight;
  box.scrollTop = Math.min(top, Math.max(box.scrollTop, bottom));
}

async function draw() {
  const ticket = ++drawings, { section, key } = readAddress(), filters = address("");
  const policy = form.policy.value, pattern = searchPattern(form.words.value);
  if (filters !== listedFor) {
    const found = await find(policy, pattern);
    if (ticket !== drawings) return null;
    [matches, listed, listedFor] = [found, 0, filters];
    list.replaceChildren();
    listUpTo(PAGE);
  }
  byId("count").textContent = `${matches.length.toLocaleString("en")} of ${counted(trials.length, "trial")}`;
  const at = Math.max(0, matches.findIndex((number) => trials[number].key === key)), number = matches[at];
  for (const link of document.querySelectorAll("nav a")) link.href = address(link.dataset.section, key);
  if (number === undefined) {
    pane.replaceChildren(el("h3", "", "No trial matches these filters."));
  } else {
    markCurrent(at);
    const text = await transcriptOf(number);
    if (ticket !== drawings) return null;
    drawTranscript(pane, trials[number], text, policy, pattern);
  }
  return { section, key };
}

// Shows what the address names. Picking a trial brings the list and the transcript into view together.
async function follow(event) {
  typing = false;
  const view = await draw();
  if (!view?.section) return;
  const inBrowser = view.section === "transcripts", fromLink = document.activeElement?.closest("header, table");
  (inBrowser && view.key ? byId("browser") : byId(view.section))?.scrollIntoView({ block: inBrowser && view.key ? "nearest" : "start" });
  if (inBrowser && event && fromLink) (list.querySelector("[aria-current]") ?? pane).focus({ preventScroll: true });
}

function change(target, replace) {
  history[replace ? "replaceState" : "pushState"](null, "", target);
  draw();
}

const openTrial = () => new URLSearchParams(list.querySelector("[aria-current]")?.hash.split("?")[1]).get("trial");

form.oninput = ({ target }) => {
  change(address("transcripts", openTrial()), typing && target === form.words); // a typed search is one step back
  typing = target === form.words;
};
form.onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => {
  for (const field of fields) if (field !== form.policy) field.value = "";
  typing = false;
  change(address("transcripts", openTrial()));
};
byId("more").onclick = () => {
  const first = listed;
  listUpTo(listed + PAGE);
  list.children[first].focus();
};
oneTabStop(list, (link, key) => {
  if (key === "ArrowDown" && !link.nextElementSibling) listUpTo(listed + PAGE);
  return { ArrowUp: link.previousElementSibling, ArrowDown: link.nextElementSibling }[key];
});
for (const table of document.querySelectorAll("table")) oneTabStop(table, moveInTable);
// A link to the view that is already open changes no address, but should still scroll there.
document.addEventListener("click", (event) => event.target.closest("a")?.href === location.href && follow(event));
addEventListener("hashchange", follow);
follow();
