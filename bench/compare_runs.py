"""Times the installed `evalstand` on comparing two runs of 100,000 results."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

EVAL = """
import random
from evalstand import Case, evaluate
from evalstand.scorers import exact

cases = [Case(f"q{n}", n, True, {"category": f"topic {n % 10}"}) for n in range(100_000)]
evaluate(name="large", cases=cases, task=lambda n, rate: random.random() < rate, scorers=[exact],
         variants={"before": {"rate": 0.8}, "after": {"rate": 0.7}})
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "large_eval.py").write_text(EVAL)
        subprocess.run(["evalstand", "run", "--threshold", "0"], cwd=folder, check=True, capture_output=True)
        seconds = []
        for _ in range(5):
            began = time.perf_counter()
            done = subprocess.run(["evalstand", "compare"], cwd=folder, capture_output=True, text=True)
            seconds.append(time.perf_counter() - began)
            assert "100000 paired cases" in done.stdout and "Regression" in done.stdout, done
    print(f"compare, two runs of 100,000 results: {statistics.median(seconds):.2f} s")


if __name__ == "__main__":
    main()
