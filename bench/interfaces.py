"""Times one eval, whose task returns its input, through each interface: at one size and at ten times that.

Usage: python bench/interfaces.py [WORD], to time only the inputs whose title has that word
"""

import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from support.folder import Folder, figure, json_lines, print_header, print_row
from support.server import serving
from support.texts import ENGLISH, OTHER_SCRIPTS, nested, prose

RUST_BUILD = Path(__file__).resolve().parent.parent / "target/release"
TEXT_SCORERS = [(name, {}) for name in ("exact", "contains", "normalised_exact", "token_f1")]
TEXT_SCORERS += [("basic_checks", {"max": 10**9}), ("has_sections", {"sections": ["ok", "refund"]})]


@dataclass(frozen=True)
class Load:
    inputs: list[object]
    scorers: list[tuple[str, dict]] = field(default_factory=lambda: [("exact", {})])
    spans: int = 0
    files: int = 1


def texts(count: int, characters: int, words: str = ENGLISH) -> list[object]:
    return [prose(seed, characters, words) for seed in range(count)]


LOADS: list[tuple[str, int, Callable[[int], Load]]] = [
    ("cases", 1_000, lambda n: Load(texts(n, 80))),
    ("characters in each of 100 outputs", 20_000, lambda n: Load(texts(100, n), TEXT_SCORERS)),
    ("characters of non-Latin text", 20_000, lambda n: Load(texts(100, n, OTHER_SCRIPTS), TEXT_SCORERS)),
    ("values of deep JSON in each of 100", 1_000, lambda n: Load([nested(it, n) for it in range(100)])),
    (
        "scorers on 1,000 cases",
        10,
        lambda n: Load(texts(1_000, 80), [("exact", {}), ("ratio", {})] * (n // 2)),
    ),
    ("spans in each of 100 results", 100, lambda n: Load(texts(100, 80), spans=n)),
    ("eval files of 5 cases", 20, lambda n: Load(texts(5, 80), files=n)),
]
PYTHON = """
from evalstand import evaluate, scorers, trace
def task(value):
    for _ in range({spans}):
        with trace("step"):
            pass
    return value
chosen = [getattr(scorers, name)(**it) if it else getattr(scorers, name) for name, it in {scorers}]
echo = evaluate(name="echo{number}", cases="cases.jsonl", task=task, scorers=chosen)
"""
SCRIPT = "import e0_eval; run = e0_eval.echo.run(); assert run.errors == 0 and run.total == {cases}"
YAML_TASKS = {
    "YAML: model": {"model": "gpt-6-luna", "prompt": "{{ input }}"},
    "YAML: HTTP": {"http": {"url": "${ECHO_URL}", "body": {"said": "{{ input }}"}, "output": "$.said"}},
    "YAML: command": {"command": ["cat"]},
}
INTERFACES = ["Command", "pytest", "`.run()`", "Rust", *YAML_TASKS]


def prepare(folder: Folder, interface: str, load: Load) -> list[object] | None:
    """Writes the eval, and returns the command that runs it, if the interface can express it."""
    gate = ["--threshold", 0, "-q"]
    if interface in YAML_TASKS:
        spec = {"cases": "cases.jsonl", "task": YAML_TASKS[interface]}
        spec["scorers"] = [{name: settings} for name, settings in load.scorers]
        for number in range(load.files):
            folder.write(f"e{number}_eval.yaml", json.dumps({"name": f"echo{number}", **spec}))
        return None if load.spans else [RUST_BUILD / "evalstand", "run", *gate]
    if interface == "Rust":
        folder.env |= {"SCORERS": json.dumps(load.scorers), "SPANS": str(load.spans)}
        return None if load.files > 1 else [RUST_BUILD / "examples/echo"]
    for number in range(load.files):
        folder.write(f"e{number}_eval.py", PYTHON.format(number=number, **vars(load)))
    if interface == "`.run()`":
        return None if load.files > 1 else [sys.executable, "-c", SCRIPT.format(cases=len(load.inputs))]
    if interface == "pytest":
        return [sys.executable, "-m", "pytest", "-q", "--tb=no", "--eval-threshold", 0]
    return ["evalstand", "run", *gate]


def seconds(interface: str, load: Load, env: dict[str, str]) -> str:
    """The quickest of three runs, each with an empty history."""
    rows = ({"input": it, "expected": it, "category": n % 10} for n, it in enumerate(load.inputs))
    with Folder({"cases.jsonl": json_lines(rows)}, env) as folder:
        command, taken = prepare(folder, interface, load), []
        while command and len(taken) < 3 and sum(taken) < 3:
            taken.append(folder.time(*command).seconds)
            stored = folder.time("evalstand", "history", "--limit", 1000, "--output", "json").runs
            assert sum(run["total"] - run["errors"] for run in stored) == len(load.inputs) * load.files
            shutil.rmtree(folder.path / ".evalstand")
        return figure(min(taken)) if taken else ""


def main(word: str = "") -> None:
    print_header("Seconds", *INTERFACES)
    with serving(0) as env:
        for title, size, make in LOADS:
            for scaled in (size, 10 * size) if word in title else ():
                load = make(scaled)
                print_row(f"{scaled:,} {title}", *(seconds(it, load, env) for it in INTERFACES))


if __name__ == "__main__":
    main(*sys.argv[1:])
