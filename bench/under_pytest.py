"""Times the pytest plugin: on a run with no evals, and on 10,000 cases beside 10,000 empty tests."""

import statistics
import sys

from support.folder import Folder

FILES = {
    "test_one.py": "def test_one(): pass",
    "test_many.py": "import pytest\n@pytest.mark.parametrize('n', range(10_000))\ndef test_many(n): pass",
    "many_eval.py": "from evalstand import Case, evaluate\nfrom evalstand.scorers import exact\n"
    "evaluate(name='many', cases=[Case(str(n), n, n) for n in range(10_000)], task=int, scorers=[exact])",
}


def medians(folder: Folder, commands: list[list[str]], rounds: int) -> list[float]:
    """The commands take turns, so that a slow moment of the machine falls on all of them."""
    seconds: list[list[float]] = [[] for _ in commands]
    for _ in range(rounds):
        for taken, arguments in zip(seconds, commands, strict=True):
            taken.append(folder.time(sys.executable, "-m", "pytest", "-q", *arguments).seconds)
    return [statistics.median(taken) for taken in seconds]


def main() -> None:
    with Folder(FILES) as folder:
        loaded, bare = medians(folder, [["test_one.py"], ["test_one.py", "-pno:evalstand"]], 21)
        print(f"pytest with no evals: {(loaded - bare) * 1000:+.1f} ms with the plugin")
        cases, tests = medians(folder, [["many_eval.py"], ["test_many.py", "-pno:evalstand"]], 3)
        print(f"pytest, 10,000 cases: {cases:.2f} s, {cases / tests:.2f} times empty tests ({tests:.2f} s)")


if __name__ == "__main__":
    main()
