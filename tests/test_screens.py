"""What the watch screen and the live view of `run` look like.

After a deliberate change, `UPDATE_SCREENS=1 pytest tests/test_screens.py` rewrites tests/screens/.
"""

import os
import re
import time
from pathlib import Path

import pytest
from labelling import judge_by, labels_of, write_eval, write_lines
from terminal import Terminal, needs_tmux

pytestmark = needs_tmux

RED, GREEN = (rf"\x1b\[(3{colour}|38;5;{colour})m" for colour in (1, 2))
SHOP = """
import json, pathlib
from evalstand import llm
ANSWERS = json.loads(pathlib.Path("answers.json").read_text())
def task(question):
    print("looking up", question)
    with trace("answer"):
        with trace("retrieve"):
            pass
        messages = [dict(role="system", content="Be brief."), dict(role="user", content=question)]
        llm.call("gpt-4o-mini", messages)
    return ANSWERS[question]
def brevity(output):
    return Score("brevity", round(10 / len(output), 2), metadata={"reason": f"{len(output)} letters"})
evaluate(name="refunds", task=task, scorers=[contains, brevity], cases=[
    Case("window", "How long?", "within 30 days of delivery", metadata={"category": "policy"}),
    Case("cash", "In cash?", "original payment"),
    Case("gift", "A gift?", "store credit"),
    Case("lost", "No receipt?", "order number"),
], columns={"words": lambda result: len(result.output.split())})
evaluate(name="sums", cases=[Case("two", 1, 2)], task=lambda n: n + 1, scorers=[exact])
"""
FIRST = (
    '{"How long?": "Return it within 30 days of delivery", "In cash?": "Cash is fine", '
    '"A gift?": "store credit"}'
)
SECOND = (
    '{"How long?": "Return it within 14 days of delivery", "In cash?": "original payment", '
    '"A gift?": "Store credit"}'
)
HOSTILE = r"""
OUTPUTS = {
    "escape": "\x1b[2J\x1b]0;title\x07\x1b[31mred\x9b2J\r",
    "wide": "日本語のテキスト" * 9,
    "hebrew": "שלום עולם \u202eabc",
    "emoji": "👍 e\u0301 " * 30,
    "huge": "start " + "lorem ipsum " * 200_000 + "the end",
    "unbroken": "x" * 3_000_000,
    "id\x1b[5m": "two\nlines",
}
evaluate(name="odd\x1b[1m", cases=[Case(it, it, "lorem") for it in OUTPUTS],
         task=OUTPUTS.get, scorers=[exact])
"""


def settled(screen):
    """`screen` without what varies from run to run: times, and the spacing that depends on them."""
    screen = re.sub(r"\b\d+(\.\d+)? (ms|s)\b", "TIME", screen)
    return re.sub(r"TIME +", "TIME  ", screen).rstrip() + "\n"


def check(terminal, name, *texts):
    # The texts may be there before the rest of their frame is.
    screen = settled(terminal.wait(*texts))
    while screen != (screen := settled(terminal.wait(*texts))):
        pass
    file = Path(__file__).parent / "screens" / f"{name}.txt"
    if os.environ.get("UPDATE_SCREENS"):
        file.write_text(screen, encoding="utf-8")
    assert screen == file.read_text(encoding="utf-8")


@pytest.fixture
def shop(project, provider):
    """A watch in its second pass, in which one case got worse, one better and one only changed."""
    project.eval(SHOP)
    project.write("answers.json", FIRST)
    with Terminal(project, "watch", "--no-cache", size=(100, 24)) as terminal:
        terminal.wait("Not measured")
        project.write("answers.json", SECOND)
        terminal.wait("pass 2", "Not measured")
        yield terminal


def test_the_table_its_filter_and_its_search(shop):
    check(shop, "table")
    shop.press("f")
    check(shop, "attention", "needs attention")
    shop.press("f", "/")
    shop.type("PAYMENT jq")
    shop.wait("No result matches")
    shop.press("BSpace", "BSpace", "BSpace", "Enter")
    check(shop, "search", "↵ open", "/PAYMENT ", "1/1")
    shop.press("Escape")
    shop.wait("1/5", "window")


def test_a_case_and_the_nodes_of_its_trace(shop):
    shop.resize(80, 40)
    shop.press("Enter", "Tab", "Enter")
    check(shop, "case", "Be brief.")
    coloured = shop.screen("-e")
    assert re.search(RED + "14", coloured) and re.search(GREEN + "30", coloured)
    shop.press("Left", "Right", "Right", "Right")
    shop.wait("error lost", "KeyError: 'No receipt?'")


def test_the_comparison_the_history_and_the_help(shop):
    shop.resize(80, 24)
    shop.press("c")
    check(shop, "comparison", "pass 2 against pass 1")
    shop.press("h")
    check(shop, "history", "No run is stored")
    shop.press("?")
    check(shop, "help", "made before the latest change")


def test_columns_that_do_not_fit_scroll_and_no_size_breaks_the_screen(shop):
    shop.resize(60, 16)
    shop.wait("contains", "→", without=["words"])
    shop.press(*["Right"] * 9)
    shop.wait("words", "←")
    for key in ("Escape", "Enter", "c"):
        shop.press(key)
        for size in [(1, 1), (2, 30), (12, 3), (200, 4), (30, 6)]:
            shop.resize(*size)
            time.sleep(0.1)
        shop.resize(80, 24)
        shop.wait("evalstand watch", "q quit")


def test_keys_and_the_wheel_move_through_many_rows_and_y_copies_the_id(project):
    project.eval(
        "evaluate(name='a', cases=[Case(f'n{n}', n, n) for n in range(500)], task=int, scorers=[exact])"
    )
    with Terminal(project, "watch") as terminal:
        terminal.tmux("set", "-g", "set-clipboard", "on")
        terminal.wait("Passed", "›  n0 ")
        for keys, row in [(["j", "Down", "k"], 1), (["G"], 499), (["PageUp"], 482), (["g", "PageDown"], 17)]:
            terminal.press(*keys)
            terminal.wait(f"›  n{row} ", f"{row + 1}/500", "500 passed", "latency")
        terminal.type("\x1b[<65;5;5M")
        terminal.press("y")
        terminal.wait("copied n20")
        assert terminal.tmux("show-buffer") == "n20"


def test_escape_codes_wide_text_and_megabytes_stay_in_their_cells(project):
    project.eval(HOSTILE)
    with Terminal(project, "watch", env={"NO_COLOR": "1"}) as terminal:
        terminal.wait("Failed")
        check(terminal, "hostile")
        assert not re.search(RED, terminal.screen("-e"))
        assert terminal.ask("pane_title") != "title"
        terminal.press("j", "Enter")
        check(terminal, "hostile_case", "expected")
        terminal.press("Right", "Right", "Right", "G")
        terminal.wait("failed huge", "the end")
        terminal.press("Right")
        terminal.wait("failed unbroken", "xxxxxxxx")


GATED = """
import os, time
def task(n):
    while n == 3 and not os.path.exists("go"):
        time.sleep(0.02)
    if n == 2:
        time.sleep(0.3)
        os.write(2, b"a stray warning\\n")
    return f"answer {n}"
evaluate(name="a", cases=[Case(f"c{n}", n, "answer 1") for n in range(4)], task=task, scorers=[exact])
"""


@pytest.mark.parametrize("no_colour", ["", "1"])
def test_run_shows_rows_under_a_progress_bar_and_leaves_only_the_summary(project, no_colour):
    project.eval(GATED)
    with Terminal(project, "run", env={"NO_COLOR": "1"} if no_colour else {}) as terminal:
        screen = terminal.wait("3/4", "s left", "a: 1 passed, 2 failed · exact 0.333", "stray")
        assert re.search(r"^a stray warning\n█.*\n.*\n(.*\n)*  passed  c1 +answer 1", screen)
        assert bool(re.search(GREEN, terminal.screen("-e"))) != bool(no_colour)
        project.write("go", "")
        assert terminal.wait_for_exit() == 1
        scrollback = terminal.screen("-S-")
        assert scrollback.startswith("a stray warning\na  run ") and "█" not in scrollback


def test_a_quiet_run_draws_nothing_while_it_works(project):
    project.eval(GATED)
    with Terminal(project, "run", "-q") as terminal:
        terminal.wait("stray")
        time.sleep(0.3)
        assert terminal.screen().strip() == "a stray warning"
        project.write("go", "")
        assert terminal.wait_for_exit() == 1


def test_in_a_pipe_a_long_run_logs_plain_lines_apart_from_its_document(project):
    project.eval(
        "import time\nnap = lambda seconds: time.sleep(seconds) or 'x'\n"
        "evaluate(name='a', cases=[Case('x', 2.1, 'x')], task=nap, scorers=[exact])"
    )
    done = project.run()
    assert done.run["passed"] == 1
    assert re.fullmatch(r"1/1 · [\d.]+/min · 0 s left · a: 1 passed · exact 1.000\n", done.err)


def test_each_judges_mean_has_its_standing_on_a_narrow_watch_screen(project, provider):
    judge_by(provider, lambda n: 4)
    write_eval(project, cases=30, scorers="relevance, accuracy, helpfulness")
    write_lines(project, "annotations.jsonl", labels_of("ana", [4] * 20))
    write_lines(project, "harsh.jsonl", labels_of("ana", [1, 1], criterion="accuracy"))
    assert [project.evalstand("calibrate", it).code for it in ("annotations.jsonl", "harsh.jsonl")] == [0, 1]
    means = "relevance 4.00/5 (never calibrated)", "accuracy 4.00/5 (drifted)", "ness 4.00/5 (calibrated)"
    with Terminal(project, "watch") as terminal:
        terminal.wait("Passed", *means)
        terminal.press("G")
        terminal.wait("›  c29", *means)
        terminal.press("r")
        terminal.wait("pass 2", "Passed")
        terminal.press("c")
        terminal.wait("paired cases")
        terminal.press("G")
        terminal.wait("calibrated on 20 items")
        terminal.press("Escape")
        terminal.press("h")
        terminal.wait("History", "1 calibrated, 1 drifted, 1 never calibrated")
    assert "drifted when calibrated on 2 items: error 3.00, kappa 0.00" in project.evalstand("run").out


def test_the_live_view_shows_a_judges_standing(project, provider):
    judge_by(provider, lambda n: 4)
    project.eval("""
        import time
        evaluate(name="a", cases=[Case("one", "question 0"), Case("two", "question 600")],
                 task=lambda it: time.sleep(int(it.split()[1])) or it,
                 scorers=[relevance, accuracy, helpfulness])
    """)
    with Terminal(project, "run") as terminal:
        means = (f"{it} 4.00/5 (never calibrated)" for it in ("relevance", "accuracy", "helpfulness"))
        terminal.wait("1/2", *means)
        terminal.press("C-c")
        assert terminal.wait_for_exit() == 130


def test_a_key_that_a_subprocess_prints_is_not_drawn(project):
    project.write(".env", "SHOP_TOKEN=hunter2hunter2")
    project.eval("""
        import os
        evaluate(name="a", cases=[Case("one", 1, 0)], task=lambda n: os.system("echo got $SHOP_TOKEN"),
                 scorers=[exact])
    """)
    with Terminal(project, "run") as terminal:
        terminal.wait("got [redacted]")
