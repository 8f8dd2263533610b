"""YAML evals whose task is a command."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from conftest import EVALSTAND

AWKWARD = ["$(touch ran); `touch ran`", "{{ 7 * 7 }} {% if", "${HOME}", 'a"b\\c\n\n', "--help", " 日本語 🙂"]
SLEEPER = ["sh", "-c", "sleep 60 & echo $$ $! > pids.tmp; mv pids.tmp pids; wait"]


def declare(project, command, inputs=("a",), file="a_eval.yaml", **task):
    cases = [{"input": text, "expected": text} for text in inputs]
    document = {"name": "a", "cases": cases, "task": {"command": command, **task}, "scorers": ["exact"]}
    project.write(file, json.dumps(document, ensure_ascii=False))


def soon(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()


def sleepers_are_gone(project):
    pids = (project.path / "pids").read_text().split()
    states = project.call("ps", "-o", "stat=", "-p", ",".join(pids)).out.split()
    return all(state.startswith("Z") for state in states)


@pytest.mark.parametrize(
    ("command", "task"),
    [(["sh", "-c", "cat; echo"], {}), (["sh", "-c", 'printf "%s\\n" "${Q}"'], {"env": {"Q": "{{ input }}"}})],
)
def test_a_cases_text_arrives_as_it_is(project, command, task):
    declare(project, command, AWKWARD, **task)
    assert project.run().code == 0
    assert [result["output"] for result in project.results()] == AWKWARD
    assert not (project.path / "ran").exists()


def test_data_goes_in_and_comes_out_as_json(project):
    declare(project, ["cat"], [{"n": [1, True, None]}, [2.5]], output="$")
    assert project.run().run["passed"] == 2


def test_a_large_input_neither_blocks_nor_has_to_be_read(project):
    declare(project, ["cat"], ["x" * 1_000_000])
    assert project.run().run["passed"] == 1
    declare(project, ["true"], ["x" * 1_000_000])
    assert project.run().run["failed"] == 1


def test_a_program_is_found_and_run_beside_the_eval_file(project):
    project.write("evals/bot", "#!/bin/sh\necho noise >&2\ncat answer\n").chmod(0o755)
    project.write("evals/answer", "a\n")
    declare(project, ["./bot"], file="evals/a_eval.yaml")
    assert project.run().code == 0
    assert "noise" in project.evalstand("show", "--full").out


@pytest.mark.parametrize(
    ("command", "task", "words"),
    [
        (["sh", "-c", "cat; echo 'TypeError: no' >&2; echo '  at f' >&2; exit 3"], {}, "3): TypeError: no"),
        (["sh", "-c", "cat; kill -9 $$"], {}, "signal"),
        (["./missing"], {}, "cannot start"),
        (["printf", "\\377"], {}, "not UTF-8"),
        (["cat"], {"output": "$.answer"}, "not JSON"),
        (["echo", "{}"], {"output": "$.answer"}, "matches nothing"),
        (["yes"], {}, "64 MB"),
    ],
)
def test_a_failure_is_an_error_and_never_an_output(project, command, task, words):
    declare(project, command, **task)
    assert project.run().code == 2
    (result,) = project.results()
    assert (result["status"], result["output"]) == ("error", None)
    assert words in str(result["error"])


@pytest.mark.parametrize(("flags", "task"), [(["--timeout", "1"], {}), ([], {"timeout": 1})])
def test_a_timed_out_command_is_killed_with_its_children(project, flags, task):
    declare(project, SLEEPER, **task)
    assert project.run(*flags).code == 2
    assert "timed out after 1 s" in str(project.results()[0]["error"])
    assert soon(lambda: sleepers_are_gone(project))


@pytest.mark.parametrize("way", ["alone", "beside Python", "pytest"])
@pytest.mark.parametrize(("how", "code"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_an_interrupt_or_a_kill_ends_the_command_with_its_children(project, way, how, code):
    declare(project, SLEEPER)
    if way == "beside Python":
        project.eval('evaluate(name="b", cases=[Case("a", "x", "x")], task=str, scorers=[exact])')
    command = [sys.executable, "-m", "pytest"] if way == "pytest" else [EVALSTAND, "run"]
    options = {"cwd": project.path, "env": project.env, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        assert soon((project.path / "pids").exists)
        os.killpg(process.pid, getattr(signal, how))
        assert process.wait(20) == code
    assert soon(lambda: sleepers_are_gone(project))


def test_a_command_ends_when_it_exits_whatever_it_left_in_the_background(project):
    project.write(
        "a_eval.yaml",
        "name: e\ncases: [{input: hi, expected: hi}]\n"
        "task: {command: [sh, -c, 'cat; sleep 600 &']}\nscorers: [exact]",
    )
    assert project.run("--timeout", "20").code == 0
