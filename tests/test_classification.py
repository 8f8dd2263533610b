"""A classifier's figures in `evalstand.stats`, against scikit-learn and SciPy."""

import math

import pytest
from evalstand import stats
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("abcde?")), min_size=1, max_size=60))
def test_the_figures_are_scikit_learns(rows):
    expected, predicted = zip(*rows, strict=True)
    found = stats.classification(expected, predicted, labels="abcde")
    known = sorted({*expected, *predicted} - {"?"})
    theirs = {
        "accuracy": metrics.accuracy_score(expected, predicted),
        "macro_f1": metrics.f1_score(expected, predicted, labels=known, average="macro"),
        "weighted_f1": metrics.f1_score(expected, predicted, labels=known, average="weighted"),
        "mcc": metrics.matthews_corrcoef(expected, predicted),
    }
    for name, value in theirs.items():
        low, high = found[name]["ci95"]
        assert found[name]["value"] == pytest.approx(value, abs=1e-9)
        assert low <= found[name]["value"] <= high
    by_label = metrics.precision_recall_fscore_support(
        expected, predicted, labels=list("abcde"), zero_division=math.nan
    )
    for ours, *wanted in zip(found["labels"].values(), *by_label, strict=True):
        shares = [ours[name] and ours[name]["value"] for name in ("precision", "recall")]
        wanted = [None if math.isnan(it) else it for it in wanted]
        assert [*shares, ours["f1"], ours["support"]] == pytest.approx(wanted, abs=1e-9)


@pytest.mark.parametrize(("worse", "better"), [(0, 0), (6, 0), (12, 5), (1100, 1020)])
def test_the_paired_test_of_accuracy_is_mcnemars(worse, better):
    rows = [("a", "a", "b")] * worse + [("a", "b", "a")] * better + [("b", "b", "b")] * 50
    test = stats.paired_classification(*zip(*rows, strict=True))["accuracy"]
    assert test.diff == pytest.approx((better - worse) / len(rows))
    assert test.p == pytest.approx(binomtest(worse, worse + better).pvalue if worse else 1, rel=0.2)
    assert test.ci95[0] < test.diff < test.ci95[1]


def test_losing_a_rare_label_shows_in_macro_f1():
    expected = ["ok"] * 190 + ["fraud"] * 10
    found = stats.classification(expected, ["ok"] * 200)
    assert found["accuracy"]["value"] == 0.95 and found["macro_f1"]["value"] < 0.5
    assert found["labels"]["fraud"]["precision"] is None
    test = stats.paired_classification(expected, expected, ["ok"] * 200)["macro_f1"]
    assert test.p < 0.01 and test.ci95[1] < 0


@pytest.mark.parametrize(("expected", "predicted"), [([], []), (["a"], ["a", "b"])])
def test_lists_that_are_empty_or_unequal_are_refused(expected, predicted):
    with pytest.raises(ValueError):
        stats.classification(expected, predicted)
