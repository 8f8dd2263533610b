"""Figures of a whole run, which are not means of its cases: `evaluate(metrics=[classification])`."""

from __future__ import annotations

__all__ = ["Metric", "classification"]


class Metric:
    """A built-in metric."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return self.name


classification = Metric("classification")
"""Accuracy, macro and weighted F1, MCC, each label's precision and recall, and the confusion matrix.

The output is the predicted label, and the expected value the right one.
"""
