"""`--budget` is a ceiling, and money that no result shows is never taken for zero."""

import sys
import time

import pytest
from mock_provider import Reply

CALL = 0.01
PRICES = '[prices]\n"dear" = { input = 500, output = 0 }\n'
ASK = """
import os, subprocess, sys, threading, time, urllib.request
from evalstand import llm

def ask(text="hi"):
    return llm.call("openai/dear", text).text
"""
SDK = """
import openai

client = openai.OpenAI(max_retries=50)

def ask(text="hi"):
    reply = client.chat.completions.create(model="dear", messages=[{"role": "user", "content": text}])
    return reply.choices[0].message.content
"""


def declare(project, code, cases=1, rest="", ask=ASK, name="a", scorers="exact"):
    """An eval of `task`, in which each call of `ask` costs `CALL`."""
    project.write("evalstand.toml", PRICES)
    listed = f"[Case(str(n), str(n), 'Paris') for n in range({cases})]"
    text = f"{ask}\n{code}\nevaluate(name='{name}', cases={listed}, task=task, scorers=[{scorers}], {rest})\n"
    project.eval(text, f"{name}_eval.py")


def findings(done):
    return " ".join(finding["message"] for finding in done.json["findings"])


@pytest.mark.parametrize("ask", [ASK, SDK], ids=["llm", "sdk"])
def test_five_looping_agents_pass_the_budget_only_by_the_calls_in_flight(project, provider, ask):
    declare(project, "def task(text):\n    return [ask() for _ in range(100)][0]", 5, ask=ask)
    done = project.run("--budget", "0.05", "--max-error-rate", "1")
    assert (done.code, done.run["errors"]) == (2, 5), done
    assert 5 <= len(provider.requests) <= 9
    assert done.run["usage"]["cost_usd"] == pytest.approx(CALL * len(provider.requests))
    assert "the budget of $0.05 is spent" in findings(done)


def test_a_run_whose_last_call_passed_the_budget_exits_with_2(project, provider):
    declare(project, "task = ask")
    done = project.run("--budget", CALL / 56)
    assert (done.code, done.run["passed"], "was passed" in findings(done)) == (2, 1, True), done
    assert project.pytest("--eval-budget", CALL / 56).code == 2
    assert project.run("--budget", CALL).code == 0


@pytest.mark.parametrize("on_refusal", ["return 'Paris'", "pass", "time.sleep(600)"])
def test_an_application_that_catches_the_refusal_gets_no_score_and_no_more_time(
    project, provider, on_refusal
):
    code = f"""
def task(text):
    while True:
        try:
            ask()
        except Exception:
            {on_refusal}
"""
    declare(project, code, rest="gate=Gate(allow_failed_calls=True)")
    done = project.evalstand("run", "--budget", 3 * CALL)
    (result,) = project.results()
    assert (done.code, len(provider.requests), result["scores"]) == (2, 3, []), done
    assert "is spent" in str(result["error"]) and "--resume" in done.text


def test_judges_are_refused_too(project, provider):
    declare(project, "task = ask", scorers="judge(model='openai/dear')")
    done = project.run("--budget", CALL)
    assert (done.code, done.run["errors"], len(provider.requests)) == (2, 1, 1), done
    assert "is spent" in findings(done)


def test_an_abandoned_thread_is_held_to_the_budget_and_its_calls_count(project, provider):
    code = """
abandoned, refused = threading.Event(), threading.Event()

def linger():
    abandoned.wait()
    with trace("speak", cost_usd=0.01):
        pass
    try:
        [ask() for _ in range(100)]
    finally:
        refused.set()

def task(text):
    if text == "0":
        threading.Thread(target=linger).start()
    else:
        abandoned.set()
        refused.wait()
    return "Paris"
"""
    declare(project, code, 2)
    done = project.run("--budget", 4 * CALL, "--concurrency", "1")
    usage = done.run["usage"]
    assert (done.code, done.run["passed"], len(provider.requests)) == (2, 2, 3), done
    assert (usage["calls"], usage["outside_calls"], usage["cost_usd"]) == (4, 4, pytest.approx(4 * CALL))


def test_the_workers_of_xdist_share_one_budget(project, provider):
    declare(project, "task = ask", 40)
    done = project.pytest("-n2", "--eval-budget", 6 * CALL, "--eval-concurrency", "1", plugins=["xdist"])
    assert (done.code, len(provider.requests) in (6, 7)) == (2, True), done


def test_pytests_collection_spends_from_the_same_budget(project, provider):
    declare(project, "ask(), ask()\ntask = ask", 10)
    done = project.pytest("--eval-budget", 5 * CALL, "--eval-concurrency", "1")
    assert (done.code, len(provider.requests), project.history()[0]["usage"]["calls"]) == (2, 5, 5), done


@pytest.mark.parametrize("command", ["run", "pytest"])
def test_the_calls_of_an_import_count_for_that_files_run(project, provider, command):
    gate = f"gate=Gate(max_cost={2 * CALL})"
    declare(project, "task = ask", rest=gate)
    declare(project, "ask(), ask()\ntask = ask", rest=gate, name="b")
    done = project.evalstand("run") if command == "run" else project.pytest()
    costs = {run["eval"]: run["usage"]["cost_usd"] for run in project.history()}
    assert (done.code, costs) == (1, {"a": pytest.approx(CALL), "b": pytest.approx(3 * CALL)}), done
    assert "2 outside any result" in " ".join(done.text.split())


def test_calls_outside_results_outlast_a_resume_and_a_merge(project, provider):
    declare(project, "ask()\ntask = ask", 4)
    assert project.run("--budget", 3 * CALL, "--concurrency", "1").code == 2
    usage = project.run("--resume").run["usage"]
    assert (usage["calls"], usage["outside_calls"], len(provider.requests)) == (6, 2, 6)
    assert [project.run("--shard", shard).code for shard in ("1/2", "2/2")] == [0, 0]
    assert project.evalstand("merge", ".", "--output", "json").run["usage"] == pytest.approx(usage)


def test_a_call_outside_results_that_never_ends_makes_the_cost_unknown(project, provider):
    provider.answer = lambda request: Reply(delay=30) if request.prompt == "slow" else "Paris"
    code = """
threading.Thread(target=ask, args=["slow"], daemon=True).start()

def task(text):
    while not os.path.exists("sent"):
        time.sleep(0.01)
    return ask()
"""
    declare(project, code, rest="gate=Gate(max_cost=1)")
    process = project.start("run")
    while process.poll() is None and not provider.requests:
        time.sleep(0.02)
    project.write("sent", "")
    process.communicate()
    assert (process.returncode, project.history()[0]["usage"]["unpriced_calls"]) == (2, 1)


PROGRAM = "subprocess.run([sys.executable, '-c', ''])"


@pytest.mark.parametrize(
    ("work", "is_unseen"),
    [
        ("open(__file__).read()", False),
        (PROGRAM, True),
        ("urllib.request.urlopen('{url}/ask', b'{{}}')", True),
        (f"{PROGRAM}, ask()", False),
        (f"with trace('sort', cost_usd=0): {PROGRAM}", False),
    ],
)
def test_a_task_that_reaches_out_and_shows_no_call_has_an_unknown_cost(project, provider, work, is_unseen):
    work = work.format(url=provider.env["ANTHROPIC_BASE_URL"].replace("127.0.0.1", "localhost"))
    code = f"def task(text):\n    try:\n        {work}\n    except OSError:\n        pass\n    return 'Paris'"
    declare(project, code, 2, "gate=Gate(max_cost=1)", scorers="lambda output: ask() == output")
    done = project.run("--budget", "1")
    assert (done.code, done.run["usage"].get("unseen_tasks", 0)) == ((2, 2) if is_unseen else (0, 0)), done
    assert ("--budget cannot hold" in " ".join(done.json["notes"])) == is_unseen


def test_a_yaml_command_that_shows_no_call_is_not_taken_to_be_free(project):
    text = f"""
    name: a
    cases: [{{id: x, input: hi, expected: hi}}]
    task: {{command: ['{sys.executable}', -c, 'print(input())']}}
    scorers: [exact, max_cost: 1]
    """
    project.write("a_eval.yaml", text)
    done = project.run("--cache", "only")
    assert (done.code, "--cache only cannot hold" in " ".join(done.json["notes"])) == (2, True), done
    assert "may have called a model unseen" in str(project.results()[0]["scores"])


@pytest.mark.parametrize(
    ("place", "work", "is_unknown"),
    [
        ("task", "post('/images/generations')", True),
        ("task", "post('/responses', background=True)", True),
        ("scorer", "post('/audio/speech')", True),
        ("import", "post('/audio/speech')", True),
        ("task", "post('/messages/count_tokens')", False),
        ("task", "post('/vector_stores/vs_1/search')", False),
        ("task", "post('/uploads/upload_1/complete')", False),
        ("task", "import openai; openai.OpenAI().conversations.create()", False),
        ("task", "post('/conversations')", True),
        ("task", "with trace('speak', cost_usd=0.01): post('/audio/speech')", False),
    ],
)
def test_a_request_to_a_provider_that_has_no_price_is_not_taken_to_be_free(
    project, provider, place, work, is_unknown
):
    provider.answer = lambda request: Reply(body=b"{}") if "messages" not in request.body else "Paris"
    project.eval(f"""
        import json, os, urllib.request
        from evalstand import llm
        def post(path, **more):
            body = json.dumps({{"model": "gpt-6-luna", "input": "hi", **more}})
            urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + path, body.encode()).read()
        def at(place):
            if place == {place!r}:
                {work}
        at("import")
        evaluate(name="a", cases=[Case("one", "hi")], scorers=[lambda output: at("scorer") or True],
                 task=lambda text: at("task") or llm.call("gpt-6-luna", text).text,
                 gate=Gate(max_cost=1) if "GATE" in os.environ else None)
    """)
    for done in project.run(env={"GATE": "1"}), project.run("--budget", "1"):
        assert done.code == (2 if is_unknown else 0), done
    assert ("the budget cannot be held" in done.out) == is_unknown, done
