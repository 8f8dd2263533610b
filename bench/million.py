"""Times a run of a million cases from a file, with its peak memory, and then `history` and `show` on it.

Usage: python bench/million.py [CASES]
"""

import contextlib
import json
import sys
import time

import psutil
from support.folder import Folder

EVAL = """
from evalstand import evaluate
from evalstand.scorers import exact

evaluate(name="million", cases="cases.jsonl", task=str.upper, scorers=[exact])
"""


def write_cases(file, count):
    """One in a hundred fails, so that the reports have failures to find."""
    with file.open("w") as out:
        for n in range(count):
            expected = f"QUESTION NUMBER {n}" if n % 100 else "SOMETHING ELSE"
            print(
                json.dumps({"id": f"c{n}", "input": f"question number {n}", "expected": expected}), file=out
            )


def time_run(folder):
    """The run, its seconds, and the highest sum of the resident memory of its processes."""
    report, peak, began = folder / "report.json", 0, time.perf_counter()
    with report.open("w") as out:
        command = psutil.Popen(
            ["evalstand", "run", "--threshold", "0.9", "--output", "json"], cwd=folder, stdout=out
        )
    while command.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(it.memory_info().rss for it in [command, *command.children(recursive=True)]))
        time.sleep(0.05)
    seconds = time.perf_counter() - began
    assert command.returncode == 0, report.read_text()
    return json.loads(report.read_text())["runs"][0], seconds, peak


def main(count=1_000_000):
    with Folder({"million_eval.py": EVAL}) as folder:
        write_cases(folder.path / "cases.jsonl", count)
        run, seconds, peak = time_run(folder.path)
        assert (run["total"], run["failed"]) == (count, len(range(0, count, 100))), run
        stored = sum(
            file.stat().st_size for file in folder.path.glob(".evalstand/history*") if file.is_file()
        )
        print(f"{count:,} cases from a file")
        print(f"  run           {seconds:8.1f} s")
        print(f"  peak memory   {peak / 1e6:8.0f} MB, all processes together")
        print(f"  history file  {stored / 1e6:8.0f} MB")
        print(f"  history       {1e3 * folder.median('evalstand', 'history', runs=5):8.0f} ms")
        print(f"  show last     {1e3 * folder.median('evalstand', 'show', 'last', runs=5):8.0f} ms")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
