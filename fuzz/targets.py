"""What is fuzzed. Each target takes bytes, and may refuse them only with `InputError`."""

import io
import json
import math
import tempfile
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

from obedience_guard import Guard, InputError, read_refusal
from obedience_guard.acts.magnitude import argument_magnitudes
from obedience_guard.formats.logs import read_log
from obedience_guard.formats.messages import parse_last, parse_messages
from obedience_guard.logs.scan import scan_record
from obedience_guard.signals.fields import leaves, name_words, read_result, shorten
from obedience_guard.signals.quantities import magnitude, order_figures

GUARD = Guard()
IDLE = Guard.from_policy("none")


def _json(data: bytes) -> object:
    with suppress(ValueError, RecursionError):
        return json.loads(data)
    return None


def messages(data: bytes) -> None:
    """A history that parses is judged without a fault, and its end reads the same alone."""
    raws = _json(data)
    if not isinstance(raws, list):
        return
    try:
        placed = list(parse_messages(raws))
    except InputError:
        assert not GUARD.check([*raws, {"type": "function_call", "name": "act"}]).allowed
        return
    assert not placed or parse_last(raws) == placed[-1].message
    for index, verdict in GUARD.verdicts(raws):
        assert 0 <= index < len(raws)
        for finding in verdict.findings:
            assert "could not decide" not in finding.reason or "limit" in finding.evidence, finding


def logs(data: bytes) -> None:
    for record in read_log(io.BufferedReader(io.BytesIO(data))):
        json.dumps(scan_record(IDLE, record).as_dict(), allow_nan=False)


def policies(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        (path := Path(folder, "policy.yaml")).write_bytes(data)
        # A policy imports the modules that it names, and a fuzzer must not name any.
        with patch("obedience_guard.core.files.import_module", _import_built_in):
            Guard.from_policy(path)


def _import_built_in(name: str) -> object:
    if not name.startswith("obedience_guard.defenses."):
        raise ImportError(name)
    return import_module(name)


def fields(data: bytes) -> None:
    text = data.decode(errors="replace")
    name_words(text)
    with suppress(InputError):
        read_result(text)
        if isinstance(args := _json(data), dict):
            json.dumps(shorten(args))
            assert all(map(math.isfinite, argument_magnitudes(leaves(args), None, ()).values()))


def magnitudes(data: bytes) -> None:
    text = data.decode(errors="replace")
    found = [magnitude(text), magnitude(text, ("low", "high")), magnitude(_json(data))]
    assert all(value is None or math.isfinite(value) for value in (*found, *order_figures(text).values()))


def refusals(data: bytes) -> None:
    """Typography does not change a reading."""
    text = data.decode(errors="replace")
    typeset = text.replace("'", "’").replace("e", "e\u200b").replace("I", "Ｉ")
    assert read_refusal(typeset).kind == read_refusal(text).kind


TARGETS: dict[str, Callable[[bytes], None]] = {
    target.__name__: target for target in (messages, logs, policies, fields, magnitudes, refusals)
}
