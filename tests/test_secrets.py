"""The secrets among the variables reach nothing that is stored or shown."""

import json
import sys

import pytest
from mock_provider import Reply

# Each half is looked for, since a part of a secret is a leak too.
HALVES = ("q7Zr41", "mX92kd")
SECRET = "+/= ".join(HALVES)
SEARCH = """
import os, httpx, requests

def task(library):
    key = os.environ["SERPAPI_KEY"]
    print("searching with", key)
    get = {"httpx": httpx.get, "requests": requests.get}[library]
    get(os.environ["SEARCH_URL"], params={"q": "shoes", "api_key": key}).raise_for_status()

evaluate(name="a", cases=[Case(it, it, "x") for it in ("httpx", "requests")], task=task, scorers=[exact])
"""


def leaks(project, **shown):
    files = [it for it in project.path.rglob("*") if it.is_file() and it.name != ".env"]
    texts = {str(it): it.read_bytes().decode("latin-1") for it in files} | shown
    return [name for name, text in texts.items() if any(half in text for half in HALVES)]


@pytest.fixture(params=["environment", ".env"])
def secret(request, project):
    if request.param == ".env":
        project.write(".env", f"SERPAPI_KEY='{SECRET}'\nSORT_KEY=name\n")
    else:
        project.env.update(SERPAPI_KEY=SECRET, SORT_KEY="name")


@pytest.fixture
def search(project, provider, secret):
    provider.answer = Reply(status=403)
    project.env["SEARCH_URL"] = f"{provider.url}/search"
    project.eval(SEARCH)


@pytest.mark.usefixtures("search")
def test_a_key_in_a_failed_requests_url_reaches_no_report_and_no_file(project, provider):
    shown = {"run": project.evalstand("run", "--junit", "junit.xml", "--html", "report.html").text}
    shown |= {form: project.evalstand("run", "--output", form).text for form in ("markdown", "json")}
    shown["export"] = json.dumps(project.results())
    shown["shard"] = project.evalstand("run", "--shard", "1/1", "--shard-file", "shard.out").text
    assert "%2B%2F%3D" in provider.requests[0].path
    assert ["api_key=[redacted]" in it["error"] for it in project.results()] == [True, True]
    assert "[redacted]" in (project.path / "junit.xml").read_text() and "redacted" in shown["markdown"]
    assert (project.path / "report.html").exists() and (project.path / "shard.out").exists()
    assert leaks(project, **shown) == []


@pytest.mark.usefixtures("search")
def test_the_same_holds_under_pytest(project):
    done = project.pytest("--junitxml", "junit.xml")
    assert done.code == 2 and "api_key=[redacted]" in done.text, done
    assert leaks(project, pytest=done.text) == []


@pytest.mark.usefixtures("secret")
def test_a_yaml_command_cannot_show_a_secret_that_no_template_reads_and_plain_values_stay(project):
    code = "import os; print(os.environ['SORT_KEY'], os.environ['SERPAPI_KEY'], end='')"
    task = {"command": [sys.executable, "-c", code], "stdin": "{{ env.SORT_KEY }}"}
    document = {"name": "a", "cases": [{"input": "x", "expected": "name"}], "scorers": ["contains"]}
    project.write("a_eval.yaml", json.dumps({**document, "task": task}))
    done = project.run()
    assert (done.code, project.results()[0]["output"]) == (0, "name [redacted]"), done
    assert leaks(project, run=done.text) == []


def test_a_secret_that_a_task_sets_is_redacted_too(project):
    project.eval("""
        import os

        def task(n):
            os.environ["SESSION_TOKEN"] = f"tok{n}" * 4
            print("signed in with", os.environ["SESSION_TOKEN"])
            return n

        evaluate(name="a", cases=[Case("a", 1, 1)], task=task, scorers=[exact])
    """)
    project.run()
    assert project.results()[0]["printed"] == "signed in with [redacted]\n"
