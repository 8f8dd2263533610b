"""What goes wrong in Node costs one result, and an interrupted run can be resumed."""

import signal
import subprocess

import pytest
from faults import calls, ended, is_gone, wait_until
from in_node import BINARY


def test_an_error_shows_the_users_own_lines_and_its_cause(node):
    node.write(
        "app.ts",
        """\
        interface Order {
          id: string;
        }
        export async function find(order: Order): Promise<never> {
          await null;
          throw new RangeError(`no ${order.id}`, { cause: new TypeError("deeper") });
        }
        """,
    )
    node.eval("""
        import { find } from "./app";
        async function answer(id: string) {
          return await find({ id });
        }
        evaluate({ name: "a", cases: named("x"), task: answer, scorers: [s.exact] });
    """)
    done = node.evalstand("run")
    assert done.code == 2 and "RangeError: no x" in done.out
    thrower = "app.ts:6 in find\n    " + (node.path / "app.ts").read_text().splitlines()[5].strip()
    assert node.results()["x"]["error_frames"] == [
        "a.eval.ts:7 in answer\n    return await find({ id });",
        thrower,
        "caused by TypeError: deeper",
        thrower,
    ]


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("\nconst = 1;", "a.eval.ts:5\n  ParseError: Unexpected token\n"),
        ('import "./gone";', "Cannot find module './gone'"),
        ("process.exit(0);", "a.eval.ts:5\n  Error: process.exit(0) was called"),
        ('process.kill(process.pid, "SIGKILL");', "importing it killed the Node process"),
        ("setTimeout(() => evaluate({ name: 'late', task() {} }), 20);", "after its file had loaded"),
    ],
)
def test_a_file_that_cannot_be_imported_spares_the_others(node, code, words):
    node.eval(code)
    node.eval(
        'evaluate({ name: "b", cases: named("x"), task: () => sleep(200), scorers: [() => true] });',
        "b.eval.ts",
    )
    done = node.run()
    assert (done.code, done.run["passed"]) == (2, 1) and words in done.text, done


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("process.exit(0)", "process.exit(0) was called"),
        ("try { process.exit(0); } catch {}", "process.exit(0) was called"),
        ('Promise.reject(new Error("lost"))', "unhandled rejection: Error: lost"),
        ('await new Promise(() => setTimeout(() => { throw new Error("late"); }))', "uncaught exception"),
        ('throw "text"', "threw 'text'"),
        ("await new Promise(() => {})", "timed out"),
        ("for (;;);", "blocked all other Node code"),
        ("for (;;) await null", "blocked all other Node code"),
        ('process.kill(process.pid, "SIGKILL")', "the task killed the Node process"),
    ],
)
def test_a_fault_costs_one_result(node, code, words):
    node.eval(f"""
        evaluate({{ name: "a", cases: named(..."abcdefghijkl"), scorers: [s.exact], async task(id) {{
          await sleep(10);
          if (id === "c") {{ {code}; }}
          return id;
        }} }});
    """)
    done = node.run("--timeout", 3)
    assert (done.code, done.run["passed"], done.run["errors"]) == (2, 11, 1), done
    assert words in str(node.results()["c"]["error"])


def test_a_rejection_after_its_result_fails_the_command_and_names_the_case(node):
    node.eval("""
        let reject;
        evaluate({ name: "a", cases: named("a", "b"), scorers: [s.exact], async task(id) {
          if (id === "a") new Promise((_, it) => { reject = it; });
          else await sleep(1, reject(new Error("late")));
          return id;
        } });
    """)
    done = node.run("--concurrency", 1)
    assert (done.code, done.run["passed"]) == (2, 2), done
    assert "after the case `a` had ended: unhandled rejection: Error: late" in done.text


STICKS = """
    import { appendFileSync, existsSync } from "node:fs";
    import { readFile } from "node:fs/promises";
    import { end } from "../lib/app.mjs";
    evaluate({ name: "a", cases: named(..."abcd"), scorers: [s.exact],
      *fixture({ id }) { yield; appendFileSync("gone", `${id}\\n`); },
      async task(id) {
        appendFileSync("calls", `${id}\\n`);
        if (id === "c" && !existsSync("mended")) { appendFileSync("pids", `${process.pid}\\n`); STICK; }
        return id + end + (await readFile("lib/prompt.txt", "utf8")).trim();
      } });
"""


def interrupt(node, stick, number=signal.SIGINT):
    node.write("lib/app.mjs", 'export { end } from "./deep.mjs";')
    node.write("lib/deep.mjs", 'export const end = "";')
    node.write("lib/prompt.txt", " ")
    node.eval(STICKS.replace("STICK", stick), "evals/a.eval.ts")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    process = subprocess.Popen([BINARY, "run", "--concurrency=1"], cwd=node.path, env=node.env, **pipes)
    wait_until(lambda: calls(node, "pids"), 60)
    wait_until(lambda: node.evalstand("export", "last").out.count("\n") == 2)
    process.send_signal(number)
    done = ended(process)
    wait_until(lambda: all(is_gone(int(it)) for it in calls(node, "pids")))
    node.write("mended", "")
    return done


@pytest.mark.parametrize("stick", ["await sleep(1e6)", "for (;;);"])
def test_ctrl_c_ends_node_and_resume_makes_only_what_is_missing(node, stick):
    assert interrupt(node, stick).code == 130
    assert calls(node, "gone")["c"] == ("sleep" in stick)
    assert node.run("--resume").run["passed"] == 4
    assert calls(node) == {"a": 1, "b": 1, "c": 2, "d": 1}


@pytest.mark.parametrize("file", ["lib/deep.mjs", "lib/prompt.txt", "evals/a.eval.ts"])
def test_resume_sees_each_file_that_was_read(node, file):
    interrupt(node, "for (;;);", signal.SIGKILL)
    (node.path / file).write_text((node.path / file).read_text() + "\n")
    done = node.run("--resume")
    assert (done.run["passed"], calls(node)["a"]) == (4, 2) and file in done.text, done
