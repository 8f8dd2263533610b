"""pytest's exit code, where something other than a result fails an eval or keeps it from running."""

import os

import pytest


@pytest.mark.parametrize("flags", [[], ["--eval-threshold", "0"], ["-n2"]])
def test_the_gate_forgives_no_failure_of_another_plugin(project, flags):
    project.write(
        "conftest.py",
        """
        import pytest
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_call():
            yield
            raise AssertionError("a file was left open")
        """,
    )
    project.eval("evaluate(name='a', cases=[Case('a', 1, 1)], task=int, scorers=[exact])")
    done = project.pytest(*flags, plugins=["xdist"])
    assert done.code == 1 and "1 failed" in done.out, done


EVAL = "evaluate(name={name!r}, cases={cases}, task={task}, scorers=[exact])"
ONE_CASE = "[Case('a', 1, 1)]"
WAYS_OUT = [
    "pytest.importorskip('no_such_module')",
    "pytest.skip('no', allow_module_level=True)",
    "pytest.exit('no', 0)",
    "sys.exit(0)",
    "os._exit(0)",
]


def declare(project, name="a", *, first="", cases=ONE_CASE, task="int"):
    text = f"import os, sys, pytest\n{first}\n" + EVAL.format(name=name, cases=cases, task=task)
    project.eval(text, f"{name}_eval.py")


@pytest.mark.parametrize("place", ["first", "cases", "task"])
@pytest.mark.parametrize("way_out", WAYS_OUT)
def test_pytest_exits_with_2_where_the_command_does(project, place, way_out):
    declare(project)
    declare(project, "b", **{place: way_out if place == "first" else f"lambda *_: {way_out}"})
    done = project.pytest()
    assert (project.run().code, done.code) == (2, 2) and "b_eval.py" in done.text, done


@pytest.mark.parametrize("place", ["first", "task"])
@pytest.mark.parametrize("way_out", [WAYS_OUT[0], "os._exit(0)"])
def test_so_it_does_under_xdist(project, place, way_out):
    declare(project)
    declare(project, "b", **{place: way_out if place == "first" else f"lambda *_: {way_out}"})
    done = project.pytest("-n1", "--max-worker-restart=1", plugins=["xdist"])
    assert done.code == 2 and "Not measured" in done.out, done


@pytest.mark.parametrize(
    ("folder", "way_out"), [*(("evals", it) for it in WAYS_OUT[:4]), (".", WAYS_OUT[0]), (".", "sys.exit(0)")]
)
def test_a_conftest_cannot_end_or_skip_the_evals_below_it(project, folder, way_out):
    project.write("test_plain.py", "def test_it(): pass")
    project.write(f"{folder}/conftest.py", f"import os, sys, pytest\n{way_out}")
    declare(project, "evals/b")
    done = project.pytest()
    assert (project.run().code, done.code) == (2, 2) and "conftest.py:2" in done.text, done
    assert project.pytest("-n1", plugins=["xdist"]).code == 2


def test_a_skipped_folder_without_evals_stays_a_skip(project):
    declare(project)
    project.write("other/conftest.py", f"import pytest\n{WAYS_OUT[0]}")
    assert project.pytest().code == 0


@pytest.mark.parametrize(
    "way_out", ["pytest.skip('no key')", "pytest.xfail('no key')", "pytest.exit('no', 0)"]
)
def test_only_a_mark_leaves_an_eval_out(project, way_out):
    fixture = f"@pytest.fixture(autouse=True)\ndef key(): {way_out}\n"
    declare(project, first=fixture)
    done = project.pytest()
    assert done.code == 2 and "some cases were not measured" in done.out, done
    for mark in "skip", "xfail(run=False)":
        declare(project, first=f"{fixture}pytestmark = pytest.mark.{mark}")
        assert project.pytest().code == 0


def test_pytest_exit_after_the_last_eval_leaves_the_verdict_to_the_gate(project):
    project.write("test_last.py", "import pytest\ndef test_it(): pytest.exit('enough', 0)")
    for task, code in ("int", 0), ("str", 1):
        declare(project, task=task)
        assert project.pytest().code == code


def test_a_forked_process_keeps_its_own_exit_code(project):
    fork = "lambda _: os.waitstatus_to_exitcode(os.waitpid(os.fork() or os._exit(1), 0)[1])"
    declare(project, task=fork if hasattr(os, "fork") else "int")
    assert project.pytest().code == 0
