"""A small retrieval bot that answers from a FAQ. It needs no model and no key."""

import functools
import math
import re
from pathlib import Path

from evalstand import trace


@functools.cache
def entries() -> list[list[str]]:
    """Each question of the FAQ with its answer."""
    text = Path(__file__).with_name("faq.md").read_text(encoding="utf-8")
    return [section.strip().split("\n", 1) for section in text.split("## ")[1:]]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def stems(text: str) -> set[str]:
    return {re.sub(r"(ing|ed|es|e|s)$", "", word) for word in words(text) if len(word) > 3}


def shared_words(question: str, entry: list[str]) -> float:
    """Counts the words that the question shares with the entry's own question."""
    return len(words(question) & words(entry[0]))


def rare_stems(question: str, entry: list[str]) -> float:
    """Matches stems in the whole entry, and counts one for more the fewer entries have it."""
    everything = [stems(" ".join(other)) for other in entries()]
    shared = stems(question) & stems(" ".join(entry))
    return sum(
        math.log(len(everything) / sum(stem in other for other in everything)) for stem in sorted(shared)
    )


def answer(question: str, rank=rare_stems) -> str:
    with trace("retrieve", input=question) as span:
        span.output = max(entries(), key=lambda entry: rank(question, entry))
    return span.output[1]
