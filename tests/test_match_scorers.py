"""The Match scorers, called from Python."""

import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pytest
from evalstand import Score, scorers
from evalstand.scorers import close_to, contains, exact, json_fields, regex_match
from hypothesis import assume, given, settings
from hypothesis import strategies as st

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=200)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 1) | st.sampled_from([1.0, float("nan"), "1", b"1", 2**70]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.tuples(inner) | st.dictionaries(st.sampled_from([1, "1"]), inner)
    ),
    max_leaves=3,
)


@dataclass
class Point:
    x: int


@SEEDED
@given(VALUES, VALUES)
def test_exact_is_pythons_equality(output, expected):
    # A text is held against each item of a list, and an integer beyond 64 bits is stored as text.
    is_choice = (isinstance(output, str) or output == 2**70) and isinstance(expected, list | tuple)
    assume(expected is not None and not is_choice)
    assert exact(output, expected).passed is (output == expected)


@SEEDED
@given(st.text(), st.text(min_size=1).filter(str.strip))
def test_any_text_gets_a_value_and_nothing_earns_no_credit(output, expected):
    for name in "normalised_exact", "contains", "levenshtein", "ratio", "token_f1", "rouge_l", "close_to":
        scorer = getattr(scorers, name)
        if error := scorer(output, expected).error:
            assert name in ("contains", "close_to") and error.startswith("not measured: the expected value")
            continue
        assert 0 <= scorer(output, expected).value <= 1
        assert scorer("", expected).value == scorer(None, expected).value == 0


@pytest.mark.parametrize(
    ("score", "passed"),
    [
        (exact(Point(1), Point(1)), True),
        (exact(Point(1), {"x": 1}), False),
        (exact(output="a", expected="a"), True),
        (contains("It is 25", "5"), False),
        (contains("It is -5", 5), False),
        (contains("答案是东京。", "东京"), True),
        (close_to(Decimal("3.50"), np.float32(3.5)), True),
        (close_to(10**30 + 1, 10**30), False),
        (close_to("1 + 1 = 2", 2, pick="last"), True),
        (close_to(abs_tol=1)("9", 10), True),
        (regex_match(re.compile("^paris$", re.I | re.M))("in\nParis"), True),
        (regex_match(r"(?<!\d)5", full=True)("55"), False),
        (json_fields(require_all=True)(Point(1), {"x": 1}), True),
    ],
)
def test_a_scorer_can_be_called_directly(score, passed):
    assert score.passed is passed and bool(score) is passed


def test_arrays_have_no_one_equality_so_exact_gives_an_error():
    assert "cannot be compared" in exact(np.zeros(2), np.zeros(2)).error


@pytest.mark.parametrize(
    "fields", [{}, {"value": 4}, {"value": 1, "error": "x"}, {"value": 0, "passed": True}]
)
def test_a_score_that_makes_no_sense_is_refused(fields):
    with pytest.raises(ValueError):
        Score("s", **fields)
