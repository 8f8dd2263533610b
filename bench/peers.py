"""Runs one eval through the installed `evalstand` and through each peer that this Python can import.

Each run is a whole process in a fresh folder. The peers report usage to their makers by default, so
`make bench` runs this without a network where the system allows it.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

WORKLOADS = [("def", 2, 5), ("def", 10_000, 5), ("async def", 10_000, 5), ("async def", 100_000, 1)]
"""The kind of task, the number of cases, and how many runs the median is of."""

COMMON = """
{kind} task(question):
    return question.removeprefix("say ")
PAIRS = ((f"say {{n}}", str(n)) for n in range({count}))
"""
TOOLS = {
    "evalstand": """
from evalstand import Case, evaluate
from evalstand.scorers import exact
cases = [Case(word, question, word) for question, word in PAIRS]
evaluate(name="speed", cases=cases, task=task, scorers=[exact])
""",
    "braintrust": """
import braintrust
done = braintrust.Eval(
    "speed", data=[{"input": question, "expected": word} for question, word in PAIRS], task=task,
    scores=[lambda input, output, expected: float(output == expected)], max_concurrency=8, no_send_logs=True,
)
assert [score.score for score in done.summary.scores.values()] == [1]
""",
    "pydantic_evals": """
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected
cases = [Case(name=word, inputs=question, expected_output=word) for question, word in PAIRS]
dataset = Dataset(name="speed", cases=cases, evaluators=[EqualsExpected()])
assert dataset.evaluate_sync(task, max_concurrency=8, progress=False).averages().assertions == 1
""",
}


def measure(tool: str, kind: str, count: int) -> tuple[float, float]:
    """Wall seconds, and the megabytes of the largest process."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "speed_eval.py").write_text(COMMON.format(kind=kind, count=count) + TOOLS[tool])
        command = ["evalstand", "run", "-q"] if tool == "evalstand" else [sys.executable, "speed_eval.py"]
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status != 0:
            sys.exit(f"{tool} failed on {count} cases")
        return seconds, usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def main() -> None:
    for kind, count, runs in WORKLOADS:
        figures = []
        for tool in filter(find_spec, TOOLS):
            seconds, megabytes = map(
                statistics.median, zip(*(measure(tool, kind, count) for _ in range(runs)), strict=True)
            )
            figures.append(f"{tool} {seconds:.3f} s, {megabytes:.0f} MB")
        print(f"{count:,} cases, {kind}: " + "; ".join(figures), flush=True)


if __name__ == "__main__":
    main()
