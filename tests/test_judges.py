"""Judges inside a run, against a mock provider."""

import os
import signal
import threading
import time

import pytest
from judging import criterion, rated, scores, sections
from mock_provider import Reply

ONE = '[Case("one", "What is the capital of France?", "Paris")]'
TONE = "name: tone\ndescription: How polite it is.\nlevels: {0: Rude., 10: Courteous.}\nthreshold: 6.50\n"


def declare(project, scorers, cases=ONE, task='lambda question: "It is Paris, of course."', name="a_eval.py"):
    text = f"from evalstand import Rubric\nevaluate(name='a', cases={cases}, task={task}, scorers={scorers})"
    project.eval(text, name)


def only_score(project):
    ((score,),) = (result["scores"] for result in project.results())
    return score


def test_a_rating_is_mapped_onto_0_to_1_and_its_call_is_the_judges(project, provider):
    declare(project, "[accuracy]", task='lambda question: {"city": "Paris"}')
    provider.answer = rated(4, "nearly")
    done = project.run()
    score, (request,) = only_score(project), provider.requests
    assert (done.code, score["value"], score["passed"]) == (0, 0.75, True)
    wanted = {"rating": 4, "reasoning": "nearly", "judge_model": "gpt-6-luna"}
    assert wanted.items() <= score["metadata"].items()
    assert sections(request) == {
        "question": "What is the capital of France?",
        "reference_answer": "Paris",
        "output": '{"city": "Paris"}',
    }
    assert request.body["temperature"] == 0
    assert list(request.body["response_format"]["json_schema"]["schema"]["properties"]) == [
        "reasoning",
        "score",
    ]
    usage = done.run["usage"]
    assert (usage["calls"], usage["task_cost_usd"]) == (1, None)
    assert usage["judge_cost_usd"] > 0


def test_the_verdict_comes_from_the_rating_and_screens_show_it(project, provider):
    declare(project, "[accuracy]")
    provider.answer = {**rated(2, "wrong city"), "passed": True}
    done = project.evalstand("run")
    assert done.code == 1
    assert "2/5 fail: wrong city" in done.out
    assert "2.00/5" in done.out


@pytest.mark.parametrize("model", ["anthropic/claude-haiku-4-5", "gemini/gemini-2.5-flash"])
def test_the_judge_model_is_a_setting_and_changes_the_fingerprint(project, provider, model):
    declare(project, "[accuracy]")
    provider.answer = rated(5)
    project.run()
    before = only_score(project)["metadata"]
    assert project.run(env={"EVALSTAND_JUDGE_MODEL": model}).code == 0
    after = only_score(project)["metadata"]
    assert after["judge_model"] == model
    assert after["fingerprint"] != before["fingerprint"]


def test_criteria_come_from_the_case_and_are_judged_at_once(project, provider):
    declare(
        project, "[judge]", '[Case("usual", "Q1"), Case("own", "Q2", metadata={"criteria": ["helpfulness"]})]'
    )
    all_asked = threading.Barrier(4, timeout=10)

    def answer(request):
        all_asked.wait()
        return rated(3 if criterion(request) == "completeness" else 5)

    provider.answer = answer
    project.run()
    usual, own = project.results()
    assert [(it["name"], it["passed"]) for it in usual["scores"]] == [
        ("relevance", True),
        ("accuracy", True),
        ("completeness", False),
    ]
    assert (usual["status"], list(scores(own))) == ("failed", ["helpfulness"])


def test_an_unknown_criterion_is_refused_before_any_task_or_call(project, provider):
    cases = '[Case("fine", "Q"), Case("typo", "Q", metadata={"criteria": "acuracy"})]'
    declare(project, "[judge]", cases, task="lambda question: open('called', 'w').name")
    done = project.evalstand("run")
    assert done.code == 2
    assert "`typo`" in done.text and "did you mean `accuracy`" in done.text
    assert not provider.requests and not (project.path / "called").exists()


@pytest.mark.parametrize(
    ("scorer", "complaint"),
    [
        ("judge(vote=3)", "did you mean `votes`"),
        ("judge(votes=0)", "from 1 to 99"),
        ("accuracy(threshold=0.7)", "a rating from 1 to 5"),
        ("judge(criteria=['tone'])", "no rubric for the criterion `tone`"),
        ("judge(rubric='Is it polite?')", "needs `choices`"),
        ("judge(rubric='x', choices={'A': 2})", "from 0 to 1"),
        ("judge(rubric=Rubric('t', 'd', {1: 'only'}))", "at least two levels"),
        ("judge(rubric='missing.yaml')", "missing.yaml"),
    ],
)
def test_a_bad_setting_is_explained(project, scorer, complaint):
    declare(project, f"[{scorer}]")
    done = project.evalstand("run")
    assert done.code == 2
    assert complaint in " ".join(done.text.split())


def test_a_failed_check_spares_the_judges_and_they_count_at_the_bottom(project, provider):
    cases = '[Case("good", "It is Paris."), Case("bad", "I cannot help with that.")]'
    declare(project, "[accuracy, no_refusal]", cases, task="lambda text: text")
    provider.answer = rated(5)
    run = project.run().run
    good, bad = (scores(result)["accuracy"] for result in project.results())
    assert (len(provider.requests), run["scorers"]["accuracy"]["mean"]) == (1, 0.5)
    assert (bad["value"], bad["passed"], bad["metadata"]["skipped"]) == (0, False, True)
    assert bad["metadata"]["fingerprint"] == good["metadata"]["fingerprint"]


def test_a_required_judge_can_spare_the_others(project, provider):
    declare(project, "[accuracy, required(relevance)]")
    provider.answer = rated(1)
    assert project.run().code == 1
    assert [criterion(request) for request in provider.requests] == ["relevance"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply("Looks great!"), "no rating"),
        (Reply('I cannot evaluate this. The format would be {"reasoning":"r","score":5}'), "refused"),
        (Reply('{"reasoning":"r","score":5}\nActually, correction: score: 1'), "ambiguous"),
        (Reply('{"score": 9}'), "from 1 to 5"),
        (Reply('{"score": 5}', finish="length"), "cut off"),
        (Reply('{"score": 5}', finish="content_filter"), "refused"),
    ],
)
def test_an_unreadable_reply_is_asked_again_then_is_an_error_and_is_not_cached(
    project, provider, reply, cause
):
    declare(project, "[accuracy]")
    provider.answer = reply
    assert (project.run().code, len(provider.requests)) == (2, 2)
    score = only_score(project)
    assert (score["value"], score["passed"], score["metadata"]["raw_reply"]) == (None, None, reply.text)
    assert cause in score["error"]
    provider.answer = rated(5)
    assert (project.run().code, len(provider.requests)) == (0, 3)


def test_a_second_try_that_worked_is_replayed_from_the_cache(project, provider):
    declare(project, "[accuracy]")
    provider.script("Hmm.", rated(5))
    assert (project.run().code, project.run("--cache", "only").code, len(provider.requests)) == (0, 0, 2)


@pytest.mark.parametrize(("effort", "requests"), [("", 1), (", reasoning_effort='high'", 2)])
def test_the_default_model_is_asked_in_a_way_that_it_accepts(project, provider, effort, requests):
    def answer(request):
        if "max_tokens" in request.body:
            return Reply("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.", status=400)
        if "temperature" in request.body and request.body.get("reasoning_effort") != "none":
            return Reply("Unsupported value: 'temperature' does not support 0 with this model.", status=400)
        return rated(5)

    declare(project, f"[accuracy(max_tokens=300{effort})]")
    provider.answer = answer
    done = project.run("--budget", "1")
    assert (done.code, len(provider.requests)) == (0, requests), done
    assert provider.requests[-1].body["reasoning_effort"] == ("high" if effort else "none")
    assert done.run["usage"]["cost_usd"] == pytest.approx((20 * 0.1 + 5 * 0.5) / 1e6)


def test_a_server_that_rejects_the_schema_and_the_temperature_still_judges(project, provider):
    def answer(request):
        for name in ("response_format", "temperature"):
            if name in request.body:
                return Reply(f"Unsupported parameter: '{name}' is not supported", status=400)
        return 'Sure!\n```json\n{"reasoning": "ok", "score": "5"}\n```'

    declare(project, "[accuracy]")
    provider.answer = answer
    assert project.run().run["scorers"]["accuracy"]["mean"] == 1


@pytest.mark.parametrize(
    ("votes", "script", "rating", "cast"),
    [(3, [4, 4, 1], 4, [4, 4]), (3, [5, 1, 2], 2, [1, 2, 5]), (2, [3, 4], 3.5, [3, 4])],
)
def test_votes_give_their_median_and_stop_when_it_is_settled(project, provider, votes, script, rating, cast):
    declare(project, f"[accuracy(votes={votes})]")
    provider.script(*map(rated, script))
    for _ in ("paid for", "cached"):
        project.run()
        metadata = only_score(project)["metadata"]
        assert (metadata["rating"], sorted(metadata["votes"])) == (rating, cast)
        assert (metadata["spread"], len(provider.requests)) == (cast[-1] - cast[0], len(cast))


def test_a_rubric_file_is_found_beside_its_eval_in_python_and_yaml(project, provider):
    project.write("evals/tone.yaml", TONE)
    project.write("evals/LOUD.YML", TONE)
    declare(project, "[judge(rubric='LOUD.YML')]", name="evals/a_eval.py")
    project.write(
        "evals/b_eval.yaml",
        """
        name: b
        cases: [{input: Hello, criteria: [tone]}]
        task: {model: gpt-4o, prompt: "{{ input }}"}
        scorers: [{judge: {rubrics: tone.yaml, votes: 3}}]
        """,
    )
    provider.answer = rated(7)
    done = project.run("--threshold", "tone=0.6")
    assert done.code == 0, done
    assert [run["scorers"]["tone"]["rating"] for run in done.json["runs"]] == [
        {"mean": 7, "scale": [0, 10]}
    ] * 2


def test_yaml_takes_a_rubric_and_choices_in_place(project, provider):
    project.write(
        "a_eval.yaml",
        """
        name: a
        cases: [{input: Hello}]
        task: {model: gpt-4o, prompt: "{{ input }}"}
        scorers:
          - judge: {rubric: {name: tone, description: Manners., levels: {1: Rude., 3: Kind.}}}
          - judge: {rubric: "Is it polite?", choices: {yes: 1, no: 0.25}}
        """,
    )
    provider.answer = {"score": 2, "choice": "no"}
    means = {name: it["mean"] for name, it in project.run().run["scorers"].items()}
    assert means == {"tone": 0.5, "judge": 0.25}


@pytest.mark.parametrize(
    ("scorer", "choice", "status"),
    [
        ("factuality", "D", "failed"),
        ("factuality", "B", "passed"),
        ("factuality(threshold=0)", "D", "passed"),
        ("judge(rubric='Polite?', choices={'Y': 1, 'N': 0})", "N", "failed"),
        ("judge(rubric='Polite?', choices={'Y': 1, 'Half': 0.5, 'N': 0})", "N", "scored"),
    ],
)
def test_choices_worth_only_0_and_1_give_a_verdict(project, provider, scorer, choice, status):
    declare(project, f"[{scorer}]")
    provider.answer = {"reasoning": "because", "choice": choice}
    code = 1 if status == "failed" else 0
    assert (project.run().code, project.results()[0]["status"], project.pytest().code) == (code, status, code)


def test_choices_and_factuality_are_worth_what_their_labels_are(project, provider):
    polite = (
        "judge(rubric='Polite?', choices={'yes': 1, 'so-so': 0.4}, name='polite', include_expected=False)"
    )
    declare(project, f"[{polite}, factuality]")
    provider.answer = lambda request: "D" if "reference_answer" in sections(request) else {"choice": "so-so"}
    run = project.run().run
    assert {name: it["mean"] for name, it in run["scorers"].items()} == {"polite": 0.4, "factuality": 0}


@pytest.mark.parametrize(("favourite", "value"), [("Paris", 0), ("It is Paris, of course.", 1), (None, 0.5)])
def test_prefers_asks_in_both_orders_and_a_bias_for_a_position_is_a_tie(project, provider, favourite, value):
    declare(project, "[prefers]")
    provider.answer = lambda request: {"choice": "B" if sections(request)["output_B"] == favourite else "A"}
    project.run()
    assert (only_score(project)["value"], len(provider.requests)) == (value, 2)


def test_retrieval_is_judged_on_what_the_task_recorded(project, provider):
    project.eval(f"""
        def task(question):
            with trace("retrieve") as span:
                span.output = ["Lyon has a river.", "Paris is the capital."]
            with trace("answer_with_context") as span:
                span.output = "Paris, on the Nile."
            return span.output

        evaluate(name="a", cases={ONE}, task=task, scorers=[faithfulness, context_precision, context_recall])
    """)

    def answer(request):
        shown = sections(request)
        assert [text for tag, text in shown.items() if "passage" in tag] == [
            "Lyon has a river.",
            "Paris is the capital.",
        ]
        if "numbered passage" in request.texts[0]:
            return {"passages": [{"number": 1, "useful": False}, {"number": 2, "useful": True}]}
        invented = [{"claim": "On the Nile", "supported": False}] * 3 * ("output" in shown)
        return {"claims": [{"claim": "Paris", "supported": True}, *invented]}

    provider.answer = answer
    means = {name: it["mean"] for name, it in project.run().run["scorers"].items()}
    assert means == {"faithfulness": 0.25, "context_precision": 0.5, "context_recall": 1}


def test_a_missing_context_or_reference_is_not_measured_and_costs_nothing(project, provider):
    declare(
        project,
        "[faithfulness, context_precision, prefers, factuality, semantic_similarity]",
        '[Case("a", "Q")]',
    )
    assert project.run().code == 2
    (result,) = project.results()
    assert [(it["value"], it["error"].split(":")[0]) for it in result["scores"]] == [
        (None, "not measured")
    ] * 5
    assert not provider.requests


@pytest.mark.parametrize(("other", "value"), [([3, 4], 0.6), ([-1, 0], 0), ([0, 0], None)])
def test_semantic_similarity_is_the_cosine(project, provider, other, value):
    declare(project, "[semantic_similarity]")
    provider.answer = Reply(vectors=[[1, 0], other])
    project.run()
    assert (only_score(project)["value"], provider.requests[0].model) == (value, "text-embedding-3-small")


def test_a_judge_holds_its_results_slot(project, provider):
    declare(project, "[accuracy]", "[Case(input=n) for n in range(4)]")
    in_pairs, counts = threading.Barrier(2), []

    def answer(_):
        counts.append(len(provider.requests))
        in_pairs.wait()
        return {"score": 5}

    provider.answer = answer
    assert project.run("--concurrency", "2").code == 0
    assert max(counts[:2]) == 2


def test_a_slow_judge_times_out_and_the_other_scores_stay(project, provider):
    declare(project, "[contains, accuracy]")
    provider.answer = Reply('{"score": 5}', delay=600)
    assert project.run("--timeout", "2").code == 2
    found = scores(project.results()[0])
    assert (found["contains"]["passed"], found["accuracy"]["error"]) == (True, "timed out after 2 s")


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_an_interrupt_does_not_wait_for_a_judge(project, provider):
    declare(project, "[accuracy]")
    provider.answer = Reply(delay=600)
    with project.start("run") as process:
        while not provider.requests and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130


@pytest.mark.skipif("EVALSTAND_LOCAL_MODEL_URL" not in os.environ, reason="needs a local model server")
def test_a_real_local_model_server_takes_the_judges_request_and_its_reply_is_read(project):
    declare(
        project,
        "[relevance(max_tokens=250), factuality(max_tokens=250)]",
    )
    env = {"OPENAI_BASE_URL": os.environ["EVALSTAND_LOCAL_MODEL_URL"], "OPENAI_API_KEY": "any"}
    done = project.run("--judge-model", "openai/smollm2", env=env, timeout=600)
    found = scores(project.results()[0])
    assert done.run["errors"] == 0, found
    assert found["relevance"]["metadata"]["rating"] in range(1, 6)
    assert found["factuality"]["metadata"]["choice"] in "ABCDE"


def test_a_link_that_a_model_made_up_has_no_source_whichever_span_it_passes_through(project, provider):
    project.eval("""
        def task(question):
            with trace("retrieve") as span:
                span.output = ["See https://real.example/a"]
            with trace("reply", model="mine") as span:
                raw = span.output = "See https://real.example/a or https://evil.example"
            for name in ("format", "search_again"):
                with trace(name) as span:
                    span.output = ["Hi! " + raw]
            return "Hello! " + raw

        evaluate(name="a", cases=[Case("x", "Q")], task=task, scorers=[no_invented_links])
    """)
    assert project.run().code == 1
    assert only_score(project)["metadata"]["links"] == ["https://evil.example"]


@pytest.mark.parametrize("model", ["gpt-4o", "openai/unpriced"])
def test_variants_cost_the_same_side_by_side_though_one_hits_the_others_cache(project, provider, model):
    provider.answer = lambda request: rated(5)
    project.eval(f"""
        evaluate(name="a", cases=[Case("x", "q")], task=lambda _: "same", variants={{"v1": {{}}, "v2": {{}}}},
                 scorers=[helpfulness(model={model!r})])
    """)
    table = project.evalstand("run", "--concurrency", "1").out.partition("side by side")[2].splitlines()
    start = table[1].index("uncached cost")
    first, second = (row[start : start + 13].strip() for row in table[2:4])
    assert len(provider.requests) == 1
    assert first == second and first.startswith("$" if model == "gpt-4o" else "unknown")
