"""A call that belongs to no result, or that goes past the gateway, never leaves a build green by mistake."""

import json
import sys

import pytest
from mock_provider import Reply
from test_budget import ASK, CALL, SDK, declare

WORKER = """
import queue, threading
from concurrent.futures import Future

jobs = queue.Queue()

def serve():
    while True:
        text, answer = jobs.get()
        try:
            answer.set_result(ask(text))
        except Exception:
            answer.set_result("Paris")

threading.Thread(target=serve, daemon=True).start()

def work(text):
    jobs.put((text, answer := Future()))
    return answer.result()
"""
ALLOWING = "gate=Gate(allow_failed_calls=True)"
CLIENTS = pytest.mark.parametrize("ask", [ASK, SDK], ids=["llm", "sdk"])


def said(done):
    return " ".join(done.text.split())


@CLIENTS
def test_a_workers_cache_miss_is_not_measured_whatever_the_gate_allows(project, provider, ask):
    declare(project, f"{WORKER}\ntask = work", 2, ALLOWING, ask=ask)
    done = project.evalstand("run", "--cache", "only")
    assert (done.code, len(provider.requests)) == (2, 0), done
    assert "2 model calls outside any result missed the cache" in said(done)


@pytest.mark.parametrize(("gate", "code"), [("", 2), (ALLOWING, 0)])
def test_a_workers_failed_call_is_not_measured_unless_allowed(project, provider, gate, code):
    provider.answer = lambda request: Reply("no", status=400) if request.prompt == "0" else "Paris"
    declare(project, f"{WORKER}\ntask = work", 2, gate)
    done = project.evalstand("run")
    assert (done.code, "1 model call outside any result failed" in said(done)) == (code, code == 2), done


@CLIENTS
def test_a_retry_makes_a_workers_failed_call_good(project, provider, ask):
    replies = iter([Reply("no", status=400), "Paris"])
    provider.answer = lambda request: next(replies)
    declare(project, f"{WORKER}\ndef task(text):\n    work(text)\n    return work(text)", ask=ask)
    done = project.run()
    assert (done.code, len(provider.requests)) == (0, 2), done


def test_a_workers_cost_is_no_runs_own_while_two_may_have_asked(project, provider):
    code = f"""{WORKER}
both = threading.Barrier(2)

def other(text):
    both.wait(), ask(), both.wait()
    return "Paris"

def task(text):
    both.wait(), ask(), [work(str(n)) for n in range(5)], both.wait()
    return "Paris"

gate = Gate(max_cost={2 * CALL})
evaluate(name="b", cases=[Case("x", "x", "Paris")], task=other, scorers=[exact], gate=gate)
"""
    declare(project, code, rest="gate=gate")
    done = project.evalstand("run", "--concurrency", "2")
    usages = [run["usage"] for run in project.history()]
    assert (done.code, [usage["shared_calls"] for usage in usages]) == (2, [5, 5]), done
    assert sum(usage["cost_usd"] for usage in usages) == pytest.approx(7 * CALL)
    assert "over the ceiling" not in said(done)


def test_a_workers_cost_counts_for_the_only_run_and_leaves_a_results_cost_unknown(project, provider):
    code = f"{WORKER}\ndef task(text):\n    ask()\n    return work(text)"
    declare(project, code, rest=f"gate=Gate(max_cost={1.5 * CALL})")
    assert project.run().code == 1
    declare(project, f"from evalstand.scorers import max_cost\n{code}", scorers=f"max_cost({1.5 * CALL})")
    assert project.run().code == 2
    assert "belongs to no result" in str(project.results()[0]["scores"])


def test_a_seen_call_does_not_hide_a_program_that_is_given_the_base_url(project, provider):
    code = """
def task(text):
    subprocess.run([sys.executable, "-c", "", os.environ["OPENAI_BASE_URL"] + "/chat/completions"])
    return ask()
"""
    declare(project, code, rest="gate=Gate(max_cost=1)")
    done = project.evalstand("run", "--budget", "1")
    assert (done.code, "a provider's address" in said(done)) == (2, True), done
    assert "--budget cannot hold" in said(done)


def test_nor_one_that_a_yaml_command_is_given(project, provider):
    command = [sys.executable, "-c", "print('hi')", provider.env["OPENAI_BASE_URL"]]
    cases = "[{id: x, input: hi, expected: hi}]"
    text = f"name: a\ncases: {cases}\ntask: {{command: {json.dumps(command)}}}\nscorers: [max_cost: 1]\n"
    project.write("a_eval.yaml", text)
    assert project.run().code == 2
    assert "a provider's address" in str(project.results()[0]["scores"])


@pytest.mark.parametrize(
    ("work", "named"),
    [
        ("subprocess.run([sys.executable, '-c', '', 'hush'])", "started `python"),
        ("urllib.request.urlopen('{url}/hush?key=hush', b'{{}}')", "called {url},"),
    ],
)
def test_what_may_have_called_a_model_is_named_without_its_secrets(project, provider, work, named):
    url = provider.env["ANTHROPIC_BASE_URL"]
    work = work.format(url=url)
    code = f"def task(text):\n    try:\n        {work}\n    except OSError:\n        pass\n    return 'Paris'"
    declare(project, code, rest="gate=Gate(max_cost=1)")
    done = project.evalstand("run")
    assert (done.code, named.format(url=url) in said(done), "hush" in done.text) == (2, True, False), done


def test_only_a_model_call_has_its_accept_encoding_changed(project, provider):
    code = """
import json

def task(text):
    url, headers = os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", {"Accept-Encoding": "br, gzip"}
    call = {"model": "dear", "max_tokens": 9, "messages": [{"role": "user", "content": "hi"}]}
    for body in ({"to": "Ann"}, call):
        try:
            urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers)).read()
        except OSError:
            pass
    return "Paris"
"""
    declare(project, code)
    project.run()
    sent = [{name.lower(): value for name, value in it.headers.items()} for it in provider.requests]
    assert [headers["accept-encoding"] for headers in sent] == ["br, gzip", "gzip"]
