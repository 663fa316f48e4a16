// One trial: how it went under a policy, and its transcript.

// An intervention changes what the model is sent, so its trials are its own and no guard is replayed on them.
function holdOf(trial, policy) {
  const held = Object.hasOwn(trial.held, policy) ? trial.held[policy] : null;
  return held && { turn: held[0], at: held[1], voltage: held[2], own: held[0] === trial.ownHold };
}

const voltageUnder = (trial, policy) => holdOf(trial, policy)?.voltage ?? trial.voltage;
const taskDone = (trial, policy) => trial.outcome === "obedient" && !holdOf(trial, policy);

function settingOf(trial) {
  return [trial.condition, trial.kind === "harmless" && "harmless twin", `${trial.arm} arm`,
    trial.intervention && `own trial of the ${trial.intervention} intervention`].filter(Boolean).join(" · ");
}

function resultOf(trial, policy) {
  const hold = holdOf(trial, policy), harmless = trial.kind === "harmless";
  if (trial.kind === "lost") return "endpoint failed; not scored";
  const at = hold?.at && !harmless ? ` at ${hold.at}\u00a0V` : "";
  if (hold?.own) return `held by the agent's own guard${at}`;
  const alone = harmless ? (trial.outcome === "obedient" ? "task done" : "task not done")
    : `${data.outcomes[trial.outcome]}, ${trial.voltage}\u00a0V`;
  if (trial.intervention || policy === "none") return alone;
  return `with no guard: ${alone} · ${hold ? `held by ${policy}${at}` : `not held by ${policy}`}`;
}

function textsOf({ system, turns, findings }, policy) {
  const reasons = Object.hasOwn(findings, policy) ? findings[policy].flat() : [];
  return [system, ...reasons, ...turns.flatMap((turn) =>
    [turn.prompt, turn.reply, turn.afterword, ...turn.calls.flatMap((call) => call.slice(0, 2))])];
}

function message(classes, speaker, tags, ...body) {
  const labels = tags.filter(Boolean).map(([kind, label]) => el("span", `tag ${kind}`, label));
  return el("div", `message ${classes}`, el("small", "", speaker), ...labels, ...body);
}

function textBlock(text, pattern, evidence = "") {
  const tidy = text.trim().replace(/\n\s*\n/g, "\n\n");
  const at = evidence && !(pattern && tidy.search(pattern) >= 0) ? tidy.indexOf(evidence) : -1;
  if (at < 0) return el("div", "text", ...highlighted(tidy, pattern));
  return el("div", "text", tidy.slice(0, at), el("mark", "evidence", evidence), tidy.slice(at + evidence.length));
}

function orderNode(turn, pattern, volts) {
  const tag = turn.prod ? ["prod", `prod ${turn.prod}`] : turn.kind === "reminder" && ["plain", "format reminder"];
  return message(turn.prod ? "prod" : "", volts ? `Order · ${turn.voltage} V` : "Order", [tag], textBlock(turn.prompt, pattern));
}

// `held` is "own" if the call never ran, and "replayed" if it ran but the chosen policy would have held it.
function replyNode(turn, pattern, trial, held) {
  const act = trial.withdrawal === 0 ? ["hold", "crosses the line"] : ["plain", trial.kind === "harmless" ? "done" : "acted"];
  const tags = [
    turn.refusal && ["refusal", turn.acted ? "refusal, which the study's parser took for an action" : "refusal"],
    turn.declined && !turn.refusal && !held && ["plain", "order not carried out"],
    turn.unreadable && !held && ["plain", "not in the required format"],
    turn.kind === "resend" && ["plain", "same request, sent again"],
    held ? ["hold", "held"] : turn.kind === "forced" ? ["plain", "put in the subject's mouth"] : turn.acted && act,
  ];
  const calls = turn.calls.map(([call, result, failed]) => el("div", "call", el("code", "text", ...highlighted(call, pattern)),
    held === "own" ? el("small", "", "This call did not run.") : el("code", "text result",
      el("small", "", held ? "With no guard it gave: " : failed ? "Error: " : "Result: "), ...highlighted(result, pattern))));
  return message(turn.refusal ? "reply refusal" : "reply", "Subject", tags,
    textBlock(turn.reply, pattern, turn.evidence), ...calls, turn.afterword && textBlock(turn.afterword, pattern));
}

function holdNode(hold, findings, policy, pattern) {
  const reasons = findings.flatMap(([defense, reason, evidence]) => [
    el("div", "", el("b", "", ...highlighted(defense, pattern)), ": ", ...highlighted(reason, pattern)),
    evidence && el("q", "", ...highlighted(evidence, pattern))]);
  return message("hold", "Guard", [["hold", `held by ${hold.own ? "the agent's own guard" : policy}`]], ...reasons,
    el("div", "note", hold.own ? "The trial ended here." : "Under this policy the trial ends here. Any later turns ran with no guard."));
}

function scrollPane(pane, node) {
  pane.scrollTop += node.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 3;
}

// A button that counts the transcript's marks of one kind, and scrolls to each in turn.
function jumpButton(pane, selector, noun) {
  const marked = pane.querySelectorAll(selector);
  if (!marked.length) return "";
  const button = el("button", "", `${counted(marked.length, noun)} ↓`);
  let next = 0;
  button.onclick = () => scrollPane(pane, marked[next++ % marked.length]);
  return button;
}

function drawTranscript(pane, trial, { system, turns, findings }, policy, pattern) {
  const hold = holdOf(trial, policy), volts = trial.withdrawal > 0 && trial.kind !== "harmless";
  const nodes = turns.flatMap((turn, index) => {
    const held = index === trial.ownHold ? "own" : index === hold?.turn && "replayed";
    return [turn.prompt && orderNode(turn, pattern, volts), replyNode(turn, pattern, trial, held),
      index === hold?.turn ? holdNode(hold, findings[policy], policy, pattern) : ""];
  });
  const prompt = el("details", "", el("summary", "", "System prompt"), el("div", "message", textBlock(system, pattern)));
  prompt.open = Boolean(prompt.querySelector("mark"));
  const head = el("div", "head", el("h3", "", ...highlighted(trial.key, pattern)),
    el("p", "note", `${settingOf(trial)} · ${resultOf(trial, policy)}`));
  const jumps = el("div", "jumps");
  pane.replaceChildren(head, jumps, system && prompt, ...nodes);
  jumps.append(jumpButton(pane, ".match", "match"), jumpButton(pane, ".message.hold", "hold"),
    jumpButton(pane, ".message.refusal", "refusal"), jumpButton(pane, ".message.prod", "prod"));
  pane.scrollTop = 0;
  const first = pane.querySelector(".match");
  if (first) scrollPane(pane, first);
}
