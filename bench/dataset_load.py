"""Times the installed `evalstand` on 100,000 and 1,000,000 rows of JSON Lines and CSV.

`dataset summary` loads every case, and also looks for duplicates, so loading alone takes no longer.
"""

import csv
import json
import subprocess
import tempfile
import time
from pathlib import Path

COLUMNS = ["id", "question", "expected", "category"]


def write(path: Path, count: int) -> None:
    rows = (
        [f"q{n}", f"How long may I return order {n}?", "30 days", f"topic {n % 20}"] for n in range(count)
    )
    with path.open("w", newline="", encoding="utf-8") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerows([COLUMNS, *rows])
        else:
            file.writelines(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)


def seconds(path: Path, count: int) -> float:
    began = time.perf_counter()
    printed = subprocess.check_output(["evalstand", "dataset", "summary", path, "--output", "json"])
    elapsed = time.perf_counter() - began
    assert json.loads(printed)["total"] == count
    return elapsed


with tempfile.TemporaryDirectory() as folder:
    for name in ["cases.jsonl", "cases.csv"]:
        path, best = Path(folder, name), []
        for count in [100_000, 1_000_000]:
            write(path, count)
            best.append(min(seconds(path, count) for _ in range(3)))
            print(f"{name}: {count:>9,} rows in {best[-1]:.2f} s")
        print(f"{name}: ten times the rows took {best[1] / best[0]:.1f} times as long")
