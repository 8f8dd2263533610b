"""Replies that are no answer, budgets that cannot be held, and time that is not the application's."""

import json

import mock_formats
import pytest
from mock_provider import NEVER, Reply

STREAM = """
import openai
client = openai.OpenAI(max_retries=0)

def chunks(text):
    messages = [{"role": "user", "content": text}]
    return client.chat.completions.create(model="gpt-4o", messages=messages, stream=True)

def streamed(text):
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks(text))
"""


def declare(project, task, count=1, scorers="exact", before=""):
    project.eval(f"""from evalstand import llm
{before}
cases = [Case(f"c{{n}}", f"q{{n}}", "Paris") for n in range({count})]
evaluate(name="a", cases=cases, task={task}, scorers=[{scorers}])
""")


def calling(model="gpt-4o-mini", params=""):
    return f"lambda text: llm.call({model!r}, text, {params}).text"


def chat(message, finish="stop"):
    body = mock_formats.chat("gpt-4o-mini", Reply())[0]
    body["choices"] = [{"message": message, "finish_reason": finish}]
    return Reply(body=json.dumps(body).encode())


def test_a_stream_without_token_counts_stops_a_run_with_a_budget(project, provider):
    declare(project, "streamed", 20, "max_cost(1)", STREAM)
    done = project.evalstand("run", "--budget", "5", "--concurrency", "1")
    assert (done.code, len(provider.requests)) == (2, 1), done
    assert "the budget of $5 cannot be held" in " ".join(done.text.split()), done
    error = project.results()[0]["scores"][0]["error"]
    assert "no token counts" in error and "include_usage" in error

    declare(project, "streamed", 3, before=STREAM)
    project.write("evalstand.toml", "[prices]\ngpt-4o = { input = 0, output = 0 }\n")
    assert project.run("--budget", "5").code == 0


def test_a_spent_budget_is_not_offered_again(project, provider):
    declare(project, calling(), 5)
    done = project.run("--budget", "0.000001", "--concurrency", "1")
    (hint,) = [note for note in done.json["notes"] if note.startswith("To go on")]
    assert "--concurrency 1 --budget USD" in hint and "0.000001" not in hint
    assert "--resume" not in str(done.json["findings"])


@pytest.mark.parametrize(
    ("model", "reply", "words"),
    [
        ("gpt-4o-mini", chat({"content": None, "refusal": "I cannot help"}), "I cannot help"),
        ("gpt-4o-mini", Reply("", finish="content_filter"), "content_filter"),
        ("claude-haiku-4-5", Reply("", finish="content_filter"), "refusal"),
        ("gemini-2.5-flash", Reply("", finish="content_filter"), "SAFETY"),
    ],
)
def test_a_refusal_is_in_the_text_and_fails_no_refusal(project, provider, model, reply, words):
    provider.answer = reply
    declare(project, calling(model), scorers="no_refusal")
    assert (project.run().run["failed"], len(provider.requests)) == (1, 1)
    assert words in project.results()[0]["output"]


MALFORMED = {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}


@pytest.mark.parametrize(
    ("model", "broken"),
    [
        ("gpt-4o-mini", chat({"content": "Paris"}, "error")),
        ("gpt-4o-mini", chat({"content": None})),
        ("claude-haiku-4-5", Reply(body=b'{"type": "message", "content": [], "stop_reason": "end_turn"}')),
        ("gemini-2.5-flash", Reply(body=json.dumps(MALFORMED).encode())),
    ],
)
def test_a_broken_reply_is_retried_and_then_an_error(project, provider, model, broken):
    provider.script(broken, broken, broken)
    declare(project, calling(model, "max_retries=1"), 2)
    project.run("--concurrency", "1")
    assert ([it["status"] for it in project.results()], len(provider.requests)) == (["error", "passed"], 4)


def test_a_judge_does_not_score_from_a_broken_reply_which_is_still_paid_for(project, provider):
    provider.answer = chat({"content": '{"reasoning": "Good", "score": 5}'}, "error")
    declare(project, "str", scorers="relevance")
    done = project.run(env={"EVALSTAND_MAX_RETRIES": "1"})
    assert done.code == 2 and "finish reason `error`" in project.results()[0]["scores"][0]["error"], done
    assert project.results()[0]["traces"][-1]["cost_usd"] == pytest.approx(9e-6)


def test_an_answer_of_empty_text_is_scored_and_not_asked_for_again(project, provider):
    provider.answer = chat({"content": ""})
    declare(project, calling())
    assert (project.run().run["failed"], len(provider.requests)) == (1, 1)


def test_a_model_may_say_nothing_after_a_tools_result(project, provider):
    provider.answer = chat({"content": None})
    task = "lambda _: llm.call('gpt-4o', [{'role': 'tool', 'tool_call_id': '1', 'content': 'ok'}]).text"
    declare(project, task)
    assert (project.run().run["errors"], len(provider.requests)) == (0, 1)


def test_a_stream_that_the_server_ended_too_soon_is_an_error_unless_it_was_left_or_followed(
    project, provider
):
    events = mock_formats.chat("gpt-4o", Reply())[1]
    cut = Reply(body="".join(map(mock_formats.event, events[:2])).encode())
    provider.script(cut, cut, Reply(), cut, Reply(), Reply("Paris or else", hold=(b"else", NEVER)))
    ways = """
def left(text):
    with chunks(text) as stream:
        return next(it.choices[0].delta.content for it in stream if it.choices[0].delta.content).strip()

def again(text):
    return streamed(text) and streamed(text)

WAYS = [streamed, again, lambda text: streamed(text) and streamed("?"), left]
"""
    declare(project, "lambda text: WAYS[int(text[1])](text)", 4, before=STREAM + ways)
    project.run("--concurrency", "1")
    results = project.results()
    assert [it["status"] for it in results] == ["error", "passed", "passed", "passed"]
    assert "ended before it was complete" in results[0]["error"]


GATHER = """
import asyncio
async def task(text):
    return (await asyncio.gather(*(llm.acall("gpt-4o-mini", text) for _ in range(3))))[0].text
"""


@pytest.mark.parametrize(
    ("task", "before", "count", "calls"),
    [(calling(), "", 8, 8), ("streamed", STREAM, 8, 8), ("task", GATHER, 3, 9)],
    ids=["client", "sdk", "overlapping"],
)
def test_waiting_for_the_rate_limit_is_no_latency_and_no_timeout(
    project, provider, task, before, count, calls
):
    provider.answer = Reply(delay=0.1)
    warm_up = "\nclient.chat.completions" if task == "streamed" else ""
    declare(project, task, count, "max_latency(1.4)", before + warm_up)
    done = project.run("--rpm", "150", "--timeout", "1.5", "--concurrency", "8")
    assert (done.code, done.run["passed"], done.run["usage"]["calls"]) == (0, count, calls), done
    assert all(it["latency_ms"] > 0 for it in project.results())


def test_a_slow_call_still_times_out_after_its_wait(project, provider):
    provider.answer = Reply(delay=600)
    declare(project, calling(), 3)
    done = project.run("--rpm", "60", "--timeout", "1.5")
    assert (done.run["errors"], done.run["usage"]["calls"], len(provider.requests)) == (3, 3, 3), done


def test_the_pause_after_a_429_is_no_latency(project, provider):
    provider.script(Reply(status=429, headers={"retry-after-ms": "1500"}))
    declare(project, calling(), scorers="max_latency(1)")
    assert project.run("--timeout", "1").run["passed"] == 1


def test_a_judges_wait_does_not_count_against_its_timeout_but_its_call_does(project, provider):
    verdict = '{"reasoning": "Good", "score": 5}'
    provider.answer = lambda request: Reply(verdict, delay=600 if "q0" in request.prompt else 0)
    declare(project, "str", 5, "relevance")
    project.run("--rpm", "60", "--timeout", "2")
    errors = [it["scores"][0]["error"] for it in project.results()]
    assert errors == ["timed out after 2 s", None, None, None, None]


def test_a_request_that_was_never_sent_is_no_call(project, provider):
    impatient = """
import asyncio
async def task(text):
    return (await asyncio.wait_for(llm.acall("gpt-4o-mini", text), 1)).text
"""
    declare(project, "task", 3, before=impatient)
    usage = project.run("--rpm", "1").run["usage"]
    assert (usage["calls"], usage["unpriced_calls"], len(provider.requests)) == (1, 0, 1)


@pytest.mark.parametrize(
    ("variable", "imports", "code"),
    [
        ("OPENAI_API_KEY", "import openai", "openai.OpenAI().models.list()"),
        ("AZURE_OPENAI_API_KEY", "import openai", "openai.AzureOpenAI().models.list()"),
        ("ANTHROPIC_API_KEY", "import anthropic", "anthropic.Anthropic().models.list()"),
        ("GEMINI_API_KEY", "from google import genai", "genai.Client()"),
    ],
)
def test_an_sdk_without_a_key_stops_the_run_with_one_message(project, provider, variable, imports, code):
    del project.env[variable]
    declare(project, f"lambda _: {code}", 40, before=imports)
    done = project.evalstand("run")
    assert (done.code, done.text.count(f"{variable} is not set")) == (2, 1), done
    assert len(project.results()) <= 8
