"""What a crash, a kill or a deletion takes away still counts, in the cost and in the verdict."""

import json
import signal
import sqlite3
import sys
from base64 import b64decode
from contextlib import closing

import pyarrow
import pytest
from faults import ended, wait_until, write_eval
from judging import rated
from mock_provider import Reply

ASK = """
    from evalstand import llm
    def ask(text="hi"):
        return llm.call("gpt-4o-mini", [{"role": "user", "content": text}]).text
"""
EACH = 6e-6


def test_calls_made_before_a_crash_are_in_the_cost_and_the_budget(project, provider):
    write_eval(
        project,
        ASK
        + """
    ask()
    def task(n):
        ask(), ask()
        return os._exit(1) if n == 1 else n
    evaluate(name="a", cases=numbers(20), task=task, scorers=[exact])
    """,
    )
    done = project.run("--concurrency", "1", "--budget", "0.000063")
    # Three imports, and two calls each of four cases. The second try of c1 gets the replies of its first.
    assert (done.code, len(provider.requests), done.run["usage"]["calls"]) == (2, 11, 11), done
    assert done.run["usage"]["cost_usd"] == pytest.approx(11 * EACH)
    assert "the budget of $0.000063 is spent" in done.out
    ids = [it["id"] for it in project.results()[1]["traces"]]
    assert len(set(ids)) == len(ids) == 2


def test_a_call_in_flight_in_a_crash_makes_the_cost_a_lower_bound_and_uses_budget(project, provider):
    def answer(request):
        if request.prompt == "slow":
            project.write("sent", "")
        return Reply(delay=600 if request.prompt == "slow" else 0)

    provider.answer = answer
    write_eval(
        project,
        ASK
        + """
    import threading
    def task(n):
        if n == 1 and not exists("sent"):
            threading.Thread(target=ask, args=["slow"]).start()
            while not exists("sent"):
                time.sleep(0.01)
            os._exit(1)
        return ask() and n
    evaluate(name="a", cases=numbers(20), task=task, scorers=[exact])
    """,
    )
    usage = project.run("--concurrency", "1", "--budget", 3.5 * EACH).run["usage"]
    assert (len(provider.requests), usage["calls"], usage["unpriced_calls"]) == (4, 4, 1)
    assert "at least 60 tokens in, 15 out · cost at least $0.000018" in project.evalstand("show").out
    assert [it["input_tokens"] for it in project.results()] == [20, None, 20]


def test_a_long_chain_of_calls_is_in_the_cost_when_its_command_is_killed(project, provider):
    write_eval(
        project,
        ASK
        + """
    def task(n):
        for _ in range(40):
            ask()
        time.sleep(60)
    evaluate(name="a", cases=numbers(1), task=task, scorers=[exact])
    """,
    )
    process = project.start("run")
    wait_until(lambda: len(provider.requests) == 40)

    def answered(record):
        if packed := json.loads(record).get("zstd"):
            record = pyarrow.input_stream(pyarrow.py_buffer(b64decode(packed)), "zstd").read()
        return sum(span.get("input_tokens") == 20 for span in json.loads(record)["traces"])

    with closing(sqlite3.connect(project.path / ".evalstand/history.sqlite")) as history:
        wait_until(lambda: [answered(*row) for row in history.execute("SELECT record FROM held")] == [40])
    process.kill()
    ended(process)
    usage = project.history()[0]["usage"]
    assert (usage["calls"], usage["unpriced_calls"], usage["cost_usd"]) == (40, 0, pytest.approx(40 * EACH))


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
@pytest.mark.parametrize(
    ("task", "scorer"),
    [("ask() + ask() + ask()", "bool"), ("ask()", "judge(criteria=['accuracy', 'relevance'])")],
)
def test_a_resumed_run_sends_only_the_call_that_was_cut_off_again(project, provider, how, task, scorer):
    provider.answer = rated(5)
    provider.script(rated(5), rated(5), Reply(delay=600))
    write_eval(
        project, ASK + f"    evaluate(name='a', cases=numbers(1), task=lambda _: {task}, scorers=[{scorer}])"
    )
    process = project.start("run", "--cache", "none")
    wait_until(lambda: len(provider.requests) == 3)
    wait_until(lambda: project.history())
    process.send_signal(getattr(signal, how))
    ended(process)
    assert project.history()[0]["usage"]["calls"] == 3
    done = project.run("--resume", "--cache", "none")
    usage = done.run["usage"]
    assert (done.code, len(provider.requests), usage["unpriced_calls"]) == (0, 4, 1)
    assert usage["calls"] - usage["cached_calls"] == 4


def test_a_cost_that_a_task_records_counts_against_the_budget(project):
    write_eval(
        project,
        """
        def task(n):
            with trace("speak", model="voice", cost_usd=1):
                return n
        evaluate(name="a", cases=numbers(20), task=task, scorers=[exact])
        """,
    )
    done = project.run("--concurrency", "1", "--budget", "2.5")
    assert (done.code, done.run["usage"]["cost_usd"]) == (2, 3)


def launch_with_sibling(project, sibling):
    """Runs `b`, which `sibling` declares, and then `a`, which has an error that is mended afterwards."""
    file = write_eval(project, sibling, "1_eval.py")
    write_eval(
        project,
        "evaluate(name='a', cases=numbers(1), task=lambda n: os.stat('mended') and n, scorers=[exact])",
    )
    assert project.run().code == 2
    project.write("mended", "")
    return file


def sibling(task):
    return f"evaluate(name='b', cases=numbers(2), task=lambda n: {task}, scorers=[exact])"


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        (sibling("n"), 0, "2 passed"),
        (sibling("-1"), 1, "b: 2 of 2 failed"),
        (sibling("1 / n"), 2, "`b` was not finished, and is gone"),
        ("1 / 0", 2, "did not load when the command began, and is gone"),
    ],
)
def test_an_eval_whose_file_was_deleted_still_counts_when_its_command_is_resumed(project, text, code, said):
    launch_with_sibling(project, text).unlink()
    done = project.evalstand("run", "--resume")
    assert (done.code, said in done.out) == (code, True), done
    assert "nothing to resume" in project.run("--resume").err


def test_a_failed_eval_that_its_file_no_longer_declares_still_counts(project):
    launch_with_sibling(project, sibling("-1")).write_text("import evalstand")
    assert project.run("--resume", "last").code == 1


@pytest.mark.parametrize(("only", "code"), [([], 2), (["a_eval.py"], 0), (["-k", "a_eval"], 0)])
def test_a_pruned_run_keeps_its_command_from_passing_unless_it_is_left_out(project, only, code):
    launch_with_sibling(project, sibling("-1"))
    project.run("1_eval.py")
    assert project.evalstand("prune", "--keep", "1", "--yes").code == 0
    done = project.run(*only, "--resume")
    assert (done.code, "was pruned" in done.out) == (code, code == 2), done
