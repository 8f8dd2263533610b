"""Interrupts, `kill -9` and `--resume`."""

import json
import os
import random
import re
import shlex
import signal
import subprocess
import sys
import time

import pytest
from faults import calls, ended, measured, wait_until, write_eval
from mock_provider import Reply

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")

STICKS_AT_FIVE = """
    def task(n, factor=1):
        called(n)
        if n == 5 and not exists("mended"):
            time.sleep(60)
        return n * factor
"""
FAILS_AT_TWO = """
    def task(n):
        called(n)
        assert n != 2 or exists("mended")
        return n
"""
EVALUATE = """
    evaluate(name="a", cases=numbers(8), task=task, scorers=[exact])
"""


def stop(project, how, *arguments, when=lambda project: "5" in calls(project)):
    process = project.start("run", "--concurrency", "1", *arguments)
    wait_until(lambda: when(project))
    time.sleep(0.2)
    process.send_signal(how)
    done = ended(process)
    project.write("mended", "")
    return done


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@posix
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM"])
def test_a_signal_keeps_what_is_done_and_prints_a_command_that_finishes_the_run(project, how):
    write_eval(project, STICKS_AT_FIVE + EVALUATE)
    done = stop(project, getattr(signal, how), "--db", "my history.db")
    (run,) = project.history("--db", "my history.db")
    assert (done.code, run["status"], run["total"]) == (130, "incomplete", 5)
    resumed = project.evalstand(*shlex.split(re.search("To go on: evalstand (.*)", done.out)[1]))
    assert resumed.code == 0, resumed
    (after,) = project.history("--db", "my history.db")
    assert (after["id"], after["status"], after["passed"]) == (run["id"], "completed", 8)
    assert calls(project) == {str(n): 1 + (n == 5) for n in range(8)}


@posix
def test_a_second_interrupt_does_not_wait(project):
    write_eval(project, STICKS_AT_FIVE + EVALUATE)
    process = project.start("run", "--concurrency", "1")
    wait_until(lambda: "5" in calls(project))
    began = time.monotonic()
    for _ in range(2):
        process.send_signal(signal.SIGINT)
        time.sleep(0.05)
    assert ended(process).code == 130
    assert time.monotonic() - began < 0.95
    assert project.history()[0]["total"] == 5


@posix
def test_a_killed_run_is_incomplete_and_no_baseline(project):
    write_eval(project, STICKS_AT_FIVE + EVALUATE)
    stop(project, signal.SIGKILL)
    assert [(it["status"], it["total"]) for it in project.history()] == [("incomplete", 5)]
    assert project.run("--baseline", "last").code == 4
    assert project.evalstand("baseline", "save", "last", "--to", "b.json").code == 4


@posix
def test_evals_and_variants_that_never_began_are_resumed_and_finished_ones_still_count(project):
    write_eval(
        project,
        STICKS_AT_FIVE
        + """
    evaluate(name="a", cases=numbers(2), task=lambda n: -1, scorers=[exact])
    evaluate(name="b", cases=numbers(8), task=task, scorers=[exact], variants={"x": {}, "y": {"factor": 1}})
    evaluate(name="c", cases=numbers(2), task=abs, scorers=[exact])
    evaluate(name="left_out", cases=numbers(2), task=abs, scorers=[exact])
    """,
    )
    stop(project, signal.SIGKILL, "-k", "not left_out")
    done = project.run("--resume")
    runs = [(it["eval"], it["variant"], it["passed"]) for it in done.json["runs"]]
    assert (done.code, runs) == (1, [("a", None, 0), ("b", "x", 8), ("b", "y", 8), ("c", None, 2)])
    assert len(project.history()) == 4
    assert "nothing to resume" in project.run("--resume").err


@posix
def test_a_stored_output_is_scored_without_its_task(project):
    write_eval(
        project,
        """
    def task(n):
        called(n)
        return n
    def slow(output):
        called(output, "scored")
        time.sleep(60 * (output == 1 and not exists("mended")))
        return True
    evaluate(name="a", cases=numbers(3), task=task, scorers=[slow])
    """,
    )
    stop(project, signal.SIGKILL, when=lambda project: "1" in calls(project, "scored"))
    assert project.run("--resume").run["passed"] == 3
    assert (calls(project), calls(project, "scored")) == ({"0": 1, "1": 1, "2": 1}, {"0": 1, "1": 2, "2": 1})


@posix
def test_a_running_run_is_not_resumed(project):
    write_eval(project, STICKS_AT_FIVE + EVALUATE)
    process = project.start("run", "--concurrency", "1")
    wait_until(lambda: "5" in calls(project) and project.history())
    named, bare = project.run("--resume", "last"), project.run("--resume")
    process.kill()
    ended(process)
    assert (named.code, bare.code) == (4, 4)
    assert "still running" in named.err
    assert "still running" in bare.err


def test_a_resumed_run_keeps_its_selection_and_its_gate(project):
    write_eval(project, FAILS_AT_TWO + EVALUATE.replace("task=task", "task=lambda n: task(n) % 3"))
    first = project.run("-k", "c1 or c2 or c3", "--repeat", "2", "--threshold", "exact=0.6")
    assert (first.code, first.run["errors"]) == (2, 2)
    project.write("mended", "")
    assert project.run("--resume", "--repeat", "3").code == 4
    done = project.run("--resume", ".")
    assert (done.code, done.run["id"], done.run["total"], done.run["failed"]) == (0, first.run["id"], 6, 2)
    assert calls(project) == {"1": 2, "2": 4, "3": 2}


def test_an_error_is_replaced_without_losing_what_it_cost(project, provider):
    write_eval(
        project,
        """
    from evalstand import llm
    def task(n):
        llm.call("gpt-4o-mini", [{"role": "user", "content": str(n)}])
        assert n != 0 or exists("mended")
        return n
    def picky(output):
        assert output != 1 or exists("mended")
        return True
    evaluate(name="a", cases=numbers(3), task=task, scorers=[picky])
    """,
    )
    first = project.run().run
    assert project.run("--resume").run["errors"] == 2
    project.write("mended", "")
    last = project.run("--resume").run
    assert (first["usage"]["calls"], last["usage"]["calls"], len(provider.requests)) == (3, 5, 5)
    assert last["passed"] == 3
    assert last["usage"]["cost_usd"] == pytest.approx(first["usage"]["cost_usd"] * 5 / 3)
    assert [len(it["traces"]) for it in project.results()] == [3, 1, 1]


def test_a_scorer_never_gets_json_in_place_of_the_tasks_object(project):
    write_eval(
        project,
        """
    def is_pair(output):
        assert exists("mended")
        return output == (0, 0)
    evaluate(name="a", cases=numbers(1), task=lambda n: (n, n), scorers=[is_pair])
    """,
    )
    assert project.run().code == 2
    project.write("mended", "")
    assert project.run("--resume").run["passed"] == 1


APPLICATION = {
    "app/__init__.py": "",
    "app/bot.py": """
        from . import (
            words,
        )
        def answer(n):
            import lazy
            return n
        def kind(output):
            return True
    """,
    "app/words.py": "WORD = 1\n",
    "lazy.py": "LAZY = 1\n",
    "marks.py": "def mark(output):\n    return 1.0\n",
    "unrelated.py": "OTHER = 1\n",
    "prompt.txt": "Be brief.",
}
USES_APPLICATION = """
    from app.bot import answer, kind
    from marks import mark
    PROMPT = open("prompt.txt").read()
    LIMIT, = [10]
    BAR = 0.25
    def helper(n):
        return answer(n) + 0
    def task(n):  # a comment
        called(n)
        assert PROMPT and LIMIT and (n != 2 or exists("mended"))
        return helper(n)
    def own(output):
        return BAR
    scorers = [exact, own, mark, kind]
    evaluate(name="a", cases=numbers(4), task=task, scorers=scorers, gate=Gate(threshold=0.1))
"""


@pytest.fixture
def errored(project):
    for name, text in APPLICATION.items():
        project.write(name, text)
    write_eval(project, USES_APPLICATION)
    assert project.run().run["errors"] == 1
    project.write("mended", "")
    return project


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("a_eval.py", "numbers(4)", "numbers(5)", "its cases have changed"),
        ("a_eval.py", "expected=n", "expected=n + (n == 2)", "its cases have changed"),
        ("a_eval.py", "+ 0", "+ 1", "code has changed, in a_eval.py"),
        ("a_eval.py", "[10]", "[11]", "code has changed, in a_eval.py"),
        ("a_eval.py", 'name="a"', 'name="b"', "no longer declares"),
        ("prompt.txt", "brief", "long", "in prompt.txt"),
        ("app/bot.py", "return n", "return -n", "in app/bot.py"),
        ("app/words.py", "1", "2", "in app/words.py"),
        ("lazy.py", "1", "2", "in lazy.py"),
    ],
)
def test_changed_cases_or_task_code_are_refused_with_the_reason(errored, file, old, new, reason):
    edit(errored.path / file, old, new)
    done = errored.run("--resume")
    assert (done.code, reason in done.err) == (4, True), done
    assert calls(errored).total() == 4
    assert errored.history()[0]["total"] == 4


@pytest.mark.parametrize(
    ("file", "old", "new", "scorer", "mean"),
    [
        ("a_eval.py", "a comment", "another\n", "own", 0.25),
        ("a_eval.py", "threshold=0.1", "threshold=0.9", "own", 0.25),
        ("unrelated.py", "1", "2", "own", 0.25),
        ("a_eval.py", "BAR = 0.25", "import math\nBAR = math.sqrt(0.25)", "own", 0.5),
        ("marks.py", "1.0", "0.75", "mark", 0.75),
        ("app/bot.py", "return True", "half = 0.5\n    return half", "kind", 0.5),
    ],
)
def test_other_edits_do_not_block_and_a_mended_scorer_scores_every_output(
    errored, file, old, new, scorer, mean
):
    edit(errored.path / file, old, new)
    done = errored.run("--resume", "--budget", "3")
    assert (done.code, done.run["scorers"][scorer]["mean"]) == (0, mean), done
    assert calls(errored) == {"0": 1, "1": 1, "2": 2, "3": 1}


READ_FILES = {
    "config.json": '{"temperature":1}',
    "model.txt": "small-1",
    "system.txt": "Say 1 thing.",
    "tone.txt": "1",
    "bar.txt": "1",
    "other.txt": "1",
    "key.txt": "sk-" + "1" * 40,
    ".env": "TOKEN=1",
    "bot.py": "from pathlib import Path\nSYSTEM = Path(__file__).with_name('system.txt').read_text()\n",
}
READS_FILES = """
    import json, types, bot
    def load(name):
        with open(name) as file:
            return file.read()
    load(".env")
    CONFIG = json.load(open("config.json"))
    CLIENT = types.SimpleNamespace(model=load("model.txt"), key=load("key.txt"))
    class Tone:
        text = load("tone.txt")
    BAR = int(load("bar.txt"))
    OTHER = load("other.txt")
    def task(n):
        assert CONFIG and CLIENT and Tone and bot and (n or exists("mended"))
        return n
    evaluate(name="a", cases=numbers(2), task=task, scorers=[lambda output: BAR / 4])
"""


@pytest.mark.parametrize(
    ("file", "mean"),
    [
        *[(it, None) for it in ("config.json", "model.txt", "system.txt", "tone.txt")],
        *[(it, 0.25) for it in ("other.txt", "key.txt", ".env")],
        ("bar.txt", 0.5),
    ],
)
def test_a_file_that_is_read_at_import_counts_with_the_code_that_reads_it(project, file, mean):
    for name, text in READ_FILES.items():
        project.write(name, text)
    write_eval(project, READS_FILES)
    assert project.run().run["errors"] == 1
    project.write("mended", "")
    edit(project.path / file, "1", "2")
    done = project.run("--resume")
    if mean is None:
        assert (done.code, f"has changed, in {file}" in done.err) == (4, True), done
    else:
        assert (done.code, done.run["scorers"]["scorer"]["mean"]) == (0, mean), done


@pytest.mark.parametrize(("at_import", "in_loader"), [("1 / 0", "0"), ("os._exit(0)", "0"), ("0", "1 / 0")])
def test_an_eval_that_did_not_load_still_counts_and_runs_once_it_does(project, at_import, in_loader):
    write_eval(project, FAILS_AT_TWO + EVALUATE)
    late = f"""
    exists("loads") or {at_import}
    def cases():
        exists("loads") or {in_loader}
        return numbers(2)
    def task(n):
        called(n, "late")
        assert n or exists("works")
        return n
    evaluate(name="b", cases=cases, task=task, scorers=[exact], variants={{"x": {{}}, "y": {{}}}})
    """
    write_eval(project, late, "b_eval.py")
    assert project.run().code == project.run("--resume").code == 2
    project.write("mended", "")
    project.write("loads", "")
    done = project.run("--resume")
    assert (done.code, [it["errors"] for it in done.json["runs"]]) == (2, [0, 1, 1]), done
    project.write("works", "")
    assert project.run("--resume").code == 0
    assert (len(project.history()), calls(project, "late")) == (3, {"0": 4, "1": 2})


def test_a_resumed_command_does_not_pass_while_one_of_its_files_cannot_be_imported(project):
    write_eval(project, FAILS_AT_TWO + EVALUATE)
    write_eval(project, "1 / 0", "b_eval.py")
    project.run()
    project.write("mended", "")
    done = project.run("--resume")
    assert (done.code, done.run["passed"], "b_eval.py" in done.out) == (2, 8, True), done


def test_a_yaml_eval_is_resumed_unless_its_script_changed(project):
    script = project.write(
        "bot.py", "import os\nn = input()\nassert n != 'b' or os.path.exists('mended')\nprint(n)"
    )
    project.write(
        "a_eval.yaml",
        f"""
        name: a
        cases: [{{input: a, expected: a}}, {{input: b, expected: b}}]
        task: {{command: ['{sys.executable}', bot.py]}}
        scorers: [exact]
        """,
    )
    first = project.run().run
    project.write("mended", "")
    edit(script, "print(n)", "print(n * 1)")
    assert "in bot.py" in project.run("--resume").err
    edit(script, "print(n * 1)", "print(n)")
    done = project.run("--resume")
    assert (first["errors"], done.code, done.run["id"], done.run["passed"]) == (1, 0, first["id"], 2)


def test_an_eval_that_was_edited_and_run_afresh_does_not_block_another(project):
    file = write_eval(project, FAILS_AT_TWO + EVALUATE)
    write_eval(project, FAILS_AT_TWO + EVALUATE.replace('"a"', '"b"'), "b_eval.py")
    project.run()
    project.write("mended", "")
    edit(file, "return n", "return +n")
    assert project.run("--resume").code == 4
    assert project.run("a_eval.py").code == 0
    done = project.run("--resume")
    assert (done.code, done.run["eval"]) == (0, "b")


@pytest.mark.parametrize("flags", [["last"], ["last", "--stop-early"]])
def test_a_resumed_run_is_compared_with_the_baseline_that_it_began_with(project, flags):
    write_eval(
        project,
        """
    def task(n):
        assert n % 2 or not exists("broken")
        return -n if exists("worse") else n
    evaluate(name="a", cases=numbers(60), task=task, scorers=[exact])
    """,
    )
    project.run()
    broken, _ = project.write("broken", ""), project.write("worse", "")
    first = project.run("--baseline", *flags).run
    broken.unlink()
    assert project.run().run["passed"] == 1
    done = project.run("--resume", first["id"])
    assert (done.code, done.json["comparisons"][0]["verdict"]) == (1, "regression"), done


@posix
def test_an_output_that_waited_for_its_judge_is_judged_without_its_task(project, provider):
    write_eval(
        project,
        """
    task = lambda n: called(n) or ("an", "answer")
    evaluate(name="a", cases=numbers(2), task=task, scorers=[relevance])
    """,
    )
    provider.script(Reply(delay=3))
    provider.answer = {"reasoning": "apt", "score": 5}
    stop(project, signal.SIGKILL, "--judge-model", "openai/mine", when=lambda _: provider.requests)
    assert (project.run("--resume").run["passed"], calls(project)) == (2, {"0": 1, "1": 1})
    assert {request.model for request in provider.requests} == {"mine"}


def test_a_resumed_run_that_may_stop_early_goes_on_after_a_crash(project):
    write_eval(
        project,
        """
    def task(n):
        assert not exists("broken")
        called(n)
        if len(open("calls").readlines()) == 50:
            time.sleep(0.2)
            os._exit(7)
        return n
    evaluate(name="a", cases=numbers(40), task=task, scorers=[exact])
    """,
    )
    project.run()
    broken = project.write("broken", "")
    assert project.run("--baseline", "last", "--stop-early").run["errors"] == 40
    broken.unlink()
    done = project.run("--resume", "--concurrency", "1", timeout=30)
    assert (done.run["status"], done.run["passed"]) == ("completed", 40), done
    assert "died" in done.json["problems"][0]["message"]


def test_an_edited_rubric_file_has_every_output_judged_again(project, provider):
    rubric = project.write("tone.yaml", "{name: tone, description: Is it kind?, levels: {1: rude, 5: kind}}")
    scorers = '[judge(rubric="tone.yaml")]'
    write_eval(project, FAILS_AT_TWO + EVALUATE.replace("[exact]", scorers))
    provider.answer = {"reasoning": "apt", "score": 5}
    assert project.run().run["passed"] == 7
    project.write("mended", "")
    edit(rubric, "Is it kind?", "Is it very kind?")
    provider.answer = {"reasoning": "curt", "score": 1}
    run = project.run("--resume").run
    assert (run["passed"], run["failed"]) == (0, 8)
    assert calls(project) == {str(n): 1 + (n == 2) for n in range(8)}


def test_what_cannot_be_resumed_is_refused(project):
    write_eval(project, FAILS_AT_TWO + EVALUATE)
    assert "nothing to resume" in project.run("--resume").err
    assert project.pytest("a_eval.py").code != 0
    assert "did not make it" in project.run("--resume", "last").err
    assert "--no-store" in project.run("--resume", "--no-store").err


KILLS = int(os.environ.get("EVALSTAND_TEST_KILLS", "15"))
SLOTS = 4
SLACK = float(os.environ.get("EVALSTAND_TEST_SLACK", "0.5"))
"""How many seconds a result may take to be stored. It is 0.05 unless other tests starve the machine."""

FAULT_EVAL = """
    def task(n, factor):
        called(f"{factor}:{n}", "began")
        time.sleep(0.002 + n % 5 * 0.003)
        called(f"{factor}:{n}@{time.time()}", "returned")
        return {"value": n * factor}
    def small(output):
        time.sleep(0.004)
        return output["value"] % 7 / 7
    def even(output):
        return output["value"] % 2 == 0
    variants = {"once": {"factor": 1}, "thrice": {"factor": 3}}
    evaluate(name="a", cases=numbers(120), task=task, scorers=[small, even], variants=variants)
"""


@posix
def test_a_run_that_is_killed_at_random_moments_ends_as_an_undisturbed_one(project):
    def outcome(db):
        runs = sorted(project.history("--db", db), key=lambda run: run["variant"])
        exports = [project.evalstand("export", run["id"], "--db", db).out.splitlines() for run in runs]
        results = [measured(map(json.loads, lines)) for lines in exports]
        return results, [(run["status"], run["pass_rate"], run["scorers"]["even"]) for run in runs]

    write_eval(project, FAULT_EVAL)
    began = time.monotonic()
    assert project.run("--concurrency", SLOTS, "--db", "calm.db").code == 1
    duration, expected, chance = time.monotonic() - began, outcome("calm.db"), random.Random(1)
    kills = rounds = repeats = 0
    while kills < KILLS:
        rounds += 1
        db, moments, resume = f"{rounds}.db", [], []
        for log in ("began", "returned"):
            (project.path / log).unlink()
        while True:
            process = project.start("run", "--concurrency", str(SLOTS), "--db", db, *resume)
            try:
                process.wait(chance.uniform(0, duration * 0.5) if len(moments) < 10 else 60)
            except subprocess.TimeoutExpired:
                moments.append(time.time())
                process.kill()
            # The pipes close when the child has gone too.
            done = ended(process)
            if (
                done.code == 4
                and len(project.history("--db", db) if (project.path / db).exists() else []) < 2
            ):
                assert "nothing to resume" in done.err
                resume = []
            elif done.code == -signal.SIGKILL:
                resume = ["--resume"]
            else:
                break
        kills += len(moments)
        assert outcome(db) == expected
        repeated = {unit for unit, count in calls(project, "began").items() if count > 1}
        returns = sorted(
            (float(at), unit) for unit, at in (it.split("@") for it in calls(project, "returned"))
        )
        for unit in repeated:
            for at in [at for at, it in returns if it == unit][:-1]:
                assert any(-1 < moment - at < SLACK for moment in moments), f"{unit} was not in flight"
        repeats += len(repeated)
    print(f"{kills} kills in {rounds} runs; {repeats} tasks were called again")
