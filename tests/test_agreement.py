"""`evalstand agreement`, against reference values."""

import csv
import json
import random

import pytest
from labelling import labels_of, read_labels, write_lines

A, B = [5, 4, 3, 4, 5, 2, 3, 4, 5, 4], [5, 4, 4, 4, 5, 3, 3, 4, 5, 3]


def agreement(project, labels, *flags):
    write_lines(project, "annotations.jsonl", labels)
    return project.evalstand("agreement", *flags), project.evalstand("agreement", "--output", "json", *flags)


def test_the_reference_pair_is_moderate_and_needs_sharper_levels(project):
    shown, done = agreement(project, labels_of("a", A) + labels_of("b", B))
    criterion = done.json["criteria"]["helpfulness"]
    (pair,) = criterion["pairs"]
    assert (done.code, criterion["items"], pair["annotators"]) == (0, 10, ["a", "b"])
    assert [pair["kappa"], pair["kappa_quadratic"], pair["exact"]] == pytest.approx([13 / 23, 0.8, 0.7])
    assert pair["confusion"]["counts"][2] == [0, 0, 1, 1, 0]
    assert [it["question"] for it in criterion["disagreements"]] == ["question 2", "question 5", "question 9"]
    assert all(text in shown.out for text in ("0.565", "moderate", "sharper", "question 5"))
    assert "sharper" not in agreement(project, labels_of("a", A) + labels_of("b", A))[0].out


def test_weights_use_the_whole_scale(project):
    _, done = agreement(project, labels_of("a", [1, 2, 5, 5, 2, 1]) + labels_of("b", [2, 5, 5, 2, 2, 1]))
    assert done.json["criteria"]["helpfulness"]["pairs"][0]["kappa_quadratic"] == pytest.approx(
        0.41237113402061865
    )


def test_the_intervals_are_those_of_statsmodels(project):
    from statsmodels.stats.inter_rater import cohens_kappa

    draw = random.Random(1)
    a = draw.choices(range(1, 6), k=60)
    b = [min(5, max(1, it + draw.choice([-1, 0, 0, 1, 2]))) for it in a]
    _, done = agreement(project, labels_of("a", a) + labels_of("b", b))
    (pair,) = done.json["criteria"]["helpfulness"]["pairs"]
    for key, weights in [("kappa_ci95", None), ("kappa_quadratic_ci95", "quadratic")]:
        wanted = cohens_kappa(pair["confusion"]["counts"], wt=weights)
        assert pair[key] == pytest.approx([wanted.kappa_low, wanted.kappa_upp], abs=1e-9)


@pytest.mark.parametrize(
    ("labels", "code", "message"),
    [
        (labels_of("a", A), 2, "Only one annotator"),
        (labels_of("a", A)[:5] + labels_of("b", B)[5:], 2, "do not overlap"),
        (labels_of("a", [4] * 5) + labels_of("b", [4] * 5), 2, "kappa is undefined"),
        (labels_of("a", [4] * 5) + labels_of("b", [4, 4, 4, 4, 5]), 0, "one of them gave every item"),
        (labels_of("a", [4]) + labels_of("b", [5]), 2, "too few"),
        (labels_of("a", A) + labels_of("b", [*A[:9], 7]), 2, "line 20: the score 7 is off the scale"),
        (labels_of("a", A) + labels_of("b", [*A[:9], "NaN"]), 2, "not a whole number"),
        (labels_of("a", A) + labels_of("b", [*A[:9], True]), 2, "not a whole number"),
        ([{"question": "q", "response": "r", "score": 1}], 4, "no `annotator`"),
        ([], 4, "no label"),
    ],
)
def test_bad_input_gets_a_plain_message_and_no_wrong_word(project, labels, code, message):
    shown, done = agreement(project, labels)
    assert (shown.code, done.code) == (code, code)
    assert message in " ".join(shown.text.split()), shown
    assert "poor" not in shown.text + done.text and "NaN" not in shown.text.replace("`NaN`", "")


def test_criteria_stay_apart_and_a_later_label_replaces_the_earlier(project):
    first = labels_of("b", [1] * 10) + labels_of("a", A) + labels_of("b", A)
    _, done = agreement(
        project, first + labels_of("a", A, criterion="tone") + labels_of("b", B, criterion="Tone")
    )
    assert {name.lower(): it["pairs"][0]["exact"] for name, it in done.json["criteria"].items()} == {
        "helpfulness": 1,
        "tone": 0.7,
    }


def test_on_hanna_it_matches_the_reference_and_warns(project, public_data):
    with open(public_data / "hanna/ratings.csv", encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["rater_kind"] == "human"]
    lines = ["{item_id},story,{criterion},{rater},{score}\n".format(**row) for row in rows]
    project.write("hanna.csv", "question,response,criterion,annotator,score\n" + "".join(lines))
    found = project.evalstand("agreement", "hanna.csv", "--output", "json").json["criteria"]
    reference = json.loads((public_data / "hanna/reference.json").read_text())["criteria"]
    assert set(found) == set(reference)
    for name, wanted in reference.items():
        assert found[name]["alpha"] == pytest.approx(wanted["alpha"]["ordinal"], abs=1e-9)
        kappas = [it[key] for it in found[name]["pairs"] for key in ("kappa", "kappa_quadratic")]
        assert kappas == pytest.approx(
            [it[key] for it in wanted["cohen"].values() for key in ("unweighted", "quadratic")], abs=1e-9
        )
    assert project.evalstand("agreement", "hanna.csv").out.count("The people do not agree") == 6


@pytest.mark.parametrize("spelling", ["ZOÉ LI", "Zoe\u0301 Li", "Zoé\u00a0 Li"])
def test_another_spelling_of_a_name_is_not_a_second_person(project, spelling):
    done = agreement(project, labels_of("Zoé Li", A) + labels_of(spelling, B))[1]
    assert (done.code, done.json["criteria"]["helpfulness"]["annotators"]) == (2, ["Zoé Li"])
    again = project.evalstand("review", "annotations.jsonl", "--annotator", spelling, input="")
    assert "Zoé Li has labelled" in again.out + again.err and "10 of 10" in again.out + again.err


@pytest.mark.parametrize("time", ["2026-11-23", "2026-11-23 10:30", "2026-11-23T10:30:00Z"])
def test_a_spreadsheets_times_are_read_and_its_corrections_are_imported(project, time):
    def imported(*scores):
        rows = "".join(f"q,r,ana,{score},{time}\n" for score in scores)
        project.write("sheet.csv", "question,response,annotator,score,labelled_at\n" + rows)
        assert project.evalstand("review", "--import", "sheet.csv").code == 0
        return [label["score"] for label in read_labels(project)]

    assert imported(5, 2) == imported(2) == [2]
    assert imported(1) == imported(1) == [2, 1]
    assert imported(3) == [2, 1, 3]


def test_a_file_of_only_bad_rows_is_to_be_corrected(project):
    shown = agreement(project, labels_of("a", ["good"]))[0]
    assert shown.code == 4 and "correct its rows" in shown.err and "line 1" in shown.err


def test_labels_pair_up_whatever_an_editor_did_to_spaces_and_accents(project):
    first, second = labels_of("a", A, criterion="Élan"), labels_of("b", B, criterion="e\u0301lan")
    first[0]["response"], second[0]["response"] = "au café", "au\u00a0cafe\u0301"
    (criterion,) = agreement(project, first + second)[1].json["criteria"].values()
    assert criterion["items"] == 10


def test_no_label_is_added_to_a_file_in_utf_16(project):
    file = write_lines(project, "annotations.jsonl", labels_of("a", A))
    file.write_bytes(before := file.read_text().encode("utf-16"))
    done = project.evalstand("review", "annotations.jsonl", "--annotator", "b", input="3\n")
    assert (done.code, "UTF-8" in done.err, file.read_bytes()) == (4, True, before), done
