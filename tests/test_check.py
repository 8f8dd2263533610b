"""`check`, `acheck` and direct calls of judges, outside any eval."""

import asyncio

import pytest
from evalstand import Case, Rubric, acheck, check
from evalstand.scorers import (
    accuracy,
    basic_checks,
    contains,
    factuality,
    faithfulness,
    judge,
    length,
    levenshtein,
    required,
    valid_json,
)
from judging import criterion, rated, sections

QUESTION, ANSWER = "What is the capital of France?", "The capital is Paris."


@pytest.fixture(autouse=True)
def inside_the_project(project, provider, monkeypatch):
    monkeypatch.chdir(project.path)
    monkeypatch.delenv("EVALSTAND_JUDGE_MODEL", raising=False)
    for name, value in provider.env.items():
        monkeypatch.setenv(name, value)
    provider.answer = rated(5)


def outcome(checked):
    return checked.status, checked.layer, bool(checked)


def test_a_failed_rule_ends_the_check_before_any_call(provider):
    assert outcome(check(QUESTION, "I cannot help with that.")) == ("FAIL", "deterministic", False)
    assert not provider.requests


def test_a_good_response_passes_both_layers_and_leaves_no_file(project):
    checked = check(QUESTION, ANSWER)
    assert outcome(checked) == ("PASS", "llm_judge", True)
    assert [it.name for it in checked.scores] == ["basic_checks", "relevance", "accuracy", "completeness"]
    assert not list(project.path.iterdir())


def test_one_weak_criterion_fails_however_good_the_mean(provider):
    provider.answer = lambda request: rated(3 if criterion(request) == "accuracy" else 5)
    assert outcome(check(QUESTION, ANSWER, human=True)) == ("FAIL", "llm_judge", False)


def test_a_judge_that_cannot_be_read_is_an_error(provider):
    provider.answer = "Lovely."
    assert outcome(asyncio.run(acheck(QUESTION, ANSWER))) == ("ERROR", "llm_judge", False)


def test_criteria_take_names_and_rubrics_and_keywords_reach_the_judge(provider):
    tone = Rubric("tone", "How polite it is.", {1: "Rude.", 5: "Kind."}, threshold=5)
    provider.answer = rated(4)
    checked = check(QUESTION, ANSWER, expected="Paris", criteria=[tone, "accuracy"], model="gpt-4o")
    assert [(it.name, it.passed) for it in checked.scores[1:]] == [("tone", False), ("accuracy", True)]
    assert {(it.model, sections(it)["reference_answer"]) for it in provider.requests} == {("gpt-4o", "Paris")}


def test_an_unknown_criterion_raises_and_no_criteria_skips_the_judge(provider):
    with pytest.raises(ValueError, match="did you mean `accuracy`"):
        check(QUESTION, ANSWER, criteria="acuracy")
    assert outcome(check(QUESTION, ANSWER, criteria=[])) == ("PASS", "deterministic", True)
    assert not provider.requests


def test_scorers_replace_the_layers_and_values_alone_never_pass(provider):
    provider.answer = {"claims": [{"claim": "Paris", "supported": False}]}
    grounded = check(QUESTION, ANSWER, context=["Lyon is big."], scorers=[length, required(faithfulness)])
    assert outcome(grounded) == ("FAIL", "llm_judge", False)
    assert check(QUESTION, ANSWER, expected="Rome", scorers=[levenshtein]).status == "ERROR"


def test_with_nobody_to_ask_a_human_check_is_left_for_review(project):
    script = f"from evalstand import check; it = check('Q', {ANSWER!r}, human=True); print(it)"
    assert "status='REVIEW', layer='human'" in project.python("-c", script).out


def test_a_judge_can_be_called_directly_and_awaited(provider):
    case = Case(input=QUESTION)
    assert accuracy(ANSWER, "Paris", case).metadata["rating"] == 5
    assert [it.name for it in judge(ANSWER, None, case)] == ["relevance", "accuracy", "completeness"]

    async def in_a_loop():
        one, several = await asyncio.gather(accuracy(ANSWER), judge(ANSWER))
        return one.value, len(several), accuracy(ANSWER).passed

    assert asyncio.run(in_a_loop()) == (1, 3, True)
    assert len(provider.requests) == 9


def test_a_judge_called_by_a_users_scorer_counts_towards_the_run(project, provider):
    project.eval("""
        async def mine(output, expected, case):
            return await accuracy(output, expected, case)

        evaluate(name="a", cases=[Case("one", "Q")], task=str, scorers=[mine])
    """)
    run = project.run("--judge-model", "gpt-4o").run
    assert (run["passed"], run["usage"]["calls"], provider.requests[0].model) == (1, 1, "gpt-4o")


def test_only_a_judge_makes_a_score_a_judges(project, provider):
    project.eval("""
        async def handed_on(output, expected, case):
            return (await accuracy(output, expected, case)).model_copy(update={"scorer_name": "handed_on"})

        def lookalike(output, expected, case):
            return Score("lookalike", 0, False, metadata={**accuracy(output).metadata, "skipped": True})

        evaluate(name="a", cases=[Case("one", "Q")], task=str, scorers=[handed_on, lookalike])
    """)
    done = project.run()
    assert {name: bool(it.get("judge")) for name, it in done.run["scorers"].items()} == {
        "handed_on": True,
        "lookalike": False,
    }
    assert "skipped" not in project.evalstand("show", "last").out
    assert [it["metadata"]["rating"] for it in project.results()[0]["scores"]] == [5, 5]


def test_rubrics_are_read_from_json(project):
    file = project.write("r.json", '[{"name": "t", "description": "d", "levels": {"1": "bad", "3": "good"}}]')
    assert Rubric.load(file) == [Rubric("t", "d", {1: "bad", 3: "good"})]
    assert [list(it.levels) for it in Rubric.built_in()] == [[1, 2, 3, 4, 5]] * 4


def test_a_check_that_could_not_decide_is_refused_before_any_call(provider):
    for scorers in ([faithfulness], [length, faithfulness]):
        with pytest.raises(ValueError, match="`faithfulness` gives no verdict"):
            check(QUESTION, ANSWER, expected="Paris", scorers=scorers)
    with pytest.raises(ValueError, match="nothing to compare with"):
        check(QUESTION, ANSWER, scorers=[contains])
    assert not provider.requests


def test_a_judge_behaves_as_files_for_the_python_evalstand_expect(provider):
    provider.answer = "I would choose (D)."
    score = asyncio.run(factuality(top_k=3)(ANSWER, "Rome", Case(input=QUESTION)))
    wanted = {"choice": "D", "judge_model": "gpt-6-luna", "judge_reply": "I would choose (D)."}
    assert (score.value, provider.requests[0].body["top_k"]) == (0, 3)
    assert wanted.items() <= score.metadata.items()
    assert factuality(ANSWER, "Rome") == score
    assert judge(rubric="Polite?", choices={"yes": 1}, name="tone").__name__ == "tone"
    for slip in ("temprature", "treshold", "span"):
        with pytest.raises(ValueError, match=f"no setting `{slip}`"):
            factuality(**{slip: 1})


def test_nan_is_a_failure_to_be_json():
    for score in (valid_json({"a": float("nan")}), basic_checks([float("inf")], json=True)):
        assert score.passed is False and "NaN" in score.metadata["reason"]
