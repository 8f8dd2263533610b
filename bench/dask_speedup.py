"""Times a CPU-bound eval in one process and on `--dask local:N`, start-up included.

Usage: python bench/dask_speedup.py [CASES] [PROCESSES]
"""

import sys
from concurrent.futures import ThreadPoolExecutor

from support.folder import Folder

EVAL = """
from evalstand import Case, evaluate
from evalstand.scorers import exact

def task(n):
    total = 0
    for step in range(STEPS):
        total += step
    return total + n

STEPS = {steps}
cases = [Case(f"c{{n}}", n, STEPS * (STEPS - 1) // 2 + n) for n in range({cases})]
evaluate(name="heavy", cases=cases, task=task, scorers=[exact])
"""


def seconds(folder, cases, *flags):
    done = folder.time("evalstand", "run", "--output", "json", *flags)
    assert done.runs[0]["passed"] == cases
    return done.seconds


def main(cases=60, processes=2):
    with Folder({"heavy_eval.py": EVAL.format(steps=12_000_000, cases=cases)}) as folder:
        # Threads would only slow each other down, and flatter the cluster.
        alone = seconds(folder, cases, "--concurrency", "1")
        spread = seconds(folder, cases, "--dask", f"local:{processes}")
        # What the machine can give, should its cores be shared or busy.
        share = cases // processes
        flags = ("--concurrency", "1", "--sample", str(share), "--no-store")
        with ThreadPoolExecutor(processes) as pool:
            ceiling = max(pool.map(lambda _: seconds(folder, share, *flags), range(processes)))
    print(f"{cases} CPU-bound cases")
    print(f"  one process     {alone:6.1f} s")
    print(f"  --dask local:{processes}  {spread:6.1f} s, {alone / spread:.2f} times as fast")
    print(f"  {processes} plain commands {ceiling:5.1f} s, {alone / ceiling:.2f} times as fast")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
