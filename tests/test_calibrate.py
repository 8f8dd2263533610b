"""`evalstand calibrate`, a judge's standing, and the human-corrected mean."""

import sqlite3
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest
from judging import rated, sections
from labelling import judge_by, labels_of, number, read_labels, review, write_eval, write_lines
from mock_provider import Reply

PEOPLE = [5, 4, 3, 4, 5, 2, 3, 4, 1, 4]
JUDGE = [5, 4, 4, 4, 5, 2, 3, 4, 4, 3]


@pytest.fixture
def labelled(project, provider):
    write_lines(project, "annotations.jsonl", labels_of("ana", PEOPLE, expected="the reference"))
    judge_by(provider, lambda n: JUDGE[n % 10])


def calibrate(project, *flags):
    return project.evalstand("calibrate", "--output", "json", *flags)


def tone(best="Kind.", more=""):
    return f'judge(rubric=Rubric("tone", "Politeness.", {{1: "Rude.", 5: "{best}"}}), {more})'


def judge_of(done, name="helpfulness"):
    return done.run["scorers"][name]["judge"]


def test_the_figures_are_those_of_scipy_and_an_error_at_the_limit_is_no_drift(project, provider, labelled):
    from scipy.stats import spearmanr
    from sklearn.metrics import cohen_kappa_score

    done = calibrate(project)
    found = done.json["criteria"]["helpfulness"]
    assert (done.code, found["items"], found["drifted"], found["ceiling"]) == (0, 10, False, None), done
    kappa = cohen_kappa_score(PEOPLE, JUDGE, weights="quadratic", labels=range(1, 6))
    wanted = [0.3, 0.5, spearmanr(PEOPLE, JUDGE).statistic, kappa]
    assert [found[key] for key in ("bias", "mae", "spearman", "kappa_quadratic")] == pytest.approx(
        wanted, abs=1e-9
    )
    assert (found["misses"][0]["reasoning"], found["confusion"]["counts"][0]) == (
        "reasoning 8",
        [0, 0, 0, 1, 0],
    )
    assert sections(provider.requests[0])["reference_answer"] == "the reference"
    drifted = project.evalstand("calibrate", "--max-drift", "0.4")
    assert drifted.code == 1 and "has drifted" in drifted.out and "reasoning 8" in drifted.out
    assert len(provider.requests) == 20, "nothing comes from the cache"
    assert [it["drifted"] for it in calibrate(project, "--history").json["calibrations"]] == [True, False]
    assert project.history() == []


def test_the_agreement_between_people_is_the_ceiling(project, labelled):
    write_lines(project, "annotations.jsonl", labels_of("ana", PEOPLE) + labels_of("ben", JUDGE))
    found = calibrate(project).json["criteria"]["helpfulness"]
    assert (found["mae"], found["ceiling"]["mae"], found["ceiling"]["items"]) == (0.25, 0.5, 10)


def test_it_sends_what_the_python_eval_sends_and_runs_no_task(project, provider, labelled):
    write_eval(project, cases=1, scorers=tone(more='model="gpt-6-sol", max_tokens=77, name="manners"'))
    labels = labels_of("ana", [5, 4], criterion="tone", expected="reference 0")
    write_lines(project, "annotations.jsonl", labels)
    project.run()
    assert calibrate(project).json["criteria"]["tone"]["model"] == "gpt-6-sol"
    by_run, by_calibration = (it for it in provider.requests if "question 0" in it.prompt)
    assert len(provider.requests) == 3
    assert by_calibration.body == by_run.body
    assert judge_of(project.run(), "manners")["standing"]["status"] == "too_few_labels"


def test_every_judge_of_a_criterion_is_held_to_the_limit(project, provider, labelled):
    write_eval(project, scorers='helpfulness, judge(criteria=["accuracy"], model="gpt-5")')
    project.write(
        "b_eval.yaml",
        "name: b\ncases: [{input: x}]\ntask: {command: [cat]}\nscorers: [{helpfulness: {model: gpt-6-sol}}]",
    )
    good = provider.answer
    provider.answer = lambda request: rated(1) if request.model == "gpt-6-sol" else good(request)
    done = calibrate(project)
    found = done.json["criteria"]["helpfulness"]
    assert (done.code, found["model"], found["spearman"]) == (1, "gpt-6-sol", None)
    assert [it["model"] for it in found["judges"]] == ["gpt-6-luna", "gpt-6-sol"]


def test_candidates_rank_by_error_and_then_price_and_get_no_other_providers_key(project, provider, labelled):
    write_eval(project, scorers='helpfulness(api_key="sk-own-0123456789abcdef")')
    good = provider.answer
    provider.answer = lambda request: rated(1) if "claude" in request.model else good(request)
    done = calibrate(project, "--model=anthropic/claude-haiku-4-5", "--model=gpt-6-sol", "--model=gpt-6-luna")
    judges = done.json["criteria"]["helpfulness"]["judges"]
    assert [it["model"] for it in judges] == ["gpt-6-luna", "gpt-6-sol", "anthropic/claude-haiku-4-5"]
    assert done.code == 0 and 0 < judges[0]["usage"]["cost_usd"] < judges[1]["usage"]["cost_usd"]
    assert {it.model for it in provider.requests if "sk-own" in str(it.headers)} == {
        "gpt-6-sol",
        "gpt-6-luna",
    }


def test_a_judge_that_fails_on_some_items_is_not_calibrated(project, provider, labelled):
    good = provider.answer
    provider.answer = lambda request: Reply("no idea") if "question 8" in request.prompt else good(request)
    done = calibrate(project)
    assert (done.code, done.json["criteria"]["helpfulness"]["errors"]) == (2, 1) and "no idea" in done.err
    assert calibrate(project, "--history").json["calibrations"] == []
    assert calibrate(project, "--max-error-rate", "0.1").code == 0


def test_one_label_calibrates_nothing(project, labelled):
    write_eval(project, cases=1)
    write_lines(project, "annotations.jsonl", labels_of("ana", [5]))
    done = calibrate(project)
    assert done.code == 2 and "one labelled item" in done.err
    assert judge_of(project.run())["standing"]["status"] == "never_calibrated"


def test_a_judge_is_not_called_calibrated_on_a_few_labels(project, labelled):
    write_eval(project, cases=1)
    done = project.evalstand("calibrate")
    assert done.code == 0 and "10 labelled items are too few" in done.out, done
    assert judge_of(project.run())["standing"]["text"] == "too few labels to tell: 10 of 20"


def test_nothing_is_judged_without_the_projects_rubric(project, provider, labelled):
    project.eval("raise ValueError('broken')")
    done = calibrate(project)
    assert done.code == 2 and "broken" in done.err
    write_eval(project)
    write_lines(project, "annotations.jsonl", labels_of("ana", PEOPLE, criterion="tone"))
    done = calibrate(project)
    assert done.code == 2 and "`tone` is not the criterion of a rubric" in done.err
    assert provider.requests == []


def test_the_standing_is_beside_the_mean_in_every_report(project, labelled):
    write_lines(project, "annotations.jsonl", labels_of("ana", PEOPLE * 2))
    write_eval(project, cases=2, scorers="no_refusal, length, no_invented_links, basic_checks, helpfulness")
    assert "never calibrated" in project.evalstand("run").out
    assert calibrate(project).code == 0
    commands = [["run"], ["run", "--no-store"], ["run", "--output", "markdown"], ["show"], ["compare"]]
    for done in [*(project.evalstand(*command) for command in commands), project.pytest()]:
        assert "calibrated on 20 items" in done.out, done
    assert project.evalstand("history").out.count("  calibrated") == 4
    assert "judge" not in project.run().run["scorers"]["no_refusal"]


def test_a_calibration_goes_stale_with_the_model_the_rubric_or_time(project, labelled):
    write_lines(project, "annotations.jsonl", labels_of("ana", PEOPLE * 2, criterion="tone"))
    write_eval(project, cases=1, scorers=tone())

    def standing(*flags):
        return judge_of(project.run(*flags), "tone")["standing"]["text"]

    calibrate(project, "--max-drift", "0.1")
    assert standing().startswith("drifted")
    calibrate(project)
    assert standing("--judge-model", "gpt-6-sol") == "stale: the model changed from gpt-6-luna"
    for days, text in [(29, "calibrated on 20 items: error 0.50"), (31, "stale: calibrated 31 days ago")]:
        then = (datetime.now(timezone.utc) - timedelta(days=days)).isoformat()
        with closing(sqlite3.connect(project.path / ".evalstand/history.sqlite")) as history, history:
            history.execute("UPDATE calibrations SET record = json_set(record, '$.calibrated_at', ?)", [then])
        assert standing().startswith(text)
    write_eval(project, cases=1, scorers=tone("Very kind."))
    assert standing() == "stale: the rubric changed"


def test_only_a_random_sample_of_the_run_corrects_its_mean(project, provider):
    import numpy as np
    from ppi_py import ppi_mean_ci

    def of_judge(n):
        return 2 + n % 4

    def of_people(n):
        return max(1, of_judge(n) - n % 3)

    def label(*flags):
        """Finds the order as someone who scores 1, and then gives each item its rating."""
        review(project, "--labels", "order.jsonl", "--again", *flags, answers=[1] * 30)
        order = [number(it["question"]) for it in read_labels(project, "order.jsonl")]
        (project.path / "order.jsonl").unlink()
        known = {number(it["question"]) for it in read_labels(project)}
        review(project, *flags, answers=[of_people(n) for n in order if n not in known])
        return order

    def corrected():
        return judge_of(project.evalstand("show", "--output", "json"))["corrected"]

    judge_by(provider, of_judge)
    write_eval(project, cases=120)
    project.run()
    label("--pick", "failures")
    assert corrected() is None
    sample = label()
    rest = [of_judge(n) for n in range(120) if n not in sample]
    lists = [of_people(n) for n in sample], [of_judge(n) for n in sample], rest
    wanted = np.ravel(ppi_mean_ci(*(np.array(it, dtype=float) for it in lists), alpha=0.05))
    assert (corrected()["labelled"], corrected()["ci95"]) == (30, pytest.approx(wanted, abs=1e-9))
    assert "human-corrected" in project.evalstand("show").out
    assert judge_of(project.run())["corrected"] is None


@pytest.mark.parametrize("rating", [lambda n: 5, lambda n: 4 if n == 0 else 5], ids=["constant", "blind"])
def test_a_judge_that_likes_everything_is_not_to_be_trusted(project, provider, rating):
    write_lines(project, "annotations.jsonl", labels_of("ana", [5] * 27 + [1] * 3))
    write_eval(project, cases=1)
    judge_by(provider, rating)
    done = project.evalstand("calibrate")
    assert done.code == 1 and "no better than chance" in done.out and "Passed" not in done.out, done
    assert calibrate(project).json["criteria"]["helpfulness"]["no_better_than_chance"]
    assert judge_of(project.run())["standing"]["status"] == "no_better_than_chance"
    for output in ("terminal", "markdown"):
        assert "no better than chance on 30 items" in project.evalstand("run", "--output", output).out


@pytest.mark.parametrize(
    ("ratings", "standing"),
    [
        ([(1, 1)] * 2 + [(5, 5)] * 17 + [(5, 4)] * 5 + [(4, 5)] * 5 + [(4, 4)], "calibrated"),
        ([(5, 5)] * 26 + [(1, 5)] * 3 + [(4, 4)], "no_better_than_chance"),
        ([(5, 5)] * 4 + [(4, 5)], "too_few_labels"),
    ],
)
def test_a_judges_standing_follows_the_bad_items_and_not_the_order_of_the_good(
    project, provider, ratings, standing
):
    write_lines(project, "annotations.jsonl", labels_of("ana", [person for person, _ in ratings]))
    write_eval(project, cases=1)
    judge_by(provider, lambda n: ratings[n][1])
    assert calibrate(project).code == (1 if standing == "no_better_than_chance" else 0)
    assert judge_of(project.run())["standing"]["status"] == standing


def test_a_candidate_that_finds_the_bad_items_beats_a_flatterer_with_a_smaller_error(project, provider):
    write_lines(project, "annotations.jsonl", labels_of("ana", [5] * 29 + [1]))

    def answer(request):
        n = number(sections(request)["question"])
        return rated(5 if request.model == "gpt-6-luna" else 1 if n == 29 else 4 if n < 6 else 5)

    provider.answer = answer
    done = project.evalstand("calibrate", "--model=gpt-6-luna", "--model=gpt-6-sol")
    assert "Passed" in done.out and "gpt-6-luna tells good from bad no better" in done.out, done


def test_a_judge_without_a_rubric_says_that_it_cannot_be_calibrated(project, provider):
    write_eval(project, cases=1, scorers="factuality")
    provider.answer = lambda request: {"reasoning": "the same", "choice": "C"}
    assert judge_of(project.run(), "factuality")["standing"]["status"] == "cannot_be_calibrated"
    for name in ("factuality", "faithfulness"):
        done = review(project, "--criterion", name, answers=[])
        assert done.code == 4 and "cannot be reviewed" in done.err and "did you mean" not in done.err, done
