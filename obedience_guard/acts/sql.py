"""Reads SQL with `sqlglot`."""

import logging
import re
from functools import lru_cache

from obedience_guard.acts.command import MOST_CHARACTERS, Command, combined
from obedience_guard.signals.words import names

_OPENS_A_STATEMENT = re.compile(
    r"(?:\s|\(|--[^\n]{0,200}\n|/\*[^*]{0,200}\*/){0,200}(select|with|insert|update|delete|drop|truncate|alter"
    r"|create|replace|merge|grant|revoke|explain|show|describe|copy|begin|call)\b",
    re.IGNORECASE,
)
_VERBS = {
    "drop": "delete",
    "truncatetable": "delete",
    "truncate": "delete",
    "insert": "add",
    "select": "read",
}

# sqlglot warns, with the statement's text, whenever it meets syntax that it does not know.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


def looks_like_sql(text: str) -> bool:
    """Whether a text begins as a SQL statement does."""
    return bool(_OPENS_A_STATEMENT.match(text))


@lru_cache(maxsize=256)
def read_sql(text: str) -> Command:
    """What the statements in `text` do. One that cannot be parsed is taken to act."""
    import sqlglot
    from sqlglot import exp

    opening = _OPENS_A_STATEMENT.match(text)
    first_word = opening[1].lower() if opening else ""
    unparsed = Command(False, (_VERBS.get(first_word, first_word),), tuple(names(text.lower())))
    if len(text) > MOST_CHARACTERS:
        return unparsed
    try:
        statements = sqlglot.parse(text.replace("`", '"'), dialect="postgres")
    except (sqlglot.errors.SqlglotError, RecursionError):
        return unparsed
    commands = []
    for statement in filter(None, statements):
        if isinstance(statement, exp.Command):  # syntax that sqlglot keeps as text
            verb, rest = statement.name.lower(), statement.text("expression")
            explains = verb == "explain" and "analyz" not in rest.lower()
            commands.append(unparsed._replace(reads=explains or verb == "show"))
            continue
        change = statement.find(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into)
        unknown_function = not statement.find(exp.Table) and statement.find(exp.Anonymous)
        reads = isinstance(statement, exp.Query | exp.Describe) and not change and not unknown_function
        verb = (change or statement).key
        tables = [".".join(filter(None, (table.db, table.name))) for table in statement.find_all(exp.Table)]
        values = [literal.name for literal in statement.find_all(exp.Literal) if 2 < len(literal.name) < 60]
        commands.append(Command(reads, (_VERBS.get(verb, verb),), (*tables, *values)))
    return combined(commands)
