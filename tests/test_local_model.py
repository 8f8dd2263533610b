"""Our client and the official SDKs against a real server. `make test-local-model` starts one."""

import os

import pytest

URL = os.environ.get("EVALSTAND_LOCAL_MODEL_URL", "")
pytestmark = pytest.mark.skipif(not URL, reason="needs a local model server")

EVAL = """
import json
import anthropic, openai
from evalstand import llm

ASK = [{"role": "user", "content": "What is the capital of France?"}]
CHAT = dict(model="smollm2", messages=ASK, max_tokens=40, temperature=0)
MESSAGE = dict(model="smollm2", messages=ASK, max_tokens=40, extra_body={"temperature": 0})
RESPONSE = dict(model="smollm2", input=ASK, max_output_tokens=40, temperature=0)
SCHEMA = {"type": "object", "properties": {"city": {"enum": ["Paris"]}}, "required": ["city"]}

# Its cap differs from the SDKs', or they would answer one another from the cache.
async def ours(model, streamed):
    if not streamed:
        return (await llm.acall(model, ASK, max_tokens=41, temperature=0)).text
    return "".join([text async for text in llm.acall_stream(model, ASK, max_tokens=41, temperature=0)])

def structured(streamed):
    shape = {"type": "json_schema", "json_schema": {"name": "answer", "schema": SCHEMA}}
    return json.loads(llm.call("openai/smollm2", ASK, response_format=shape, temperature=0).text)["city"]

def chat(streamed):
    create = openai.OpenAI().chat.completions.create
    if not streamed:
        return create(**CHAT).choices[0].message.content
    chunks = create(**CHAT, stream=True, stream_options={"include_usage": True})
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)

def responses(streamed):
    create = openai.OpenAI().responses.create
    if not streamed:
        return create(**RESPONSE).output_text
    return "".join(it.delta for it in create(**RESPONSE, stream=True) if it.type.endswith("text.delta"))

async def messages(streamed):
    api = anthropic.AsyncAnthropic().messages
    if not streamed:
        return (await api.create(**MESSAGE)).content[0].text
    async with api.stream(**MESSAGE) as stream:
        return await stream.get_final_text()

def task(way):
    name, streamed = way
    return ours(name, streamed) if "/" in name else globals()[name](streamed)

NAMES = ["openai/smollm2", "openai/responses/smollm2", "anthropic/smollm2", "chat", "responses", "messages"]
WAYS = [("structured", False), *((name, streamed) for name in NAMES for streamed in (False, True))]
evaluate(name="real", cases=[Case(str(it), it, "Paris") for it in WAYS], task=task, scorers=[contains])
"""


def test_a_local_model_answers_our_client_and_the_sdks_plain_and_streamed(project, provider):
    project.env.update(OPENAI_BASE_URL=URL, ANTHROPIC_BASE_URL=URL.removesuffix("/v1"))
    project.write("evalstand.toml", "[prices]\nsmollm2 = { input = 1, output = 2 }\n")
    project.eval(EVAL)
    done = project.run("--concurrency", "2", "--cache", "all", timeout=600)
    assert (done.code, done.run["passed"], done.run["usage"]["calls"]) == (0, 13, 13), done
    for result in project.results():
        (call,) = result["traces"]
        assert result["output"] in call["output"]
        assert call["input_tokens"] > 20 and call["output_tokens"] > 1, result
        assert call["cost_usd"] == pytest.approx((call["input_tokens"] + 2 * call["output_tokens"]) / 1e6)
        assert (call["first_token_ms"] is not None) == result["input"][1], result
    replayed = project.run("--cache", "only")
    assert (replayed.code, replayed.run["usage"]["cached_calls"]) == (0, 13), replayed


def test_a_local_model_plays_the_user_the_bot_and_the_judge(project, provider):
    project.env.update(OPENAI_BASE_URL=URL)
    project.write(
        "chat_eval.yaml",
        """
        name: chat
        cases: [{input: {goal: Learn the capital of France., turns: [Hello]}}]
        conversation:
          {max_turns: 2, user_model: openai/smollm2, user_params: {temperature: 0, max_tokens: 200}}
        task: {model: openai/smollm2, temperature: 0, max_tokens: 20}
        scorers: [{each_turn: {length: {min: 1}}}, {goal_reached: {model: openai/smollm2, max_tokens: 300}}]
        """,
    )
    done = project.run(timeout=600)
    (result,) = project.results()
    assert result["status"] in ("passed", "failed"), done
    turns = result["conversation"]["turns"]
    assert result["conversation"]["ended"] == {1: "user", 2: "max_turns"}[turns]
    assert [it["role"] for it in result["output"]] == ["user", "assistant"] * turns
    assert done.run["usage"]["simulator_calls"] >= 1
    assert [it["error"] for it in result["scores"]] == [None, None]
