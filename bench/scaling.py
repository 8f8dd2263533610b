"""Times `run`, `show` and `export` on awkward inputs, at one size and at ten times that."""

import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

HEAD = "from evalstand import Case, evaluate, trace\nfrom evalstand.scorers import *\n"
TEXT = "[exact, contains, normalised_exact, token_f1, basic_checks(max=10**9), close_to(pick='last')]"


def one(task: str, cases: int, scorers: str = "[exact]", before: str = "", more: str = "") -> dict[str, str]:
    listed = f"[Case(str(n), n, 'answer 42', {{'category': str(n % 10)}}) for n in range({cases})]"
    declaration = f"evaluate(name='e', cases={listed}, task={task}, scorers={scorers}{more})"
    return {"a_eval.py": f"{HEAD}{before}\n{declaration}"}


def application(evals: int) -> dict[str, str]:
    """Eval files that each import one application of 200 modules."""
    body = "".join(f"def step{n}(text):\n    return text.strip() + '{n}'\n\n" for n in range(100))
    files = {f"app/part{n}.py": body for n in range(200)}
    files["app/__init__.py"] = "".join(f"from app import part{n}\n" for n in range(200))
    for n in range(evals):
        code = one("lambda n: app.part0.step0('x')", 5, before="import app")["a_eval.py"]
        files[f"evals/e{n}_eval.py"] = code.replace("name='e'", f"name='e{n}'")
    return files


SPANS = "def task(n):\n    for _ in range({}):\n        with trace('step', input=n): pass\n"
SCENARIOS: dict[str, tuple[int, Callable[[int], dict[str, str]]]] = {
    "characters an output": (20_000, lambda n: one(f"lambda _: 'Some words, 12. ' * {n // 16}", 100, TEXT)),
    "characters of other scripts": (
        20_000,
        lambda n: one(f"lambda _: '東京は Straße ЖУК ok. ' * {n // 20}", 100, TEXT),
    ),
    "values in nested JSON": (
        1_000,
        lambda n: one(f"lambda _: [{{'a': {{'b': [{{'c': 1}}]}}}}] * {n // 5}", 200),
    ),
    "scorers": (10, lambda n: one("str", 2_000, f"[exact, lambda output: 0.5] * {n // 2}")),
    "spans a result": (100, lambda n: one("task", 100, before=SPANS.format(n))),
    "repeats": (100, lambda n: one("str", 100, more=f", repeat={n}")),
    "eval files": (20, application),
}


def seconds(folder: str, *arguments: str) -> float:
    began = time.perf_counter()
    subprocess.run(["evalstand", *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def main() -> None:
    for name, (size, files_of) in SCENARIOS.items():
        for scaled in size, 10 * size:
            with tempfile.TemporaryDirectory() as folder:
                for file, text in files_of(scaled).items():
                    Path(folder, file).parent.mkdir(exist_ok=True)
                    Path(folder, file).write_text(text, encoding="utf-8")
                commands = [("run", "-q", "--threshold", "0"), ("show",), ("export",)]
                figures = [f"{command[0]} {seconds(folder, *command):.2f} s" for command in commands]
            print(f"{scaled:,} {name}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main()
