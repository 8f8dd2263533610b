"""Where files written for the Python evalstand may import these from."""

from evalstand._eval import Eval, evaluate
from evalstand._scorer import scorer

__all__ = ["Eval", "evaluate", "scorer"]
