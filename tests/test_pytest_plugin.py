"""Evals under pytest."""

from xml.etree import ElementTree

import pytest

CAPITALS = """
    def task(name):
        open("calls", "a").write(name + " ")
        return "wrong" if name == "peru" else name

    evaluate(name="capitals", cases=[Case(it, it, it) for it in ("france", "peru", "japan")],
             task=task, scorers=[exact])
"""


def calls(project):
    file = project.path / "calls"
    names = sorted(file.read_text().split()) if file.exists() else []
    file.unlink(missing_ok=True)
    return names


def test_there_is_an_item_for_each_case_and_repeat_and_collecting_runs_nothing(project):
    project.eval(CAPITALS)
    project.eval("""
        evaluate(name="one", cases=[Case("x", 1)], task=str, scorers=[exact], repeat=2)
        evaluate(name="two", cases=[Case("x", 1)], task=str, scorers=[exact], variants={"v1": {}})
    """, "b_eval.py")  # fmt: skip
    done = project.pytest("--collect-only", "-q")
    assert done.out.split("\n\n")[0].split() == [
        "a_eval.py::france", "a_eval.py::peru", "a_eval.py::japan",
        "b_eval.py::one::x[repeat=1]", "b_eval.py::one::x[repeat=2]", "b_eval.py::two::v1::x",
    ]  # fmt: skip
    assert (done.code, calls(project), project.history()) == (0, [], [])
    assert "1 failed in" in project.pytest("b_eval.py::one::x[repeat=2]").out


def test_only_selected_items_run_and_each_once(project):
    project.eval(CAPITALS)
    assert (project.pytest("-k", "capitals and not peru").code, calls(project)) == (0, ["france", "japan"])
    assert (project.pytest("a_eval.py::japan").code, calls(project)) == (0, ["japan"])
    assert (project.pytest("a_eval.py").code, calls(project)) == (1, ["france", "japan", "peru"])
    assert (project.pytest("--lf").code, calls(project)) == (1, ["peru"])
    assert (project.pytest("-x", "--eval-concurrency", "1").code, calls(project)) == (1, ["france", "peru"])
    assert [(it["status"], it["partial"]) for it in project.history()[:3]] == [
        ("incomplete", False), ("completed", True), ("completed", False),
    ]  # fmt: skip


def test_items_run_concurrently_with_fixtures_live(project):
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.fixture(autouse=True)
        def word(monkeypatch):
            monkeypatch.setenv("WORD", "live")
        """,
    )
    project.eval("""
        import os, threading, pytest
        everyone, state = threading.Barrier(8), []

        @pytest.fixture(autouse=True, scope="module")
        def module_state():
            state.append("!")

        def task(_):
            everyone.wait(20)
            return os.environ["WORD"] + state[0]

        evaluate(name="e", cases=[Case(input=n, expected="live!") for n in range(8)],
                 task=task, scorers=[exact])
    """)
    assert "8 passed" in project.pytest().out


def test_the_gate_decides_but_never_hides_another_tests_failure(project):
    project.eval(CAPITALS)
    assert project.pytest("--eval-threshold", "0.6").code == 0
    assert project.pytest("--threshold=0.7", "--fail-on-error", "--allow-dirty", "--no-cache").code == 1
    assert project.pytest("--eval-threshold", "7").code == 4
    project.write("test_other.py", "def test_other(): assert False")
    assert project.pytest("--eval-threshold", "0.6").code == 1


def test_a_failing_fixture_is_not_measured_and_a_skip_is_a_skip(project):
    project.eval(CAPITALS + "    import pytest\n    pytestmark = pytest.mark.skip")
    assert (project.pytest().code, calls(project)) == (0, [])
    project.eval(CAPITALS + "    import pytest\n    @pytest.fixture(autouse=True)\n    def broken(): 1 / 0")
    assert (project.pytest().code, calls(project)) == (2, [])


def test_junit_has_each_result_with_its_reason(project):
    project.eval(CAPITALS)
    project.pytest("--junitxml", "out.xml")
    cases = {
        it.get("name"): it.find("failure")
        for it in ElementTree.parse(project.path / "out.xml").iter("testcase")
    }
    assert [name for name, failure in cases.items() if failure is None] == ["france", "japan"]
    assert "wrong" in cases["peru"].text


@pytest.mark.parametrize("mode", ["load", "worksteal"])
def test_under_xdist_each_item_runs_once_and_the_controller_stores_one_run(project, mode):
    project.eval("""
        def task(n):
            open("calls", "a").write(f"{n} ")
            return n % 10 > 0

        evaluate(name="e", cases=[Case(input=n, expected=True) for n in range(30)],
                 task=task, scorers=[exact], repeat=2)
    """)
    done = project.pytest("-n", "2", "--dist", mode, "--eval-threshold", "0.9", plugins=["xdist"])
    assert done.code == 0, done
    assert calls(project) == sorted([str(n) for n in range(30)] * 2)
    (run,) = project.history()
    assert (run["status"], run["partial"], run["passed"], run["failed"]) == ("completed", False, 54, 6)


def test_under_xdist_a_broken_file_exits_with_2_and_the_rest_runs(project):
    project.eval(CAPITALS)
    project.eval("import no_such_module", "b_eval.py")
    done = project.pytest("-n", "2", plugins=["xdist"])
    assert (done.code, len(calls(project))) == (2, 3), done


def test_it_loads_beside_other_plugins_and_their_flags_stay_theirs(project):
    project.eval("""
        import asyncio
        evaluate(name="e", cases=[Case(input=s) for s in (0.5, 0.5, 0.5, 0.5, 0.5, 600)],
                 task=asyncio.sleep, scorers=[lambda output: output is None])
    """)
    project.write("test_async.py", "import pytest\n@pytest.mark.asyncio\nasync def test_it(): pass")
    done = project.python("-m", "pytest", "--timeout", "2", "--html", "out.html", "--concurrency", "1")
    assert done.code == 2 and "1 failed, 6 passed" in done.out and "timed out after 2 s" in done.out
    assert "pytest-html" in (project.path / "out.html").read_text()


def test_a_run_without_evals_loads_nothing_more_and_leaves_nothing(project):
    project.write(
        "test_plain.py",
        """
        import sys
        def test_it():
            assert {it for it in sys.modules if it.startswith("evalstand")} == {
                "evalstand", "evalstand._native", "evalstand._pytest", "evalstand._pytest.plugin"
            }
        """,
    )
    assert project.pytest().code == 0
    assert not (project.path / ".evalstand").exists()


def test_a_case_that_a_mark_skips_is_neither_run_nor_counted(project):
    project.eval(CAPITALS)
    project.write("conftest.py", "def pytest_collection_modifyitems(items): items[1].add_marker('skip')")
    assert (project.pytest().code, calls(project)) == (0, ["france", "japan"])


def test_a_gate_that_met_no_eval_is_refused_and_one_that_failed_is_in_junit(project):
    project.write("test_plain.py", "def test_it(): pass")
    assert project.pytest("--eval-threshold", "0.5").code == 4
    project.eval("evaluate(name='e', cases=[Case('a', 1)], task=int, scorers=[lambda output: 0.1])")
    assert project.pytest("--eval-threshold", "0.5", "--junitxml", "out.xml").code == 1
    (failure,) = ElementTree.parse(project.path / "out.xml").iter("failure")
    assert "below the minimum" in failure.text


def test_ctrl_c_stops_a_run_whose_cases_are_timing_out(project):
    project.eval("""
        import asyncio, signal
        async def task(n):
            open(f"started-{n}", "w").close()
            if n == 3:
                signal.raise_signal(signal.SIGINT)
            await asyncio.sleep(60)
        evaluate(name="a", cases=[Case(f"c{n}", n, n) for n in range(100)], task=task, scorers=[exact])
    """)
    done = project.pytest("--eval-timeout", "0.02", "--eval-concurrency", "1")
    assert done.code == 130, done
    assert len(list(project.path.glob("started-*"))) < 50


@pytest.mark.parametrize("flags", [[], ["-n", "2"]])
def test_evals_in_a_folder_called_build_run_unless_the_user_has_left_it_out(project, flags):
    project.write("test_plain.py", "def test_it(): pass")
    project.eval(CAPITALS, "evals/build/deep/a_eval.py")
    project.write("evals/build/test_copy.py", "1 / 0")
    project.write("evals/build/lib/conftest.py", "1 / 0")
    done = project.pytest(*flags, plugins=["xdist"])
    assert (done.code, calls(project)) == (1, ["france", "japan", "peru"]), done
    for way_out in ("--ignore=evals/build", "--ignore=evals/build/deep", "-onorecursedirs=build"):
        assert (project.pytest(way_out).code, calls(project)) == (0, []), way_out


def test_every_node_id_selects_its_item(project):
    project.eval("""
        cases = [Case(it, it, "x") for it in ("std::vec", "a[0]::b", ":c::[0]")]
        evaluate(name="one::", cases=cases[:1], task=str, scorers=[exact])
        evaluate(name="two:", cases=cases, task=str, scorers=[exact], variants={"v[1]": {}})
        evaluate(name="three", cases=[Case("x", 1)], task=str, scorers=[exact], repeat=2)
    """)
    ids = project.pytest("--collect-only", "-q").out.split("\n\n")[0].split()
    assert len(ids) == 6 and "6 failed in" in project.pytest(*ids).out
    assert "6 failed in" in project.pytest("--lf").out
    assert "2 failed, 4 deselected" in project.pytest("-k", "std::vec").out
    assert [it["case_id"] for it in project.results()] == ["std::vec"]


@pytest.mark.parametrize("gate", [[], ["--eval-threshold", "0.1"]])
def test_stepwise_stops_as_x_does_and_goes_on_from_the_failure(project, gate):
    file = project.eval(CAPITALS)
    flags = "--sw", "--eval-concurrency", "1", *gate
    assert (project.pytest(*flags).code, calls(project)) == (1, ["france", "peru"])
    file.write_text(file.read_text().replace('"wrong"', "name"))
    assert (project.pytest(*flags).code, calls(project)) == (0, ["japan", "peru"])


def test_an_eval_file_that_declares_no_eval_is_named(project):
    project.eval("def main():\n    evaluate(name='a', cases=[Case('x', 1, 1)], task=int, scorers=[exact])")
    done = project.pytest()
    assert "a_eval.py declares no eval" in done.out and done.code == 5, done
