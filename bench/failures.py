"""Times `evalstand failures`, and the other ways into a large run, as more and more of it goes wrong.

Usage: python bench/failures.py [RESULTS]
"""

import json
import sys

from support.folder import Folder, print_header, print_row

EVAL = """
from evalstand import Case, evaluate
from evalstand.scorers import contains

def task(n):
    if n // 4 % 100 >= {percent}:
        return f"Order {{n}} has shipped, and should be with you within three days."
    if n % 4 == 0:
        raise TimeoutError(f"request {{n * 2654435761:x}} timed out after {{n % 300 / 10}} s")
    return {{}}[f"sku-{{n}}"] if n % 4 == 1 else f"I could not find order {{n}}. Please try again later."

def case(n):
    about = {{"category": f"topic {{n % 12}}", "difficulty": n % 3, "ticket": f"T-{{n}}"}}
    return Case(f"case-{{n}}", n, f"{{n}} has shipped", metadata=about)

evaluate(name="shop", cases=map(case, range({results})), task=task, scorers=[contains])
"""


def time_causes(results: int, percent: int) -> None:
    with Folder({"shop_eval.py": EVAL.format(results=results, percent=percent)}) as folder:
        (run,) = folder.time("evalstand", "run", "--output", "json", exits=(2,)).runs
        groups = json.loads(folder.time("evalstand", "failures", "--output", "json").printed)["groups"]
        assert len(groups) == 3 and sum(it["count"] for it in groups) == run["failed"] + run["errors"]
        commands = [
            ["failures"],
            ["failures", "--baseline", run["id"]],
            ["show", "last:case-1"],
            ["show", "--by", "difficulty"],
        ]
        print_row(f"{percent}%", *(folder.median("evalstand", *it) for it in commands))


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else 100_000
    print_header(f"Wrong, of {size:,}", "`failures`", "with a baseline", "`show RUN:CASE`", "`show --by`")
    for share in (1, 30, 100):
        time_causes(size, share)
