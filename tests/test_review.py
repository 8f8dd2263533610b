"""`evalstand review` without a terminal, the labels file, and `check(human=True)`."""

import json
import subprocess

import pytest
from labelling import judge_by, labels_of, number, read_labels, review, write_eval, write_lines
from mock_provider import KEY

TONE = 'judge(rubric=Rubric("tone", "How polite it is.", {0: "Rude words.", 10: "Kind words."}))'


@pytest.fixture
def log(project):
    rows = [{"question": f"question {n}", "response": f"response {n}"} for n in range(200)]
    return write_lines(project, "log.jsonl", rows)


def asked(project, annotator):
    return [number(it["question"]) for it in read_labels(project) if it["annotator"] == annotator]


def test_every_annotator_gets_the_same_thirty_and_another_seed_gets_others(project, log):
    for name, flags in [("ana", []), ("ben", []), ("cy", ["--seed", 1])]:
        assert review(project, log, *flags, answers=[3] * 40, annotator=name).code == 0
    ana = asked(project, "ana")
    assert len(set(ana)) == 30 and max(ana) > 150 and min(ana) < 50
    assert asked(project, "ben") == ana
    assert len(set(asked(project, "cy")) & set(ana)) < 15


def test_an_invalid_score_is_asked_again_and_notes_skip_and_undo_work(project, log):
    done = review(project, log, answers=["6", "good", "3.5", "", "4 too terse", "s", "1", "u", "2", "q"])
    assert done.out.count("That is not a score") == 3
    assert [(it["score"], it.get("notes")) for it in read_labels(project)] == [(4, "too terse"), (2, None)]
    review(project, log, answers=[5] * 40)
    assert len(asked(project, "ana")) == len(set(asked(project, "ana"))) == 30


def test_other_scores_are_hidden_until_the_item_is_scored(project, provider):
    judge_by(provider, lambda _: 2)
    write_eval(project, cases=1)
    run = project.run().run
    review(project, answers=[5], annotator="ben")
    before, after = review(project, answers=[4]).out.split("q quits): ")
    assert all(text in before for text in ("question 0", "response 0", "reference 0", "They can act at once"))
    assert not any(text in before for text in ("judge", "reasoning", "ben"))
    assert "you 4 · judge 2 · ben 5" in after and "reasoning 0" in after
    label = read_labels(project)[1]
    assert (label["run"], label["case_id"], label["pick"]) == (run["id"], "c0", "random")
    assert (label["criterion"], label["expected"]) == ("helpfulness", "reference 0")


def test_picks_find_failures_and_then_the_widest_disagreements(project, provider):
    judge_by(provider, lambda n: 1 if n in (3, 7) else 5)
    write_eval(project, cases=10)
    project.run()
    review(project, "--pick", "failures", answers=[1, 5, 1])
    assert sorted(asked(project, "ana")) == [3, 7]
    review(project, "--pick", "disagreements", answers=[2, 2], annotator="ben")
    assert asked(project, "ben") == asked(project, "ana")[1:]
    assert [it["pick"] for it in read_labels(project)] == ["failures", "failures", "disagreements"]


def test_a_custom_rubric_is_shown_for_a_run_and_for_a_log(project, provider, log):
    judge_by(provider, lambda _: 7)
    write_eval(project, cases=2, scorers=TONE)
    project.run()
    for source in (["last"], [log, "--criterion", "tone"]):
        assert "Kind words." in review(project, *source, answers=[11, 10]).out
    assert [(it["criterion"], it["score"], it["scale"]) for it in read_labels(project)] == [
        ("tone", 10, [0, 10])
    ] * 2
    refused = review(project, "--criterion", "tome", answers=[])
    assert refused.code == 4 and "tone" in refused.err


def test_people_who_label_at_once_lose_nothing(project, log):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    people = [project.start("review", log, "--sample", "25", "--annotator", name, **pipes) for name in "abcd"]
    for person in people:
        person.stdin.write("1\nu\n4\n" * 25)
        person.stdin.close()
    assert [person.wait() for person in people] == [0] * 4
    # The last item ends the dialogue before its undo.
    assert sorted(it["score"] for it in read_labels(project)) == [1] * 4 + [4] * 96


@pytest.mark.parametrize("name", ["annotations.jsonl", "our data/étiquettes [1].jsonl"])
def test_two_branches_merge_and_the_later_label_wins_whatever_the_order(project, log, name):
    project.git("init", "-b", "main")
    project.git("config", "user.name", "Ben B")
    project.evalstand("review", log, "--labels", name, input="5\n")
    project.git("add", ".")
    project.git("commit", "-m", "first")
    project.git("branch", "other")
    for branch, score in [("other", 1), ("main", 5)]:
        project.git("checkout", branch)
        review(project, log, "--labels", name, answers=[score])
        project.git("commit", "-am", branch)
    project.git("merge", "other", "-m", "both")
    assert [it["score"] for it in read_labels(project, name)] == [5, 5, 1]
    (pair,) = project.evalstand("agreement", name, "--output", "json").json["criteria"]["helpfulness"][
        "pairs"
    ]
    assert (pair["annotators"], pair["exact"]) == (["Ben B", "ana"], 1)


def test_a_torn_last_line_is_reported_and_spoils_no_other(project, log):
    review(project, log, answers=[1, 2, 3])
    file = project.path / "annotations.jsonl"
    file.write_bytes(file.read_bytes()[:-20])
    assert "line 3" in review(project, log, answers=[3]).err
    review(project, log, answers=[1, 2, 3], annotator="ben")
    done = project.evalstand("agreement", "--output", "json")
    assert (done.code, done.json["criteria"]["helpfulness"]["items"]) == (0, 3)
    assert "line 3" in done.json["notes"][0]


def test_a_spreadsheet_is_imported_once_and_only_if_every_row_is_sound(project):
    sheet = "Question,Response,Rater,Rating,Notes\nq1,,ana,4,fine\nq2,r2,ana,,\nq3,r3,ana,{}\n"
    project.write("sheet.csv", sheet.format("7,"))
    refused = project.evalstand("review", "--import", "sheet.csv")
    assert refused.code == 4 and "line 4" in refused.err and read_labels(project) == []
    project.write("sheet.csv", sheet.format("2.0,"))
    for added in (2, 0):
        assert (
            project.evalstand("review", "--import", "sheet.csv", "--output", "json").json["imported"] == added
        )
    assert [(it["response"], it["score"]) for it in read_labels(project)] == [("", 4), ("r3", 2)]


def test_reviewing_the_labels_file_deals_out_the_items_of_the_others(project):
    write_lines(project, "annotations.jsonl", labels_of("ben", [1, 2]) + labels_of("cy", [1, 2]))
    done = review(project, "annotations.jsonl", "--output", "json", answers=[1, 1, 1])
    assert (done.json["labelled"], sorted(asked(project, "ana"))) == (2, [0, 1])


@pytest.mark.parametrize("file", ["annotations.jsonl", "export.jsonl"])
def test_a_teammate_who_reviews_a_file_is_asked_about_the_same_criterion(project, provider, file):
    judge_by(provider, lambda _: 2)
    write_eval(project, cases=2, scorers=TONE)
    project.run()
    project.write("export.jsonl", project.evalstand("export", "last").out)
    review(project, answers=[1, 9], annotator="ben")
    review(project, file, answers=[1, 9])
    assert [it["criterion"] for it in read_labels(project)] == ["tone"] * 4


def test_keys_and_escapes_in_a_log_reach_neither_the_labels_nor_the_screen(project, provider):
    write_lines(project, "log.jsonl", [{"question": "\x1b[2Jhi", "response": f"my key is {KEY}"}])
    done = review(project, "log.jsonl", answers=[1])
    assert "\x1b" not in done.out and KEY not in done.out + json.dumps(read_labels(project))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no runs yet"),
        (["missing.jsonl"], "missing.jsonl"),
        (["log.jsonl", "--sample", "0"], "--sample"),
        (["log.jsonl", "--labels", "labels.csv"], "JSON Lines"),
    ],
)
def test_what_cannot_be_reviewed_is_refused(project, log, arguments, cause):
    done = review(project, *arguments, answers=[4])
    assert done.code == 4 and cause in done.err, done


CHECK = """
import asyncio
from evalstand import Rubric, acheck, check
tone = Rubric("tone", "How polite it is.", {1: "Rude words.", 5: "Kind words."})
pair = "question 1", "a response that is long enough"
first, second = check(*pair, human=True), asyncio.run(acheck(*pair, human=True, criteria=tone))
for checked in first, second, check(*pair, human=True):
    print("=>", checked.status, checked.layer, checked.scores[-1].name)
"""


def test_check_passes_at_four_and_leaves_less_or_no_answer_for_review(project, provider):
    judge_by(provider, lambda _: 5)
    done = project.python("-c", CHECK, input="9\n4 fine\n3\n", env={"USER": "ana"})
    outcomes = [line.split("=> ")[1] for line in done.out.splitlines() if "=> " in line]
    assert outcomes == ["PASS human human", "REVIEW human human", "REVIEW human completeness"], done
    assert "That is not a score" in done.out and "Kind words." in done.out
    assert [(it["criterion"], it["score"]) for it in read_labels(project)] == [
        ("helpfulness", 4),
        ("tone", 3),
    ]


def test_a_fresh_clone_is_pointed_to_its_labels_file(project):
    assert "evalstand review" not in review(project, answers=[]).err
    write_lines(project, "annotations.jsonl", labels_of("ben", [4, 2]))
    assert "`evalstand review annotations.jsonl`" in review(project, answers=[]).err
