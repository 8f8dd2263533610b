"""The statistics behind evalstand's verdicts, for your own numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from evalstand import _native

__all__ = ["PairedTest", "cohen_kappa", "krippendorff_alpha", "paired_test"]


class PairedTest(NamedTuple):
    """How two sets of scores for the same cases differ."""

    diff: float
    """The mean of after minus before."""
    ci95: tuple[float, float]
    """The 95% interval of `diff`."""
    p: float
    """The two-sided p-value."""
    test: str
    """`paired_t`, `mcnemar` or `sign`."""


def paired_test(before: Iterable[float], after: Iterable[float]) -> PairedTest:
    """Tests whether the scores changed. Both have one score a case, in the same order."""
    found = _native.paired_test(list(before), list(after))
    return PairedTest(found["diff"], tuple(found["ci95"]), found["p"], found["test"])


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
