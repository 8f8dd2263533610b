"""`evalstand rescore`: present scorers on stored outputs."""

import json

from judging import rated, scores

NEVER = "lambda question: 1 / 0"


def declare(project, cases, scorers, task=NEVER, more=""):
    project.eval(f"evaluate(name='a', cases={cases}, task={task}, scorers={scorers}, {more})")


def rescore(project, *arguments):
    return project.evalstand("rescore", "--output", "json", *(arguments or ["last"]))


def test_present_scorers_and_expected_values_apply_and_the_task_is_not_called(project, provider):
    declare(project, "[Case('x', 'hi', 'typo')]", "[exact]", "str.upper", "repeat=2")
    first = project.run().run
    declare(project, "[Case('x', 'hi', 'HI')]", "[exact, lambda output: output == 'HI', accuracy]")
    provider.answer = rated(4)
    done = rescore(project)
    assert (first["failed"], done.code, done.run["passed"]) == (2, 0, 2)
    assert [it["mean"] for it in done.run["scorers"].values()] == [1, 1, 0.75]
    assert done.run["metadata"] == {"rescored_from": first["id"]}
    assert [run["passed"] for run in project.history()] == [2, 0]


def test_the_tasks_traces_and_latency_are_scored_but_not_paid_for_again(project, provider):
    project.eval("""
        def task(question):
            with trace("call") as span:
                span.model, span.cost_usd = "mine", 0.5
            return question

        evaluate(name="a", cases=[Case("x", "hi")], task=task, scorers=[accuracy])
    """)
    provider.answer = rated(5)
    assert project.run().run["usage"]["task_cost_usd"] == 0.5
    (before,) = project.results()
    declare(project, "[Case('x', 'hi')]", "[max_cost(0.1), max_latency(60)]")
    usage = rescore(project).run["usage"]
    (after,) = project.results()
    assert (usage["calls"], usage["cost_usd"]) == (0, None)
    assert {name: it["passed"] for name, it in scores(after).items()} == {
        "max_cost": False,
        "max_latency": True,
    }
    assert (after["latency_ms"], [it["name"] for it in after["traces"]]) == (before["latency_ms"], ["call"])


def test_an_opaque_output_a_failed_task_and_a_changed_input_are_errors(project):
    task = "lambda n: [object()] if n == 1 else 1 / n"
    declare(
        project, "[Case('opaque', 1), Case('raises', 0), Case('edited', 2), Case('gone', 3)]", "[bool]", task
    )
    project.run()
    declare(project, "[Case('new', 5), Case('opaque', 1), Case('raises', 0), Case('edited', 4)]", "[bool]")
    done = project.evalstand("rescore", "last")
    results = project.results()
    assert (done.code, done.text.count("Left out: 1 result")) == (2, 2)
    for result, cause in zip(
        results, ["only the repr", "ZeroDivisionError", "input has changed"], strict=True
    ):
        assert cause in json.dumps(result["error"]) and not result["scores"]


def test_only_the_runs_own_variant_is_rescored(project):
    variants = "variants={'v1': {'end': '!'}, 'v2': {'end': '?'}}"
    declare(project, "[Case('x', 'hi', 'hi!')]", "[exact]", "lambda text, end: text + end", variants)
    for run in project.run().json["runs"]:
        again = rescore(project, run["id"]).run
        assert (again["variant"], again["passed"]) == (run["variant"], run["passed"])


def test_a_yaml_eval_is_rescored_without_its_model(project, provider):
    text = "name: a\ncases: [{input: Q, expected: paris}]\ntask: {model: gpt-4o, prompt: '{{ input }}'}\n"
    project.write("a_eval.yaml", text + "scorers: [exact]")
    assert project.run().code == 1
    project.write("a_eval.yaml", text + "scorers: [normalised_exact]")
    assert (rescore(project).code, len(provider.requests)) == (0, 1)


def test_a_run_whose_eval_is_gone_is_refused_until_its_file_is_named(project):
    declare(project, "[Case('x', 'hi', 'hi')]", "[exact]", "str")
    project.run()
    (project.path / "a_eval.py").rename(project.path / "b_eval.py")
    assert rescore(project).code == 4
    project.eval("evaluate(name='other', cases=[Case('x', 'hi')], task=str, scorers=[exact])")
    assert rescore(project).code == 4
    assert rescore(project, "last", "b_eval.py").code == 0


def test_a_scorer_never_gets_a_list_in_place_of_the_tasks_tuple(project):
    scorers = "[lambda output: output == (1, 2), valid_json]"
    declare(project, "[Case('x', 'hi')]", scorers, "lambda text: (1, 2)")
    assert (project.run().code, rescore(project).code) == (0, 2)
    own, built_in = project.results()[0]["scores"]
    assert "own object" in own["error"] and built_in["passed"]


def test_an_incomplete_run_stays_incomplete_however_often_it_is_rescored(project, provider):
    declare(project, "[Case(input=n) for n in range(6)]", "[accuracy]", "str")
    provider.answer = rated(5)
    made = project.run("--budget", "0.00001", "--concurrency", "1").run["total"]
    assert 0 < made < 6
    for _ in range(2):
        done = rescore(project)
        assert (done.code, done.run["status"]) == (2, "incomplete")
        assert (done.run["total"], done.run["planned"], done.run["errors"]) == (made, 6, 0)


def test_rules_that_need_the_task_or_another_variant_do_not_block_a_rescore(project):
    project.eval("""
        evaluate(name="a", cases=[Case("a", 1, 1)], task=lambda n, step: n, scorers=[exact],
                 variants={"old": {"step": 0}, "new": {"step": 1}},
                 gate=Gate(baseline="variant:old", max_cost=1))
    """)
    project.run()
    done = project.evalstand("rescore", "last", "--output", "json")
    assert (done.code, len(done.json["notes"])) == (0, 2), done
