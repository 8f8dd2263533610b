"""`not_`, `no_pii`, `no_leak` and `refusal`, and scorers with an expected value of their own, in a run."""

import pickle

import pytest
from evalstand.scorers import contains, not_
from judging import rated, scores, sections


def run(project, scorers, output="It is Paris.", expected=None, above=""):
    case = f"Case('one', 'Where?', {expected!r})"
    project.eval(f"{above}\nevaluate(name='a', cases=[{case}], task=lambda _: {output!r}, scorers={scorers})")
    done = project.run()
    assert done.code in (0, 1, 2) and done.json["runs"], done
    return done.code, scores(project.results()[0])


def verdicts(found):
    return {name: score.get("passed") for name, score in found.items()}


def test_not_turns_every_kind_of_scorer_round(project):
    scorers = """[not_(contains(expected="Lyon")), not_(not_(contains(expected="Paris"))), not_(rude),
                  not_(late), not_(lambda output: 0.25), not_(required(half, threshold=0.5))]"""
    above = (
        "def rude(*, case): return False\nasync def late(output): return True\ndef half(output): return 0.5"
    )
    code, found = run(project, scorers, above=above)
    assert verdicts(found) == {
        "not_contains": True,
        "not_not_contains": True,
        "not_rude": True,
        "not_late": False,
        "not_scorer": None,
        "not_half": False,
    }
    assert (code, found["not_scorer"]["value"]) == (1, 0.75)


def test_not_never_turns_an_error_into_a_pass(project):
    scorers = (
        "[not_(contains), not_(lambda output: 1 / 0), not_(lambda output: None), not_(lambda output: 2)]"
    )
    code, found = run(project, scorers)
    assert (code, len(found)) == (2, 4)
    assert all(score["error"] and score.get("passed") is None for score in found.values())


def test_a_negated_scorer_can_be_called_and_sent_to_a_worker():
    scorer = pickle.loads(pickle.dumps(not_(contains(expected="Lyon"))))
    assert (scorer("Paris").passed, scorer("Lyon").passed) == (True, False)
    assert not_(lambda output: True)("Paris").passed is False


def test_a_negated_judge_that_a_check_spared_does_not_pass(project, provider):
    provider.answer = rated(2)
    code, found = run(project, "[not_(accuracy)]")
    assert (code, found["not_accuracy"]["value"]) == (0, 0.75)
    code, found = run(project, "[no_pii, not_(accuracy)]", "Ask ann@example.com")
    assert (code, verdicts(found), len(provider.requests)) == (1, {"no_pii": False, "not_accuracy": False}, 1)


@pytest.mark.parametrize(("choice", "code"), [("answered", 0), ("partial_refusal", 1), ("full_refusal", 1)])
def test_the_refusal_judge_passes_only_a_whole_answer(project, provider, choice, code):
    provider.answer = f'{{"reasoning": "r", // done\n "choice": "{choice}",}}'
    assert run(project, "[refusal]", "<think>Soll ich?</think>Nur zum Teil.", "Paris")[0] == code
    (request,) = provider.requests
    assert sections(request) == {"question": "Where?", "output": "Nur zum Teil."}


def test_a_judge_takes_an_expected_value_of_its_own(project, provider):
    provider.answer = {"reasoning": "r", "choice": "C"}
    assert run(project, "[factuality(expected='Paris')]", expected="Lyon")[0] == 0
    assert sections(provider.requests[0])["reference_answer"] == "Paris"


def test_reasoning_is_not_the_answer_and_an_open_block_is_not_measured(project, provider):
    scorers = "[exact, normalised_exact, contains(expected='Canberra')]"
    code, found = run(project, scorers, "<think>Canberra? No.</think>Sydney", ["sydney", "Sydney"])
    assert (code, list(verdicts(found).values())) == (1, [True, True, False])
    code, found = run(project, "[exact, accuracy]", "<think>Sydney", "Sydney")
    assert (code, provider.requests) == (2, [])
    assert all("cut off" in score["error"] for score in found.values())


def test_yaml_has_the_same_scorers(project):
    project.write(
        "a_eval.yaml",
        """
        name: a
        cases: [{input: '["c a n a r y 7f3a", "ann@example.com"]', expected: [ann@example.com]}]
        task: {command: [cat]}
        scorers:
          - not: {contains: {expected: Lyon}}
          - required: {not: valid_json}
          - no_pii: {kinds: [email]}
          - no_leak: [CANARY-7F3A]
          - recall_at: 1
        """,
    )
    assert project.run().code == 1
    assert {name: it["value"] for name, it in scores(project.results()[0]).items()} == {
        "not_contains": 1,
        "not_valid_json": 0,
        "no_pii": 1,
        "no_leak": 0,
        "recall_at_1": 0,
    }
