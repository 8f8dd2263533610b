"""`evalstand watch` in a real terminal: files are edited, and the screen is read."""

import json
import os
import py_compile
import signal
import sys
import threading
import time

import pytest
from faults import wait_until
from mock_provider import Reply
from terminal import Terminal, needs_tmux

pytestmark = needs_tmux

# Each call of a task is logged, which is also a file that must not start another pass.
LOGGED = """
import time
def task(name):
    with open("calls.txt", "a") as log:
        print(name, file=log)
    return {answer}
evaluate(name={name!r}, cases=[Case(it, it, it) for it in {ids!r}], task=task, scorers=[exact])
"""
PROMPTED = """
import pathlib
evaluate(name="a", cases=[Case("one", 1, "right")], scorers=[exact],
         task=lambda _: pathlib.Path("prompts/p.txt").read_text())
"""
SLOW = """
import os, pathlib, subprocess, time
def task(_):
    text = pathlib.Path("prompt.txt").read_text()
    if text != "quick":
        helper = subprocess.Popen(["sleep", "600"])
        server = subprocess.Popen(["sleep", "600"], start_new_session=True)
        pathlib.Path("pids").write_text(f"{os.getpid()} {helper.pid} {server.pid} {text}")
        time.sleep(600)
    return text
evaluate(name="a", cases=[Case("one", 1, "quick")], task=task, scorers=[exact])
"""


def logged(project, name, ids, answer="name"):
    project.eval(LOGGED.format(name=name, ids=ids, answer=answer), f"{name}_eval.py")


def calls(project):
    return (project.path / "calls.txt").read_text().split()


def slow_pids(project, prompt="slow"):
    file = project.path / "pids"
    wait_until(lambda: file.exists() and file.read_text().endswith(prompt))
    return file.read_text().split()[:3]


def are_gone(project, pids):
    states = project.call("ps", "-o", "stat=", "-p", ",".join(pids)).out.split()
    return all(state.startswith("Z") for state in states)


def next_pass_is(number, project, terminal):
    """Changes are taken in order, so any that started a pass has done so by the time this one does."""
    project.write("last.txt", str(number))
    terminal.wait(f"pass {number} · last.txt changed")


def test_a_saved_prompt_brings_new_results_and_marks_what_changed(project):
    project.eval(PROMPTED)
    project.write("prompts/p.txt", "wrong")
    with Terminal(project, "watch") as terminal:
        terminal.wait("pass 1", "Failed", "wrong")
        project.write("prompts/p.txt", "right")
        terminal.wait("pass 2 · prompts/p.txt changed", "Passed", "▲ one", "exact 1.000 ▲1.00")
        project.write("prompts/.p.tmp", "worse").rename(project.path / "prompts/p.txt")
        terminal.wait("pass 3", "Failed", "▼ one", "worse")
        terminal.press("q")
        assert terminal.wait_for_exit() == 0
        assert "Failed (exit 1)" in terminal.screen()
    assert project.history() == []


def test_only_the_evals_of_a_changed_eval_file_run_again_and_the_verdict_covers_all(project):
    logged(project, "a", ["a1"])
    logged(project, "b", ["b1"], answer="'no'")
    with Terminal(project, "watch") as terminal:
        terminal.wait("Failed: b:")
        logged(project, "a", ["a2", "a1"])
        terminal.wait("pass 2", "Failed: b:", "+ a2", "   a1", "b1", without=["stale"])
        assert sorted(calls(project)) == ["a1", "a1", "a2", "b1"]
        project.write("helper.py", "")
        terminal.wait("pass 3", "Failed: b:")
        assert calls(project).count("b1") == 2
        (project.path / "b_eval.py").unlink()
        terminal.wait("pass 4", "Passed", without=["b1"])


def test_an_eval_file_that_another_imports_runs_both(project):
    project.eval("WORD = 'old'\nevaluate(name='a', cases=[Case('x', 1, 1)], task=int, scorers=[exact])")
    project.eval(
        "from a_eval import WORD\n"
        "evaluate(name='b', cases=[Case('y', 1, 'new')], task=lambda _: WORD, scorers=[exact])",
        "b_eval.py",
    )
    with Terminal(project, "watch") as terminal:
        terminal.wait("Failed")
        project.write("a_eval.py", (project.path / "a_eval.py").read_text().replace("old", "new"))
        terminal.wait("pass 2", "Passed")


def test_a_name_that_another_file_has_is_refused_though_only_one_file_changed(project):
    logged(project, "a", ["a1"])
    logged(project, "b", ["b1"])
    with Terminal(project, "watch") as terminal:
        terminal.wait("Passed")
        project.eval(LOGGED.format(name="a", ids=["b1"], answer="name"), "b_eval.py")
        terminal.wait("Refused", "stale")


def test_ignored_files_start_no_pass_but_dotenv_and_new_folders_do(project):
    project.git("init", "-q")
    project.write(".gitignore", ".env\nbuild/\n*.out\n")
    project.write("build/old.txt", "")
    project.eval(
        "import os\n"
        "evaluate(name='a', cases=[Case('x', 1, 'b')], task=lambda _: os.getenv('WORD'), scorers=[exact])"
    )
    with Terminal(project, "watch", "--store", "--junit", "report.xml") as terminal:
        terminal.wait("pass 1", "Failed")
        for name in ("build/old.txt", "x.out", ".a_eval.py.swp", ".git/note", "annotations.jsonl"):
            project.write(name, "text")
        project.write(".env", "WORD=b")
        terminal.wait("pass 2 · .env changed", "Passed")
        project.write("new/deep/data.csv", "one")
        terminal.wait("pass 3 · new/deep/data.csv changed", "Passed")
        project.write("new/deep/data.csv", "two")
        terminal.wait("pass 4", "Passed")
    assert len(project.history()) == 4
    assert "testsuite" in (project.path / "report.xml").read_text()


def test_what_python_tasks_write_starts_no_pass(project):
    project.write("out.txt", "old")
    project.write("notes.db", "")
    project.eval("""
        import atexit, os, pathlib, sqlite3, time, uuid
        def task(_):
            pathlib.Path("draft").write_text(str(time.time()))
            os.replace("draft", "out.txt")
            pathlib.Path(f"made_{uuid.uuid4().hex}.py").write_text("")
            sqlite3.connect("notes.db").execute(f"create table t{uuid.uuid4().hex} (a)")
            return 1
        atexit.register(lambda: pathlib.Path("last.py").write_text(""))
        evaluate(name="a", cases=[Case("x", 1, 1)], task=task, scorers=[exact])
    """)
    with Terminal(project, "watch") as terminal:
        terminal.wait("Passed")
        next_pass_is(2, project, terminal)


@pytest.mark.parametrize("language", ["yaml", "python"])
@pytest.mark.parametrize(
    ("script", "passes"),
    [
        ("date >> new.txt", 1),
        ("mktemp -p . >&2", 1),
        ("date >> old.py", 6),
        ("touch -t 200101010000 old.py", 6),
    ],
)
def test_what_another_program_writes_in_each_pass_starts_no_loop(project, language, script, passes):
    project.write("old.py", "")
    command = ["sh", "-c", script + "; echo x"]
    if language == "yaml":
        document = {"name": "a", "cases": [{"input": "x", "expected": "x"}], "scorers": ["contains"]}
        project.write("a_eval.yaml", json.dumps({**document, "task": {"command": command}}))
    else:
        project.eval(f"""
            import subprocess
            evaluate(name="a", cases=[Case("x", 1, "x")], scorers=[contains],
                     task=lambda _: subprocess.check_output({command}, text=True))
        """)
    with Terminal(project, "watch") as terminal:
        terminal.wait(f"pass {passes}", "Passed", "own output (if not, press r)")
        next_pass_is(passes + 1, project, terminal)
        terminal.wait(f"pass {passes + 1}", "Passed", "own output")
        next_pass_is(passes + 2, project, terminal)


def test_a_new_eval_file_and_each_of_five_saves_restart_a_pass_and_a_sixth_is_named(project):
    project.eval(SLOW)
    project.write("prompt.txt", "slow")
    with Terminal(project, "watch") as terminal:
        pids = slow_pids(project)
        logged(project, "b", ["b1"])
        terminal.wait("pass 2 · b_eval.py changed")
        wait_until(lambda: slow_pids(project) != pids)
        for number in range(3, 7):
            project.write("prompt.txt", f"slow{number}")
            pids += slow_pids(project, f"slow{number}")
        project.write("prompt.txt", "quick")
        terminal.wait("pass 6", "(if not, press r): prompt.txt")
        terminal.press("r")
        terminal.wait("pass 7", "Passed")
        wait_until(lambda: are_gone(project, pids))


def test_bytecode_from_before_an_edit_of_the_same_length_and_time_is_not_used(project):
    helper = project.write("helper.py", "WORD = 'aaa'")
    os.utime(helper, (1e9, 1e9))
    py_compile.compile(str(helper))
    project.eval(
        "from helper import WORD\n"
        "evaluate(name='a', cases=[Case('x', 1, 'ccc')], task=lambda _: WORD, scorers=[exact])"
    )
    with Terminal(project, "watch") as terminal:
        terminal.wait("aaa", "Failed")
        for word in ("bbb", "ccc"):
            os.utime(project.write("helper.py", f"WORD = '{word}'"), (1e9, 1e9))
            terminal.wait(word)


def test_a_bad_setting_is_shown_whole_and_watching_goes_on(project):
    logged(project, "a", ["a1"])
    with Terminal(project, "watch") as terminal:
        terminal.wait("Passed")
        project.write("evalstand.toml", "concurency = 3")
        terminal.wait("Refused", "`concurrency`", "stale")
        project.write("evalstand.toml", "concurrency = 3")
        terminal.wait("pass 3", "Passed", without=["stale"])


@pytest.mark.parametrize("ending", ["q", "C-c", "SIGTERM", "SIGHUP", "SIGINT"])
def test_any_exit_restores_the_terminal_and_leaves_no_child(project, ending):
    project.eval(SLOW)
    project.write("prompt.txt", "slow")
    with Terminal(project, "watch") as terminal:
        pids = slow_pids(project)
        terminal.wait("0/1")
        if ending.startswith("SIG"):
            os.kill(terminal.pid, getattr(signal, ending))
        else:
            terminal.press(ending)
        assert terminal.wait_for_exit() == (0 if ending == "q" else 130)
        assert ("exit 130" in terminal.screen()) == (ending != "q")
        wait_until(lambda: are_gone(project, pids))


def test_an_eval_file_that_was_emptied_is_named_beside_the_green_verdict(project):
    logged(project, "a", ["a1"], answer="'no'")
    logged(project, "b", ["b1"])
    with Terminal(project, "watch") as terminal:
        terminal.wait("Failed")
        (project.path / "a_eval.py").write_text("")
        terminal.wait("Passed", "skipped a_eval.py")


def test_cases_that_failed_go_first(project):
    logged(project, "a", ["a1", "a2"])
    logged(project, "b", ["b1", "b2", "b3"], answer="name.replace('3', '')")
    with Terminal(project, "watch", "--concurrency", "1") as terminal:
        terminal.wait("Failed")
        terminal.press("r")
        terminal.wait("pass 2", "Failed")
    assert calls(project) == ["a1", "a2", "b1", "b2", "b3", "b3", "b1", "b2", "a1", "a2"]


def test_a_file_that_no_longer_imports_shows_its_error_and_its_results_as_stale(project):
    logged(project, "a", ["a1"])
    logged(project, "b", ["b1"])
    with Terminal(project, "watch") as terminal:
        terminal.wait("Passed")
        project.eval("print('about to \\x1b[2Jfail')\nmissing_name")
        screen = terminal.wait("Not measured", "a_eval.py:4", "NameError", "stale, from pass 1")
        assert "a1    stale" in screen and "b1    passed" in screen
        logged(project, "b", ["b1", "b2"])
        terminal.wait("pass 3", "b2", "Not measured", "NameError", "a1    stale")
        terminal.press("p")
        terminal.wait(r"about to \u{1b}[2Jfail")
        terminal.press("Escape")
        logged(project, "a", ["a1"])
        terminal.wait("pass 4", "Passed", without=["stale", "NameError"])


def test_only_calls_that_changed_are_paid_for(project, provider):
    source = """
        from evalstand import llm
        evaluate(name="a", cases=[Case("x", "first", "Paris"), Case("y", {!r}, "Paris")], scorers=[exact],
                 task=lambda text: llm.call("gpt-4o-mini", [dict(role="user", content=text)]).text)
    """
    project.eval(source.format("second"))
    with Terminal(project, "watch") as terminal:
        terminal.wait("Passed")
        project.eval(source.format("edited"))
        terminal.wait("pass 2", "Passed", "1/2 cached")
    assert sorted(request.prompt for request in provider.requests) == ["edited", "first", "second"]


@pytest.mark.parametrize(
    "pieces",
    [
        "async for piece in llm.acall_stream('gpt-4o-mini', messages)",
        "async for chunk in await openai.AsyncOpenAI().chat.completions.create("
        "model='gpt-4o-mini', messages=messages, stream=True) "
        "for piece in [it.delta.content or '' for it in chunk.choices]",
    ],
    ids=["ours", "sdk"],
)
def test_streamed_text_appears_as_it_arrives(project, provider, pieces):
    if "openai" in pieces:
        pytest.importorskip("openai")
    seen = threading.Event()
    provider.script(Reply(f"alpha {provider.key} gamma delta epsilon zeta omega", hold=(b"omega", seen)))
    project.eval(f"""
        from evalstand import llm
        {"import openai" if "openai" in pieces else ""}
        async def task(_):
            messages = [dict(role="user", content="go")]
            return "".join([piece {pieces}])
        evaluate(name="a", cases=[Case("x", 1, "omega")], task=task, scorers=[contains])
    """)
    with Terminal(project, "watch") as terminal:
        terminal.wait("live", "alpha [redacted]", without=["omega"])
        terminal.press("Enter")
        terminal.wait("reply so far", without=["omega"])
        seen.set()
        terminal.wait("Passed", "expected", "omega")


def test_once_on_a_terminal_watches_nothing_and_exits_with_the_gates_code(project):
    logged(project, "a", ["a1"], answer="'no'")
    with Terminal(project, "watch", "--once") as terminal:
        terminal.wait("Failed")
        logged(project, "a", ["a1"])
        terminal.press("?")
        terminal.wait("Keys", "pass 1")
        terminal.press("q")
        assert terminal.wait_for_exit() == 1


def test_once_without_a_terminal_is_a_run_that_is_not_stored(project):
    logged(project, "a", ["a1"])
    logged(project, "ab", ["b1"], answer="'no'")
    assert project.evalstand("watch", "--once").code == 1
    assert project.history() == []
    done = project.evalstand("watch", "--once", "--eval", "a", "--store", "--output", "json")
    assert (done.code, done.run["eval"], len(project.history())) == (0, "a", 1)
    for arguments, text in [
        (["--eval", "abb"], "no eval is named `abb`"),
        (["--pdb"], "--pdb needs the terminal"),
        (["--resume"], "--resume"),
        (["nowhere"], "cannot read nowhere"),
    ]:
        done = project.evalstand("watch", "--once", *arguments)
        assert done.code == 4 and text in done.err, done


def test_without_a_terminal_each_pass_prints_its_report(project):
    project.eval(PROMPTED)
    project.write("prompts/p.txt", "wrong")
    with project.start("run", "--watch") as process:
        try:
            assert any(line.startswith("Failed") for line in process.stdout)
            project.write("prompts/p.txt", "right")
            assert any(line.startswith("Passed") for line in process.stdout)
        finally:
            process.terminate()
        assert process.wait() == 130
        assert "pass 2 · prompts/p.txt changed" in process.stderr.read()


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_idle_screen_never_wakes(project):
    logged(project, "a", ["a1"])
    with Terminal(project, "watch") as terminal:
        terminal.wait("Passed")
        switches = ("sh", "-c", f"grep -h ctxt_switches /proc/{terminal.pid}/task/*/status")

        def sleeps_for_a_second():
            before = project.call(*switches).out
            time.sleep(1)
            return before and project.call(*switches).out == before

        wait_until(sleeps_for_a_second)


def test_the_variant_that_got_worse_comes_first(project):
    project.eval("""
        import pathlib
        def task(n, file):
            return n >= int(pathlib.Path(file).read_text())
        evaluate(name="a", cases=[Case(f"c{n}", n, True) for n in range(40)], task=task, scorers=[exact],
                 variants={"terse": {"file": "terse.txt"}, "warm": {"file": "warm.txt"}})
    """)
    project.write("terse.txt", "4")
    project.write("warm.txt", "2")
    with Terminal(project, "watch", size=(120, 32)) as terminal:
        terminal.wait("Failed: a (terse)", without=["Worse"])
        project.write("warm.txt", "14")
        terminal.wait("Failed: a (warm)", "Worse than before: 12 results of a (warm)", "›▼ c2 ")
        terminal.press("c")
        terminal.wait("warm (pass 2) against", "Regression", without=["terse (pass 2)"])
        terminal.press("c")
        project.write("warm.txt", "2")
        terminal.wait("pass 3", "Failed: a (terse)", without=["Worse than"])


def test_a_row_inserted_above_cases_without_ids_makes_none_worse(project):
    project.eval("evaluate(name='a', cases='rows.csv', task=str, scorers=[exact])")
    project.write("rows.csv", "input,expected\nx,wrong\ny,y\n")
    with Terminal(project, "watch", size=(120, 32)) as terminal:
        terminal.wait("1 of 2 failed")
        project.write("rows.csv", "input,expected\nz,z\nx,wrong\ny,y\n")
        assert "Worse than" not in terminal.wait("1 of 3 failed")


def test_an_edited_case_is_edited_in_the_table_as_in_the_comparison(project):
    project.eval("evaluate(name='a', cases='rows.csv', task=str, scorers=[exact])")
    project.write("rows.csv", "id,input,expected\nx,x,x\ny,y,y\n")
    with Terminal(project, "watch", size=(120, 32)) as terminal:
        terminal.wait("Passed")
        project.write("rows.csv", "id,input,expected\nx,x,other\ny,y,y\n")
        terminal.wait("1 of 2 failed", "* x ", without=["Worse than", "▼ x"])
        terminal.press("c")
        terminal.wait("Compared with", "edited")
