"""`fixture=`: one for each result, alive until that is scored."""

import signal
import time

import pytest

SHOP = """
import contextlib, sqlite3, time

def note(text):
    with open("events", "a") as file:
        print(text, file=file)

@contextlib.contextmanager
def shop(case):
    db = sqlite3.connect(":memory:")
    db.execute("create table refunds (id)")
    note(f"up {case.id}")
    yield db
    note(f"down {case.id}")

def count(db):
    return db.execute("select count(*) from refunds").fetchone()[0]
"""


def declare(project, code):
    project.write("shop.py", SHOP)
    project.eval("from shop import *\n" + code.replace("\n        ", "\n"))


def events(project):
    file = project.path / "events"
    return sorted(file.read_text().splitlines()) if file.exists() else []


def test_each_result_has_its_own_database_on_one_thread(project):
    declare(
        project,
        """
        def task(text, fixture):
            fixture.execute("insert into refunds values (?)", [text])
            time.sleep(0.01)

        cases = [Case(str(n), n, scorers=[lambda fixture: count(fixture) > 0]) for n in range(12)]
        evaluate(name="a", cases=cases, fixture=shop, task=task, repeat=2,
                 scorers=[lambda fixture: count(fixture) == 1, not_(lambda fixture: count(fixture) > 1)])
        """,
    )
    done = project.run()
    assert (done.code, done.run["passed"]) == (0, 24), done
    assert events(project) == sorted(f"{it} {n}" for n in range(12) for it in ["up", "down"] * 2)


def test_an_async_fixture_is_left_by_the_task_that_entered_it_and_shares_its_variables(project):
    declare(
        project,
        """
        import asyncio, contextvars
        STATE = contextvars.ContextVar("state")

        @contextlib.asynccontextmanager
        async def state():
            entering, token = asyncio.current_task(), STATE.set([])
            yield STATE.get()
            STATE.reset(token)
            note(entering is asyncio.current_task())

        async def task(text):
            STATE.get().append(text)

        async def alone(fixture, input):
            return fixture == [input]

        evaluate(name="a", cases=[Case(it, it) for it in "abc"], fixture=state, task=task,
                 scorers=[alone, lambda fixture: fixture is STATE.get()])
        """,
    )
    done = project.run()
    assert (done.code, done.run["passed"], events(project)) == (0, 3, ["True"] * 3), done


def test_it_is_torn_down_after_an_error_and_a_timeout_and_its_own_failure_is_the_results(project):
    declare(
        project,
        """
        def fragile(case):
            assert case.id != "no set-up", "full"
            with shop(case) as db:
                yield db
            assert case.id not in ("no teardown", "both"), "locked"

        def task(text, db):
            time.sleep(60 * (text == "hangs"))
            assert text not in ("raises", "both"), "wrong"

        def slow(input):
            time.sleep(60 * (input == "scorer hangs"))
            return True

        ids = ["fine", "raises", "hangs", "scorer hangs", "no set-up", "no teardown", "both"]
        evaluate(name="a", cases=[Case(it, it) for it in ids], fixture=fragile, task=task, scorers=[slow])
        """,
    )
    done = project.run("--timeout", "2")
    assert (done.code, done.run["passed"], done.run["errors"]) == (2, 1, 6), done
    found = {it["case_id"]: it for it in project.results()}
    assert found["no set-up"]["error"] == "the fixture could not be set up: AssertionError: full"
    assert found["no teardown"]["error"] == "the fixture could not be torn down: AssertionError: locked"
    assert found["no teardown"]["scores"] == []
    assert found["both"]["error"] == "AssertionError: wrong" and "locked" in found["both"]["error_frames"][-1]
    assert events(project) == sorted(
        f"{it} {id}" for id in found if id != "no set-up" for it in ("up", "down")
    )


def test_one_that_is_set_up_too_late_is_torn_down_unused(project):
    declare(
        project,
        """
        import threading
        timed_out, left = threading.Event(), threading.Event()

        def late(case):
            timed_out.wait() if case.id == "a" else timed_out.set()
            yield
            left.set()

        evaluate(name="a", cases=[Case(it, it) for it in "ab"], fixture=late, task=note,
                 scorers=[lambda output: left.wait()])
        """,
    )
    done = project.run("--timeout", "2", "--concurrency", "1")
    assert (done.run["errors"], done.run["passed"], events(project)) == (1, 1, ["b"]), done


def test_an_interrupt_tears_down_what_is_open(project):
    declare(
        project,
        """
        evaluate(name="a", cases=[Case("a", 60)], fixture=shop, task=time.sleep, scorers=[exact])
        """,
    )
    with project.start("run") as process:
        while not events(project):
            assert process.poll() is None, process.communicate()
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert (process.returncode, events(project)) == (130, ["down a", "up a"])


def test_a_fixtures_work_is_not_the_tasks_and_a_bot_may_take_it(project, provider):
    declare(
        project,
        """
        from evalstand import conversation, llm

        def seeded():
            return [llm.call("gpt-6-luna", "Seed").text]

        def bot(messages, fixture):
            fixture.append(messages[-1]["content"])
            return "Yes"

        evaluate(name="a", cases=[Case("a", {"turns": ["A", "B"]})], fixture=seeded, task=conversation(bot),
                 scorers=[lambda fixture, trace: fixture == ["Paris", "A", "B"] and not trace.calls])
        """,
    )
    done = project.run()
    assert (done.code, done.run["usage"]["calls"]) == (0, 1), done


def test_rescoring_has_the_trace_but_no_fixture(project):
    declare(
        project,
        """
        def task(text):
            with trace("find", kind="tool", input={"q": text}, output="found"):
                return text

        def traced(trace, input, metadata):
            return (trace.tools[0].arguments, metadata) == ({"q": input}, {"k": 1})

        def state(fixture):
            return count(fixture) == 0

        evaluate(name="a", cases=[Case("a", "x", metadata={"k": 1})], fixture=shop, task=task,
                 scorers=[traced, state])
        """,
    )
    assert project.run().code == 0
    assert project.evalstand("rescore", "last").code == 2
    traced, state = project.results()[0]["scores"]
    assert traced["passed"] and state["error"].startswith("not measured: this scorer needs a fixture")
    assert events(project) == ["down a", "up a"]


@pytest.mark.parametrize(
    ("parts", "said"),
    [
        ("fixture=shop(None), scorers=[exact]", "fixture=shop and not fixture=shop()"),
        ("scorers=[required(lambda fixture: True)]", "takes `fixture`, but its eval has none"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(project, parts, said):
    declare(project, f"evaluate(name='a', cases=[Case('a', 1)], task=str, {parts})")
    done = project.evalstand("run")
    assert done.code == 2 and said in " ".join(done.text.split()), done


def test_pytest_says_that_a_function_scoped_fixture_is_shared(project):
    declare(
        project,
        "evaluate(name='a', cases=[Case(i, i, i) for i in 'ab'], fixture=shop, task=str, scorers=[exact])",
    )
    done = project.pytest()
    assert done.code == 0 and "function-scoped" not in done.out and len(events(project)) == 4, done
    project.write("conftest.py", "import pytest\n@pytest.fixture(autouse=True)\ndef db():\n    yield\n")
    assert "although function-scoped: `db`. To give each case its own" in project.pytest().out
