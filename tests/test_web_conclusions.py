"""The pages conclude what the terminal does."""

import re
import signal
import sqlite3
import sys
import time
from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest
from judging import rated
from labelling import judge_by, labels_of, write_eval, write_lines
from playwright.sync_api import expect
from web import GATED

TONES = {
    "Passed": "passed",
    "Measured": "scored",
    "Failed": "failed",
    "Not measured": "error",
    "Inconclusive": "error",
    "Interrupted": "error",
    "Refused": "failed",
}

FALLING = """
import os
WRONG, RAISE = (int(os.environ.get(name, 0)) for name in ("WRONG", "RAISE"))

def task(n):
    if n < RAISE:
        raise ValueError("down")
    return -1 if n < WRONG else n

cases = [Case(f"c{{n}}", n, n) for n in range({cases})]
evaluate(name="e", cases=cases, task=task, scorers=[{scorer}], {more})
"""


def falling(project, cases=80, scorer="exact", more=""):
    project.eval(FALLING.format(cases=cases, scorer=scorer, more=more))


def printed_conclusion(printed):
    """The word and the reasons with which a terminal ends."""
    *_, last = re.finditer(rf"^({'|'.join(TONES)})(?: \(exit \d+\))?(?:: (.*)|((?:\n  .*)+))$", printed, re.M)
    return last[1], [line.strip().replace("`", "") for line in (last[2] or last[3]).strip().split("\n")]


def expect_conclusion(page, url, printed):
    word, reasons = printed_conclusion(printed)
    page.goto(url)
    expect(page.locator(f".verdict.{TONES[word]} h2")).to_have_text(word)
    expect(page.locator(".verdict .reason")).to_have_text(reasons)
    return word


@pytest.mark.parametrize(
    ("shape", "flags", "env", "code", "word"),
    [
        ({}, "", {}, 0, "Passed"),
        ({}, "--max-error-rate 0.5", {"RAISE": "4"}, 0, "Passed"),
        ({"scorer": "lambda output: 0.5"}, "", {}, 0, "Measured"),
        ({}, "--shard 1/2", {}, 0, "Measured"),
        ({}, "", {"WRONG": "1"}, 1, "Failed"),
        ({}, "-x --concurrency 1", {"WRONG": "1"}, 1, "Failed"),
        ({}, "--baseline last", {"WRONG": "30"}, 1, "Failed"),
        ({}, "--baseline last --stop-early --concurrency 1", {"WRONG": "80"}, 1, "Failed"),
        ({"cases": 600}, "--baseline last --quick", {}, 0, "Passed"),
        ({}, "--baseline last", {"RAISE": "40"}, 2, "Not measured"),
        ({}, "--baseline last --settle 1", {"WRONG": "5"}, 3, "Inconclusive"),
        ({}, "--baseline last --settle 1 --allow-inconclusive", {"WRONG": "5"}, 0, "Passed"),
    ],
)
def test_a_runs_page_and_its_reports_end_as_the_terminal_does(
    page, project, serve, shape, flags, env, code, word
):
    falling(project, **shape)
    project.run()
    done = project.evalstand("run", *flags.split(), "--html", "run.html", env=env)
    assert done.code == code, done
    assert expect_conclusion(page, (project.path / "run.html").as_uri(), done.out) == word
    shown = project.evalstand("show", "--html", "show.html").out
    assert expect_conclusion(page, (project.path / "show.html").as_uri(), shown) == word
    assert expect_conclusion(page, f"{serve.url}/runs/last", shown) == word
    if "--baseline" in flags:
        page.get_by_role("link", name="Against its baseline").click()
        expect(page.locator(".headline")).to_be_visible()
        expect_conclusion(page, page.url, shown)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_an_interrupted_run_is_no_pass_on_its_page_or_in_show(page, project, serve):
    project.eval(GATED)
    process = project.start("run", "--concurrency", "1", "--max-error-rate", "0.9")
    while [run["total"] for run in serve.api("/runs")["runs"]] != [2]:
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    printed = process.communicate()[0]
    assert process.returncode == 130
    for text in (printed, project.evalstand("show").out):
        assert expect_conclusion(page, f"{serve.url}/runs/last", text) == "Interrupted"


def test_a_race_names_its_winner_and_a_dropped_variant_is_no_pass(page, project, serve):
    project.eval("""
        evaluate(name="v", cases=[Case(f"c{n}", n, n) for n in range(400)], scorers=[exact],
                 task=lambda n, add: n + add, variants={"good": {"add": 0}, "bad": {"add": 1}})
    """)
    done = project.evalstand("run", "--race", "--concurrency", "1", "--html", "r.html")
    headline = re.search("The winner is good.*", done.out)[0]
    expect_conclusion(page, (project.path / "r.html").as_uri(), done.out)
    expect(page.locator("main")).to_contain_text(headline)
    dropped = serve.api("/runs/variant:bad")["id"]
    shown = project.evalstand("show", dropped).out
    assert expect_conclusion(page, f"{serve.url}/runs/{dropped}", shown) == "Measured"
    expect(page.locator(".verdict")).to_contain_text(headline)
    expect(page.locator("h1")).to_contain_text("dropped after")


def test_the_report_of_a_refused_command_says_so(page, project):
    falling(project)
    done = project.evalstand("run", "--baseline", "last", "--html", "run.html")
    assert done.code == 4
    assert expect_conclusion(page, (project.path / "run.html").as_uri(), done.out + done.err) == "Refused"


@pytest.mark.parametrize(
    ("shape", "env", "code", "badge"),
    [
        ({}, {}, 0, "pass"),
        ({}, {"WRONG": "30"}, 1, "regression"),
        ({"cases": 400, "more": "gate=Gate(tolerance=0.01)"}, {"WRONG": "16"}, 1, "regression"),
        ({"more": "gate=Gate(require_improvement=True, baseline='last')"}, {}, 1, "failed"),
        ({}, {"RAISE": "40"}, 2, "not measured"),
        ({}, {"RAISE": "80"}, 2, "not measured"),
        ({}, {"WRONG": "5"}, 3, "inconclusive"),
    ],
)
def test_compare_ends_as_the_command_does(page, project, serve, shape, env, code, badge):
    falling(project, cases=shape.get("cases", 80))
    project.run()
    falling(project, **shape)
    project.run(env=env)
    done = project.evalstand("compare", "--html", "both.html")
    assert done.code == code, done
    for url in ((project.path / "both.html").as_uri(), f"{serve.url}/compare"):
        expect_conclusion(page, url, done.out)
        expect(page.locator(".columns thead .badge").nth(1)).to_have_text(badge)
    if "RAISE" in env:
        page.get_by_role("link", name=f"See the {env['RAISE']} errors").last.click()
        expect(page.locator(".results .badge.error")).to_have_count(min(50, int(env["RAISE"])))


def test_a_baseline_that_history_lacks_is_shown_as_the_gate_found_it(page, project, serve):
    falling(project)
    project.evalstand("baseline", "save", "--to", "base.json", "--db", "other.db")
    assert project.run("--baseline", "base.json", env={"WRONG": "30"}).code == 1
    expect_conclusion(page, f"{serve.url}/compare?after=last", project.evalstand("show").out)
    expect(page.locator(".paired").first).to_have_text("On the 80 cases in both: 100.0% → 62.5% −37.5 pt")


def test_compare_starts_on_the_variants_of_the_last_command(page, project, serve):
    def run(*flags, **rights):
        project.eval(f"""
            evaluate(name="v", cases=[Case(f"c{{n}}", n, n) for n in range(40)], scorers=[exact],
                     task=lambda n, right: n if n < right else -1,
                     variants={{name: {{"right": right}} for name, right in {rights}.items()}})
        """)
        ids = {it["variant"]: it["id"] for it in project.run(*flags).json["runs"]}
        page.goto(f"{serve.url}/compare")
        return ids

    run(old=4, a=36, b=30)
    last = run(a=20, b=30)
    expect(page).to_have_url(f"{serve.url}/compare?before={last['a']}&after={last['b']}")
    alone = run(a=4)
    expect(page).to_have_url(f"{serve.url}/compare?before={last['a']}&after={alone['a']}")
    gated = run("--baseline", "variant:b", a=20, b=30)
    expect(page).to_have_url(f"{serve.url}/compare?before={gated['b']}&after={gated['a']}")


def test_a_change_against_a_sample_stands_beside_the_figures_that_it_is_of(page, project, serve):
    falling(project, cases=40)
    whole = project.run(env={"WRONG": "13"}).run["id"]
    sample = project.run("--sample", "10", env={"WRONG": "20"}).run["id"]
    rate = project.evalstand("compare", whole, sample, "--output", "json").json["comparisons"][0]["pass_rate"]
    page.goto(f"{serve.url}/compare?before={whole}&after={sample}")
    row = page.locator(".columns tr", has_text="Pass rate")
    expect(row.locator("strong")).to_have_text(["67.5%", f"{rate['after']:.1%}"])
    expect(row.locator(".paired")).to_contain_text(
        f"10 cases in both: {rate['before']:.1%} → {rate['after']:.1%}"
    )
    expect(row.locator(".score")).to_have_count(1)


def test_a_case_that_got_worse_has_its_expected_value_and_the_judges_reason(page, project, provider, serve):
    write_eval(project, cases=1)
    for rating in (5, 1):
        provider.answer = lambda request, rating=rating: rated(rating, f"Worth {rating}.")
        project.run("--cache", "none")
    page.goto(f"{serve.url}/compare")
    expect(page.locator(".flip .text")).to_have_text(
        ["response 0", "response 0", "reference 0", "helpfulness: Worth 1."]
    )


def test_variants_are_placed_by_quality_and_cost_and_an_unknown_cost_is_not_zero(
    page, project, provider, serve
):
    provider.answer = lambda request: "yes" if request.model == "gpt-4o" or "1" in request.prompt else "no"
    project.eval("""
        from evalstand import llm
        models = {"small": "gpt-4o-mini", "large": "gpt-4o", "own": "openai/unlisted"}
        evaluate(name="v", cases=[Case(f"c{n}", f"q{n}", "yes") for n in range(4)], scorers=[exact],
                 task=lambda q, model: llm.call(model, [{"role": "user", "content": q}]).text,
                 variants={name: {"model": model} for name, model in models.items()})
    """)
    project.run("--html", "r.html")
    for url in ((project.path / "r.html").as_uri(), f"{serve.url}/compare"):
        page.goto(url)
        expect(page.locator(".tradeoff li")).to_contain_text(["25.0% for $", "100.0% for $", "so not drawn"])
        small, large = (point.bounding_box() for point in page.locator(".scatter .point").all())
        assert small["x"] < large["x"] and small["y"] > large["y"]
        page.locator(".scatter .point").last.click()
        expect(page.locator("h1")).to_contain_text("v large")


def tone(best="Kind."):
    return f'judge(rubric=Rubric("tone", "Politeness.", {{1: "Rude.", 5: "{best}"}}))'


MIXED = [(1, 1), (3, 3), (5, 5), (4, 5)] * 5


@pytest.mark.parametrize(
    ("status", "ratings", "since", "colour"),
    [
        ("calibrated", MIXED, "", "passed"),
        ("too_few_labels", MIXED[:3], "", "error"),
        ("drifted", [(1, 5), (5, 5)] * 10, "", "failed"),
        ("no_better_than_chance", [(5, 5)] * 27 + [(1, 5)] * 3, "", "failed"),
        ("stale", MIXED, "154 days", "error"),
        ("stale", MIXED, "an edit", "error"),
        ("stale", MIXED, "another model", "error"),
        ("never_calibrated", [], "", "error"),
        ("cannot_be_calibrated", [], "", "scored"),
    ],
)
def test_each_standing_is_that_of_the_terminal(
    page, project, provider, serve, status, ratings, since, colour
):
    write_eval(project, cases=1, scorers=tone())
    judge_by(provider, lambda n: ratings[n][1] if ratings else 3)
    write_lines(project, "annotations.jsonl", labels_of("ana", [it for it, _ in ratings], criterion="tone"))
    calibrated = ratings and project.evalstand("calibrate", "--output", "json").json
    if since == "154 days":
        then = (datetime.now(timezone.utc) - timedelta(days=154)).isoformat()
        with closing(sqlite3.connect(project.path / ".evalstand/history.sqlite")) as history, history:
            history.execute("UPDATE calibrations SET record = json_set(record, '$.calibrated_at', ?)", [then])
    if since == "an edit":
        write_eval(project, cases=1, scorers=tone("Very kind."))
    if status == "cannot_be_calibrated":
        write_eval(project, cases=1, scorers="factuality")
        provider.answer = lambda request: {"reasoning": "the same", "choice": "C"}
    (scorer,) = (
        project.run(*["--judge-model", "gpt-6-sol"] * (since == "another model")).run["scorers"].values()
    )
    standing = scorer["judge"]["standing"]
    assert standing["status"] == status and standing["text"] in project.evalstand("show").out

    page.goto(f"{serve.url}/runs/last")
    expect(page.locator(f".figures .toned.{colour}")).to_have_text(standing["text"])
    page.goto(f"{serve.url}/review/calibration")
    expect(page.locator(f".standing.{colour}")).to_have_text(standing["text"])
    expect(page.locator("main .passed")).to_have_count(3 * (status == "calibrated"))
    if calibrated:
        warnings = [it["message"] for it in calibrated["findings"]] + calibrated["notes"]
        expect(page.locator(".warnings .notice")).to_have_text([it.replace("`", "") for it in warnings])


def test_candidate_judges_are_ranked_and_priced_as_by_calibrate(page, project, provider, serve):
    write_lines(project, "annotations.jsonl", labels_of("ana", [4] * 20))
    ratings = {"gpt-4o": 4, "gpt-4o-mini": 4, "gpt-6-luna": 2}
    provider.answer = lambda request: rated(ratings[request.model])
    printed = project.evalstand("calibrate", "--max-drift=0.75", *(f"--model={it}" for it in ratings)).out
    ranked = re.findall(r"^  (gpt\S+) +20 .*?(\$[\d.]+)", printed, re.M)
    assert [model for model, _ in ranked] == ["gpt-4o-mini", "gpt-4o", "gpt-6-luna"]
    page.goto(f"{serve.url}/review/calibration")
    rows = [re.compile(rf"^{model}(calibrated|drifted).*0\.75.*{re.escape(cost)}") for model, cost in ranked]
    expect(page.locator(".ranking tbody tr")).to_have_text(rows)
    page.get_by_role("button", name="gpt-6-luna").click()
    expect(page.locator(".warnings")).to_contain_text("2.00 points against the 0.75 allowed")


def against_a_commit(project, then, now, variants=""):
    project.eval(f"""
        from app import RIGHT
        evaluate(name="e", cases=[Case(f"c{{n}}", n, n) for n in range(40)], scorers=[exact],
                 task=lambda n, at=0: n if n < RIGHT[at] else -1, {variants})
    """)
    project.write("app.py", f"RIGHT = {then}")
    project.git("init", "-b", "main")
    project.git("add", ".")
    project.git("commit", "-m", "first")
    project.write("app.py", f"RIGHT = {now}  # edited")
    project.run()
    assert project.run("--baseline", "git:main").code == 1


def test_a_commits_run_is_the_usual_baseline_and_no_line_of_the_overview(page, project, serve):
    against_a_commit(project, [40], [20])
    own, commit, earlier = (run["id"] for run in project.history())
    assert expect_conclusion(page, f"{serve.url}/compare", project.evalstand("compare").out) == "Failed"
    expect(page).to_have_url(f"{serve.url}/compare?before={commit}&after={own}")
    expect_conclusion(page, f"{serve.url}/runs/{commit}", project.evalstand("show", commit).out)
    expect(page.locator(".verdict")).to_contain_text("the baseline that an earlier commit made")
    assert [run["id"] for run in serve.api("/evals")["evals"][0]["trend"]] == [earlier, own]


def test_a_variant_that_beats_another_still_shows_its_fall_from_its_baseline(page, project, serve):
    against_a_commit(project, [5, 40], [5, 20], "variants={'a': {'at': 0}, 'b': {'at': 1}}")
    assert expect_conclusion(page, f"{serve.url}/compare", project.evalstand("compare").out) == "Passed"
    expect(page.locator(".verdict .note")).to_contain_text(re.compile("failed.*fell from 100% to 50%"))
    page.get_by_role("link", name="Against its baseline").click()
    expect(page.locator(".verdict h2")).to_have_text("Failed")
    expect(page.locator(".verdict .note")).to_have_count(0)


def test_picked_cases_are_compared_but_not_offered_as_a_baseline(page, project, serve):
    falling(project)
    whole, picked = (project.run(*flags).run["id"] for flags in ([], ["--case", "c1"]))
    printed = project.evalstand("compare", whole, picked).out
    expect_conclusion(page, f"{serve.url}/compare?before={whole}&after={picked}", printed)
    expect(page.get_by_role("combobox", name="Baseline").locator("option")).to_contain_text([whole])
    expect(page.get_by_role("combobox", name="Baseline")).not_to_contain_text(picked)
