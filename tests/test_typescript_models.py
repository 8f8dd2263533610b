"""Model calls from Node, through `llm.call`, `fetch` and the real SDKs."""

import threading

import pytest
from mock_provider import Reply

# Each way to ask is the body of `async (q) => text`.
WAYS = {
    "llm": 'return (await llm.call("gpt-4o-mini", q, { maxTokens: 9 })).text;',
    "fetch": """
        const body = JSON.stringify({ model: "gpt-4o-mini", messages: user(q) });
        const url = `${process.env.OPENAI_BASE_URL}/chat/completions`;
        const response = await fetch(new Request(url, { method: "POST", body }));
        return (await response.json()).choices[0].message.content;""",
    "openai": """
        const reply = await openai.chat.completions.create({ model: "gpt-4o-mini", messages: user(q) });
        return reply.choices[0].message.content;""",
    "openai stream": """
        let text = "";
        const stream = await openai.responses.create({ model: "gpt-4o-mini", input: q, stream: true });
        for await (const it of stream)
          if (it.type === "response.output_text.delta") text += it.delta;
        return text;""",
    "anthropic": "return (await anthropic.messages.create(claude(q))).content[0].text;",
    "anthropic stream": "return await anthropic.messages.stream(claude(q)).finalText();",
    "ai": 'return (await generateText({ model: vercel.chat("gpt-4o-mini"), prompt: q })).text;',
    "ai stream": 'return await streamText({ model: vercel.chat("gpt-4o-mini"), prompt: q }).text;',
}
OPENAI = 'import OpenAI from "openai";\nconst user = (content) => [{ role: "user", content }];\n'
CLIENTS = """
import Anthropic from "@anthropic-ai/sdk";
import { openai as vercel } from "@ai-sdk/openai";
import { generateText, streamText } from "ai";
const [openai, anthropic] = [new OpenAI(), new Anthropic()];
const claude = (q) => ({ model: "claude-haiku-4-5", max_tokens: 9, messages: user(q) });
"""


def asking(node, body, ids='"a"', start="const openai = new OpenAI({ maxRetries: 1 });"):
    node.install("openai")
    task = f"async (q) => {{ {body} }}"
    node.eval(
        f'{OPENAI}{start}\nevaluate({{ name: "a", cases: named({ids}), task: {task}, scorers: [s.exact] }});'
    )


def test_every_way_is_traced_priced_and_cached_for_its_own_result(node, provider):
    for name in "openai", "@anthropic-ai/sdk", "ai", "@ai-sdk/openai":
        node.install(name)
    meeting = threading.Barrier(8, timeout=60)
    provider.answer = lambda it: Reply(it.prompt, delay=meeting.wait() * 0.01, output_tokens=len(it.prompt))
    evals = (
        f'evaluate({{ name: "{name}", cases: named(...{[name + "x" * n for n in range(8)]}),'
        f"task: async (q) => {{ {body} }}, scorers: [s.exact] }});"
        for name, body in WAYS.items()
    )
    node.eval(OPENAI + CLIENTS + "\n".join(evals))
    first = node.run("--cache", "all", "--concurrency", 8)
    assert first.code == 0 and len(first.json["runs"]) == len(WAYS), first
    for run in first.json["runs"]:
        for name, result in node.results(run["id"]).items():
            (call,) = result["traces"]
            assert (call["input_tokens"], call["output_tokens"]) == (20, len(name)), name
            assert call["cost_usd"] > 0 and name in str(call["input"])
            assert (call["first_token_ms"] is not None) == ("stream" in name)
    second = node.run("--cache", "only", env={"OPENAI_API_KEY": "", "ANTHROPIC_API_KEY": ""})
    assert second.code == 0 and len(provider.requests) == 8 * len(WAYS), second


def test_the_budget_stops_an_sdk(node, provider):
    provider.answer = lambda it: Reply(it.prompt, output_tokens=1_000_000)
    asking(node, WAYS["openai"], '..."abcdef"')
    done = node.run("--budget", 1, "--concurrency", 1)
    assert (done.code, len(provider.requests)) == (2, 2) and "budget" in done.text, done


def test_a_retry_is_one_call_and_a_fallback_is_no_pass(node, provider):
    provider.script(Reply(status=429, headers={"retry-after-ms": "1"}), "a", Reply(status=400))
    asking(node, f"try {{ {WAYS['openai']} }} catch {{ return q; }}", '"a", "b"')
    assert node.run("--concurrency", 1).code == 2
    found = node.results()
    assert (found["a"]["status"], len(found["a"]["traces"])) == ("passed", 1)
    assert "last model call failed" in str(found["b"]["error"])


def test_a_stream_that_is_left_or_timed_out_is_closed_and_its_cost_unknown(node, provider):
    provider.answer = Reply("one two three", hold=(b"three", held := threading.Event()))
    body = """
        const request = { model: "gpt-4o-mini", messages: user(q), stream: true };
        const stream = await openai.chat.completions.create(request);
        for await (const it of stream) if (q === "left" && it.choices[0].delta.content) break;
        return q;"""
    asking(node, body, '"left", "waits"')
    done = node.run("--timeout", 3)
    held.set()
    found = node.results()
    assert found["left"]["status"] == "passed" and "timed out" in str(found["waits"]["error"]), done
    assert [{call["cost_usd"] for call in it["traces"]} for it in found.values()] == [{None}, {None}]


@pytest.mark.parametrize(
    "code",
    [
        'await new Promise((ok) => http.get(process.env.OPENAI_BASE_URL, (it) => it.resume().on("end", ok)))',
        "await (await fetch(process.env.OPENAI_BASE_URL)).text()",
        'execFileSync(process.execPath, ["--version"])',
    ],
)
def test_a_task_that_may_have_called_a_model_unseen_is_marked(node, provider, code):
    start = 'import http from "node:http"; import { execFileSync } from "node:child_process";'
    asking(node, f'if (q !== "quiet") {code}; return q;', '"a", "b", "quiet"', start)
    assert node.run("--concurrency", 1).code == 0
    assert [[it["unseen"] for it in result["traces"]] for result in node.results().values()] == [
        [True],
        [True],
        [],
    ]


def test_a_missing_key_stops_the_run_and_a_key_is_never_stored(node, provider):
    body = "console.log(process.env.OPENAI_API_KEY); const openai = new OpenAI();" + WAYS["openai"]
    asking(node, body, '"Paris"', "console.log(process.env.OPENAI_API_KEY);")
    done = node.run()
    assert done.code == 0 and provider.key not in done.text + str(node.results())
    del node.env["OPENAI_API_KEY"]
    assert "OPENAI_API_KEY is not set" in node.run().text
