"""One bad case costs only that case."""

import signal
import sys
from pathlib import Path

import pytest
from faults import calls, ended, wait_until, write_eval

SEGFAULT = "__import__('ctypes').string_at(0)"
HOLD_THE_GIL = "__import__('re').match('(a+)+$', 'a' * 99 + '!')"


def errors(project):
    return {
        it["case_id"]: it["error"] or it["scores"][0]["error"]
        for it in project.results()
        if it["status"] == "error"
    }


@pytest.mark.parametrize(
    ("kind", "fault", "said"),
    [
        ("", "__import__('sys').exit(0)", "SystemExit"),
        ("", "os._exit(0)", "the task killed the Python process"),
        ("", SEGFAULT, "the task killed the Python process"),
        ("", "time.sleep(600)", "timed out after 1 s"),
        ("", HOLD_THE_GIL, "timed out after 1 s, and blocked"),
        ("async", "os._exit(3)", "the task killed the Python process"),
        ("async", "time.sleep(600)", "timed out after 1 s"),
        ("async", "time.sleep(1.05)", "timed out after 1 s"),
    ],
)
def test_a_bad_case_is_named_and_the_others_are_measured(project, kind, fault, said):
    write_eval(
        project,
        f"""
        import asyncio
        {kind + " " if kind else ""}def task(n):
            {"await asyncio" if kind else "time"}.sleep(0.01 if n == 3 else 0.05)
            if n == 3:
                {fault}
            return n
        evaluate(name="a", cases=numbers(20), task=task, scorers=[exact])
        """,
    )
    done = project.run("--timeout", "1")
    assert (done.code, done.run["status"], done.run["passed"], done.json["problems"]) == (
        2,
        "completed",
        19,
        [],
    )
    assert list(errors(project)) == ["c3"]
    assert said in errors(project)["c3"]


@pytest.mark.parametrize("stored", [[], ["--no-store"]])
def test_culprits_are_found_among_thousands_of_quick_cases_in_several_evals(project, stored):
    write_eval(
        project,
        """
        def task(n):
            return os._exit(1) if n in (700, 701, 2900) else n
        evaluate(name="a", cases=numbers(3000), task=task, scorers=[exact])
        evaluate(name="b", cases=numbers(800), task=task, scorers=[exact], repeat=2)
        """,
    )
    done = project.run(*stored)
    assert [(it["passed"], it["errors"]) for it in done.json["runs"]] == [(2997, 3), (1596, 4)]
    assert (done.code, done.json["problems"]) == (2, [])


def test_a_scorer_that_crashes_is_blamed_and_its_output_is_kept(project):
    write_eval(
        project,
        """
        def task(n):
            called(n)
            time.sleep(0.01)
            return n
        def brittle(output):
            return os._exit(1) if output == 2 and not exists("mended") else True
        evaluate(name="a", cases=numbers(5), task=task, scorers=[brittle])
        """,
    )
    assert project.run().code == 2
    assert errors(project) == {
        "c2": "the scorer killed the Python process (exit status: 1)".replace(
            "status", "code" if sys.platform == "win32" else "status"
        )
    }
    project.write("mended", "")
    assert (project.run("--resume").run["passed"], calls(project)["2"]) == (5, 1)


def test_a_crash_that_does_not_recur_still_fails_the_command(project):
    write_eval(
        project,
        """
        def task(n):
            called(n)
            return os._exit(9) if n == 2 and open("calls").read().split().count("2") == 1 else n
        evaluate(name="a", cases=numbers(5), task=task, scorers=[exact])
        """,
    )
    done = project.run()
    assert (done.code, done.run["passed"]) == (2, 5)
    assert "no case did that when run alone" in done.err


def test_a_crash_at_import_costs_only_its_file(project):
    write_eval(project, f"called('import')\n{SEGFAULT}")
    assert (project.run().code, calls(project)) == (2, {"import": 1})
    write_eval(project, "evaluate(name='b', cases=numbers(2), task=abs, scorers=[exact])", "b_eval.py")
    done = project.run()
    assert (done.code, done.run["passed"], calls(project)) == (2, 2, {"import": 2})
    assert [it["place"] for it in done.json["problems"]] == ["a_eval.py"]


def test_a_crash_under_the_debugger_names_its_case_and_ends_the_run(project):
    write_eval(project, "evaluate(name='a', cases=numbers(3), task=os._exit, scorers=[exact])")
    done = project.run("--pdb")
    assert (done.code, done.run["total"], list(errors(project))) == (2, 1, ["c0"])


def test_a_crash_in_a_loader_is_not_retried(project):
    write_eval(
        project, "evaluate(name='a', cases=lambda: called(0) or os._exit(0), task=abs, scorers=[exact])"
    )
    assert (project.run().code, calls(project)) == (2, {"0": 1})


def test_a_task_that_always_crashes_is_given_up_on(project):
    write_eval(project, "evaluate(name='a', cases=numbers(500), task=os._exit, scorers=[exact])")
    done = project.run()
    assert (done.code, done.run["status"], "gave up" in done.err) == (2, "incomplete", True)
    assert project.run("-x").run["total"] == 1


def test_cases_that_differ_in_a_new_process_are_never_mixed(project):
    write_eval(
        project,
        """
        cases = [Case(id=str(n), input=[n, os.getpid()]) for n in range(3)]
        evaluate(name="a", cases=cases, task=lambda it: it[0] == 1 and os._exit(1), scorers=[bool])
        """,
    )
    done = project.run("--concurrency", "1")
    assert (done.code, done.run["total"], "its cases have changed" in done.err) == (2, 1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", ["timeout", "crash", "SIGINT", "SIGKILL"])
def test_no_process_is_left_running(project, ending):
    def is_running(pid):
        try:
            return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
        except OSError:
            return False

    write_eval(
        project,
        f"""
        import subprocess
        def task(n):
            called(os.getpid())
            called(subprocess.Popen(["sleep", "40"]).pid)
            {"os._exit(1)" if ending == "crash" else HOLD_THE_GIL}
        evaluate(name="a", cases=numbers(1), task=task, scorers=[exact])
        """,
    )
    process = project.start("run", *(["--timeout", "2"] if ending == "timeout" else []))
    wait_until(lambda: len(calls(project)) >= 2)
    if ending.startswith("SIG"):
        process.send_signal(getattr(signal, ending))
    assert ended(process).code != 0
    wait_until(lambda: not any(map(is_running, calls(project))))


def test_a_resumed_run_outlives_a_crash_and_a_prompt_with_the_time_in_it(project):
    write_eval(
        project,
        """
        PROMPT = f"It is {time.time()}."
        def task(n):
            called(n)
            assert PROMPT and (n < 2 or (exists("mended") and n != 3))
            return os._exit(1) if n == 5 else n
        evaluate(name="a", cases=numbers(8), task=task, scorers=[exact])
        """,
    )
    first = project.run().run
    project.write("mended", "")
    done = project.run("--resume", "--concurrency", "1")
    assert (done.run["id"], done.run["passed"], list(errors(project))) == (first["id"], 6, ["c3", "c5"])
    assert calls(project) == {"0": 1, "1": 1, "2": 2, "3": 2, "4": 2, "5": 3, "6": 2, "7": 2}


def test_a_new_process_gets_only_what_is_left_of_the_budget(project, provider):
    write_eval(
        project,
        """
        from evalstand import llm
        def task(n):
            time.sleep(0.01)
            n == 4 and os._exit(1)
            return llm.call("gpt-4o-mini", [{"role": "user", "content": "hi"}]).text
        evaluate(name="a", cases=numbers(20), task=task, scorers=[bool])
        """,
    )
    each = project.run("-k", "c0").run["usage"]["cost_usd"]
    done = project.run("--concurrency", "1", "--budget", each * 5.5)
    assert (done.code, done.run["usage"]["calls"]) == (2, 6)


def test_under_pytest_an_exit_and_a_sleep_are_survived_and_a_crash_keeps_what_was_done(project):
    write_eval(
        project,
        """
        import subprocess, sys
        def crash():
            # In another process, since two copies of SQLite in one do not see each other's locks.
            export = [sys.executable, "-m", "evalstand", "export", "last"]
            while len(subprocess.run(export, capture_output=True).stdout.splitlines()) < 4:
                time.sleep(0.01)
            os._exit(7)
        faults = {1: sys.exit, 2: lambda: time.sleep(60), 4: crash}
        evaluate(name="a", cases=numbers(6), task=lambda n: faults.get(n, int)() or n, scorers=[exact])
        """,
    )
    assert project.pytest("a_eval.py", "--eval-timeout", "2", "--eval-concurrency", "1").code == 2
    (run,) = project.history()
    assert (run["status"], run["passed"], run["errors"]) == ("incomplete", 2, 2)


def test_under_pytest_a_task_that_timed_out_and_wakes_as_python_exits_keeps_the_exit_code(project):
    write_eval(
        project,
        """
        def task(n):
            while True:
                time.sleep(0.001)
        evaluate(name="a", cases=numbers(4), task=task, scorers=[exact])
        """,
    )
    assert project.pytest("a_eval.py", "--eval-timeout", "0.2").code == 2


@pytest.mark.skipif(sys.platform == "win32", reason="runs a shell script")
def test_a_listing_that_cannot_go_on_says_why_and_is_no_interrupt(project):
    python = project.write("python", f'#!/bin/sh\nexec "{sys.executable}" "$@"')
    python.chmod(0o755)
    write_eval(project, "os.remove('python') or os._exit(1)")
    done = project.evalstand("list", env={"EVALSTAND_PYTHON": str(python)})
    assert done.code == 2 and "cannot start" in done.text, done
