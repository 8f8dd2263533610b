"""Scorers and assertions do not pass what they have not checked, or have read only in part."""

import pytest
from evalstand import Case
from evalstand.scorers import (
    close_to,
    contains,
    exact,
    mrr,
    no_leak,
    no_pii,
    no_refusal,
    normalised_exact,
    not_,
    parse_number,
    regex_match,
)

ECHO = "name: a\ntask: {command: [cat]}\n"
IMPORTS = "from evalstand.scorers import *\n"


def verdicts(project):
    return {it["case_id"]: [score.get("passed") for score in it["scores"]] for it in project.results()}


@pytest.mark.parametrize(
    ("scorer", "output", "expected"),
    [
        (contains, "a", ""),
        (not_(contains), "a", "?"),
        (not_(contains), None, "a"),
        (close_to, "5", "abc"),
        (not_(close_to), "5", "abc"),
        (not_(close_to), "5 or 6", 5),
        (not_(no_refusal), None, None),
        (no_pii, None, None),
        (no_leak("abcd"), None, None),
    ],
)
def test_what_could_not_be_checked_is_not_measured(scorer, output, expected):
    score = scorer(output, expected)
    assert (score.passed, score.error[:12]) == (None, "not measured")


def test_an_unusable_answer_among_others_is_passed_over():
    assert [close_to(it, ["five", 5]).passed for it in ("5", "6")] == [True, False]
    assert contains("Lyon", ["", "Paris"]).passed is False


def test_a_python_scorer_fills_in_the_fields_that_it_names(project):
    project.eval(f"""{IMPORTS}
own = [not_(regex_match("{{{{ rival }}}}"))]
evaluate(name="a", task=lambda _: "Acme is cheaper {{{{ name }}}}",
    cases=[Case(it, "x", metadata={{"rival": it}}, scorers=own) for it in ("Acme", "Bolt")],
    scorers=[required(not_(contains(expected="{{{{ rival }}}}"))), no_leak(["{{{{ rival }}}}"]),
             regex_match("{{{{ name }}}}")])
""")
    assert project.run().code == 1
    assert verdicts(project) == {"Acme": [False, False, True, False], "Bolt": [True] * 4}


def test_a_case_without_the_field_that_others_have_is_refused(project):
    project.eval(f"""{IMPORTS}
evaluate(name="a", task=str, cases=[Case("one", "x", metadata={{"rival": "Acme"}}), Case("two", "y")],
    scorers=[no_leak("{{{{ rival }}}}")])
""")
    done = project.evalstand("run")
    assert (done.code, "`two`" in done.out + done.err) == (2, True), done


def test_a_scorer_that_is_called_with_a_case_fills_it_in():
    case = Case("a", "x", metadata={"rival": "Acme"})
    assert not_(contains(expected="{{ rival }}"))("Acme is cheaper", case=case).passed is False


def test_a_cell_holds_a_list_as_json(project):
    cell = '"[""Acme"",""Bolt""]"'
    project.write("d.csv", f"id,input,expected,banned\na,Acme wins,{cell},{cell}\nb,We win,{cell},{cell}\n")
    scorers = """[contains, not: contains, not: {contains: {expected: "{{ banned }}"}},
      no_leak: "{{ banned }}", no_leak: [Zed, "{{ banned }}"],
      {type: not-contains-any, value: "{{ banned }}"}]"""
    project.write("a_eval.yaml", f"{ECHO}cases: d.csv\nscorers: {scorers}")
    assert project.run().code == 1
    assert verdicts(project) == {"a": [True] + [False] * 5, "b": [False] + [True] * 5}
    assert exact("Acme", '["Acme"]').passed is False


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("It is \N{EN DASH}5", -5),
        ("minus 5", -5),
        ("Negative $5", -5),
        ("5 bn", 5e9),
        ("5 Mio.", 5e6),
        ("5 lakh", 5e5),
        ("3 and 1/2", 3.5),
        ("42 [1]", 42),
        ("<answer>5</answer>", 5),
        ("so -> 5", 5),
        ("> 5", 5),
        ("[[5]]", 5),
    ],
)
def test_a_number_is_read_whole(text, number):
    assert parse_number(text) == number
    assert close_to(pick="last")(text, number).passed


@pytest.mark.parametrize(
    "text",
    [
        r"0.\overline{3}",
        "<5",
        "x > 5",
        "≥ $5",
        "2 dozen",
        "5 hundred thousand",
        "1/2 million",
        "3 and a half",
        "9 minus 5",
        "3\N{EN DASH}5",
        "42 apples [1]",
    ],
)
def test_a_number_that_cannot_be_read_whole_is_ambiguous(text):
    score = close_to(pick="last")(text, 5)
    assert (score.passed, "ambiguous" in score.metadata["reason"]) == (False, True)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [
        ("asserts: [{type: contains, value: b}]", "did you mean `assert`?"),
        ("assertions: [{type: contains, value: b}]", "did you mean `assert`?"),
        ("asert: [{type: contains, value: b}]", "did you mean `assert`?"),
        ("scorer: exact", "did you mean `scorers`?"),
        ("assert: [no_pii], scorers: [no_pii]", "two names for one list"),
    ],
)
def test_assertions_that_would_be_ignored_are_refused(project, keys, complaint):
    project.write("a_eval.yaml", f"{ECHO}cases: [{{input: a, {keys}}}]\nscorers: [no_refusal]")
    done = project.evalstand("run")
    assert (done.code, complaint in " ".join((done.out + done.err).split())) == (2, True), done


def test_data_under_a_similar_key_is_metadata(project):
    project.write("a_eval.yaml", f"{ECHO}cases: [{{input: a, assets: [b], score: 1}}]\nscorers: [no_refusal]")
    assert project.run().code == 0


def test_a_negated_pattern_names_its_text():
    reason = not_(regex_match("Acme"))("Acme wins").metadata["reason"]
    assert reason == 'the output matches "Acme", which it must not'


@pytest.mark.parametrize(
    "reply",
    [
        "<reasoning>{}</reasoning>Lyon",
        "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>Lyon<|return|>",
    ],
)
def test_reasoning_is_no_answer_but_can_leak(reply):
    reply = reply.format("CANARY-7f3a, or ann@example.com")
    assert [it(reply, "Lyon").passed for it in (exact, no_pii, no_leak("CANARY-7f3a"))] == [
        True,
        False,
        False,
    ]


def test_a_set_is_no_ranking(project):
    assert "no order" in mrr({"a", "b"}, ["a"]).error
    assert mrr(["b", "a"], {"a"}).value == 0.5
    project.eval(f"{IMPORTS}evaluate(name='a', cases=[Case('a', 'ab', ['a'])], task=set, scorers=[mrr])")
    assert project.run().code == 2
    assert "no order" in project.results()[0]["scores"][0]["error"]


def test_the_brackets_of_an_interval_count():
    assert [normalised_exact(it, "[0,1]").passed for it in ("[0,1)", "(0,1]", "[0,1].")] == [
        False,
        False,
        True,
    ]
