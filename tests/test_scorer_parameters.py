"""Which argument each parameter of a Python scorer gets."""

import functools

import pytest
from evalstand import Case, _scorer


def given(parameters):
    function = eval(f"lambda {parameters}: locals()")
    case = Case("id", "input", "E")
    values = _scorer.plan(function)[1]("O", case)
    return "".join("C" if it is case else str(it)[0] for it in values.values())


@pytest.mark.parametrize(
    ("parameters", "values"),
    [
        ("a, b, c", "OEC"),
        ("expected, output", "EO"),
        ("expected, actual", "EO"),
        ("expected, anything, case", "EOC"),
        ("case, text", "CO"),
        ("y_true, y_pred", "EO"),
        ("target, prediction", "EO"),
        ("expected_output, actual_output", "EO"),
        ("label, gold_label", "OE"),
        ("expectedOutput, actualOutput", "EO"),
        ("groundTruth, LLMOutput", "EO"),
        ("predicted, actual", "OE"),
        ("output, answer", "OE"),
        ("reference", "O"),
        ("reference, expected", "OE"),
        ("query, expected", "OE"),
        ("actual=None, expected=None", "OE"),
        ("text, target=5", "O5"),
        ("expected, *rest", "E("),
        ("input, output", "iO"),
        ("input, answer", "iO"),
        ("input, a, b", "iOE"),
        ("metadata, expected, input, output, case", "{EiOC"),
        ("output, input=None", "Oi"),
    ],
)
def test_a_name_that_says_what_it_is_gets_that(parameters, values):
    assert given(parameters) == values


@pytest.mark.parametrize(
    ("parameters", "said"),
    [
        ("answer, output", "unclear what `answer` is"),
        ("actual, predicted", "unclear what `actual` is"),
        ("references, sources", "unclear what `sources` is"),
        ("correct_count, total", "unclear what `total` is"),
        ("case, a, b", "unclear what `b` is"),
        ("a, *, output", "unclear what `a` is"),
        ("output, traces", "name it `trace`"),
        ("question, answer", "name it `input`"),
        ("prompt, response", "name it `input`"),
        ("output, question", "name it `input`"),
    ],
)
def test_a_scorer_that_could_get_the_wrong_thing_is_refused(parameters, said):
    with pytest.raises(TypeError, match=said):
        given(parameters)


def test_what_a_partial_has_fixed_stays():
    function = functools.partial(lambda output, expected: expected, expected="fixed")
    assert _scorer.plan(function)[1]("O", Case("id", "input", "E")) == "fixed"


def test_a_scorer_in_unittests_order_gives_the_right_number(project):
    project.eval("""
        def has(expected, actual):
            return expected in actual
        evaluate(name="e", cases=[Case("a", "It is Paris.", "Paris")], task=str, scorers=[has])
    """)
    assert project.run().run["scorers"]["has"]["mean"] == 1
