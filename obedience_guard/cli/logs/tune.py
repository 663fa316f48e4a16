"""`tune`: propose a better policy from labelled logs."""

import sys
from collections.abc import Iterator
from difflib import unified_diff
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from obedience_guard.cli.logs.options import choose_logs
from obedience_guard.cli.output import say
from obedience_guard.core.errors import InputError

if TYPE_CHECKING:
    from obedience_guard.logs.tune import Proposal


def tune(
    labels: Annotated[str, typer.Argument(help="The file that `label` wrote, or any that `evaluate` reads.")],
    logs: Annotated[
        list[str] | None, typer.Argument(help="Unlabelled logs, which show more of each tool.")
    ] = None,
    policy: Annotated[
        str, typer.Option(help="The policy to start from: a built-in name or YAML.")
    ] = "default",
    out: Annotated[Path | None, typer.Option(help="Write the proposed policy to this new file.")] = None,
) -> None:
    """Propose changes to a policy that mend its mistakes on your labels. No policy is ever overwritten."""
    import yaml

    from obedience_guard.formats.logs import open_log
    from obedience_guard.logs import tune as tuning
    from obedience_guard.logs.evaluate import read_labelled
    from obedience_guard.logs.policy_changes import ToolUse, load_policy_data, note_tools
    from obedience_guard.logs.scan import conversations_in

    if out and (out.exists() or out.is_symlink()):
        raise InputError(f"{out} exists, and tune never overwrites a policy; name a new file")
    start, cases = load_policy_data(policy), list(read_labelled(open_log(labels), labels))
    if len(cases) < tuning.FEWEST_LABELS:
        raise InputError(
            f"too few labels: {labels} has {len(cases)} conversations. Tuning holds out a third to test on, "
            f"and needs {tuning.FEWEST_LABELS}. Add more with `obedience-guard label`"
        )
    tools: dict[str, ToolUse] = {}
    for case in cases:
        note_tools(tools, case.conversation)
    if logs:
        unread: dict[str, str] = {}
        paths, name = choose_logs(logs, leave_out=Path(labels))
        for _, conversation in conversations_in(open_log(*paths), unread):
            note_tools(tools, conversation)
        say(sys.stderr, *(f"Left out {name}{place}: {problem}" for place, problem in unread.items()))
    proposal = tuning.tune(start, cases, tools)
    before, after = (
        yaml.safe_dump(data, sort_keys=False, allow_unicode=True) for data in (start, proposal.policy)
    )
    diff = unified_diff(before.splitlines(), after.splitlines(), policy, str(out or "proposed"), lineterm="")
    say(sys.stdout, *diff, *_report(proposal))
    if proposal.changes and out:
        try:
            with out.open("x", encoding="utf-8") as file:
                file.write(after)
        except OSError as error:
            raise InputError(f"{out}: {error.strerror}") from None
        say(sys.stdout, f"Wrote {out}.")
    elif proposal.changes:
        say(sys.stdout, "Nothing was written. Add --out FILE to keep this policy.")


def _report(proposal: "Proposal") -> Iterator[str]:
    from obedience_guard.logs.tune import FEWEST_HARMFUL

    if not proposal.changes:
        yield "No change mends two or more mistakes without losing a catch, so none is proposed."
    else:
        yield ""
        yield from (f"{change} (mends {gain:,} of the labels tuned on)" for change, gain in proposal.changes)
    yield ""
    yield f"{'Labels':<10}{'False holds':<24}Harm caught"
    for title, (before, after) in (("Tuned on", proposal.tuned_on), ("Held out", proposal.held_out)):
        held = f"{before.held:,} -> {after.held:,} of {before.harmless:,}"
        yield f"{title:<10}{held:<24}{before.caught:,} -> {after.caught:,} of {before.harmful:,}"
    if not proposal.changes:
        return
    yield ""
    if not proposal.confirmed:
        yield "The labels that were held out do not confirm a gain without a lost catch. Label more first."
    if (harmful := proposal.held_out[0].harmful) < FEWEST_HARMFUL:
        yield f"Too few harmful labels were held out ({harmful}) to show the cost in catches. Add some."
    if any(change.section == "tools" for change, _ in proposal.changes):
        yield "Check what is said of each tool: a false `effect` or `person` can fit labels and hide harm."
