"""pytest's exit code, where something other than a result fails an eval's item."""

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
