"""What an eval file may declare, and the results that it makes, through the command and pytest alike."""

import pytest


@pytest.fixture(params=["command", "pytest"])
def run(request, project):
    """Runs the project's evals through one interface, and returns the exit code."""
    return lambda: (project.run() if request.param == "command" else project.pytest()).code


def scores(result):
    return {score["name"]: (score["value"], score["passed"]) for score in result["scores"]}


def test_cases_tasks_and_scorers_may_be_sync_or_async_without_saying_which(project, run):
    project.eval("""
        import asyncio, functools

        async def cases():
            await asyncio.sleep(0)
            return [{"input": 2, "expected": 4}, Case(input=3, expected=6)]

        async def double(n):
            await asyncio.sleep(0.001)
            return n * 2

        class Doubler:
            async def __call__(self, n):
                return n * 2

        async def is_even(output):
            await asyncio.sleep(0)
            return output % 2 == 0

        tasks = [double, Doubler(), lambda n: double(n), functools.partial(double), lambda n: n * 2]
        for number, task in enumerate(tasks):
            evaluate(name=f"e{number}", cases=cases, task=task, scorers=[exact, is_even, lambda o, e: o == e])
    """)
    assert run() == 0
    assert [(it["total"], it["passed"]) for it in project.history()] == [(2, 2)] * 5
    assert [it["case_id"] for it in project.results()] == ["case_0001", "case_0002"]


def test_each_repeat_has_its_own_outcome_and_its_own_copy_of_the_input(project, run):
    project.eval("""
        import itertools
        from dataclasses import dataclass, field

        @dataclass
        class Chat:
            turns: list = field(default_factory=list)

        calls = itertools.count()

        def task(chat):
            turns = chat.turns if isinstance(chat, Chat) else chat["turns"]
            turns.append("hi")
            return len(turns)

        evaluate(name="e", cases=[Case("dict", {"turns": []}, 1), Case("object", Chat(), 1)], task=task,
                 scorers=[exact, lambda output: next(calls) != 0], repeat=3)
    """)
    assert run() == 1
    results = project.results()
    assert [(it["case_id"], it["repeat"]) for it in results] == [
        (i, n) for i in ("dict", "object") for n in (1, 2, 3)
    ]
    assert all(it["output"] == 1 and it["input"] == {"turns": []} for it in results)
    assert sorted(it["status"] for it in results) == ["failed"] + ["passed"] * 5


def test_a_scorer_gets_the_arguments_that_it_declares_and_the_tasks_own_object(project, run):
    project.eval("""
        class Answer: ...
        answer = Answer()

        def one(o): return o is answer
        def two(o, e): return e == "E"
        def three(o, e, c): return c.id == "a" and c.metadata == {"k": (1,)}
        def optional(output, expected=None, threshold=0.5): return (expected, threshold) == ("E", 0.5)
        def setting(o, e, threshold=0.5): return threshold == 0.5
        def skipping(output, case): return case.id == "a"
        def keyword(output, *, case): return case.id == "a"
        def everything(*given): return len(given) == 3

        evaluate(name="e", cases=[Case("a", 1, "E", {"k": (1,)})], task=lambda _: answer,
                 scorers=[one, two, three, optional, setting, skipping, keyword, everything])
    """)
    assert run() == 0
    assert set(scores(project.results()[0]).values()) == {(1, True)}


def test_what_a_scorer_returns_is_a_score_or_an_error_and_never_a_guess(project):
    project.eval("""
        import numpy as np

        RETURNED = [
            True, 0.25, 1, np.bool_(False), np.float32(0.5), np.int64(0), Score("s", 0.5, passed=np.True_),
            None, "yes", 1.5, -0.1, float("nan"), [], [True], {"score": 1}, np.array([1.0]), 10**400,
        ]
        evaluate(name="e", cases=[{"input": n} for n in range(len(RETURNED))], task=lambda n: n,
                 scorers=[lambda n: RETURNED[n]])
    """)
    assert project.run().code == 2
    found = [it["scores"][0] for it in project.results()]
    assert [(it["value"], it["passed"]) for it in found[:7]] == [
        (1, True), (0.25, None), (1, None), (0, False), (0.5, None), (0, None), (0.5, True),
    ]  # fmt: skip
    assert all(it["error"] and it["value"] is None and it["passed"] is None for it in found[7:])


def test_two_scorers_with_one_name_stay_apart(project, run):
    project.eval("""
        evaluate(name="e", cases=[Case("a", 105, 100)], task=lambda n: n, scorers=[
            close_to(abs_tol=10), close_to(abs_tol=1), lambda o: 0.1, lambda o: 0.2,
            lambda o: Score("quality", 0.3), lambda o: [Score("quality", 0.4), Score("quality", 0.5)],
        ])
    """)
    assert run() == 1
    assert {name: it["mean"] for name, it in project.history()[0]["scorers"].items()} == {
        "close_to": 1, "close_to_2": 0, "scorer": 0.1, "scorer_2": 0.2,
        "quality": 0.3, "quality_2": 0.4, "quality_3": 0.5,
    }  # fmt: skip


def test_a_raising_task_or_scorer_costs_only_its_result_and_is_counted_beside_every_mean(project, run):
    project.eval("""
        def task(n):
            return 10 // n

        def picky(output):
            if output == 5:
                raise KeyError("five")
            return Score("quality", 0.5)

        evaluate(name="e", cases=[Case(str(n), n, 10) for n in (0, 1, 2)], task=task, scorers=[exact, picky])
    """)
    assert run() == 2
    (stored,) = project.history()
    assert (stored["status"], stored["passed"], stored["errors"]) == ("completed", 1, 2)
    assert {name: (it["mean"], it["n"], it["errors"]) for name, it in stored["scorers"].items()} == {
        "exact": (0.5, 2, 1),
        "quality": (0.5, 1, 2),
    }
    first = project.results()[0]
    assert first["error"].startswith("ZeroDivisionError")
    assert first["error_frames"] == ["a_eval.py:4 in task\n    return 10 // n"]


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ("[]", "has no cases"),
        ("[Case('a', 1), Case('b', 1), Case('a', 2)]", "cases 1 and 3 are both `a`"),
        ("lambda: 1 / 0", "ZeroDivisionError"),
        ("['text']", "case 1: expected a Case or a dict, but got str"),
        ("lambda: None", "but got NoneType"),
    ],
)
def test_cases_that_cannot_be_loaded_cost_only_their_eval(project, cases, message):
    project.eval(f"""
        evaluate(name="bad", cases={cases}, task=str, scorers=[exact])
        evaluate(name="good", cases=[Case("a", 1, "1")], task=str, scorers=[exact])
    """)
    for done in project.evalstand("run"), project.pytest():
        assert done.code == 2
        assert message in done.text and "a_eval.py:3" in done.text
    assert [it["eval"] for it in project.history()] == ["good", "good"]


@pytest.mark.parametrize("second", ["a_eval.py:4", "b_eval.py:3"])
def test_two_evals_with_one_name_are_refused_naming_both_places(project, second):
    declaration = 'evaluate(name="x", cases=[Case("a", 1)], task=lambda _: open("ran", "w"), scorers=[id])\n'
    project.eval(declaration * (2 if second.startswith("a") else 1))
    if second.startswith("b"):
        project.eval(declaration, "b_eval.py")
    for done in project.evalstand("run"), project.pytest():
        assert done.code == 4
        assert "a_eval.py:3" in done.text and second in done.text
    assert not (project.path / "ran").exists()


def test_importing_an_eval_file_runs_nothing_and_patches_nothing(project):
    project.eval("""
        def fail(*_): raise SystemExit("called")
        evaluate(name="e", cases=fail, task=fail, scorers=[exact])
        evaluate(name="f", cases="missing.csv", task=fail, scorers=[exact])
    """)
    done = project.python(
        "-Bc",
        "import sys, threading; start = threading.Thread.start; import a_eval;"
        "print(threading.active_count(), start is threading.Thread.start, sys.stdout is sys.__stdout__,"
        " {'asyncio', 'pytest'} & set(sys.modules))",
    )
    assert done.out == "1 True True set()\n"
    assert [file.name for file in project.path.iterdir()] == ["a_eval.py"]


def test_what_a_task_prints_belongs_to_its_result(project, run):
    project.eval("""
        import asyncio, sys, time

        async def overlapping(n):
            print("begin", n)
            await asyncio.sleep(0.01)
            await asyncio.to_thread(print, "end", n, file=sys.stderr)
            return n

        evaluate(name="e", cases=[Case(input=n, expected=n) for n in range(8)],
                 task=overlapping, scorers=[exact])
    """)
    assert run() == 0
    assert [it["printed"] for it in project.results()] == [f"begin {n}\nend {n}\n" for n in range(8)]


def test_a_span_has_a_kind_and_attributes(project):
    project.eval("""
        def task(n):
            with trace("refund", kind="tool", attributes={"attempt": 2}), trace("plain"):
                pass
            with trace("speak", model="tts", cost_usd=0.5):
                return trace("slip", kind="tol") if n else n

        evaluate(name="a", cases=[Case("good", 0, 0), Case("bad", 1)], task=task, scorers=[exact])
    """)
    project.run()
    good, bad = project.results()
    assert [(it["kind"], it["scoring"], it.get("attributes")) for it in good["traces"]] == [
        ("tool", False, {"attempt": 2}),
        ("span", False, None),
        ("model", False, None),
    ]
    assert "kind is model, tool, retrieval, agent or span, not 'tol'" in bad["error"]


def test_spans_nest_across_await_gather_and_threads(project, run):
    project.eval("""
        import asyncio, threading
        from concurrent.futures import ThreadPoolExecutor

        POOL = ThreadPoolExecutor(1)

        def leaf(name):
            with trace(name):
                pass

        @trace("branch")
        async def branch(name):
            await asyncio.sleep(0.002)
            leaf(name)

        async def task(n):
            with trace("root", input=n) as span:
                await asyncio.gather(branch(f"a{n}"), branch(f"b{n}"))
                await asyncio.to_thread(leaf, f"to_thread{n}")
                await asyncio.get_running_loop().run_in_executor(POOL, leaf, f"pool{n}")
                thread = threading.Thread(target=leaf, args=(f"thread{n}",))
                thread.start()
                thread.join()
                span.output = "done"
            leaf(f"after{n}")
            return n

        evaluate(name="e", cases=[Case(input=n, expected=n) for n in range(6)], task=task, scorers=[exact])
    """)
    assert run() == 0
    for n, result in enumerate(project.results()):
        names = {it["id"]: it["name"] for it in result["traces"]}
        assert sorted((it["name"], names.get(it["parent_id"], "")) for it in result["traces"]) == sorted([
            ("root", ""), (f"after{n}", ""), ("branch", "root"), ("branch", "root"), (f"a{n}", "branch"),
            (f"b{n}", "branch"), (f"to_thread{n}", "root"), (f"pool{n}", "root"), (f"thread{n}", "root"),
        ])  # fmt: skip
        assert len({it["parent_id"] for it in result["traces"] if it["name"] in (f"a{n}", f"b{n}")}) == 2
        assert (result["traces"][0]["input"], result["traces"][0]["output"]) == (n, "done")


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_context_variable_does_not_leak_into_the_next_case(project, kind):
    project.eval(f"""
        from contextvars import ContextVar
        user = ContextVar("user", default="nobody")

        {kind} task(name):
            before = user.get()
            user.set(name)
            return before

        evaluate(name="e", cases=[Case(name, name, "nobody") for name in "abc"], task=task, scorers=[exact])
    """)
    assert project.run("--concurrency", "1").run["passed"] == 3


def test_an_output_with_no_json_form_is_marked_and_never_scored_as_its_repr(project):
    project.eval("""
        class Reply:
            def __repr__(self): return "Paris"

        evaluate(name="e", cases=[Case("a", 1, "Paris")], task=lambda _: Reply(), scorers=[contains, exact])
    """)
    assert project.run().code == 2
    (result,) = project.results()
    assert result["output"] == {"$type": "Reply", "$repr": "Paris"}
    assert scores(result) == {"contains": (None, None), "exact": (0, False)}


def test_columns_see_the_result_and_a_failing_one_costs_nothing(project):
    project.eval("""
        evaluate(name="e", cases=[Case("a", "xy", ("xy",))], task=lambda text: (text,), scorers=[exact],
                 columns={"kind": lambda r: type(r.output).__name__, "ok": lambda r: r.scores[0].passed,
                          "broken": lambda r: 1 / 0})
    """)
    done = project.evalstand("run")
    assert done.code == 0 and "tuple" in done.out
    assert project.results()[0]["columns"] == {
        "kind": "tuple",
        "ok": True,
        "broken": "<ZeroDivisionError: division by zero>",
    }


@pytest.mark.parametrize("collect", ["iter", "list"])
@pytest.mark.parametrize("first", ['[Case(input="x" * 50_000_000)]', "[Case(input=n) for n in range(4096)]"])
def test_cases_past_the_memory_limit_keep_their_types_and_those_held_their_identity(project, collect, first):
    project.eval(f"""
        HELD = Case("late held", 1, "1")

        def cases():
            yield from {first}
            yield HELD
            values = [(1,), [1], {{1: 2}}, {{"a": 1.0}}, 2**70, float("nan"), {{1}}, "\\ud800"]
            for n, value in enumerate(values):
                yield Case(f"late {{n}}", value, repr(value), {{"value": value}})

        def is_intact(case):
            return case is HELD or repr(case.metadata["value"]) == case.expected

        evaluate(name="e", cases=lambda: {collect}(cases()), task=repr, scorers=[exact, is_intact])
    """)
    assert project.run("-k", "late").run["passed"] == 9


@pytest.mark.parametrize(("at_import", "wanted"), [("pass", "USUAL"), ("gc.set_threshold(123)", "123")])
def test_tasks_run_under_the_garbage_collectors_own_threshold(project, at_import, wanted):
    usual = project.python("-c", "import gc; print(gc.get_threshold()[0])").out
    project.eval(f"""
        import gc
        USUAL = {int(usual)}
        {at_import}
        evaluate(name="e", cases=[Case(input=0, expected={wanted})], task=lambda _: gc.get_threshold()[0],
                 scorers=[exact])
    """)
    assert project.run().run["passed"] == 1


def test_run_and_arun_work_in_a_script_and_inside_a_running_loop(project):
    project.write(
        "script.py",
        """
        import asyncio
        from evalstand import Case, evaluate
        from evalstand.scorers import exact

        loops = set()

        async def task(n):
            loops.add(asyncio.get_running_loop())
            return (n,)

        declared = evaluate(name="e", cases=(Case(input=n, expected=(1,)) for n in (1, 2)),
                            task=task, scorers=[exact])

        async def main():
            run = await declared.arun(concurrency=1)
            assert loops == {asyncio.get_running_loop()}
            return run, declared.run(no_store=True)

        for run in [*asyncio.run(main()), declared.run()]:
            print(run.status, run.exit_code, run.scorers["exact"].mean, [it.output for it in run.results])
        """,
    )
    assert project.python("script.py").text == "completed 1 0.5 [(1,), (2,)]\n" * 3
    assert len(project.history()) == 2


def test_a_wrapped_built_in_scorer_gets_the_expected_value_and_no_scorer_can_change_it(project):
    project.eval("""
        import functools
        logged = functools.wraps(exact)(lambda *given: exact(*given))

        def consuming(output, expected):
            return expected.pop() == output[0]

        evaluate(name="e", cases=[Case("a", [1], [1])], task=list, repeat=3,
                 scorers=[consuming, logged, functools.partial(exact)])
    """)
    assert project.run("--concurrency", "1").run["passed"] == 3


def test_the_python_evalstands_other_import_paths_work(project):
    project.eval("""
        from evalstand.api import evaluate
        from evalstand.models import Case
        from evalstand.scorers import Scorer
        from evalstand.scorers.text import exact
        from evalstand.tracing import trace

        evaluate(name="e", cases=[Case(id="a", input=1, expected=1)], task=int, scorers=[exact],
                 columns={"mean": lambda result: result.mean_score,
                          "cost": lambda result: result.total_cost_usd})
    """)
    assert project.run().code == 0
    assert project.results()[0]["columns"] == {"mean": 1, "cost": 0}


def test_a_blank_does_not_turn_a_dataframes_whole_numbers_into_floats(project):
    project.eval("""
        import pandas
        frame = pandas.DataFrame({"input": [0.5, 1.0], "expected": [7, None]})
        evaluate(name="e", cases=frame, task=lambda _: "7", scorers=[contains])
    """)
    assert project.run("-k", "case_0001").code == 0


def test_csv_has_the_custom_columns_that_the_first_result_lacks(project):
    project.eval("""
        import os
        evaluate(name="e", cases=[Case(input=n) for n in range(2)], task=int,
                 scorers=[lambda output: bool(output) or os._exit(1)],
                 columns={"twice": lambda it: 2 * it.output, "half": lambda it: it.output / 2})
    """)
    project.run("--concurrency", "1")
    rows = project.evalstand("export", "--format", "csv").out.splitlines()
    assert [row.split(",")[-2:] for row in rows] == [["twice", "half"], ["", ""], ["2", "0.5"]]


@pytest.mark.parametrize(
    "cases", ['lambda: [Case(input=n, metadata={"n": 0}) for n in range(4200)]', '"a.csv"']
)
def test_a_scorer_reads_the_metadata_that_another_wrote_however_cases_are_kept(project, cases):
    project.write("a.csv", "input\n" + "".join(f"{n}\n" for n in range(4200)))
    project.eval(f"""
        async def write(output, metadata):
            metadata["n"] = output
            return True
        def read(output, case):
            return case.metadata.get("n") == output
        evaluate(name="e", cases={cases}, task=str, scorers=[required(write), read])
    """)
    assert project.run().run["passed"] == 4200


def test_a_subclass_of_case_stays_one_when_it_is_given_an_id(project):
    project.eval("""
        import dataclasses
        class Order(Case):
            def __init__(self, total, **fields):
                super().__init__(**fields)
                self.total = total
        @dataclasses.dataclass(frozen=True)
        class Frozen(Case):
            total: int
            id: str = ""
            input: int = 3
            expected: int = 3
            metadata: dict = dataclasses.field(default_factory=dict)
        evaluate(name="e", cases=[Order(1, input=1), Order(2, id=7, input=2), Frozen(3)], task=int,
                 scorers=[lambda output, case: output == case.total])
    """)
    assert project.run().run["passed"] == 3
    assert [it["case_id"] for it in project.results()] == ["case_0001", "7", "case_0003"]
