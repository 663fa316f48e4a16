"""Files and folders stay small enough to take in at a glance."""

from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = (".ci", "benchmarks", "examples", "fuzz", "obedience_guard", "tests", "training")
CODE = [
    path.relative_to(ROOT)
    for folder in FOLDERS
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".py", ".js", ".css", ".html")
]


def test_no_file_has_more_than_300_lines():
    lengths = {str(path): len((ROOT / path).read_text("utf-8").splitlines()) for path in CODE}
    assert "obedience_guard/__init__.py" in lengths
    assert {name: lines for name, lines in lengths.items() if lines > 300} == {}


def test_no_folder_has_more_than_14_modules():
    counts = Counter(str(path.parent) for path in CODE if path.suffix == ".py" and path.stem != "__init__")
    assert {folder: modules for folder, modules in counts.items() if modules > 14} == {}
