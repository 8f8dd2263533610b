"""The ranking scorers, against trec_eval."""

import pytest
from evalstand.scorers import mrr, ndcg, precision_at, recall_at
from hypothesis import given, settings
from hypothesis import strategies as st

IDS = st.sampled_from("abcdefghijklmnop")


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(
    st.lists(IDS, unique=True, min_size=1),
    st.dictionaries(IDS, st.integers(0, 4), min_size=1),
    st.integers(1, 20),
    st.booleans(),
)
def test_the_values_are_trec_evals(ranked, grades, k, as_list):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    grades = dict.fromkeys(grades, 1) if as_list else grades
    ours = {
        f"recall_{k}": recall_at(k),
        f"P_{k}": precision_at(k),
        "recip_rank": mrr,
        f"ndcg_cut_{k}": ndcg(k),
    }
    evaluator = pytrec_eval.RelevanceEvaluator({"q": grades}, set(ours))
    theirs = evaluator.evaluate({"q": {id: -float(rank) for rank, id in enumerate(ranked)}})["q"]
    expected = list(grades) if as_list else grades
    assert {name: it(ranked, expected).value for name, it in ours.items()} == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize(
    ("output", "expected", "value"),
    [
        (["a", "a", "a"], ["a", "b"], 0.5),
        ([7, 8.0], {7: 2, "8": 1, 9: -1}, 1),
        (("a", "c"), {"a", "b"}, 0.5),
        ([{"id": "a", "text": "..."}], "a", 1),
        ('["a", "b"]', '{"b": 1}', 1),
        ([], ["a"], 0),
    ],
)
def test_ids_may_come_in_any_usual_form_and_count_once(output, expected, value):
    assert recall_at(3)(output, expected).value == value


@pytest.mark.parametrize(
    ("output", "expected", "error"),
    [
        ("a, b", ["a"], "must be a list of ids"),
        ([["a", 0.9]], ["a"], "an id in the output"),
        (["a"], "a, b", "as a JSON list"),
        (["a"], {"a": "high"}, "the grade of"),
    ],
)
def test_what_is_no_ranking_is_an_error(output, expected, error):
    assert error in mrr(output, expected).error


def test_the_scores_are_named_after_their_cut_off(project):
    project.eval("""
        evaluate(name="a", cases=[Case("q", "?", ["b"])], task=lambda _: ["a", "b"],
                 scorers=[recall_at(1), recall_at(10), precision_at(4), mrr, ndcg(1)])
    """)
    done = project.run("--threshold", "recall_at_10=1")
    means = {name: it["mean"] for name, it in done.run["scorers"].items()}
    assert means == {"recall_at_1": 0, "recall_at_10": 1, "precision_at_4": 0.25, "mrr": 0.5, "ndcg_at_1": 0}
    assert done.code == 0
