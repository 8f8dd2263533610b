"""Interrupts, `kill -9` and `--resume`."""

import itertools
import json
import os
import random
import re
import shlex
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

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


def stop(project, how, *arguments, when=lambda project: "5" in calls(project), stored=5):
    process = project.start("run", "--concurrency", "1", *arguments)
    wait_until(lambda: when(project))
    database = arguments[arguments.index("--db") :][:2] if "--db" in arguments else ()
    wait_until(lambda: sum(run["total"] for run in project.history(*database)) >= stored)
    process.send_signal(how)
    done = ended(process)
    project.write("mended", "")
    return done


def held(project):
    """Whether history holds an output that awaits its scores."""
    with closing(sqlite3.connect(project.path / ".evalstand/history.sqlite")) as history:
        return history.execute(
            "SELECT count(*) FROM held WHERE json_extract(record, '$.error') IS NULL"
        ).fetchone()[0]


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
def test_a_second_interrupt_keeps_what_is_done(project):
    write_eval(project, STICKS_AT_FIVE + EVALUATE)
    process = project.start("run", "--concurrency", "1")
    wait_until(lambda: "5" in calls(project))
    for _ in range(2):
        process.send_signal(signal.SIGINT)
        time.sleep(0.05)
    assert ended(process).code == 130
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
    stop(project, signal.SIGKILL, "-k", "not left_out", stored=7)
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
    stop(
        project,
        signal.SIGKILL,
        when=lambda project: "1" in calls(project, "scored") and held(project),
        stored=1,
    )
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
    assert (last["passed"], last["usage"]["cached_calls"], len(provider.requests)) == (3, 2, 3)
    assert last["usage"]["cost_usd"] == pytest.approx(first["usage"]["cost_usd"])
    assert [len(it["traces"]) for it in project.results()] == [3, 1, 1]
    assert list((project.path / ".evalstand/history.sqlite.replies").iterdir()) == []


AGENTS = """
    from evalstand import llm
    def task(n):
        said = [llm.call("gpt-6-luna", f"step {step}").text for step in range(20)]
        called(n)
        time.sleep(0 if exists("mended") else 60)
        return said + [llm.call("gpt-6-luna", "the last step").text]
    evaluate(name="a", cases=numbers(8), task=task, scorers=[bool])
"""


@posix
@pytest.mark.parametrize("is_edited", [False, True])
def test_agents_that_are_killed_in_their_last_step_pay_for_no_step_again(project, provider, is_edited):
    numbers = itertools.count()
    provider.answer = lambda request: str(next(numbers))
    file = write_eval(project, AGENTS)
    stop(project, signal.SIGKILL, "--concurrency", "8", when=lambda _: len(calls(project)) == 8, stored=0)
    if is_edited:
        edit(file, "return said", "return list(said)")
    done = project.run("--resume")
    assert (done.code, len(provider.requests), "made again" in done.out) == (0, 168, is_edited), done
    assert len({text for result in project.results() for text in result["output"]}) == 168


def test_a_prompt_that_broke_since_the_run_began_has_every_result_made_again(project, provider):
    provider.answer = lambda request: request.prompt
    prompt = project.write("prompt.txt", "yes")
    write_eval(
        project,
        """
    from evalstand import llm
    def task(n):
        assert n or exists("mended")
        return llm.call("gpt-6-luna", open("prompt.txt").read()).text == "yes"
    evaluate(name="a", cases=numbers(50), task=task, scorers=[bool], gate=Gate(threshold=0.9))
    """,
    )
    assert project.run().run["passed"] == 49
    project.write("mended", "")
    edit(prompt, "yes", "no")
    done = project.run("--resume")
    assert (done.code, done.run["failed"], "prompt.txt has changed" in done.out) == (1, 50, True), done


def test_a_resumed_run_takes_the_judge_that_is_named_even_if_that_is_the_default(project, provider):
    write_eval(project, FAILS_AT_TWO + EVALUATE.replace("[exact]", "[relevance]"))
    provider.answer = {"reasoning": "apt", "score": 5}
    project.run("--judge-model", "openai/mine")
    project.write("mended", "")
    assert project.run("--resume", "--judge-model", "gpt-6-luna").run["passed"] == 8
    assert [request.model for request in provider.requests] == ["mine"] * 7 + ["gpt-6-luna"] * 8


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


REPLAYED = "No request that was answered is sent again."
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
        ("a_eval.py", "expected=n", "expected=n + (n == 2)", "its cases have changed"),
        ("a_eval.py", "+ 0", "+ 1", "a_eval.py has changed"),
        ("prompt.txt", "brief", "long", "prompt.txt has changed"),
        ("app/words.py", "1", "2", "app/words.py has changed"),
        ("lazy.py", "1", "2", "lazy.py has changed"),
        ("marks.py", "1.0", "0.75", "marks.py has changed"),
        ("unrelated.py", "1", "2", None),
        ("calls", "3", "3 ", None),
    ],
)
def test_a_change_to_a_file_that_was_read_and_not_written_has_every_result_made_again(
    errored, file, old, new, reason
):
    edit(errored.path / file, old, new)
    done = errored.run("--resume")
    (note,) = done.json["notes"] or [None]
    assert note == (reason and f"a: {reason}, so every result is made again. {REPLAYED}"), done
    assert (done.run["total"], done.run["errors"], calls(errored).total()) == (4, 0, 8 if reason else 5)


@pytest.mark.parametrize(
    ("prompt", "file", "text"),
    [
        ("open(max(__import__('glob').glob('prompts/*'))).read()", "prompts/2", "no"),
        ("open('prompts/1', 'r+').read()", "prompts/1", "no"),
        ("os.environ['PROMPT']", ".env", "PROMPT=no"),
    ],
)
def test_a_prompt_counts_however_it_is_found(project, prompt, file, text):
    project.write("prompts/1", "yes")
    project.write(".env", "PROMPT=yes")
    write_eval(
        project,
        f"""
    def task(n):
        assert n or exists("mended")
        return {prompt} == "yes"
    evaluate(name="a", cases=numbers(10), task=task, scorers=[bool])
    """,
    )
    assert project.run().run["passed"] == 9
    project.write("mended", "")
    project.write(file, text)
    assert project.run("--resume").run["failed"] == 10


def test_a_module_counts_though_only_its_compiled_copy_was_read(errored):
    (errored.path / "mended").unlink()
    errored.run(env={"PYTHONDONTWRITEBYTECODE": ""})
    errored.run(env={"PYTHONDONTWRITEBYTECODE": ""})
    edit(errored.path / "app/words.py", "1", "22")
    assert "app/words.py has changed" in errored.run("--resume", "last").out


def test_fewer_cases_or_another_name_leave_no_old_result_in_the_verdict(errored):
    edit(errored.path / "a_eval.py", 'name="a"', 'name="b"')
    assert "no longer declares" in errored.run("--resume").err
    edit(errored.path / "a_eval.py", 'name="b", cases=numbers(4)', 'name="a", cases=numbers(2)')
    done = errored.run("--resume")
    assert (done.code, done.run["status"], done.run["total"]) == (0, "completed", 2), done


@posix
def test_an_output_of_old_code_is_not_scored_after_a_second_interruption(project):
    file = write_eval(project, STICKS_AT_FIVE + EVALUATE)
    stop(project, signal.SIGKILL)
    (project.path / "mended").unlink()
    edit(file, "n == 5", "n == 1")
    edit(file, "factor=1", "factor=-1")
    stop(
        project,
        signal.SIGKILL,
        "--resume",
        when=lambda _: calls(project)["1"] == 2 and project.history()[0]["total"] == 1,
        stored=1,
    )
    assert project.run("--resume").run["failed"] == 7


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


@pytest.mark.parametrize(("file", "passed"), [("late.txt", 2), ("bot.py", 0), ("prompt.txt", 0)])
@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_command_may_read_any_file_that_was_there_when_it_began(project, file, passed, is_tracked):
    project.write("prompt.txt", "''")
    project.write(
        "bot.py",
        "import os\nn = input()\nassert n != 'b' or os.path.exists('mended')\n"
        "print(n + eval(open('prompt.txt').read()) + '')",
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
    for arguments in [["init"], ["add", "."], ["commit", "-m", "First"]] * is_tracked:
        project.git(*arguments)
    first = project.run().run
    project.write("late.txt", "''")
    project.write("mended", "")
    edit(project.path / file, "''", "'!'")
    done = project.run("--resume")
    assert (first["errors"], done.run["id"], done.run["passed"]) == (1, first["id"], passed), done


def test_an_eval_that_was_edited_and_run_afresh_does_not_block_another(project):
    file = write_eval(project, FAILS_AT_TWO + EVALUATE)
    write_eval(project, FAILS_AT_TWO + EVALUATE.replace('"a"', '"b"'), "b_eval.py")
    project.run()
    project.write("mended", "")
    edit(file, "return n", "return +n")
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
    provider.script(Reply(delay=20))
    provider.answer = {"reasoning": "apt", "score": 5}
    stop(
        project,
        signal.SIGKILL,
        "--judge-model",
        "openai/mine",
        when=lambda _: provider.requests and held(project),
        stored=0,
    )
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


def test_what_cannot_be_resumed_is_refused(project):
    write_eval(project, FAILS_AT_TWO + EVALUATE)
    assert "nothing to resume" in project.run("--resume").err
    assert project.pytest("a_eval.py").code != 0
    assert "did not make it" in project.run("--resume", "last").err
    assert "--no-store" in project.run("--resume", "--no-store").err


KILLS = int(os.environ.get("EVALSTAND_TEST_KILLS", "15"))
SLOTS = 4
SLACK = float(os.environ.get("EVALSTAND_TEST_SLACK", "inf"))
"""How many seconds a result may take to be stored. On a quiet machine, 0.05 holds."""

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


@pytest.mark.parametrize(
    ("prompt", "name", "is_read"),
    [
        ("os.environ['SHOP_PROMPT']", "SHOP_PROMPT", True),
        ("dict(os.environ)[('shop_' + 'prompt').upper()]", "SHOP_PROMPT", True),
        ("'yes'", "OPENAI_BASE_URL", True),
        ("'yes'", "ITERM_SESSION_ID", False),
        ("'each term of a session has an id'", "TERM_SESSION_ID", False),
        ("'a display'", "DISPLAY", False),
        ("os.environ[f'SHOP_{\"PROMPT\"}']", "SHOP_PROMPT", True),
        ("'class Shop(BaseSettings): tone: str'", "TONE", True),
        ("os.environ['SHOP_TOKEN']", "SHOP_TOKEN", False),
    ],
)
def test_a_changed_variable_counts_if_the_code_names_it_and_it_is_no_key(project, prompt, name, is_read):
    write_eval(project, FAILS_AT_TWO + EVALUATE + f"    PROMPT = {prompt}")
    project.run(env={name: "http://127.0.0.1:1/first"})
    project.write("mended", "")
    done = project.run("--resume", env={name: "http://127.0.0.1:1/second"})
    assert (done.code, calls(project).total()) == (0, 16 if is_read else 9), done
    assert (f"{name} has changed" in done.out) == is_read


@pytest.mark.parametrize("change", [None, "upgrade", "reinstall"])
def test_a_changed_package_has_every_result_made_again(project, tmp_path_factory, change):
    site = tmp_path_factory.mktemp("env") / "site-packages"
    (facts := site / "shop-1.dist-info").mkdir(parents=True)
    for file in site / "shop.py", facts / "RECORD", facts / "direct_url.json":
        file.write_text("1")
    project.env["PYTHONPATH"] = str(site)
    write_eval(project, "    import shop" + FAILS_AT_TWO + EVALUATE)
    project.run()
    project.write("mended", "")
    if change == "upgrade":
        facts.rename(site / "shop-2.dist-info")
    elif change:
        (facts / "RECORD").write_text("2")
    assert (project.run("--resume").code, calls(project).total()) == (0, 16 if change else 9)


def test_a_changed_package_of_node_has_every_result_made_again(node):
    node.eval("""
        const task = (id: string) => (id === "a" ? id : JSON.parse("{"));
        evaluate({ name: "a", cases: named("a", "b"), task, scorers: [s.exact] });
    """)
    node.write("node_modules/.package-lock.json", "1")
    node.run()
    assert node.run("--resume").json["notes"] == []
    node.write("node_modules/.package-lock.json", "2")
    assert ".package-lock.json has changed" in node.run("--resume").out
