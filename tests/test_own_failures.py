"""A failure of evalstand's own code is an error, and a module that is half imported causes none."""

import pytest


def statuses(project):
    """The exit code and the one result, which the command and pytest agree on."""
    seen = []
    for start in project.run, project.pytest:
        code, (result,) = start().code, project.results()
        seen.append((code, result["status"], result["output"]))
    assert seen[0] == seen[1]
    return seen[0]


@pytest.mark.parametrize("verdict", ["numpy.False_", "numpy.array(False)", "Score('s', 0, numpy.False_)"])
def test_a_verdict_and_an_output_survive_a_half_imported_module(project, verdict):
    project.eval(f"""
        import sys, types, numpy
        def task(_):
            sys.modules["decimal"] = types.ModuleType("decimal")
            return numpy.arange(2)
        evaluate(name="a", cases=[Case("a", 1)], task=task, scorers=[lambda output: {verdict}])
    """)
    assert statuses(project) == (1, "failed", [0, 1])


@pytest.mark.parametrize("part", ["_converter", "re"])
def test_a_failure_in_taking_a_snapshot_is_an_error_and_no_repr(project, part):
    project.eval(f"""
        from evalstand import _snapshot
        def task(_):
            _snapshot.{part} = None
            return object()
        evaluate(name="a", cases=[Case("a", 1)], task=task, scorers=[lambda output: True])
    """)
    assert statuses(project) == (2, "error", None)


def test_an_object_whose_own_code_fails_is_stored_as_its_repr(project):
    project.eval("""
        class Odd:
            def model_dump(self): raise ValueError
            def __repr__(self): return "odd"
        evaluate(name="a", cases=[Case("a", 1)], task=lambda _: Odd(), scorers=[lambda output: True])
    """)
    assert statuses(project) == (0, "passed", {"$type": "Odd", "$repr": "odd"})


def test_a_library_that_another_thread_is_importing_is_hooked_once_it_is_whole(project):
    project.write(
        "aiohttp.py",
        """
        import time, __main__
        __main__.began.set()
        time.sleep(0.5)
        class ClientSession:
            def _request(self): pass
        original = ClientSession._request
        StreamReader = ClientResponse = object
        """,
    )
    project.eval("""
        import sys, threading
        began = threading.Event()
        def is_hooked(_):
            import aiohttp
            return aiohttp.ClientSession._request is not aiohttp.original
        declared = evaluate(name="a", cases=[Case("a", 1, True)], task=is_hooked, scorers=[exact])
        threading.Thread(target=__import__, args=["aiohttp"]).start()
        began.wait()
        sys.exit(declared.run().exit_code)
    """)
    done = project.python("a_eval.py")
    assert done.code == 0, done
