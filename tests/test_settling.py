"""The gate repeats a run until a drop is decided, and `baseline save` repeats one until it is steady."""

import json
import signal

import pytest

# state.json says which cases fail: always, or on their nth call. Each call is counted in calls.txt.
APP = """
    import json, os, pathlib, signal, threading, time
    STATE, SEEN, LOCK = json.loads(pathlib.Path("state.json").read_text()), {}, threading.Lock()

    def task(n):
        with LOCK, open("calls.txt", "a") as calls:
            calls.write(".")
            SEEN[n] = nth = SEEN.get(n, 0) + 1
        if [n, nth] == STATE.get("crash"):
            os._exit(1)
        if [n, nth] == STATE.get("interrupt"):
            os.kill(os.getppid(), signal.SIGTERM)
            time.sleep(30)
        is_flaky = STATE.get("flaky") and (n + nth) % STATE["flaky"] == 0
        return -1 if n in STATE.get("broken", []) or [n, nth] in STATE.get("once", []) or is_flaky else n

    cases = [Case(f"c{n}", n, n, {"category": "safety" if n < 3 else "rest"}) for n in range(SIZE)]
    evaluate(name="e", cases=cases, task=task, scorers=[exact])
"""


class App:
    def __init__(self, project, size=40):
        self.project, self.size = project, size
        project.eval(APP.replace("SIZE", str(size)))
        self.set()

    def set(self, **state):
        self.project.write("state.json", json.dumps(state))

    def passes(self):
        """How many times each case has been called since this was last asked."""
        calls = self.project.path / "calls.txt"
        made = len(calls.read_text()) if calls.exists() else 0
        calls.unlink(missing_ok=True)
        return made / self.size

    def save(self, *flags, **keywords):
        done = self.project.evalstand("baseline", "save", "--to", "b.json", *flags, **keywords)
        assert done.code == 0, done
        return self.passes()

    def gate(self, *flags, runner="command"):
        if runner == "pytest":
            return self.project.pytest("--eval-baseline=b.json", *(f"--eval-{it[2:]}" for it in flags))
        return self.project.evalstand("run", "--baseline=b.json", *flags)


@pytest.fixture
def app(project):
    return App(project)


@pytest.mark.parametrize("runner", ["command", "pytest"])
@pytest.mark.parametrize(
    ("state", "flags", "code", "passes", "words"),
    [
        ({}, [], 0, 1, "Pass: no regression"),
        ({"broken": [10, 11]}, [], 0, 1, "Pass: no regression"),
        ({"once": [[10, 1], [11, 1], [12, 1]]}, [], 0, 3, "each case got 3 repeats, not 1"),
        ({"broken": [10, 11, 12]}, [], 1, 3, "exact fell from 100% to 92% (40 cases, over 3 repeats)"),
        ({"broken": list(range(20))}, [], 1, 1, "Regression"),
        ({"broken": [10, 11, 12]}, ["--settle=1"], 3, 1, "to settle it, run the evals with --repeat 3"),
        ({"broken": [10, 11, 12]}, ["--settle=2"], 3, 2, "Inconclusive"),
        ({"broken": [10, 11, 12]}, ["--cache=only"], 3, 1, "more repeats of this run"),
    ],
)
def test_a_doubtful_drop_is_repeated_until_it_is_decided(app, runner, state, flags, code, passes, words):
    assert app.save() == 2
    app.set(**state)
    done = app.gate(*flags, runner=runner)
    assert (done.code, app.passes(), words in " ".join(done.out.split())) == (code, passes, True), done


@pytest.mark.parametrize("runner", ["command", "pytest"])
@pytest.mark.parametrize(
    ("state", "code"), [({"broken": [0, 1, 2]}, 1), ({"once": [[0, 1], [1, 1], [2, 1]]}, 0)]
)
def test_a_collapse_of_three_cases_fails_if_it_stays_so(project, runner, state, code):
    app = App(project, size=200)
    app.save()
    app.set(**state)
    done = app.gate(runner=runner)
    assert (done.code, app.passes(), "safety fell from 100% to 0%" in done.out) == (code, 3, code == 1), done


def test_a_noisy_app_gets_a_baseline_of_ten_repeats_or_as_many_as_are_allowed(app):
    app.set(flaky=2)
    assert (app.save("--settle", "4", "--no-store"), app.save()) == (4, 10)


def test_a_baseline_reuses_the_last_run_only_if_that_is_whole_and_nothing_has_changed(project, app):
    def passes_to_save_after(*flags, change=lambda: None, **keywords):
        project.run(*flags)
        app.passes()
        change()
        return app.save(**keywords)

    assert passes_to_save_after() == 1
    assert passes_to_save_after("--repeat", "1") == 1
    assert passes_to_save_after("-k", "c1") == 2
    assert passes_to_save_after(env={"MODEL": "another"}) == 2
    assert passes_to_save_after(change=lambda: app.set(broken=[5])) == 2
    assert app.gate().code == 0


def test_a_baseline_leaves_out_a_last_run_that_a_changed_server_no_longer_agrees_with(project, provider):
    provider.answer = "hi"
    project.eval("""
        from evalstand import llm
        evaluate(name="e", cases=[Case(f"c{n}", "hi", "hi") for n in range(9)], scorers=[exact], repeat=3,
                 task=lambda text: llm.call("gpt-6-luna", text).text)
    """)
    project.run()
    project.evalstand("baseline", "save", "--to", "b.json")
    assert ((project.path / "b.json").read_text().count('"passed":4'), len(provider.requests)) == (9, 36)
    project.run()
    provider.answer = "wrong"
    project.evalstand("baseline", "save", "--to", "b.json")
    assert (project.path / "b.json").read_text().count('"failed":2,"scores"') == 9
    assert '"passed"' not in (project.path / "b.json").read_text()


def test_a_named_run_is_saved_as_it_is(project, app):
    project.run()
    app.passes()
    assert app.save("last") == 0
    assert '"passed":1,' in (project.path / "b.json").read_text()


def test_a_noisy_drop_against_a_baseline_with_no_repeats_stays_in_doubt(project, app):
    app.set(once=[[n, 1] for n in range(10, 24)])
    project.run()
    app.save("last")
    app.set(flaky=2)
    done = app.gate()
    assert (done.code, app.passes()) == (3, 10), done
    assert "compare with a file from `evalstand baseline save`" in done.out


@pytest.mark.parametrize("runner", ["command", "pytest"])
def test_a_variant_that_is_the_baseline_is_repeated_too(project, runner):
    project.eval("""
        evaluate(name="e", cases=[Case(f"c{n}", n, n) for n in range(20)], scorers=[exact],
                 task=lambda n, least: max(n, least), variants={"new": {"least": 2}, "old": {"least": 0}},
                 gate=Gate(baseline="variant:old"))
    """)
    assert (project.run() if runner == "command" else project.pytest()).code == 1
    assert [run["total"] for run in project.history()] == [60, 60]


PAID = """
    import os
    from evalstand import llm
    evaluate(name="e", cases=[Case(f"c{n}", n, n) for n in range(20)], scorers=[exact],
             gate=Gate(max_cost=COST),
             task=lambda n: llm.call("gpt-6-luna", "hi") and max(n, int(os.getenv("LEAST", 0))))
"""


def test_settling_keeps_within_the_budget_and_is_spared_by_the_ceiling_on_cost(project, provider):
    project.eval(PAID.replace("COST", "None"))
    one_pass = project.run().run["usage"]["cost_usd"]
    project.evalstand("baseline", "save", "--to", "b.json")
    project.eval(PAID.replace("COST", str(1.5 * one_pass)))
    done = project.run("--baseline", "b.json", "--budget", 2 * one_pass, env={"LEAST": "2"})
    assert (done.code, done.run["total"], "more than --budget leaves" in done.out) == (2, 20, True), done
    done = project.run("--baseline", "b.json", "--budget", 4 * one_pass, env={"LEAST": "2"})
    assert [it["message"] for it in done.json["findings"]] == ["e: a regression against the baseline"]
    cost = done.json["comparisons"][0]["cost_per_result_usd"]
    assert cost["before"] == pytest.approx(cost["after"])


def test_a_crash_in_an_added_repeat_costs_no_other_result(project, app):
    app.save()
    app.set(broken=[10, 11, 12], crash=[20, 2])
    done = project.run("--baseline", "b.json")
    assert (done.code, done.run["status"], done.run["total"]) == (2, "completed", 120), done


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="it needs signals")
def test_a_run_that_is_interrupted_in_an_added_repeat_resumes_to_its_verdict(project, app):
    app.save()
    app.set(broken=[10, 11, 12], interrupt=[20, 3])
    assert app.gate().code == 130
    done = project.run("--resume")
    assert (done.code, done.run["total"], done.run["added_repeats"]) == (1, 120, 2), done


def test_a_task_that_changes_its_input_gets_a_fresh_one_in_each_added_repeat(project):
    project.eval("""
        import collections
        evaluate(name="e", cases=[Case("a", collections.deque([1]), 1)], task=lambda it: it.pop(),
                 scorers=[exact])
    """)
    assert project.evalstand("baseline", "save", "--to", "b.json").code == 0
