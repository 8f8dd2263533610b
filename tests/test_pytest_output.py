"""Keys and escape codes in what pytest shows of evals."""

from xml.etree import ElementTree

import pytest

KEY = "0123456789-made-up-for-this-test"
TELL = """
import logging, os, sys, warnings, pytest

def tell(where):
    text = f"{where} {os.environ['OPENAI_API_KEY']} \\x1b]0;title\\x07\\x9b"
    logging.warning("logged %s", text)
    print("printed", text)
    os.write(2, f"written {text}\\n".encode())
    warnings.warn(f"warned {text}")
    return text
"""


def shown(project, *flags):
    """The exit code and all that pytest wrote, once that is found free of the key and of escape codes."""
    files = "--junitxml=out.xml", "-ojunit_logging=all", "--log-file=out.log"
    done = project.pytest("-rA", "-v", *files, *flags, env={"OPENAI_API_KEY": KEY}, plugins=["xdist"])
    junit = ElementTree.tostring(ElementTree.parse(project.path / "out.xml").getroot(), "unicode")
    text = done.text + junit + (project.path / "out.log").read_text("utf-8")
    assert [it for it in (KEY, "\x1b", "\x07", "\x9b") if it in text] == [], text
    return done.code, text


@pytest.mark.parametrize("flags", [[], ["--log-cli-level=INFO"], ["-n1"]])
def test_what_a_task_or_a_fixture_tells_is_shown_without_keys_or_escape_codes(project, flags):
    project.eval(f"""{TELL}
@pytest.fixture(autouse=True)
def around():
    yield tell("setup")
    raise ValueError(tell("teardown"))

evaluate(name="a", cases=[Case("a", "task", "other")], task=tell, scorers=[exact])
""")
    code, text = shown(project, *flags)
    assert code == 1
    for way in "logged", "printed", "written", "warned":
        for where in "setup", "task", "teardown":
            assert f"{way} {where} [redacted] \\u{{1b}}]0;title" in text


def test_so_is_what_a_broken_import_tells(project):
    project.eval(TELL + "raise ValueError(tell('import'))")
    code, text = shown(project)
    assert code == 2 and "ValueError: import [redacted]" in text and "written import [redacted]" in text


def test_a_key_that_only_a_request_carried_is_not_in_the_log(project, provider):
    project.eval("""
        import logging
        from evalstand import llm
        def task(key):
            key = key[::-1]
            logging.warning("using %s", key)
            return llm.call("gpt-4o", "hi", api_key=key).text
        evaluate(name="a", cases=[Case("a", "54321-yek-nwo-ym", "other")], task=task, scorers=[exact])
    """)
    done = project.pytest()
    assert "using [redacted]" in done.out and "my-own-key-12345" not in done.text, done


def test_escape_codes_in_names_are_spelled_out_and_the_ids_still_select(project):
    project.eval(r"""
        cases = [Case("c\x1b[2J\0\nd", 1, 2)]
        evaluate(name="a\x1b[31m", cases=cases, task=int, scorers=[exact], variants={"v\x07": {}})
        evaluate(name="b", cases=cases, task=int, scorers=[exact])
    """)
    code, text = shown(project)
    assert code == 1 and r"b::c\u{1b}[2J\u{0}\nd" in text
    ids = project.pytest("--collect-only", "-q").out.split("\n\n")[0].split()
    assert "2 failed" in project.pytest(*ids).out and "2 failed" in project.pytest("--lf").out
    project.eval(r"evaluate(name='a\x1b[31m', cases=[Case('a', 1)], task=int, scorers=[exact])", "b_eval.py")
    assert shown(project)[0] == 4


def test_the_output_of_other_tests_is_left_alone(project):
    project.eval("evaluate(name='a', cases=[Case('a', 1, 1)], task=int, scorers=[exact])")
    project.write("test_b.py", "import logging\ndef test_it(): logging.warning('\\x1b[31mred')")
    assert "\x1b[31mred" in project.pytest("-rA").out
