"""How the pages and the report draw values, lead to results and keep the reader's place."""

import base64
import json
import random
import re
import sqlite3
import struct
import zlib
from contextlib import closing, contextmanager
from urllib.parse import quote

import pytest
from conftest import Project
from playwright.sync_api import expect
from web import SHOP, serving


def png(side, seed=0):
    """A square of noise, as base64."""

    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    dice = random.Random(seed)
    lines = b"".join(b"\0" + dice.randbytes(3 * side) for _ in range(side))
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    file = b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(lines, 0)) + chunk(b"IEND", b"")
    return base64.b64encode(file).decode()


PNG, CITY, LAST = png(160), {"city": "Lyon"}, 'And "this"\none?'
URL = f"data:image/png;base64,{PNG}"
CALL = {"name": "sky", "arguments": json.dumps(CITY)}
CHATS = {
    "chat": [
        {"role": "user", "content": "Weather?"},
        {"role": "assistant", "tool_calls": [{"id": "c", "type": "function", "function": CALL}]},
        {"role": "tool", "tool_call_id": "c", "content": "Sun"},
        {
            "role": "user",
            "content": [{"type": "text", "text": LAST}, {"type": "image_url", "image_url": {"url": URL}}],
        },
    ],
    "responses": [
        {"role": "user", "content": "Weather?"},
        {"type": "function_call", "call_id": "c", **CALL},
        {"type": "function_call_output", "call_id": "c", "output": "Sun"},
        {
            "role": "user",
            "content": [{"type": "input_text", "text": LAST}, {"type": "input_image", "image_url": URL}],
        },
    ],
    "anthropic": {
        "messages": [
            {"role": "user", "content": "Weather?"},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "sky", "input": CITY}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": "Sun"}]},
            {
                "role": "user",
                "content": [{"type": "text", "text": LAST}, {"type": "image", "source": {"data": PNG}}],
            },
        ]
    },
    "gemini": [
        {"parts": [{"text": "Weather?"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "sky", "args": CITY}}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "sky", "response": {"result": "Sun"}}}]},
        {
            "role": "user",
            "parts": [{"text": LAST}, {"inlineData": {"data": PNG.replace("/", "_").replace("+", "-")}}],
        },
    ],
    "bedrock": [
        {"role": "user", "content": [{"text": "Weather?"}]},
        {"role": "assistant", "content": [{"toolUse": {"toolUseId": "c", "name": "sky", "input": CITY}}]},
        {"role": "user", "content": [{"toolResult": {"toolUseId": "c", "content": [{"text": "Sun"}]}}]},
        {"role": "user", "content": [{"text": LAST}, {"image": {"source": {"bytes": PNG}}}]},
    ],
    "ollama": [
        {"role": "user", "content": "Weather?"},
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [{"function": {"name": "sky", "arguments": CITY}}],
        },
        {"role": "tool", "tool_name": "sky", "content": "Sun"},
        {"role": "user", "content": LAST, "images": [PNG]},
    ],
}
ELSEWHERE = [{"role": "user", "content": [{"image_url": {"url": "http://127.0.0.9/a.png"}}]}]


def case(name, given, expected, says, **more):
    return {"id": name, "input": given, "expected": expected, "metadata": {"says": says, **more}}


VALUES = [
    *(case(name, chat, "Rain", "Sun") for name, chat in CHATS.items()),
    case("elsewhere", ELSEWHERE, "Rain", "Rain"),
    case("long", "Go on", "No.", "On and on. " * 900, log="x " * 3000),
    case("hebrew", "שלום Ada!", {}, {"שם": "דנה!", "עיר": "חיפה"}),
    case("chinese", "天气", "今天北京是晴天。", "今天北京是雨天。"),
    case("order", 7, {}, {"ids": [1, 2], "status": "shipped"}),
]
ECHO = """
import json
cases = [Case(it["id"], it["input"], it["expected"], it["metadata"]) for it in json.load(open("cases.json"))]
says = {json.dumps(it.input): it.metadata["says"] for it in cases}
evaluate(name="values", cases=cases, task=lambda given: says[json.dumps(given)], scorers=[exact])
"""
TRIAGE = """
from evalstand.metrics import classification
said = {"bug": ["bug"] * 5 + ["billing"] * 3 + ["dunno", "?"], "billing": ["billing"] * 4 + ["bug", None]}
def task(label):
    return label.lower()
cases = [Case(f"{right}{n}", it, right) for right, all in said.items() for n, it in enumerate(all)]
evaluate(name="triage", cases=cases, task=task, metrics=[classification])
"""
AGENT = """
import itertools
from evalstand import conversation
from evalstand.scorers import each_turn

tries = itertools.count(1)

def agent(order):
    with trace("lookup", kind="tool", input={"order": order}) as span:
        span.output = "found"
    if next(tries) == 2:
        try:
            with trace("refund", kind="tool", input={"order": order}):
                raise ValueError("card expired")
        except ValueError:
            return "Sorry"
    return "Refunded"

def polite(output):
    return "Go away" not in output

evaluate(name="agent", cases=[Case("a", 7, "Refunded")], task=agent, scorers=[exact], repeat=3)
evaluate(name="bot", cases=[Case("b", {"turns": ["Hi", "Refund?", "Bye"]})], scorers=[each_turn(polite)],
         task=conversation(lambda said: "Go away" if len(said) == 3 else "Gladly"))
"""


@contextmanager
def shown(tmp_path_factory, source, *flags, **env):
    """A project that has run `source`, with its server and its report."""
    project = Project(tmp_path_factory.mktemp("reading"))
    project.write("cases.json", json.dumps(VALUES))
    project.eval(source)
    project.runs = project.run("--html", "report.html", *flags, env=env).json["runs"]
    with serving(project) as project.server:
        yield project


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    with shown(tmp_path_factory, ECHO) as project:
        yield project


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with shown(tmp_path_factory, SHOP, BROKEN="1") as project:
        yield project


@pytest.fixture(scope="module")
def triage(tmp_path_factory):
    with shown(tmp_path_factory, TRIAGE) as project:
        yield project


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    with shown(tmp_path_factory, AGENT, "--concurrency", "1") as project:
        yield project


@pytest.fixture(params=["server", "file"])
def visit(request, page):
    def visit(project, rest="", run=0):
        file = (project.path / "report.html").as_uri() + "#"
        start = project.server.url if request.param == "server" else file
        is_first_page = start == file and len(project.runs) == 1 and not rest.startswith("/")
        page.goto(start + ("/" if is_first_page else f"/runs/{project.runs[run]['id']}") + rest)

    return visit


def rows(page):
    return page.locator(".results a.row-link")


def field(page, label):
    return page.locator(".field").filter(has=page.get_by_role("heading", name=label, exact=True)).first


def result_of(name):
    return f"/results/{[it['id'] for it in VALUES].index(name)}/1"


def test_a_chat_of_any_wire_format_is_turns_with_its_picture(page, values, visit):
    visit(values, "?sort=case")
    inputs = page.locator(".results tbody tr td:nth-child(3)")
    expect(inputs).to_contain_text(['And "this" one? [image]'] * len(CHATS))
    rows(page).first.click()
    for name in CHATS:
        expect(page.locator("h1")).to_contain_text(name)
        said = field(page, "Input").locator(".said > div")
        expect(said).to_have_text(["Weather?", 'calls sky{"city": "Lyon"}', "sky returnsSun", LAST, ""])
        expect(said.locator("img")).to_have_js_property("naturalWidth", 160)
        assert PNG[20:60] not in page.inner_text("main")
        expect(page.get_by_role("button", name="Next")).to_be_enabled()
        page.keyboard.press("j")
    expect(field(page, "Input")).to_contain_text("http://127.0.0.9/a.png")
    expect(page.locator("main img")).to_have_count(0)


def test_a_picture_is_stored_once_comes_back_whole_and_goes_with_its_last_run(project, provider):
    near_miss = r"\/image\/" + "0" * 32
    cases = [{"id": f"c{n}", "input": [{**CHATS["chat"][3], "name": near_miss + str(n)}]} for n in range(9)]
    project.write("cases.json", json.dumps(cases))
    project.eval("""
        import json
        from evalstand import llm
        def task(messages):
            with trace("look", input=messages):
                return [*messages, {"role": "assistant", "content": llm.call("gpt-6-luna", messages).text}]
        evaluate(name="a", cases=json.load(open("cases.json")), task=task, repeat=2,
                 scorers=[lambda output: 1])
    """)
    assert project.run().code == project.run("--html", "report.html").code == 0

    def stored():
        with closing(sqlite3.connect(project.path / ".evalstand/history.sqlite")) as history:
            return "".join(history.iterdump())

    assert (stored().count(PNG), len(stored()) < 2 * len(PNG)) == (1, True)
    assert (project.path / "report.html").read_text().count(PNG.rstrip("=")) == 1
    result = project.results()[0]
    assert result["input"] == result["output"][:1] == result["traces"][0]["input"] == cases[0]["input"]
    assert PNG[20:60] not in project.evalstand("show", "last:c0").out
    with serving(project) as server:
        served = server.api("/runs/last/results/0/1")
        assert list(served["images"]) == [served["traces"][1]["shown"]["input"]["turns"][1]["text"]]
    assert project.evalstand("prune", "--keep", "1", "--yes").code == 0
    assert project.results()[0] == result
    project.write("cases.json", json.dumps([{"id": "c", "input": CHATS["chat"][:1]}]))
    project.run()
    assert project.evalstand("prune", "--keep", "1", "--yes").code == 0
    assert PNG not in stored()


def test_pictures_never_keep_a_failure_out_of_the_report(page, project):
    project.write(
        "cases.json", json.dumps([{"id": f"c{n}", "input": png(500, n), "expected": 1} for n in range(24)])
    )
    project.eval("""
        import json
        evaluate(name="a", cases=json.load(open("cases.json")), task=len, scorers=[exact])
    """)
    assert project.run("--no-store", "--html", "report.html").code == 1
    assert (project.path / "report.html").stat().st_size < 11 << 20
    page.goto((project.path / "report.html").as_uri())
    expect(rows(page)).to_have_count(24)
    rows(page).first.click()
    expect(page.locator("main img")).to_have_js_property("naturalWidth", 500)
    page.keyboard.press("Escape")
    rows(page).last.click()
    expect(field(page, "Input")).to_contain_text("a picture that this file does not hold")


def test_a_long_answer_can_be_enlarged_and_long_metadata_waits(page, values, visit):
    visit(values, result_of("long"))
    output = field(page, "Output")
    expect(output.get_by_role("heading")).to_be_in_viewport()
    assert page.locator(".heading").bounding_box()["height"] < 100
    small = output.bounding_box()
    output.get_by_role("button", name="Enlarge").click()
    expect(output.get_by_role("button", name="Shrink")).to_be_visible()
    assert output.bounding_box()["width"] > 1.9 * small["width"]
    assert output.locator(".box").evaluate("it => it.scrollHeight === it.clientHeight")
    page.locator(".heading").get_by_role("button", name="Show all").click()
    expect(page.locator(".heading")).to_contain_text("x " * 2999)


def lefts(element, *words):
    """How far from the left each of `words` is drawn."""
    return element.evaluate(
        """(element, words) => words.map((word) => {
            const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
            while (walker.nextNode() && !walker.currentNode.data.includes(word));
            const [range, at] = [new Range(), walker.currentNode.data.indexOf(word)];
            range.setStart(walker.currentNode, at);
            range.setEnd(walker.currentNode, at + word.length);
            return range.getBoundingClientRect().left;
        })""",
        words,
    )


def test_right_to_left_text_keeps_its_order_in_cells_and_in_json(page, values, visit):
    visit(values, "?q=hebrew")
    cells = page.locator(".results .clamped")
    expect(cells).to_have_count(2)
    for element, words in [(cells.first, ["!", "Ada", "שלום"]), (cells.last, ["שם", "!", "דנה"])]:
        assert (found := lefts(element, *words)) == sorted(found)
    rows(page).click()
    for element in (field(page, "Output").locator(".text"), page.locator(".heading .tag")):
        assert (found := lefts(element, "שם", "!", "דנה", ",")) == sorted(found)


def test_a_difference_in_chinese_marks_the_letters_that_differ(page, values, visit):
    visit(values, result_of("chinese"))
    expect(page.locator("ins, del")).to_have_text(["雨", "晴"])


def test_a_search_finds_what_is_copied_from_the_table_wherever_it_runs(page, values, visit):
    visit(values)
    copied = page.locator(".results tr", has_text="order").locator(".clamped").last.inner_text()
    for text, found in [
        (copied, ["order"]),
        ('"status": "shipped"', ["order"]),
        (' "STATUS":"shipped" ', ["order"]),
        ('and "this"  one?', list(CHATS)),
        ('"status": "ship"', []),
        (PNG[20:60], []),
        ("On and on", ["long"]),
        ("Onandon", []),
    ]:
        page.get_by_label("Search").fill(text)
        expect(page).to_have_url(re.compile("q="))
        expect(page.locator("[aria-busy=true]")).to_have_count(0)
        expect(rows(page)).to_have_text(found)
    assert values.server.api(f"/runs/last/results?q={quote(copied)}")["counts"]["failed"] == 1


def test_each_group_of_failures_is_a_filter_that_the_tabs_count(page, shop, visit):
    visit(shop)
    groups = shop.evalstand("failures", "--output", "json").json["groups"]
    expect(page.locator(".card").first.locator(".cause .clamped")).to_have_text(
        [it["cause"] for it in groups]
    )
    tabs = page.locator(".filters .tabs button")
    expect(tabs).to_have_text(["all 60", "passed 39", "failed 20", "errors 1"])
    for at, group in enumerate(groups):
        page.locator(".cause").nth(at).click()
        expect(rows(page)).to_have_text(group["cases"])
        expect(rows(page).first).to_be_in_viewport()
        expect(page.locator(".chosen .command")).to_have_text(group["rerun"])
    expect(tabs).to_have_text(["all 1", "passed 0", "failed 0", "errors 1"])
    page.get_by_role("button", name="Remove the filter of cause").click()
    page.get_by_label("difficulty").select_option("hard")
    tabs.nth(2).click()
    expect(rows(page)).to_have_text(["c00", "c30"])
    expect(tabs).to_have_text(["all 6", "passed 4", "failed 2", "errors 0"])


def test_the_report_of_a_large_run_has_an_example_of_every_cause(page, project):
    project.eval("""
        evaluate(name="big", cases=[Case(f"c{n}", n, n) for n in range(2100)], scorers=[exact],
                 task=lambda n: -1 if n == 2099 else 1 // 0)
    """)
    project.run("--no-store", "--html", "report.html")
    page.goto((project.path / "report.html").as_uri())
    page.locator(".cause.failed").click()
    expect(rows(page)).to_have_text(["c2099"])


def test_each_cell_of_the_confusion_matrix_selects_the_results_that_it_counts(page, triage, visit):
    visit(triage, "?sort=case")
    cells = page.locator(".confusion td button")
    expect(cells).to_have_text(["4", "1", "3", "5", "2"])
    wanted = [("billing", range(4)), ("billing", [4]), ("bug", [5, 6, 7]), ("bug", range(5)), ("bug", [8, 9])]
    for at, (label, numbers) in enumerate(wanted):
        cells.nth(at).click()
        expect(rows(page)).to_have_text([f"{label}{n}" for n in numbers])
    page.get_by_role("button", name="Remove the filter of predicted").click()
    expect(rows(page)).to_have_count(10)


def test_back_escape_and_reload_keep_the_place_in_a_list(page, shop, visit):
    def is_back(name="c40"):
        expect(rows(page).get_by_text(name)).to_be_in_viewport()
        expect(page.locator("a.row-link:focus")).to_have_text(name)

    visit(shop, "?sort=case")
    row = page.locator(".results tr", has_text="c40")
    expect(page.locator(".histogram")).to_have_count(2)
    page.mouse.move(600, 400)
    page.mouse.wheel(0, row.bounding_box()["y"] - 300)
    expect(row).to_be_in_viewport()
    page.wait_for_timeout(300)
    top = page.evaluate("scrollY")
    for leave in (page.go_back, lambda: page.keyboard.press("Escape")):
        row.locator(".prose").first.click()
        expect(page.get_by_text("41 of 60")).to_be_in_viewport()
        leave()
        is_back()
        page.wait_for_function("top => Math.abs(scrollY - top) < 2", arg=top)
    page.reload()
    is_back()
    page.keyboard.press("Enter")
    for number in range(41, 53):
        expect(page.get_by_text(f"{number} of 60")).to_be_visible()
        page.keyboard.press("j")
    expect(page.get_by_text("53 of 60")).to_be_visible()
    page.keyboard.press("Escape")
    is_back("c52")
    page.get_by_role("button", name="Previous", exact=True).click()
    expect(rows(page).get_by_text("c00")).to_be_in_viewport()
    page.get_by_role("button", name="Next").click()
    expect(rows(page).get_by_text("c50")).to_be_in_viewport()


def test_an_agents_steps_lead_to_spans_and_its_repeats_stand_side_by_side(page, agent, visit):
    visit(agent, "?q=refunded&sort=case")
    rows(page).nth(1).click()
    steps = page.locator(".steps button")
    expect(steps).to_contain_text(
        [re.compile('1.*lookup{"order": 7}found'), re.compile("2.*refund.*card expired")]
    )
    repeats = page.locator(".repeats article")
    expect(repeats.locator(".text")).to_have_text(["Refunded", "Sorry", "Refunded"])
    expect(repeats.nth(1)).to_contain_text("lookup → refund")
    assert len({it.bounding_box()["y"] for it in repeats.all()}) == 1
    steps.first.click()
    expect(page.locator(".span-details strong")).to_be_in_viewport()
    page.reload()
    expect(page.locator(".span-details strong")).to_have_text("lookup")
    page.get_by_role("link", name="Repeat 3, passed").click()
    expect(page).to_have_url(re.compile(r"/results/0/3\?q=refunded&sort=case&at=1$"))
    page.keyboard.press("Escape")
    expect(page.get_by_label("Search")).to_have_value("refunded")


def test_a_conversation_marks_the_turn_that_failed_and_says_how_it_ended(page, agent, visit):
    visit(agent, "/results/0/1", run=1)
    output = field(page, "Output")
    expect(output.locator(".said .text")).to_have_text(
        ["Hi", "Gladly", "Refund?", "Go away", "Bye", "Gladly"]
    )
    expect(output.locator(".said", has=page.locator(".score.failed"))).to_contain_text("Go away")
    expect(output).to_contain_text("Ended with the script, after 3 turns")
    visit(agent, "", run=1)
    expect(page.locator(".results tbody tr td:nth-child(3)")).to_have_text(["Bye"])


def test_compare_and_review_draw_turns_and_pictures_too(page, project, serve):
    project.write("chat.json", json.dumps(CHATS["chat"]))
    project.eval("""
        import json
        evaluate(name="a", cases=[Case("c", json.load(open("chat.json")))],
                 variants={"Sun": {"sky": "Sun"}, "Fog": {"sky": "Fog"}},
                 task=lambda said, sky: [*said, {"role": "assistant", "content": f"{sky} today"}],
                 scorers=[lambda output: output[-1]["content"] == "Sun today"])
    """)
    project.run()
    page.goto(f"{serve.url}/compare")
    expect(page.locator(".flip").locator("del, ins")).to_have_text(["Sun", "Fog"])
    expect(page.locator(".flip img")).to_have_count(2)
    page.goto(f"{serve.url}/review")
    page.get_by_label("Your name").fill("ana")
    page.keyboard.press("Enter")
    expect(field(page, "Response").locator("img")).to_have_js_property("naturalWidth", 160)
