"""Times how soon Chromium shows a run of 100,000 results, with its causes and first rows.

The target is 0.5 s. The server indexes a large run when it starts, so the first visit, which waits for that,
is timed apart. So is the first in a new window, most of which is the browser's own start.
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

RESULTS = int(sys.argv[1]) if sys.argv[1:] else 100_000
EVAL = f"""
from evalstand import Case, evaluate
from evalstand.scorers import exact, levenshtein

def task(question):
    n = int(question.split()[-1])
    if n % 1000 == 1:
        raise TimeoutError(f"no answer for order {{n}}")
    return f"30 days {{n}}" if n % 7 else "Please ask our support team about that order."

cases = [
    Case(f"q{{n}}", f"May I return order {{n}}", f"30 days {{n}}", {{"category": f"topic {{n % 10}}"}})
    for n in range({RESULTS})
]
evaluate(name="returns", cases=cases, task=task, scorers=[exact, levenshtein])
"""
# A timer that a frame starts runs once that frame is painted.
WATCH = """
window.painted = new Promise((done) => {
  const look = () => {
    const isWhole = [".results a", ".cause", ".histogram"].every((it) => document.querySelector(it));
    isWhole ? setTimeout(() => done(performance.now())) : requestAnimationFrame(look);
  };
  requestAnimationFrame(look);
});
"""


def visits(browser: Browser, url: str) -> list[float]:
    """The milliseconds from asking for `url` to seeing it: in a new window, and then again in that."""
    with browser.new_context() as context:
        page = context.new_page()
        page.add_init_script(WATCH)
        times = []
        for _ in range(2):
            page.goto(url)
            times.append(page.evaluate("painted"))
            page.goto("about:blank")
        return times


with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
    (Path(folder) / "a_eval.py").write_text(EVAL)
    done = subprocess.run(["evalstand", "run", "-q"], cwd=folder, capture_output=True)
    assert done.returncode == 2, done
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
    command = ["evalstand", "serve", "--port", "0", "--output", "json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as server:
        try:
            url = json.loads(server.stdout.readline())["url"].replace("/?", "/runs/last?")
            print(f"{RESULTS:,} results, asked for as the server starts: {visits(browser, url)[0]:.0f} ms")
            new, used = map(statistics.median, zip(*(visits(browser, url) for _ in range(9)), strict=True))
            print(f"after that: {new:.0f} ms in a new window, and {used:.0f} ms in an open one")
        finally:
            server.terminate()
