"""The review page saves only the labels that a person meant, under their own name."""

import re
import sys
import time

import pytest
from labelling import judge_by, read_labels, review, write_eval
from playwright.sync_api import expect
from web import GATED, serving

needs_two_addresses = pytest.mark.skipif(sys.platform == "darwin", reason="macOS has one loopback address")


@pytest.fixture
def judged(project, provider):
    judge_by(provider, lambda _: 2)
    write_eval(project, cases=4)
    return project.run().run["id"]


def start(page, url, name="ana"):
    page.goto(url)
    page.get_by_label("Your name").fill(name)
    page.get_by_role("button", name="Start").click()
    expect(page.locator(".item")).to_be_visible()


def press(page, keys, labelled):
    with page.expect_response(re.compile("/api/reviews/")):
        page.keyboard.type(keys, delay=30)
    expect(page.locator(".progress strong")).to_have_text(str(labelled))


def scores(project):
    return [label["score"] for label in read_labels(project)]


@pytest.mark.parametrize(
    ("low", "high", "ratings"), [(0, 10, [10, 0, 1]), (1, 10, [10, 1]), (-2, 2, [-2, 2, 0])]
)
def test_a_typed_rating_is_saved_whole_and_for_one_item(page, project, provider, serve, low, high, ratings):
    judge_by(provider, lambda _: 2)
    write_eval(project, 4, f'judge(rubric=Rubric("tone", "Manners.", {{{low}: "Rude.", {high}: "Kind."}}))')
    project.run()
    start(page, f"{serve.url}/review")
    for at, rating in enumerate(ratings):
        press(page, f"{rating}\n", at + 1)
        page.keyboard.press("Enter")
    press(page, "-11\n", len(ratings))
    expect(page.get_by_role("alert")).to_contain_text("-11 is off the scale")
    assert scores(project) == ratings


def test_a_minus_a_double_click_and_a_space_label_nothing(page, project, judged, serve):
    start(page, f"{serve.url}/review")
    press(page, "-2", 0)
    expect(page.get_by_role("alert")).to_contain_text("-2 is off the scale")
    page.locator(".levels button").nth(3).hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect(page.locator(".progress strong")).to_have_text("1")
    page.locator(".levels button").nth(2).click()
    expect(page.locator(".progress strong")).to_have_text("2")
    for key in ("Space", "Enter"):
        page.keyboard.press(key)
    press(page, "5", 3)
    assert scores(project) == [4, 3, 5]


def test_the_menu_resumes_the_review_though_a_newer_run_exists(page, project, judged, serve):
    start(page, f"{serve.url}/review?run=last")
    press(page, "4", 1)
    project.run()
    page.get_by_role("link", name="Runs").click()
    page.get_by_role("link", name="Review").click()
    expect(page.locator(".progress strong")).to_have_text("1")
    for labelled in (2, 3, 4):
        press(page, "4", labelled)
    assert {label["run"] for label in read_labels(project)} == {judged}
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("button", name="Start")).to_be_visible()


def test_skipped_items_can_be_taken_up_again(page, project, judged, serve):
    start(page, f"{serve.url}/review")
    first = page.locator(".item").inner_text()
    for key, labelled in zip("s123", range(4), strict=True):
        press(page, key, labelled)
    page.get_by_role("button", name="Go back to the 1 skipped").click()
    expect(page.locator(".item")).to_have_text(first, use_inner_text=True)
    press(page, "5", 4)
    assert len({label["case_id"] for label in read_labels(project)}) == 4


def test_undo_outlasts_a_reload_and_a_changed_score_is_not_blind(page, project, judged, serve):
    start(page, f"{serve.url}/review")
    for labelled in (1, 2, 3):
        press(page, "5", labelled)
    page.reload()
    expect(page.locator(".progress strong")).to_have_text("3")
    press(page, "u", 2)
    assert scores(project) == [5, 5]
    page.reload()
    expect(page.locator(".notice")).to_contain_text("any score but your 5 is kept as not blind")
    press(page, "2", 3)
    assert [label.get("blind") for label in read_labels(project)] == [None, None, False]
    done = project.evalstand("calibrate", "--output", "json").json
    assert (done["criteria"]["helpfulness"]["items"], done["criteria"]["helpfulness"]["mae"]) == (2, 3)
    assert "Left out: 1 label changed after another rating of the item was shown." in done["notes"]


def test_the_terminal_too_undoes_an_earlier_sitting_and_knows_what_it_has_shown(project, judged):
    review(project, answers=[5, 4])
    done = review(project, answers=["u", "4 a note", 1, "u", 2])
    assert [(it["score"], it.get("blind")) for it in read_labels(project)] == [
        (5, None),
        (4, None),
        (2, False),
    ]
    assert "any score but your 1 is kept as not blind" in done.out
    (criterion,) = project.evalstand("agreement", "--output", "json").json["criteria"].values()
    assert criterion["labelled_items"] == 2


def test_a_run_in_progress_cannot_be_reviewed(page, project, serve):
    project.eval(GATED)
    process = project.start("run", "--concurrency", "1")
    try:
        while [run["total"] for run in serve.api("/runs")["runs"]] != [2]:
            assert process.poll() is None
            time.sleep(0.05)
        page.goto(f"{serve.url}/review?run=last")
        page.get_by_label("Your name").fill("ana")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("is still going")
        assert "is still going" in review(project, answers=[1]).err
    finally:
        project.write("go", "")
        process.communicate()


@needs_two_addresses
def test_a_teammate_gets_a_link_that_opens_and_never_the_hosts_name(page, browser, project, judged):
    project.git("init")
    project.git("config", "user.name", "Hosting Person")
    with serving(project, "--host", "127.0.0.2") as server, browser.new_context() as guests:
        start(page, server.link.replace("/?", "/review?"), "Hosting Person")
        press(page, "5", 1)
        page.get_by_role("button", name="Share").click()
        link = page.get_by_label("Link").input_value()
        guest = guests.new_page()
        assert guest.goto(page.url).status == 401
        expect(guest.locator(".empty")).to_contain_text("open the link that evalstand serve printed")
        guest.goto(link)
        expect(guest.get_by_label("Your name")).to_have_value("")
        assert "Hosting" not in guest.content()
        start(guest, link, "guest")
        press(guest, "1", 1)
    first, second = read_labels(project)
    assert (first["annotator"], second["annotator"]) == ("Hosting Person", "guest")
    assert first["case_id"] == second["case_id"]


def test_gits_name_takes_a_click_since_a_tunnel_may_bring_anyone(page, project, judged, serve):
    project.git("init")
    project.git("config", "user.name", "Ana L")
    page.goto(f"{serve.url}/review")
    expect(page.get_by_label("Your name")).to_have_value("")
    page.get_by_role("button", name="I am Ana L").click()
    expect(page.get_by_label("Your name")).to_have_value("Ana L")
    page.get_by_role("button", name="Share").click()
    expect(page.get_by_role("dialog")).to_contain_text("Only this machine can open these pages")


def test_a_conversation_is_rated_and_disputed_with_its_goal_and_its_turns(page, project, provider, serve):
    def expect_item(where):
        expect(page.locator(where).first.locator(".field h3").first).to_have_text("Goal")
        expect(page.locator(where).first.locator(".text").first).to_have_text("Get a refund")
        expect(page.locator(where).first.locator(".said .text")).to_have_text(["Hi", "No"])

    provider.answer = lambda request: {"reasoning": "So it is.", "reached": True}
    project.eval("""
        from evalstand import conversation
        cases = [Case(f"c{n}", {"turns": ["Hi"], "n": n}, metadata={"goal": "Get a refund"}) for n in (0, 1)]
        evaluate(name="chat", cases=cases, task=conversation(lambda messages: "No"), scorers=[goal_reached])
    """)
    project.run()
    start(page, f"{serve.url}/review")
    expect_item(".item")
    press(page, "0", 1)
    press(page, "0", 2)
    assert [(it["score"], it["goal"]) for it in read_labels(project)] == [(0, "Get a refund")] * 2
    review(project, answers=[1, 1], annotator="bo")
    project.evalstand("calibrate")
    for tab in ("Agreement", "Calibration"):
        page.get_by_role("link", name=tab, exact=True).click()
        page.locator("summary", has_text="differ most" if tab == "Agreement" else "furthest").click()
        expect_item(".flip")
