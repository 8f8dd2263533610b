"""An outage is no pass: results whose last model call failed."""

import pytest
from mock_provider import NEVER, Reply

DOWN = Reply("Overloaded", status=503)
PAGE = Reply(body=b"<html><body>Bad gateway</body></html>", headers={"content-type": "text/html"})
ERROR_OBJECT = Reply(body=b'{"error": {"message": "Overloaded"}}')
APP = """
import asyncio
from evalstand import llm

FALLBACK = "An agent will get back to you"

def create(text, client="OpenAI", **more):
    import openai
    completions = getattr(openai, client)(max_retries=0).chat.completions
    return completions.create(model="gpt-6-luna", messages=[{"role": "user", "content": text}], **more)

def sdk(text):
    return create(text).choices[0].message.content

def stream(text):
    return "".join(it.choices[0].delta.content or "" for it in create(text, stream=True)) or FALLBACK

def own(text, model="gpt-6-luna"):
    return llm.call(model, text, max_retries=0).text

def guarded(ask):
    def task(text):
        try:
            return ask(text)
        except Exception:
            return FALLBACK
    return task
"""


def declare(project, task, gate="", scorer="lambda output: bool(output)", before="", count=2):
    cases = f"[Case(f'c{{n}}', f'q{{n}}') for n in range({count})]"
    call = f"evaluate(name='a', cases={cases}, task={task}, scorers=[{scorer}], gate=Gate({gate}))"
    project.eval(f"{APP}\n{before}\n{call}")


@pytest.mark.parametrize(
    ("task", "reply"),
    [("guarded(sdk)", DOWN), ("guarded(own)", DOWN), ("stream", PAGE), ("guarded(stream)", ERROR_OBJECT)],
    ids=["sdk", "client", "page", "error object"],
)
def test_a_fallback_during_an_outage_is_an_error_unless_the_gate_allows_it(project, provider, task, reply):
    provider.answer = reply
    declare(project, task)
    done = project.run()
    assert (done.code, done.run["errors"], done.run["usage"]["failed_calls"]) == (2, 2, 2), done
    assert "allow_failed_calls" in project.results()[0]["error"]
    tested = project.pytest()
    assert tested.code == 2 and "last model call failed" in tested.text, tested

    declare(project, task, "allow_failed_calls=True")
    done = project.evalstand("run")
    assert done.code == 0 and "2 calls, 2 failed" in done.out, done
    assert "2 calls, 2 failed" in project.evalstand("show", "--output", "markdown").out
    assert project.pytest().code == 0


def test_the_rule_holds_under_dask(project, provider):
    provider.answer = lambda request: "Paris" if request.prompt == "q2" else DOWN
    declare(project, "guarded(lambda text: own(text) if text == 'q0' else sdk(text))", count=3)
    done = project.run("--dask", "local:1")
    assert (done.code, done.run["usage"]["failed_calls"]) == (2, 2), done
    assert [it["status"] for it in project.results()] == ["error", "error", "passed"]


def test_a_second_model_that_answers_is_scored_and_the_failure_counted(project, provider):
    provider.answer = lambda request: DOWN if request.model == "gpt-6-luna" else "Paris"
    declare(project, "lambda text: guarded(own)(text) and own(text, 'gpt-6-sol')")
    done = project.run()
    assert (done.code, done.run["usage"]["calls"], done.run["usage"]["failed_calls"]) == (0, 4, 2), done


def test_a_repeated_request_is_the_last_call_though_it_shares_its_first_node(project, provider):
    provider.answer = lambda request: "Paris" if request.prompt == "other" else DOWN
    declare(project, "lambda text: [guarded(sdk)(it) for it in (text, 'other', text)]")
    assert project.run().run["errors"] == 2


def test_a_request_that_could_not_be_sent_is_an_error_and_no_call(project, provider):
    declare(project, "guarded(lambda text: llm.call('gpt-6-luna', text, api_base='nowhere').text)")
    run = project.run().run
    assert (run["errors"], run["usage"]["calls"], run["usage"]["failed_calls"]) == (2, 0, 0)


IMPATIENT = """
async def impatient(text):
    try:
        ask = llm.acall("gpt-6-luna", "slow") if text == "q0" else create("slow", "AsyncOpenAI")
        ask = asyncio.ensure_future(ask)
        while not __import__("os").path.exists(f"sent_{text}"):
            await asyncio.sleep(0.01)
        return await asyncio.wait_for(ask, 0.01)
    except asyncio.TimeoutError:
        return FALLBACK

async def racing(text):
    first = asyncio.ensure_future(llm.acall("gpt-6-luna", "quick"))
    await asyncio.sleep(0.01)
    second = asyncio.ensure_future(llm.acall("gpt-6-sol", "slow"))
    reply = await first
    second.cancel()
    return reply.text

KEPT = []
def leaving(text):
    KEPT.append(create("long", stream=True))
    return next(filter(None, (it.choices[0].delta.content for it in KEPT[-1])))
"""


@pytest.mark.parametrize(("task", "errors"), [("impatient", 2), ("racing", 0), ("leaving", 0)])
def test_a_call_that_is_given_up_fails_only_if_nothing_was_answered(project, provider, task, errors):
    replies = {
        "slow": Reply(delay=600),
        "quick": Reply(delay=0.5),
        "long": Reply("a b zzz", hold=(b"zzz", NEVER)),
    }

    def answer(request):
        project.write(f"sent_q{len(provider.requests) - 1}", "")
        return replies[request.prompt]

    provider.answer = answer
    declare(project, task, before=IMPATIENT)
    run = project.run("--concurrency", "1").run
    assert (run["errors"], run["passed"]) == (errors, 2 - errors), project.results()


def test_rescore_holds_stored_calls_to_the_present_gate(project, provider):
    provider.answer = lambda request: DOWN if request.prompt == "q0" else "Paris"
    declare(project, "guarded(own)", "allow_failed_calls=True")
    first = project.run().run["id"]
    assert project.evalstand("rescore", first).code == 0
    declare(project, "guarded(own)")
    assert (project.evalstand("rescore", first).code, len(provider.requests)) == (2, 2)
    assert [it["status"] for it in project.results()] == ["error", "passed"]


def test_a_scorer_that_hides_its_failed_call_gives_an_error_and_spares_the_next(project, provider):
    provider.answer = DOWN
    scorers = "def asks(output): return bool(guarded(own)(output))\ndef plain(output): return True"
    declare(project, "str", "allow_failed_calls=True", "asks, plain", scorers)
    assert project.run().code == 2
    asks, plain = project.results()[0]["scores"]
    assert "Overloaded" in asks["error"] and (asks["value"], plain["value"]) == (None, 1)


def test_a_refused_key_is_an_error_whatever_the_gate_allows(project, provider):
    provider.answer = Reply("Incorrect API key", status=401)
    declare(project, "guarded(own)", "allow_failed_calls=True")
    assert (project.run().code, {it["status"] for it in project.results()}) == (2, {"error"})


def test_a_yaml_gate_takes_the_setting(project, provider):
    text = "name: a\ncases: [{input: Q, expected: Paris}]\ntask: {model: gpt-6-luna}\nscorers: [exact]\n"
    project.write("a_eval.yaml", text + "gate: {allow_failed_calls: true}")
    done = project.run()
    assert (done.code, done.run["usage"]["failed_calls"]) == (0, 0), done
