"""`--case`, `--category` and `--failed` select exactly, and such a run never passes for a whole one."""

import pytest

EVAL = """
import os
def task(text):
    return "wrong" if text in os.environ.get("BROKEN", "").split("|") else text
IDS = {"a": "pay", "a1": "pay", "a, b": "payments", "A": None, "café": "other"}
cases = [Case(id, id, id, metadata={"category": category}) for id, category in IDS.items()]
evaluate(name="e", cases=cases, task=task, scorers=[exact])
"""
BROKEN = {"BROKEN": "a|a, b"}


@pytest.fixture(params=["command", "pytest"])
def run(request, project):
    """Runs the eval with some flags, and gives the exit code and the ids of the last run's cases."""
    project.eval(EVAL)

    def run(*flags, env=None):
        if request.param == "pytest":
            done = project.pytest(*(it.replace("--", "--eval-") for it in flags), env=env or {})
        else:
            done = project.run(*flags, env=env)
        return done.code, done.text if done.code == 4 else [it["case_id"] for it in project.results()]

    return run


def test_ids_and_categories_are_matched_whole(run):
    assert run("--case", "a") == (0, ["a"])
    assert run("--case", "a, b", "--case", "cafe\u0301") == (0, ["a, b", "café"])
    assert run("--category", "pay") == (0, ["a", "a1"])


def test_a_pick_that_names_nothing_is_refused(run):
    for flags, words in [
        (["--case", "a", "--case", "cafe"], "did you mean `café`"),
        (["--category", "paymentz"], "did you mean `payments`"),
        (["--case", "A", "--category", "pay"], "selects no case"),
        (["--failed"], "selects no case"),
    ]:
        code, text = run(*flags)
        assert code == 4 and words in text, text


def test_failed_picks_what_went_wrong_when_it_last_ran(run):
    assert run(env=BROKEN)[0] == 1
    assert run("--case", "a") == (0, ["a"])
    assert run("--failed", env=BROKEN) == (1, ["a, b"])
    assert run("--failed") == (0, ["a, b"])
    assert run("--failed")[0] == 4


def test_workers_of_xdist_pick_the_same_cases(project):
    project.eval(EVAL)
    assert project.run(env=BROKEN).code == 1
    done = project.pytest("-n", "2", "--eval-failed", "--eval-category", "pay", plugins=["xdist"])
    assert (done.code, [it["case_id"] for it in project.results()]) == (0, ["a"]), done
    assert project.history()[0]["picked"]


def test_failed_picks_for_each_eval_and_variant(project):
    project.eval("""
        cases = [Case(id, id, id) for id in "xyz"]
        evaluate(name="e", cases=cases, task=lambda text, bad: text.strip(bad), scorers=[exact],
                 variants={"one": {"bad": "x"}, "two": {"bad": "yz"}, "sound": {"bad": ""}})
        evaluate(name="green", cases=cases, task=str, scorers=[exact])
    """)
    project.run()
    runs = project.run("--failed").json["runs"]
    assert [(it["variant"], it["total"], it["failed"]) for it in runs] == [("one", 1, 1), ("two", 2, 2)]


def test_a_picked_run_says_so_and_is_never_a_baseline(project):
    project.eval(EVAL)
    whole = project.run(env=BROKEN).run["id"]
    assert "only picked cases ran" in project.evalstand("run", "--failed").out
    assert "on picked cases only" in project.evalstand("run", "--case", "A", "--output", "markdown").out
    picked = project.history()[0]
    assert (picked["partial"], picked["picked"]) == (True, True)
    for command in (
        ["baseline", "save", picked["id"], "--to", "b.json"],
        ["baseline", "save", "--category", "pay", "--to", "b.json"],
        ["run", "--baseline", picked["id"]],
        ["run", "--failed", "--baseline", whole, "--require-improvement"],
        ["compare", picked["id"], whole],
    ):
        assert project.evalstand(*command).code == 4, command
    assert not (project.path / "b.json").exists()
    (comparison,) = project.run("--case", "A", "--baseline", "last").json["comparisons"]
    assert (comparison["before_run"], comparison["pairs"]) == (whole, 1)
    project.run()
    assert project.evalstand("compare", "--output", "json").json["comparisons"][0]["before_run"] == whole


def test_a_resumed_run_keeps_its_picks(project):
    project.eval("""
        import os
        cases = [Case(id, id, id) for id in "xyz"]
        evaluate(name="e", cases=cases, task=lambda text: os.environ["UP"] and text, scorers=[exact])
    """)
    assert project.run("--case", "y").code == 2
    assert project.run("--resume", "--case", "x").code == 4
    resumed = project.run("--resume", env={"UP": "1"}).run
    assert (resumed["total"], resumed["passed"], resumed["picked"]) == (1, 1, True)
