"""The data that evals take and give."""

from evalstand._models import Case, Result, Score, Trace
from evalstand._run import Run

__all__ = ["Case", "Result", "Run", "Score", "Trace"]
