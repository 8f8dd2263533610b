"""The pages of `evalstand serve` and the `--html` report, in Chromium."""

import json
import re
import sys

import pytest
from conftest import Project
from judging import rated
from playwright.sync_api import expect
from web import GATED, SHOP, serving

MARKUP = "</script><!--<script>window.ran=1</script><img src=x onerror=window.ran=1><b id=mine>`&amp;"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shop"))
    project.eval(SHOP)
    project.git("init")
    project.git("add", ".")
    project.git("commit", "-m", "first")
    project.ids = [project.run(env={"BROKEN": broken}).run["id"] for broken in ("", "1")]
    with serving(project) as project.server:
        yield project


def rows(page):
    return page.locator(".results a.row-link")


def test_an_empty_history_says_which_command_to_run(page, serve):
    for path, command in [
        ("/", "run"),
        ("/runs", "run"),
        ("/compare", "run"),
        ("/review", "run"),
        ("/review/agreement", "review"),
        ("/review/calibration", "calibrate"),
    ]:
        page.goto(serve.url + path)
        expect(page.locator(".empty > code")).to_have_text(f"evalstand {command}")
    page.goto(f"{serve.url}/runs/zzzz")
    expect(page.get_by_role("alert")).to_contain_text("there is no run zzzz")


def test_the_overview_shows_a_runs_commit_and_metadata_and_leads_to_it(page, shop):
    page.goto(shop.server.url)
    expect(page.locator(".figure")).to_have_text(["66.1%", "0.661", "0.492"])
    chart = page.locator(".trend").first
    chart.hover(position={"x": 70, "y": 50})
    expect(page.locator(".tip")).to_contain_text(re.compile(r"100\.0% \(95%: 94\.0% – 100\.0%\).*prompt v1"))
    expect(page.locator(".tip")).to_contain_text(shop.git("rev-parse", "HEAD")[:7])
    chart.press("ArrowRight")
    expect(page.locator(".tip")).to_contain_text("prompt v2")
    chart.press("Enter")
    expect(page).to_have_url(f"{shop.server.url}/runs/{shop.ids[1]}")


@pytest.mark.parametrize("size", [(1280, 720), (1280, 330), (390, 800)])
def test_a_click_in_a_chart_opens_the_run_whose_tip_is_whole(page, shop, size):
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    for chart, share, run in [(0, 0.1, 0), (-1, 0.3, 0), (0, 0.7, 1), (-1, 0.95, 1)]:
        page.goto(shop.server.url)
        area = page.locator(".u-over").nth(chart)
        area.scroll_into_view_if_needed()
        box = area.bounding_box()
        place = box["x"] + share * box["width"], box["y"] + 30
        page.mouse.move(*place, steps=3)
        expect(page.locator(".tip")).to_be_in_viewport(ratio=1)
        page.mouse.click(*place)
        expect(page).to_have_url(f"{shop.server.url}/runs/{shop.ids[run]}")


def test_a_phone_shows_each_runs_pass_rate(page, shop):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{shop.server.url}/runs")
    for rate in ("66.1%", "100.0%"):
        expect(page.get_by_text(rate)).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(("path", "menu"), [("/compare", "Baseline"), ("/review", "Run")])
def test_a_menu_of_runs_leads_with_the_metadata_that_tells_them_apart(page, shop, path, menu):
    page.goto(shop.server.url + path)
    options = page.get_by_role("combobox", name=menu).locator("option")
    expect(options).to_have_text([re.compile("^prompt v2 · "), re.compile("^prompt v1 · ")])


def test_a_page_goes_on_by_itself_once_the_server_is_back(page, shop):
    with serving(shop) as server:
        page.goto(f"{server.url}/runs/last")
        expect(rows(page)).to_have_count(50)
    page.get_by_role("button", name="Next").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot reach the server")
    with serving(shop, port=server.address.split(":")[1]):
        expect(rows(page)).to_have_count(10)
        expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS has one loopback address")
def test_the_printed_link_lets_a_browser_in_and_the_token_leaves_the_address(page, shop):
    with serving(shop, "--host", "127.0.0.2") as server:
        page.goto(server.link)
        expect(page).to_have_url(f"{server.url}/")
        page.goto(f"{server.url}/runs/last")
        expect(rows(page)).to_have_count(50)
        page.goto("about:blank")


def test_the_theme_follows_the_system_until_a_key_changes_it(page, shop):
    page.emulate_media(color_scheme="dark")
    page.goto(shop.server.url)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    page.wait_for_selector("canvas")
    page.keyboard.press("t")
    page.reload()
    page.wait_for_selector("canvas")
    expect(page.locator("html")).to_have_css("color-scheme", "light")


@pytest.mark.parametrize("where", ["server", "file"])
def test_a_runs_table_filters_sorts_and_opens_results_by_keyboard(page, shop, where, tmp_path):
    assert shop.evalstand("show", "--html", tmp_path / "run.html").code == 0
    page.goto(f"{shop.server.url}/runs/last" if where == "server" else (tmp_path / "run.html").as_uri())
    expect(rows(page)).to_have_count(50)
    expect(rows(page).first).to_have_text("c59")
    page.get_by_role("button", name="Next").click()
    expect(rows(page)).to_have_count(10)
    page.get_by_role("button", name="depth 0.1–0.2: 6 results").click()
    expect(rows(page)).to_have_text(["c06", "c09", "c07", "c08", "c10", "c11"])
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="returns").click()
    page.get_by_role("button", name="Case", exact=True).click()
    page.get_by_role("button", name="Case").click()
    page.keyboard.press("/")
    page.keyboard.type("ÜBER 1\n")
    expect(rows(page)).to_have_text(["c18", "c15", "c12"])
    page.reload()
    expect(rows(page)).to_have_text(["c18", "c15", "c12"])
    for key in ("j", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("c15 failed")
    expect(page.locator("ins, del")).to_have_text(["wrong", "right"])
    expect(page.get_by_text("2 of 3")).to_be_visible()
    page.keyboard.press("j")
    expect(page.locator("h1")).to_have_text("c12 failed")
    page.keyboard.press("Escape")
    expect(rows(page)).to_have_text(["c18", "c15", "c12"])


@pytest.mark.parametrize("where", ["server", "file"])
def test_a_comparison_shows_its_verdict_differences_and_flips(page, shop, where, tmp_path):
    if where == "server":
        page.goto(f"{shop.server.url}/runs")
        for run in shop.ids:
            page.get_by_label(f"Choose {run}").check()
        page.get_by_role("button", name="Compare 2 runs").click()
    else:
        assert shop.evalstand("compare", "--html", tmp_path / "both.html").code == 2
        page.goto((tmp_path / "both.html").as_uri())
    expect(page.locator(".verdict.error")).to_contain_text("1 of 60 ended in an error")
    expect(page.locator(".headline")).to_contain_text("Now errors: c59")
    returns = page.locator(".forest tbody", has_text="exact").locator("tr", has_text="returns")
    expect(returns).to_contain_text(re.compile("1.000 → 0.000.*−1.000.*regression"))
    expect(page.locator(".flip").first.locator(".text")).to_contain_text(
        ["the right answer", "the wrong answer", "the right answer"]
    )
    page.locator(".flip").first.get_by_role("link", name="After").click()
    expect(page.locator("h1")).to_have_text("c00 failed")


def test_variants_are_columns(page, project, serve):
    project.eval("""
        evaluate(name="v", cases=[Case(f"c{n}", n, n) for n in range(32)], scorers=[exact],
                 task=lambda n, under: n if n < under else -1,
                 variants={"base": {"under": 26}, "same": {"under": 26}, "worse": {"under": 2}})
    """)
    printed = project.evalstand("run").out
    page.goto(f"{serve.url}/compare")
    expect(page.locator(".columns thead .badge")).to_have_text(["baseline", "pass", "regression"])
    rates = ["81.2%", "81.2%", "6.2%"]
    expect(page.locator(".columns tr", has_text="Pass rate").locator("strong")).to_have_text(rates)
    assert all(rate in printed for rate in rates)
    page.get_by_role("button", name="worse regression").click()
    expect(page.locator(".flip")).to_have_count(20)
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".flip")).to_have_count(24)


def test_a_report_shows_problems_and_every_variant(page, project):
    project.eval("""
        evaluate(name="v", cases=[Case("one", 1, 1)], task=lambda n, add: n + add, scorers=[exact],
                 variants={"right": {"add": 0}, "wrong": {"add": 1}})
    """)
    project.eval("raise RuntimeError('boom')", "b_eval.py")
    assert project.run("--html", "report.html").code == 2
    page.goto((project.path / "report.html").as_uri())
    expect(page.locator(".verdict h2")).to_have_text("Not measured")
    expect(page.get_by_role("alert")).to_contain_text("b_eval.py:3: RuntimeError: boom")
    page.locator(".columns").get_by_role("link", name="wrong").click()
    expect(page.locator(".results .badge")).to_have_text("failed")


def test_a_run_fills_while_another_process_works_on_it(page, project, serve):
    project.eval(GATED)
    page.goto(serve.url)
    process = project.start("run", "--concurrency", "1")
    try:
        page.get_by_role("link", name="Last run").click()
        expect(rows(page)).to_have_text(["c1", "c0"])
        expect(page.locator("h1")).to_contain_text("running")
        expect(page.locator(".facts")).to_contain_text("2 of 4")
    finally:
        project.write("go", "")
        process.communicate()
    expect(rows(page)).to_have_text(["c1", "c0", "c2", "c3"])
    expect(page.locator("h1")).not_to_contain_text("running")


def test_a_judged_result_is_traced_reviewed_blind_and_calibrated(page, project, provider, serve):
    provider.answer = lambda request: "Paris" if len(request.texts) == 1 else rated(2, "Too terse.")
    project.eval("""
        from evalstand import llm
        def ask(question):
            with trace("generate"):
                return llm.call("gpt-4o-mini", [{"role": "user", "content": question}]).text
        evaluate(name="geo", cases=[Case(f"c{n}", f"Capital {n}?") for n in range(3)], task=ask,
                 scorers=[helpfulness])
    """)
    project.run()
    page.goto(f"{serve.url}/runs/last/results/0/1")
    expect(page.locator(".scores")).to_contain_text(re.compile("helpfulness2/5Too terse."))
    expect(page.locator("button.span .name")).to_contain_text(
        ["generate", "llm.call", "helpfulness", "llm.call"]
    )
    expect(page.locator(".span-details .text")).to_have_text(["Capital 0?", "Paris"])
    page.locator("button.span").last.click()
    expect(page.locator(".span-details")).to_contain_text("Too terse.")

    def press(key, labelled):
        with page.expect_response(re.compile("/api/reviews/")):
            page.keyboard.press(key)
        expect(page.locator(".progress strong")).to_have_text(str(labelled))

    for name in ("ana", "ben"):
        page.goto(f"{serve.url}/review")
        page.get_by_label("Your name").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator(".item")).to_contain_text("Paris")
        assert not re.search("Too terse|judge|2/5", page.inner_text("main"))
        press("5", 1)
        expect(page.get_by_role("status")).to_contain_text(re.compile("you 5judge 2.*Too terse."))
        press("u", 0)
        page.keyboard.type("nsure, 5 stars\n")
        press("5", 1)
        page.reload()
        expect(page.locator(".progress strong")).to_have_text("1")
        press("4", 2)
        press("3", 3)
        expect(page.locator(".empty")).to_contain_text("3 labels of yours")
    labels = [json.loads(line) for line in (project.path / "annotations.jsonl").read_text().splitlines()]
    assert [(it["annotator"], it["score"]) for it in labels] == [
        (who, n) for who in ("ana", "ben") for n in (5, 4, 3)
    ]
    assert labels[0]["notes"] == "sure, 5 stars" and "notes" not in labels[1]

    page.get_by_role("link", name="Agreement", exact=True).click()
    expect(page.locator(".figure")).to_contain_text("1.00")
    expect(page.locator(".matrix .agreed")).to_have_text(["", "", "1", "1", "1"])
    assert project.evalstand("calibrate").code == 1
    page.get_by_role("link", name="Calibration").click()
    expect(page.locator(".figure")).to_have_text("2.00 points")
    expect(page.locator(".badge")).to_have_text("drifted")
    expect(page.locator("canvas")).to_be_visible()
    page.goto(f"{serve.url}/runs/last")
    expect(page.locator(".figures")).to_contain_text("drifted when calibrated")


def test_markup_stays_text_everywhere(page, project, serve):
    project.eval(f"""
        import os
        M, FELL = {MARKUP!r}, "FELL" in os.environ
        def task(text):
            with trace(M):
                print(M)
            return {{"type": "img", "props": {{"src": M}}, "big": 2**63 - 1}} if FELL else M
        def check(output):
            return Score("constructor", float(not FELL), metadata={{"reason": M, M: M}})
        evaluate(name="<b id=mine>", cases=[Case("<b id=mine>", M, M, {{"category": M, "big": 2**63 - 1}})],
                 task=task, scorers=[check], metadata={{M: M}}, columns={{M: lambda result: M}})
    """)
    project.run()
    run = project.run("--baseline", "last", "--html", "report.html", env={"FELL": "1"}).run["id"]
    file, result = (project.path / "report.html").as_uri(), f"/runs/{run}/results/0/1"
    served = ["/runs", f"/runs/{run}", "/compare", result]
    for url in [*(serve.url + path for path in served), file, f"{file}#{result}"]:
        page.goto(url)
        expect(page.locator("main")).to_contain_text(MARKUP)
        if url.endswith(result):
            expect(page.locator(".text.code").first).to_contain_text('"big": 9223372036854775807')
            expect(page.locator(".heading")).to_contain_text("big 9223372036854775807")
        assert page.evaluate("[window.ran, document.querySelector('#mine, main img')]") == [None, None]


def test_the_report_of_a_large_run_keeps_what_needs_attention_and_says_so(page, project):
    project.eval("""
        evaluate(name="big", cases=[Case(f"c{n}", n, n) for n in range(2500)], scorers=[exact],
                 task=lambda n: -1 if n % 1000 == 999 else n)
    """)
    assert project.run("--no-store", "--html", "out/report.html").code == 1
    assert (project.path / "out/report.html").stat().st_size < 400_000
    page.goto((project.path / "out/report.html").as_uri())
    expect(rows(page)).to_have_text(["c999", "c1999"])
    expect(page.locator(".notice")).to_contain_text("leaves out some results: 2,498 passed")
    expect(page.locator(".figure").first).to_have_text("99.9%")


def test_a_report_that_no_bar_could_have_failed_is_not_green(page, project):
    project.eval("evaluate(name='a', cases=[Case('x', 'a', 'b')], task=str, scorers=[levenshtein])")
    assert project.run("--html", "report.html").code == 0
    page.goto((project.path / "report.html").as_uri())
    expect(page.locator(".verdict.scored")).to_contain_text("no bar was set")


def test_pytest_writes_the_report_and_one_that_cannot_be_written_is_an_error(page, project):
    project.eval(SHOP)
    assert project.pytest("--eval-html", "report.html").code == 0
    page.goto((project.path / "report.html").as_uri())
    expect(page.locator(".verdict h2")).to_have_text("Passed")
    expect(rows(page)).to_have_count(50)
    nowhere = "report.html/inside.html"
    for done in (project.pytest("--eval-html", nowhere), project.run("--html", nowhere)):
        assert (done.code, "cannot write" in done.err) == (2, True), done


def test_a_flip_leads_to_the_repeats_whose_outputs_it_shows(page, project, serve):
    project.eval("""
        calls = {"old": iter(["no", "yes", "no"]), "new": iter(["so-so", "so-so", "worst"])}
        evaluate(name="r", cases=[Case("c", "?")], task=lambda _, side: next(calls[side]), repeat=3,
                 scorers=[lambda output: {"yes": 1.0, "no": 0.9, "so-so": 0.1, "worst": 0.0}[output]],
                 variants={side: {"side": side} for side in calls})
    """)
    project.evalstand("run", "--concurrency", "1")
    for link, output in [("Before #2", "yes"), ("After #3", "worst")]:
        page.goto(f"{serve.url}/compare")
        expect(page.locator(".flip .text")).to_have_text(["yes", "worst"])
        page.get_by_role("link", name=link).click()
        expect(page.locator(".repeats")).to_be_visible()
        expect(page.locator(".fields:not(.repeats) .field .text")).to_have_text(["?", output])


def test_a_review_goes_on_with_its_note_after_the_server_restarts(page, project):
    project.eval(SHOP)
    project.run()
    with serving(project) as server:
        page.goto(f"{server.url}/review")
        page.get_by_label("Your name").fill("ana")
        page.keyboard.press("Enter")
        page.get_by_label("Note").fill("too curt")
        page.keyboard.press("Enter")
    with serving(project, port=server.address.split(":")[1]):
        page.keyboard.press("2")
        expect(page.get_by_role("alert")).to_contain_text("not saved")
        page.keyboard.press("2")
        expect(page.locator(".progress strong")).to_have_text("1")
    label = json.loads((project.path / "annotations.jsonl").read_text())
    assert (label["score"], label["notes"]) == (2, "too curt")


def test_a_cached_call_takes_no_time_in_the_waterfall(page, project, provider, serve):
    provider.answer = lambda request: rated(4, "Fine.")
    project.eval('evaluate(name="j", cases=[Case("c", "Why?")], task=str, scorers=[helpfulness])')
    for is_cached in (False, True):
        project.run()
        page.goto(f"{serve.url}/runs/last/results/0/1")
        call = page.locator("button.span").last
        expect(call.locator(".number")).to_have_text("cached" if is_cached else re.compile(r"\d m?s"))
        assert (call.locator("i").evaluate("bar => bar.style.width") == "0%") == is_cached


def test_an_address_past_the_last_page_shows_the_last_page(page, shop):
    page.goto(f"{shop.server.url}/runs/last?offset=500")
    expect(page.locator(".pager span")).to_have_text("51–60 of 60")
    expect(rows(page)).to_have_count(10)
    page.goto(f"{shop.server.url}/runs?offset=500")
    expect(page.locator("a.row-link")).to_have_count(2)


def test_long_names_fit_a_phone_and_runs_of_one_variant_are_told_apart(page, project, serve):
    project.eval("""
        evaluate(name="e", cases=[Case("c", 1, 1)], task=lambda n: n, scorers=[exact],
                 variants={"a_long_name_" * 8: {}})
    """)
    first, *others = [project.run().run["id"] for _ in range(3)]
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(f"{serve.url}/compare?before={first}&after={','.join(others)}")
    expect(page.locator(".tabs button")).to_contain_text(others)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.get_by_role("link", name="Review")).to_be_in_viewport(ratio=0.9)


@pytest.mark.parametrize("view", ["order=desc", "sort=score:exact&order=desc", "sort=cost"])
def test_a_report_breaks_ties_as_the_server_does(page, shop, view, tmp_path):
    shop.evalstand("show", "--html", tmp_path / "run.html")
    page.goto(f"{(tmp_path / 'run.html').as_uri()}#/?{view}")
    served = shop.server.api(f"/runs/last/results?{view}")["results"]
    expect(rows(page)).to_have_text([result["case_id"] for result in served])


@pytest.mark.parametrize(("top", "buttons", "keys"), [(5, 5, "4"), (100, 3, "42\n")])
def test_a_rating_between_the_rubrics_levels_can_be_given(page, project, provider, serve, top, buttons, keys):
    provider.answer = lambda request: rated(3)
    project.eval(f"""
        from evalstand import Rubric
        tone = Rubric("tone", "Manners.", {{1: "Rude.", 3: "Curt.", {top}: "Kind."}})
        evaluate(name="a", cases=[Case("x", "q")], task=str, scorers=[judge(rubric=tone)])
    """)
    project.run()
    page.goto(f"{serve.url}/review")
    page.get_by_label("Your name").fill("ana")
    page.keyboard.press("Enter")
    expect(page.locator(".levels button")).to_have_count(buttons)
    page.keyboard.type(keys)
    expect(page.get_by_role("status")).to_contain_text(f"you {keys.strip()}")
    assert ("4  Between 3 and 5." in project.evalstand("review", "--annotator", "ben").out) == (top == 5)


def test_variants_stand_side_by_side_at_their_uncached_cost(page, project, provider, serve):
    provider.answer = lambda request: rated(5)
    project.eval("""
        evaluate(name="a", cases=[Case("x", "q")], task=str, variants={"v1": {}, "v2": {}},
                 scorers=[helpfulness])
    """)
    project.evalstand("run", "--concurrency", "1", "--html", "r.html")
    for address in (f"{serve.url}/compare", (project.path / "r.html").as_uri()):
        page.goto(address)
        costs = page.locator(".columns tr", has_text="Uncached cost").locator("td")
        expect(costs).to_have_count(2)
        assert len(set(costs.all_inner_texts())) == 1 and len(provider.requests) == 1


def test_a_report_shows_a_classifiers_metrics_and_their_changes(project, page):
    project.eval(f"""
        from evalstand.metrics import classification
        cases = [Case(f"c{{n}}", label, label) for n, label in enumerate(["ok"] * 30 + [{MARKUP!r}] * 10)]
        evaluate(name="triage", cases=cases, task=lambda label, says: says or label, metrics=[classification],
                 variants={{"old": {{"says": ""}}, "new": {{"says": "ok"}}}})
    """)
    assert project.run("-k", "new", "--html", "one.html").code == 1
    page.goto((project.path / "one.html").as_uri())
    expect(page.locator(".figures").last).to_contain_text("macro_f10.429")
    expect(page.locator(".confusion tbody tr").first).to_have_text(MARKUP + "010")
    assert project.run("--baseline", "variant:old", "--html", "two.html").code == 1
    page.goto((project.path / "two.html").as_uri())
    expect(page.locator(".forest tr", has_text="macro_f1")).to_contain_text("regression")
