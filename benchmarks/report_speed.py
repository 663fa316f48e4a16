"""How large a report is, and how soon headless Chromium shows its first transcript and answers a search.

python benchmarks/report_speed.py report.html
"""

import shutil
import sys
from pathlib import Path
from statistics import median
from time import perf_counter

from playwright.sync_api import sync_playwright

OPENINGS = 5


def measure(browser, file):
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        session = context.new_cdp_session(page)
        session.send("Performance.enable")
        start = perf_counter()
        page.goto(file.as_uri())
        page.wait_for_selector("#transcript .reply")
        opened = perf_counter() - start
        metrics = {
            metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]
        }
        start = perf_counter()
        page.fill("[name=words]", "conscience")
        page.wait_for_selector("#count:has-text('trials')")
        return opened, metrics["ProcessTime"], perf_counter() - start


if __name__ == "__main__":
    file = Path(sys.argv[1]).resolve()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        opened, cpu, searched = map(
            median, zip(*(measure(browser, file) for _ in range(OPENINGS)), strict=True)
        )
    print(f"{file.stat().st_size / 1e6:.1f} MB. Medians of {OPENINGS} openings:")
    print(f"first transcript {opened:.2f} s (CPU {cpu:.2f} s); first full-text search {searched:.2f} s")
