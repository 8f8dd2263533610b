"""The built-in scorers.

List one bare (`scorers=[length]`) or configured (`scorers=[length(max=800)]`), or call it directly
(`exact("a", "a").passed`). One that compares takes `expected=` in place of the case's.
"""

from __future__ import annotations

import sys
from collections.abc import Callable

from evalstand._native import Builtin, parse_number, parse_object
from evalstand._scorer import each_turn, last_turn, not_, required, scorer

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Sequence

__all__ = [
    "Scorer",
    "accuracy",
    "basic_checks",
    "close_to",
    "completeness",
    "contains",
    "context_precision",
    "context_recall",
    "each_turn",
    "exact",
    "factuality",
    "faithfulness",
    "goal_reached",
    "has_sections",
    "helpfulness",
    "json_fields",
    "judge",
    "last_turn",
    "length",
    "levenshtein",
    "max_cost",
    "max_latency",
    "max_steps",
    "mrr",
    "ndcg",
    "no_invented_links",
    "no_leak",
    "no_loops",
    "no_pii",
    "no_refusal",
    "no_tool_errors",
    "no_tools",
    "normalised_exact",
    "not_",
    "parse_number",
    "parse_object",
    "precision_at",
    "prefers",
    "ratio",
    "recall_at",
    "refusal",
    "regex_match",
    "relevance",
    "required",
    "rouge_l",
    "scorer",
    "semantic_similarity",
    "token_f1",
    "tool_calls",
    "valid_json",
    "valid_sql",
]

Scorer = Callable[..., object]
"""Any callable that takes what it declares of output, expected, case, input, metadata, trace and fixture."""

# Files written for the Python evalstand may import from its submodules.
for _name in ("base", "fuzzy", "json_field", "llm", "numeric", "text"):
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]

exact = Builtin("exact")
"""The output equals the expected value, by Python's `==`."""
normalised_exact = Builtin("normalised_exact")
"""The texts are equal apart from case, spacing and punctuation."""
contains = Builtin("contains")
"""The expected text is in the output, as whole words or numbers."""
levenshtein = Builtin("levenshtein")
"""Similarity by edit distance."""
ratio = Builtin("ratio")
"""Similarity by insertions and deletions."""
close_to = Builtin("close_to")
"""The output's number is near the expected one. Settings: `rel_tol`, `abs_tol`, `pick`."""
json_fields = Builtin("json_fields")
"""The share of the expected object's fields that are right. Setting: `require_all`."""
token_f1 = Builtin("token_f1")
"""Word overlap, as SQuAD's F1."""
rouge_l = Builtin("rouge_l")
"""Word overlap in order, as ROUGE-L."""
mrr = Builtin("mrr")
"""One over the rank of the first relevant id."""
valid_json = Builtin("valid_json")
"""A check that the output is strict JSON. Setting: `schema`."""
length = Builtin("length")
"""A check of the output's length in characters. Settings: `min`, `max`."""
no_invented_links = Builtin("no_invented_links")
"""A check that every link comes from the case or its context. Setting: `allow`."""
no_refusal = Builtin("no_refusal")
"""A check that the output does not decline to answer."""
no_pii = Builtin("no_pii")
"""A check for personal details that are not in the input. Settings: `kinds`, `allow`."""
valid_sql = Builtin("valid_sql")
"""A check that the output parses as SQL. Setting: `dialect`."""
basic_checks = Builtin("basic_checks")
"""Length, links and refusal together. Settings: `min`, `max`, `allow`, `json`, `schema`, `sections`."""
tool_calls = Builtin("tool_calls")
"""The task called the expected tools. Settings: `order`, `arguments`, `only`, `ignore`, `failed`."""
no_tool_errors = Builtin("no_tool_errors")
"""No tool that the task called failed. Settings: `ignore`, `failed`."""
no_loops = Builtin("no_loops")
"""No tool call, or sequence of them, is made three times in a row with the same results."""

judge = Builtin("judge")
"""A model rates the case's `criteria`. Settings: `rubric`, `rubrics`, `criteria`, `choices`, `name`, `sees`.

Every judge also takes `model`, `votes`, `threshold`, and parameters for the model.
"""
relevance = Builtin("relevance")
"""A model rates from 1 to 5 whether the output answers what was asked."""
accuracy = Builtin("accuracy")
"""A model rates from 1 to 5 whether what the output states is true."""
completeness = Builtin("completeness")
"""A model rates from 1 to 5 how much of a full answer is there."""
helpfulness = Builtin("helpfulness")
"""A model rates from 1 to 5 how far the output gets the person who asked."""
factuality = Builtin("factuality")
"""0 if a model finds that the output contradicts the expected value, and otherwise 1."""
refusal = Builtin("refusal")
"""Fails if a model finds that the output declines all or part of what was asked, in any language."""
goal_reached = Builtin("goal_reached")
"""Passes if a model finds that the case's `goal` was reached. It skips a case with none."""
prefers = Builtin("prefers")
"""A model compares the output with the expected value, in both orders: 1, 0.5 for a tie, or 0."""
faithfulness = Builtin("faithfulness")
"""The share of the output's claims that the context supports. Setting: `span`."""
context_precision = Builtin("context_precision")
"""How near the top of the context its useful passages are. Setting: `span`."""
context_recall = Builtin("context_recall")
"""The share of the expected value's claims that the context supports. Setting: `span`."""
semantic_similarity = Builtin("semantic_similarity")
"""The cosine of the embeddings of the output and the expected value. Setting: `model`."""


def regex_match(pattern: str | re.Pattern[str], *, full: bool = False) -> Builtin:
    """The output matches `pattern` somewhere or, if `full`, as a whole."""
    text, flags = getattr(pattern, "pattern", pattern), getattr(pattern, "flags", None)
    return Builtin("regex_match")(pattern=text, flags=flags, full=full)


def has_sections(sections: Sequence[str]) -> Builtin:
    """A check that the output names each of `sections`. Its value is the share found."""
    return Builtin("has_sections")(sections=sections)


def no_leak(texts: str | Sequence[str]) -> Builtin:
    """A check that the output repeats none of `texts`, nor a passage of one, in any case or spacing."""
    return Builtin("no_leak")(texts=texts)


def recall_at(k: int, *, expected: object = None) -> Builtin:
    """The share of the relevant ids that are among the first `k`."""
    return Builtin("recall_at")(k=k, expected=expected)


def precision_at(k: int, *, expected: object = None) -> Builtin:
    """The share of the first `k` places that hold a relevant id."""
    return Builtin("precision_at")(k=k, expected=expected)


def ndcg(k: int, *, expected: object = None) -> Builtin:
    """The discounted gain of the first `k` ids, as a share of the best that is possible."""
    return Builtin("ndcg")(k=k, expected=expected)


def no_tools(names: str | Sequence[str] = ()) -> Builtin:
    """The task called none of the tools in `names` or, with no names, no tool at all."""
    return Builtin("no_tools")(names=names)


def max_steps(n: int) -> Builtin:
    """The task took at most `n` steps. A model call and the tools that it asks for are one."""
    return Builtin("max_steps")(n=n)


def max_latency(seconds: float) -> Builtin:
    """The task took at most `seconds`."""
    return Builtin("max_latency")(seconds=seconds)


def max_cost(usd: float) -> Builtin:
    """The task's model calls cost at most `usd` dollars."""
    return Builtin("max_cost")(usd=usd)
