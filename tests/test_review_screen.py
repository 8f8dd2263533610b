"""The review screen, in a real terminal."""

import os
import re
import signal

import pytest
from labelling import judge_by, read_labels, write_eval, write_lines
from terminal import Terminal, needs_tmux

pytestmark = needs_tmux
REVIEW = ("review", "--annotator", "ana")


@pytest.fixture
def run(project, provider):
    judge_by(provider, lambda _: 2)
    write_eval(project, cases=4)
    project.run()


def question(screen):
    return re.search(r"question \d+", screen)[0]


def test_a_person_scores_notes_undoes_skips_quits_and_resumes(project, run):
    with Terminal(project, *REVIEW) as terminal:
        first = terminal.wait("0 of 4", "Reference", "They can act at once", "q quit", without=["judge"])
        terminal.press("9")
        terminal.wait("9 is off the scale")
        terminal.type("nquite 1 sided")
        terminal.press("Enter", "5")
        second = terminal.wait("1 of 4", "you 5 · judge 2", "reasoning")
        terminal.press("u")
        terminal.wait("0 of 4", question(first), "quite 1 sided", without=["judge"])
        assert read_labels(project) == []
        terminal.press("4", "s", "3")
        terminal.wait("2 of 4 labelled, 1 skipped")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
    assert [(it["score"], it.get("notes")) for it in read_labels(project)] == [
        (4, "quite 1 sided"),
        (3, None),
    ]
    with Terminal(project, *REVIEW) as terminal:
        terminal.wait("2 of 4", question(second))
        terminal.press("1", "2", "5")
        terminal.wait("4 of 4", "That was the last one")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
    assert [it["score"] for it in read_labels(project)] == [4, 3, 1, 2]


@pytest.mark.parametrize("name", ["SIGKILL", "SIGTERM"])
def test_a_kill_loses_no_label(project, run, name):
    with Terminal(project, *REVIEW) as terminal:
        terminal.wait("0 of 4")
        terminal.press("4", "2")
        terminal.wait("2 of 4")
        os.kill(terminal.pid, getattr(signal, name))
        if name == "SIGTERM":
            assert terminal.wait_for_exit() == 130
        terminal.wait("exit=")
    assert [it["score"] for it in read_labels(project)] == [4, 2]


def test_a_long_response_scrolls_and_a_tiny_screen_still_scores(project):
    response = "".join(f"row {n} 日本語 \x1b[2J\n" for n in range(100)) + "the end"
    write_lines(project, "log.jsonl", [{"question": "question 0", "response": response}])
    with Terminal(project, *REVIEW, "log.jsonl") as terminal:
        terminal.wait("row 1 ", "more", "They can act at once", without=["the end"])
        terminal.press("End")
        terminal.wait("the end", without=["question 0"])
        terminal.resize(20, 4)
        terminal.press("3", "C-c")
        assert terminal.wait_for_exit() == 130
    assert read_labels(project)[0]["response"] == response


def test_a_wide_scale_takes_its_rating_with_enter(project, provider):
    judge_by(provider, lambda _: 7)
    write_eval(project, cases=1, scorers='judge(rubric=Rubric("tone", "", {0: "Rude.", 10: "Kind."}))')
    project.run()
    with Terminal(project, *REVIEW) as terminal:
        terminal.wait("0-10 Enter score")
        terminal.press("1", "0", "Enter")
        terminal.wait("you 10 · judge 7")
