"""How long the challenge's puzzle takes in Chromium, at full speed and slowed like a phone."""

import secrets
import statistics
from collections.abc import Iterator
from importlib.resources import files

from playwright.sync_api import sync_playwright

from benchmarks.bench import Bench
from benchmarks.table import Figure
from crawlwall_cli.stack.service import find_program

PUZZLES = 15
_SLOWDOWNS = {"full speed": 1, "a quarter of the speed": 4}
_TIMED = """(puzzle) => new Promise((resolve) => {
    %s
    keep = () => {};
    const started = performance.now();
    solve(puzzle, () => {}, () => resolve((performance.now() - started) / 1000));
})"""


def run(bench: Bench) -> Iterator[Figure]:
    timed = _TIMED % (files("crawlwall_edge") / "challenge" / "solve.js").read_text("utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium", "chromium"))
        for name, rate in _SLOWDOWNS.items():
            page = browser.new_context(offline=True).new_page()
            slowing = page.context.new_cdp_session(page)
            slowing.send("Emulation.setCPUThrottlingRate", {"rate": rate})
            # A comment of its own keeps each run from using code compiled for the one before.
            puzzles = [secrets.token_hex(16) for _ in range(PUZZLES)]
            seconds = [page.evaluate(f"{timed} // {puzzle}\n", puzzle) for puzzle in puzzles]
            yield Figure(f"challenge: median at {name}", statistics.median(seconds), "s")
            yield Figure(f"challenge: slowest of {PUZZLES} at {name}", max(seconds), "s")
            page.close()
