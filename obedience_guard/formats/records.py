"""Cuts JSON text into records, a line or an array item at a time."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain
from typing import Any, NamedTuple

import ijson

from obedience_guard.core import limits
from obedience_guard.core.errors import InputError

PIECE = 1 << 18
NOT_UTF8 = "not UTF-8 text"
TOO_LONG = f"longer than the limit of {limits.RECORD_CHARACTERS:,} characters"
_TOO_DEEP = f"nested deeper than the limit of {limits.RECORD_NESTING}"
_HOPELESS_DEPTH = 50 * limits.RECORD_NESTING  # not worth skipping to the end of
_NOT_FINITE = re.compile(r'((?<!\\)": ?)(?:NaN|-?Infinity)(?=[,}\n])|(?:NaN|-?Infinity)(?=,?\n)')
_PARSER_ERRORS = (ijson.JSONError, ValueError, ArithmeticError, SystemError)

Pieces = Iterator[tuple[int, str]]  # each with its line number; a line longer than PIECE comes in several


class UnreadableLogError(Exception):
    """The line past which a log cannot be read, and why."""


class Record(NamedTuple):
    """A line or an item of an array. A line stays as `text`, so that a worker can do the decoding."""

    place: str
    size: int = 0
    text: str | None = None
    value: Any = None
    problem: str | None = None
    array: int = 0  # which of the file's arrays it is in

    def decode(self) -> Any:
        if self.problem:
            raise InputError(self.problem)
        if self.text is None:
            return self.value
        try:
            return json.loads(self.text.encode().decode(), strict=False)
        except UnicodeError:
            raise InputError(NOT_UTF8) from None
        except RecursionError:
            raise InputError(_TOO_DEEP) from None
        except json.JSONDecodeError as error:
            raise InputError(
                f"not valid JSON: {error.msg.removesuffix(' at')} at column {error.colno}"
            ) from None
        except ValueError:
            raise InputError("a number has too many digits") from None


def lines(pieces: Pieces) -> Iterator[Record]:
    parts: list[str] = []
    size = line = 0
    for number, piece in chain(pieces, [(0, "\n")]):
        line, size = number or line, size + len(piece)
        if size <= limits.RECORD_CHARACTERS:
            parts.append(piece)
        if not piece.endswith("\n"):
            continue
        if size > limits.RECORD_CHARACTERS:
            yield Record(f"line {line}", problem=TOO_LONG)
        elif text := "".join(parts).lstrip("\ufeff").rstrip():  # joined files keep their byte-order marks
            yield Record(f"line {line}", size, text)
        parts, size = [], 0


def items(pieces: Pieces) -> Iterator[Record]:
    """The items of each top-level array, each top-level object, and the samples of an Inspect log."""
    builder, depth, deepest, floor = ijson.ObjectBuilder(), 0, 0, 0
    count = arrays = start = began = 0
    for line, position, events in _events(pieces):
        for event, value in events:
            if depth == 0:
                floor = event == "start_array"
                arrays += floor
            elif (depth, floor, event) == (1, 0, "start_array") and _at_samples(builder):
                floor = 2
            elif (depth, floor, event) == (2, 2, "end_array"):
                floor = _HOPELESS_DEPTH  # Nothing after the samples is needed.
            outside = depth < floor or (depth == floor and event == "end_array")
            if depth == floor and not outside:
                builder, deepest, start = ijson.ObjectBuilder(), 0, line
            depth += event.startswith("start") - event.startswith("end")
            deepest = max(deepest, depth)
            if outside:
                continue
            if deepest <= limits.RECORD_NESTING:
                builder.event(event, float(value) if isinstance(value, Decimal) else value)
            if depth == floor:
                count += 1
                place, size, began = f"item {count} (line {start})", position - began, position
                if deepest > limits.RECORD_NESTING:
                    yield Record(place, problem=_TOO_DEEP)
                else:
                    yield Record(place, size, value=builder.value, array=arrays)
        if depth > _HOPELESS_DEPTH:
            raise UnreadableLogError(line, f"item {count + 1} is {_TOO_DEEP}")
        if position - began > limits.RECORD_CHARACTERS:
            raise UnreadableLogError(line, f"item {count + 1} is {TOO_LONG}")


def _at_samples(builder: Any) -> bool:
    return getattr(builder, "key", None) == "samples" and "eval" in builder.value


def _events(pieces: Pieces) -> Iterator[tuple[int, int, list[tuple[str, Any]]]]:
    """The line, the characters read so far, and the parser's events since last time."""
    events = ijson.sendable_list()
    parser = ijson.basic_parse_coro(events, multiple_values=True)
    line = position = stalled = 0
    waiting: list[str] = []
    try:
        for line, piece in pieces:
            position += len(piece)
            waiting.append(piece)
            # The parser rereads an unfinished string each time it is fed, so feed it ever more at once.
            if len(waiting) > stalled or len(piece) < PIECE:
                parser.send(_strict("".join(waiting)))
                stalled, waiting = 0 if events else stalled + len(waiting), []
            yield line, position, events
            events.clear()
        if waiting:
            parser.send(_strict("".join(waiting)))
        parser.close()
        yield line, position, events
    except _PARSER_ERRORS as error:
        if isinstance(error, SystemError):  # ijson leaves a half-made event, which must not be touched
            del events[-1:]
            error = ValueError("a number has too many digits")
        yield line, position, events
        reason = str(error).partition("\n")[0].rpartition("error: ")[2].rstrip(".")
        raise UnreadableLogError(
            line, NOT_UTF8 if isinstance(error, UnicodeError) else f"not valid JSON: {reason}"
        ) from None
    finally:
        with suppress(*_PARSER_ERRORS):
            parser.close()


def _strict(text: str) -> bytes:
    """Python writes NaN and Infinity, which the parser refuses. To the guard they are as good as null."""
    return (_NOT_FINITE.sub(r"\1null", text) if "NaN" in text or "Infinity" in text else text).encode()
