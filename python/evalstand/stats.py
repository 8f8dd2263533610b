"""The statistics behind evalstand's verdicts, for your own numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from evalstand import _native

__all__ = [
    "PairedTest",
    "classification",
    "cohen_kappa",
    "krippendorff_alpha",
    "paired_classification",
    "paired_test",
]


class PairedTest(NamedTuple):
    """How two sets of scores for the same cases differ."""

    diff: float
    """After minus before."""
    ci95: tuple[float, float]
    """The 95% interval of `diff`."""
    p: float
    """The two-sided p-value."""
    test: str
    """`paired_t`, `mcnemar`, `sign` or `permutation`."""


def paired_test(before: Iterable[float], after: Iterable[float]) -> PairedTest:
    """Tests whether the scores changed. Both have one score a case, in the same order."""
    return _paired(_native.paired_test(list(before), list(after)))


def _paired(found: dict[str, Any]) -> PairedTest:
    return PairedTest(found["diff"], tuple(found["ci95"]), found["p"], found["test"])


def classification(
    expected: Iterable[Hashable],
    predicted: Iterable[Hashable],
    *,
    labels: Iterable[Hashable] = (),
    seed: int = 0,
) -> dict[str, Any]:
    """`accuracy`, `macro_f1`, `weighted_f1` and `mcc`, each a `value` with its `ci95`, and `labels`.

    `labels` has each label's `precision`, `recall`, `f1` and `support`. A prediction that is neither among
    `expected` nor among the `labels` given is wrong, and is no label of its own.
    """
    names, cells = _count(labels, expected, predicted)
    counts = [[cells[row, column] for column in range(len(names) + 1)] for row in range(len(names))]
    found = _native.classification(counts, seed)
    return {**found["metrics"], "labels": dict(zip(names, found["labels"], strict=True))}


def paired_classification(
    expected: Iterable[Hashable],
    before: Iterable[Hashable],
    after: Iterable[Hashable],
    *,
    labels: Iterable[Hashable] = (),
    seed: int = 0,
) -> dict[str, PairedTest]:
    """Tests whether each figure of `classification` differs between two sets of predictions."""
    names, cells = _count(labels, expected, before, after)
    found = _native.paired_classification(len(names), cells, seed)
    return {metric: _paired(test) for metric, test in found.items()}


def _count(
    labels: Iterable[Hashable], *columns: Iterable[Hashable]
) -> tuple[list[Hashable], Counter[tuple[int, ...]]]:
    """The known labels, and how often each row occurs, with labels as numbers."""
    rows = Counter(zip(*columns, strict=True))
    names = list(dict.fromkeys([*labels, *(row[0] for row in rows)]))
    numbers = {name: number for number, name in enumerate(names)}
    cells: Counter[tuple[int, ...]] = Counter()
    for row, count in rows.items():
        cells[tuple(numbers.get(it, len(names)) for it in row)] += count
    return names, cells


def cohen_kappa(
    a: Iterable[float],
    b: Iterable[float],
    weights: Literal["linear", "quadratic"] | None = None,
    scale: Iterable[float] | None = None,
) -> float | None:
    """Two raters' agreement beyond chance, or None where it is undefined.

    `scale` is the lowest and the highest rating, or every level.
    """
    return _native.cohen_kappa(list(a), list(b), weights, None if scale is None else list(scale))


def krippendorff_alpha(
    ratings_by_rater: Iterable[Iterable[float | None]] | Mapping[str, Iterable[float | None]],
    level: Literal["nominal", "ordinal", "interval", "ratio"] = "ordinal",
) -> float | None:
    """Any number of raters' agreement, or None where it is undefined. None or NaN is a missing rating."""
    raters = ratings_by_rater.values() if isinstance(ratings_by_rater, Mapping) else ratings_by_rater
    return _native.krippendorff_alpha([list(ratings) for ratings in raters], level)
