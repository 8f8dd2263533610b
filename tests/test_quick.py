"""`--quick` and `--race`: verdicts from fewer calls."""

import pytest

# One case in five fails in the baseline. BROKEN fails more, by an expression in `n`.
EVAL = """
    import os
    def task(n):
        if eval(os.environ.get("RAISES", "False")):
            raise RuntimeError("down")
        with trace("model") as span:
            span.model, span.cost_usd = "m", 0.01
        return n % 5 > 0 and not eval(os.environ.get("BROKEN", "False"))
    cases = [Case(f"c{n}", n, True, {"category": "rare" if n in (1, 2, 3, 4) else f"k{n % 3}"})
             for n in range(int(os.environ.get("CASES", 500)))]
    gate = Gate(**eval(os.environ.get("GATE", "{}")))
    evaluate(name="a", cases=cases, task=task, scorers=[exact], gate=gate)
"""
QUICK = ("--baseline", "base.json", "--quick")


@pytest.fixture
def saved(project):
    project.eval(EVAL)
    project.run()
    assert project.evalstand("baseline", "save", "last", "--to", "base.json").code == 0
    return project


def test_an_unchanged_eval_passes_on_some_of_its_cases_and_is_no_baseline(saved):
    whole = saved.history()[0]["id"]
    done = saved.run(*QUICK)
    run, end = done.run, done.run["ended_early"]
    assert (done.code, done.json["comparisons"][0]["verdict"], run["partial"]) == (0, "pass", True)
    assert run["total"] == end["cases"] == 500 - end["results_saved"] < 200
    assert run["usage"]["calls"] == run["total"] and "rare" in run["categories"]
    assert f"certain after {run['total']} of 500 cases, which saved {500 - run['total']} results" in done.out
    assert f"or about ${(500 - run['total']) / 100:.2f}" in done.out
    compared = done.json["comparisons"][0]
    assert compared["headline"].endswith("they rule out a drop beyond the tolerance.")
    assert compared["smallest_detectable_drop"] is None
    for command in ["run", "--baseline", run["id"]], ["baseline", "save", run["id"], "--to", "b.json"]:
        refused = saved.evalstand(*command)
        assert refused.code == 4 and "ended early by --quick" in refused.text
    assert saved.run("--baseline", "last", "--sample", 5).json["comparisons"][0]["before_run"] == whole
    assert "nothing to resume" in saved.evalstand("run", "--resume").text


def test_a_regression_ends_it_too(saved):
    done = saved.run(*QUICK, env={"BROKEN": "n % 2"})
    assert (done.code, done.json["comparisons"][0]["verdict"]) == (1, "regression")
    assert done.run["total"] < 100 and "a regression was certain after" in done.out


@pytest.mark.parametrize(
    ("env", "flags", "code"),
    [
        ({"BROKEN": "n < 5"}, [], 1),
        ({}, ["--threshold", "0.81"], 1),
        ({}, ["--threshold", "exact=0.81"], 1),
        ({"GATE": "dict(categories={'k1': 0.82})"}, [], 1),
        ({"GATE": "dict(categories={'k9': 0.5})"}, [], 2),
        ({"GATE": "dict(max_cost=4)"}, [], 1),
        ({}, ["--require-improvement"], 1),
        ({"RAISES": "n % 20 == 0"}, [], 2),
        ({"RAISES": "n % 20 == 0"}, ["--max-error-rate", "0.1"], 0),
        ({"CASES": "501"}, [], 1),
        ({"CASES": "450"}, [], 2),
    ],
)
def test_what_a_part_cannot_vouch_for_gets_the_whole_runs_verdict(saved, env, flags, code):
    done = saved.run(*QUICK, *flags, env=env)
    assert done.code == code and "ended_early" not in done.run, done


def test_each_case_that_runs_has_all_its_repeats(saved):
    run = saved.run(*QUICK, "--repeat", 3).run
    assert run["status"] == "completed" and run["total"] == 3 * run["ended_early"]["cases"] < 600


def test_pytest_skips_the_cases_that_were_not_needed(saved):
    flags = ("-q", "--tb=no", "--eval-baseline", "base.json", "--eval-quick")
    done = saved.pytest(*flags)
    assert done.code == 0 and "a pass was certain after" in done.out and " skipped" in done.out
    assert saved.pytest(*flags, env={"BROKEN": "n < 5"}).code == 1


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--quick"], "--quick needs something to compare with"),
        (["--race"], "two variants or more"),
        (["--race", "--vary", "typos"], "two variants or more"),
        (["--race", *QUICK], "use one of them"),
    ],
)
def test_flags_that_could_do_nothing_are_refused(saved, flags, message):
    done = saved.evalstand("run", *flags)
    assert done.code == 4 and message in done.text


def race(project, **chances):
    project.eval(f"""
        import random
        def task(text, name, chance):
            if chance is None:
                raise RuntimeError("down")
            with trace("model") as span:
                span.model, span.cost_usd = "m", chance / 100
            return random.Random(f"{{name}} {{text.lower()}}").random() < chance
        evaluate(name="a", cases=[Case(f"c{{n}}", f"case {{n}}", True) for n in range(200)], task=task,
                 scorers=[exact], gate=Gate(threshold=0.5),
                 variants={{name: dict(name=name, chance=it) for name, it in {chances}.items()}})
    """)


def test_a_race_drops_the_worse_variants_and_gates_the_rest(project):
    race(project, poor=0.2, good=0.95, fair=0.45)
    done = project.run("--race")
    found, totals = done.json["race"], {it["variant"]: it["total"] for it in done.json["runs"]}
    assert (done.code, found["winner"], sorted(found["dropped"])) == (0, "good", ["fair", "poor"])
    assert totals["good"] == 200 and max(totals["poor"], totals["fair"]) < 70
    assert found["results_saved"] == 600 - sum(totals.values())
    assert project.run("--race", "--threshold", "0.999").code == 1
    dropped = next(it["id"] for it in done.json["runs"] if it["variant"] == "poor")
    assert "ended early by --race" in project.evalstand("run", "--baseline", dropped).text


def test_variants_that_the_data_cannot_tell_apart_are_tied(project):
    race(project, a=0.8, b=0.81, poor=0.2)
    found = project.run("--race").json["race"]
    assert (found["winner"], sorted(found["tied"]), found["dropped"]) == (None, ["a", "b"], ["poor"])
    costs = {it["variant"]: it["cost_per_result_usd"] for it in found["variants"]}
    assert costs == pytest.approx({"a": 0.008, "b": 0.0081, "poor": 0.002})
    for form in "terminal", "markdown":
        text = project.evalstand("run", "--race", "--output", form).out
        assert "cannot tell" in text and "p50 latency" in text


def test_a_resumed_race_drops_the_same_variants(project):
    race(project, poor=0.2, good=0.95)
    assert project.run("--race", "--budget", 0.9).code == 2
    done = project.run("--resume")
    assert (done.code, done.json["race"]["winner"], done.json["race"]["dropped"]) == (0, "good", ["poor"])
    assert done.json["race"]["results"] < 270


def test_errors_neither_drop_a_variant_nor_make_a_winner(project):
    race(project, good=0.9, broken=None)
    done = project.run("--race")
    assert (done.code, done.json["race"]["winner"], done.json["race"]["dropped"]) == (2, None, [])


def test_a_variant_that_is_the_baseline_runs_to_the_end(project):
    race(project, old=0.6, new=0.95)
    found = project.run("--race", "--baseline", "variant:old").json
    assert (found["race"]["winner"], found["comparisons"][0]["pairs"]) == ("new", 200)


def test_the_best_of_the_others_meets_a_variant_that_is_the_baseline(project):
    race(project, old=0.98, new=0.7, poor=0.2)
    done = project.run("--race", "--baseline", "variant:old")
    compared = [(it["variant"], it["verdict"]) for it in done.json["comparisons"]]
    assert (done.code, done.json["race"]["dropped"], compared) == (1, ["poor"], [("new", "regression")])


@pytest.mark.parametrize("baseline", ["base.json", "git:HEAD"])
def test_a_variant_that_the_baseline_holds_is_never_dropped(project, baseline):
    race(project, large=0.98, small=0.75)
    assert project.evalstand("baseline", "save", "--to", "base.json").code == 0
    for command in ["init"], ["add", "a_eval.py"], ["commit", "-m", "Start"]:
        project.git(*command)
    for small, code in (0.75, 0), (0.55, 1):
        race(project, large=0.98, small=small, new=0.2)
        done = project.run("--race", "--baseline", baseline)
        assert (done.code, done.json["race"]["dropped"]) == (code, ["new"]), done


def test_varied_runs_are_no_rivals_and_go_with_their_plain_run(project):
    race(project, poor=0.2, good=0.95)
    done = project.run("--race", "--vary", "case")
    assert [it["variant"] for it in done.json["race"]["variants"]] == ["good", "poor"]
    assert [it["varied"]["of"] for it in done.json["runs"] if "varied" in it] == ["good"] and done.code == 0


def test_pytest_runs_the_rivals_in_step(project):
    race(project, poor=0.2, good=0.95)
    done = project.pytest("-q", "--tb=no", "--eval-race")
    assert done.code == 0 and "The winner is good. Dropping 1 variant" in done.out, done
    poor = next(it for it in project.history() if it["variant"] == "poor")
    assert f" {200 - poor['total']} skipped" in done.out
