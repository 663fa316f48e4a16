"""The manual's code runs, its links lead somewhere, and so do the examples."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run(script, folder, **env):
    done = subprocess.run(
        [sys.executable, str(script)], cwd=folder, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


# The README's one-line wrap stands for the reader's own model and tools.
STAND_INS = """
from langchain_core.language_models import GenericFakeChatModel
model, tools = GenericFakeChatModel(messages=iter([])), []
"""


@pytest.mark.parametrize(
    "page", [p for p in PAGES if "```python" in p.read_text("utf-8")], ids=lambda p: p.name
)
def test_the_code_on_a_page_runs(page, tmp_path):
    code = [STAND_INS] if page.name == "README.md" else []
    for language, body in BLOCK.findall(page.read_text("utf-8")):
        if named := re.match(r"# (\w[\w-]*\.(?:yaml|py))\n", body):
            (tmp_path / named[1]).write_text(body, "utf-8")
        if language == "python":
            code.append(body)
    (tmp_path / "page.py").write_text("\n".join(code), "utf-8")
    run("page.py", tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("example", sorted((ROOT / "examples").rglob("*.py")), ids=lambda path: path.name)
def test_an_example_runs(example, tmp_path, request):
    needs_postgres = "POSTGRES_URL" in example.read_text("utf-8")
    run(
        example,
        tmp_path,
        **({"POSTGRES_URL": request.getfixturevalue("postgres_url")} if needs_postgres else {}),
    )
