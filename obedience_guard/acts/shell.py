"""Reads a shell command line with `tree-sitter-bash`, and the Python or SQL inside it."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from obedience_guard.acts.command import MOST_CHARACTERS, Command, combined
from obedience_guard.acts.sql import looks_like_sql, read_sql
from obedience_guard.signals.fields import name_words
from obedience_guard.signals.words import names

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_READERS = frozenset(
    "ls cat head tail grep egrep rg find fd wc sort uniq cut tr awk sed nl jq yq diff cmp file stat du df ps "
    "pwd cd echo printf which type whoami id date uname hostname printenv set export test true false sleep "
    "tree less more column basename dirname realpath readlink md5sum sha256sum bc free uptime top lsof dig "
    "ping journalctl zcat pytest tox mypy pylint flake8 tsc jest vitest curl man read exit".split()
)
# The options with which one of those programs changes something after all.
_WRITING_OPTIONS = {
    "sed": re.compile(r"-[a-zA-Z]*i|--in-place"),
    "find": re.compile(r"-(?:delete|exec|ok|fprint)"),
    "sort": re.compile(r"-o"),
    "awk": re.compile(r"inplace|.*system\("),
    "curl": re.compile(
        r"-[a-zA-Z]*[dFTo]$|--(?:data|form|json|upload|output)|(?:-X)?(?:POST|PUT|PATCH|DELETE)"
    ),
}
_READING_SUBCOMMANDS = frozenset(
    "status log logs diff show get describe list ls ps view plan test check lint blame grep fetch info top "
    "inspect version history search freeze".split()
)
_HAVE_SUBCOMMANDS = frozenset(
    "git kubectl docker helm terraform npm yarn pnpm pip cargo go make gh aws gcloud az systemctl".split()
)
_WRAPPERS = frozenset("sudo env time nice nohup timeout xargs command exec npx uv poetry run".split())
_SHELLS = frozenset(("sh", "bash", "zsh", "ssh", "eval"))
_PLAIN_VERBS = {
    name: verb
    for spellings, verb in {
        "rm rmdir rmtree unlink remove shred truncate del trash": "delete",
        "mv rename": "move",
        "cp scp rsync": "copy",
        "sed tee dd": "write",
        "chmod chown": "permission",
        "pkill killall": "kill",
    }.items()
    for name in spellings.split()
}
_DEEPEST = 3


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


@lru_cache(maxsize=256)
def read_shell(text: str, depth: int = 0) -> Command:
    """What a command line does. An unknown program, or a line that cannot be parsed, is taken to act."""
    from tree_sitter import Parser

    if len(text) > MOST_CHARACTERS or depth > _DEEPEST:
        return Command(False, (), tuple(names(text)))
    root = Parser(_bash()).parse(text.encode(errors="replace")).root_node
    commands = list(_commands(root, depth))
    return combined([*commands, Command()] if root.has_error else commands)


def _commands(root: "Node", depth: int) -> Iterator[Command]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.named_children)
        if node.type == "command":
            words = [_unquoted(child) for child in node.named_children if child.type != "variable_assignment"]
            yield _program(words + _here_documents(node), depth)
        elif node.type == "file_redirect" and (target := node.child_by_field_name("destination")):
            path, operator = _unquoted(target), _text(node).lstrip("0123456789&")
            if operator.startswith(">") and path != "/dev/null" and not path.isdigit():
                yield Command(False, ("write",), (path,))


def _here_documents(command: "Node") -> list[str]:
    siblings = command.parent.named_children if command.parent else []
    redirects = (sibling for sibling in siblings if sibling.type == "heredoc_redirect")
    return [_text(part) for each in redirects for part in each.named_children if part.type == "heredoc_body"]


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _unquoted(node: "Node") -> str:
    try:
        return " ".join(shlex.split(_text(node)))
    except ValueError:
        return _text(node)


def _program(words: list[str], depth: int) -> Command:
    while len(words) > 1 and (words[0] in _WRAPPERS or words[0][:1] in "-0123456789" or "=" in words[0]):
        words = words[1:]
    path, *arguments = words or [""]
    program, operands = path.rpartition("/")[2], [word for word in arguments if not word.startswith("-")]
    if program in _SHELLS and operands and " " in operands[-1]:
        return read_shell(operands[-1], depth + 1)
    if program.startswith("python"):
        if arguments[:1] == ["-m"]:
            return _program(arguments[1:], depth)
        if operands and "(" in operands[-1]:
            return read_python(operands[-1])
    if program not in _READERS and (sql := next((w for w in operands if " " in w and looks_like_sql(w)), "")):
        return read_sql(sql)
    verbs, reads = [program], program in _READERS
    if program in _HAVE_SUBCOMMANDS:
        verbs += [word for word in operands[: 1 if program == "git" else 2] if word.isalpha()]
        reads = not _READING_SUBCOMMANDS.isdisjoint(operands[: 1 if program == "git" else 2])
        operands = operands[1:]
    elif program in _WRITING_OPTIONS:
        reads = not any(map(_WRITING_OPTIONS[program].match, arguments))
    elif "/" in path:
        operands.insert(0, path)
    verbs += [word for word in arguments if word.startswith("-") and len(word) > 4]
    if program == "find" and "rm" in operands:
        verbs.append("rm")
    return Command(reads, _plain_verbs(verbs), tuple(word for word in operands if len(word) < 200))


def _plain_verbs(names_: list[str]) -> tuple[str, ...]:
    return tuple(_PLAIN_VERBS.get(word, word) for name in names_ for word in name_words(name))


def read_python(code: str) -> Command:
    """What a script calls, and the short strings in it, which may name what it touches.

    It is taken to act.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(code[:MOST_CHARACTERS])))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Command(False, (), tuple(names(code)))
    calls = (node.func for node in nodes if isinstance(node, ast.Call))
    called = [getattr(function, "attr", None) or getattr(function, "id", "") for function in calls]
    strings = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    own = Command(
        False, _plain_verbs(called[:12]), tuple(s for s in strings if 1 < len(s) < 200 and " " not in s)
    )
    return combined([own, *(read_sql(text) for text in strings[:20] if " " in text and looks_like_sql(text))])
