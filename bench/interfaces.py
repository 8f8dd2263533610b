"""Times one eval, whose task returns its input, through each interface: at one size and at ten times that.

Usage: python bench/interfaces.py [WORD], to time only the inputs whose title has that word
"""

import sys
from collections.abc import Callable

from support.evals import YAML_TASKS, Load, echoed, seconds
from support.folder import print_header, print_row
from support.server import serving
from support.texts import ENGLISH, OTHER_SCRIPTS, nested, prose

INTERFACES = ["Command", "pytest", "`.run()`", "Rust", "TypeScript", *YAML_TASKS]
TEXT_SCORERS = [(name, {}) for name in ("exact", "contains", "normalised_exact", "token_f1")]
TEXT_SCORERS += [("basic_checks", {"max": 10**9}), ("has_sections", {"sections": ["ok", "refund"]})]


def texts(count: int, characters: int, words: str = ENGLISH) -> list[dict]:
    return echoed(prose(seed, characters, words) for seed in range(count))


def long_texts(characters: int, words: str) -> Load:
    """No text has both sections, so that scorer reads it all, and fails it."""
    rows = texts(100, characters, words)
    return Load(
        rows, scorers=TEXT_SCORERS, settings={"threshold": 0}, shows=lambda runs: runs[0]["failed"] == 100
    )


def deep_json(values: int) -> Load:
    """A model and a command give it back as text, which is scored too, and fails."""
    rows = echoed(nested(it, values) for it in range(100))
    return Load(
        rows, settings={"threshold": 0}, shows=lambda runs: 100 in (runs[0]["passed"], runs[0]["failed"])
    )


def calls(count: int, at_once: int) -> Load:
    def shows(runs: list[dict]) -> bool:
        return runs[0]["passed"] == runs[0]["usage"]["calls"] == count

    return Load(texts(count, 80), "model", settings={"concurrency": at_once}, shows=shows)


LOADS: list[tuple[str, int, Callable[[int], Load]]] = [
    ("cases", 1_000, lambda n: Load(texts(n, 80))),
    ("characters in each of 100 outputs", 20_000, lambda n: long_texts(n, ENGLISH)),
    ("characters of non-Latin text", 20_000, lambda n: long_texts(n, OTHER_SCRIPTS)),
    ("values of deep JSON in each of 100", 1_000, deep_json),
    (
        "scorers on 1,000 cases",
        10,
        lambda n: Load(texts(1_000, 80), scorers=[("exact", {}), ("ratio", {})] * (n // 2)),
    ),
    ("spans in each of 100 results", 100, lambda n: Load(texts(100, 80), count=n)),
    ("eval files of 5 cases", 20, lambda n: Load(texts(5, 80), files=n)),
    ("model calls, 64 at once", 1_000, lambda n: calls(n, 64)),
]
SLOW_CALLS = "5,000 model calls of 100 ms, 256 at once"


def main(word: str = "") -> None:
    print_header("Seconds", *INTERFACES)
    with serving(0) as env:
        for title, size, make in LOADS:
            for scaled in (size, 10 * size) if word in title else ():
                load = make(scaled)
                print_row(f"{scaled:,} {title}", *(seconds(it, load, env) for it in INTERFACES))
    if word in SLOW_CALLS:
        with serving(0.1) as env:
            print_row(SLOW_CALLS, *(seconds(it, calls(5_000, 256), env) for it in INTERFACES))


if __name__ == "__main__":
    main(*sys.argv[1:])
