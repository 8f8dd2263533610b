"""Evals under Rust's test harness, and the plain binary, which `cargo test` builds."""

import sys

import pytest
from conftest import BUILT


@pytest.fixture
def harness():
    return BUILT / "examples" / "capitals"


def test_the_harness_runs_the_selected_evals_and_history_shows_them(project, harness):
    assert project.call(harness, "--list").out == "capitals: test\ndoubling: test\n"
    assert project.call(harness, "doub").code == 0
    assert [(it["eval"], it["passed"]) for it in project.history()] == [("doubling", 2)]


def test_an_eval_that_measured_nothing_fails_its_test(project, harness):
    done = project.call(harness, env={"EVALSTAND_KEYWORD": "france"})
    assert done.code != 0 and "1 passed; 1 failed" in done.out and "selects no case" in done.out


def test_the_plain_binary_hands_python_evals_to_the_active_environment(project):
    project.call(BUILT / "evalstand", "init")
    assert project.call(BUILT / "evalstand", "run", env={"VIRTUAL_ENV": sys.prefix}).code == 0
    project.python("-m", "venv", "--without-pip", "empty")
    done = project.call(BUILT / "evalstand", "run", env={"VIRTUAL_ENV": "empty"})
    assert done.code == 4 and "evalstand-rs" in done.err
