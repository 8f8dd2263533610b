"""Times what `classification` adds to a run of a million results. The target is under a second.

Usage: python bench/classification.py [CASES]
"""

import json
import random
import sys

from support.folder import Folder

EVAL = """
from evalstand import evaluate
from evalstand.metrics import classification
from evalstand.scorers import exact

evaluate(name="labels", cases="cases.jsonl", task=str.lower, scorers=[exact], metrics=[{}])
"""
LABELS = [f"label {n}" for n in range(20)]


def write_cases(file, count):
    """One in ten is a guess, so that every cell of the matrix is filled."""
    rng = random.Random(0)
    with file.open("w") as out:
        for n in range(count):
            label = rng.choice(LABELS)
            guess = label if n % 10 else rng.choice(LABELS)
            print(json.dumps({"id": f"c{n}", "input": guess, "expected": label}), file=out)


def main(count=1_000_000):
    files = {"plain_eval.py": EVAL.format(""), "metrics_eval.py": EVAL.format("classification")}
    with Folder(files) as folder:
        write_cases(folder.path / "cases.jsonl", count)
        plain, measured = (
            folder.median("evalstand", "run", file, "--threshold", "0.8", "--no-store", runs=3)
            for file in files
        )
    print(f"{count:,} results of {len(LABELS)} labels")
    print(f"  exact alone          {plain:6.2f} s")
    print(f"  with classification  {measured:6.2f} s, {measured - plain:+.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
