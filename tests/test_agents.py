"""Scoring what an agent did: its tools, its steps and what it retrieved."""

import json
import sys

import pytest
from conftest import ROOT
from judging import rated, scores, sections
from mock_formats import frame
from mock_provider import Reply

AGENT = """
from evalstand import llm
import json

def refund(order):
    if order != "7":
        raise KeyError(order)
    return "refunded"

def agent(question):
    messages = [{"role": "user", "content": question}]
    while (reply := llm.call("gpt-6-luna", messages)).tool_calls:
        (call,) = reply.tool_calls
        try:
            result = refund(**call["arguments"])
        except KeyError as error:
            result = f"KeyError: {error}"
        function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
        asked = {"id": call["id"], "type": "function", "function": function}
        messages.append({"role": "assistant", "tool_calls": [asked]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return reply.text

cases = [Case(it, it, metadata={"tool_calls": ["refund"]}) for it in "78"]
"""


def answer(request):
    if "response_format" in request.body:
        return rated(5)
    order, *rest = request.body["messages"]
    return "Done." if rest else Reply("", tool=("refund", {"order": order["content"]}))


@pytest.fixture
def agent(project, provider):
    provider.answer = answer
    return lambda scorers: project.eval(
        f"{AGENT}evaluate(name='a', cases=cases, task=agent, scorers=[{scorers}])"
    )


def test_a_tool_that_raised_was_not_called_and_every_screen_shows_the_steps(project, agent):
    agent(
        "tool_calls, no_tool_errors, max_steps(2), no_loops, no_tools(['delete']),"
        "lambda output, trace: [(it.name, it.result, it.error) for it in trace.tools]"
        " == [('refund', 'refunded', None)] and len(trace.calls) == 2 and trace.passages == ['refunded']"
    )
    done = project.evalstand("run")
    good, bad = project.results()
    assert (done.code, good["status"]) == (1, "passed"), done
    assert [it["passed"] for it in bad["scores"]] == [False, False, True, True, True, False]
    assert scores(bad)["tool_calls"]["metadata"]["reason"].endswith("since it failed: KeyError: '8'")
    assert [it["kind"] for it in good["traces"]] == ["model", "model", "tool"]
    steps = """step 1 refund({"order": "8"}) failed: KeyError: '8' step 2 says Done."""
    for text in (done.out, project.evalstand("show", "last").out):
        assert steps in " ".join(text.split()), text
    assert "- step 2: says Done." in project.evalstand("show", "last", "--output", "markdown").out


@pytest.mark.parametrize("in_pool", [True, False])
def test_a_result_that_is_the_text_of_an_exception_is_a_failure(project, provider, in_pool):
    if not in_pool and sys.version_info < (3, 12):
        pytest.skip("needs sys.monitoring")
    provider.answer = answer
    project.eval(f"""
        from concurrent.futures import ThreadPoolExecutor
        from evalstand import llm

        def run(function, order):
            try:
                return pool.submit(function, order).result() if {in_pool} else function(order)
            except Exception as error:
                return f"Error: {{error}}" if order == "labelled" else str(error)

        def cached(order):
            raise KeyError(7) if order == "chance" else TimeoutError()

        def bank(order):
            raise ValueError("the bank is down")

        def refund(order):
            run(cached, order)
            return {{"chance": "7", "blank": "", "quoted": "the bank is down"}}[order]

        def agent(order):
            asked = [{{"role": "user", "content": order}}]
            reply = llm.call("gpt-6-luna", asked)
            result = run(bank if order in ("bare", "labelled") else refund, order)
            answered = {{"role": "tool", "tool_call_id": reply.tool_calls[0]["id"], "content": result}}
            sent = {{"id": answered["tool_call_id"], "function": {{"name": "refund", "arguments": "{{}}"}}}}
            asked += [{{"role": "assistant", "tool_calls": [sent]}}, answered]
            return llm.call("gpt-6-luna", asked).text

        pool = ThreadPoolExecutor()
        cases = [Case(it, it, ["refund"]) for it in "bare labelled key chance blank quoted".split()]
        evaluate(name="a", cases=cases, task=agent, scorers=[tool_calls])
    """)
    done = project.run()
    errors = [[it["error"] for it in one["traces"] if it["kind"] == "tool"] for one in project.results()]
    assert errors == [["the bank is down"], ["Error: the bank is down"], ["'key'"], *[[None]] * 3], done
    assert [it["status"] for it in project.results()] == ["failed"] * 3 + ["passed"] * 3


USER = {"role": "user", "content": "Hi"}
SAID = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]}
WORDS = {"type": "text", "text": "Done"}
PAY = {"name": "pay", "arguments": '{"n": 1}'}
USED = {"id": "1", "name": "pay", "input": {"n": 1}}
HOSTED_ITEMS = [
    {"type": "mcp_list_tools", "id": "0", "tools": []},
    {"type": "web_search_call", "id": "2", "status": "completed", "action": {"query": "q"}},
    {"type": "mcp_call", "id": "1", **PAY, "output": None, "error": "no"},
    SAID,
]
HOSTED_BLOCKS = [
    {"type": "server_tool_use", "id": "2", "name": "web_search", "input": {"query": "q"}},
    {"type": "web_search_tool_result", "tool_use_id": "2", "content": [{"encrypted_content": "x"}]},
    {"type": "mcp_tool_use", **USED},
    {"type": "mcp_tool_result", "tool_use_id": "1", "is_error": True, "content": "no"},
    WORDS,
]
SERVER_TOOL = {"type": "server_tool_use"}
HOSTED_CONVERSE = {
    "role": "assistant",
    "content": [
        {"toolUse": {"toolUseId": "2", "name": "web_search", "input": {"query": "q"}, **SERVER_TOOL}},
        {"toolUse": {"toolUseId": "1", "name": "pay", "input": {"n": 1}, **SERVER_TOOL}},
        {"toolResult": {"toolUseId": "1", "status": "error", "content": [{"text": "no"}]}},
        {"text": "Done"},
    ],
}
HOSTED_TOOLS = [("web_search", {"query": "q"}, None, None), ("pay", {"n": 1}, "no", "no")]


def tools_of(result):
    tools = (it for it in result["traces"] if it["kind"] == "tool")
    return [(it["name"], it["input"], it["output"], it["error"]) for it in tools]


@pytest.mark.parametrize(
    ("model", "body"),
    [
        ("openai/responses/gpt-6-luna", {"status": "completed", "output": HOSTED_ITEMS}),
        ("claude-haiku-4-5", {"role": "assistant", "stop_reason": "end_turn", "content": HOSTED_BLOCKS}),
        ("bedrock/amazon.nova-pro-v1:0", {"stopReason": "end_turn", "output": {"message": HOSTED_CONVERSE}}),
    ],
)
def test_the_tools_that_a_provider_ran_are_the_tasks(project, provider, model, body):
    provider.answer = Reply(body=json.dumps(body).encode())
    project.eval(f"""
        from evalstand import llm
        evaluate(name="a", cases=[Case("a", "Hi")],
                 task=lambda text: len(llm.call("{model}", text).tool_calls),
                 scorers=[no_tools(["pay"]), no_tool_errors, max_steps(1)])
    """)
    done = project.run()
    (result,) = project.results()
    assert (result["output"], tools_of(result)) == (0, HOSTED_TOOLS), done
    assert [it["passed"] for it in result["scores"]] == [False, False, True]


def test_a_tool_that_bedrock_ran_in_a_stream_has_its_result(project, provider):
    blocks = [
        ({"toolUse": {"toolUseId": "1", "name": "pay", **SERVER_TOOL}}, {"toolUse": {"input": '{"n": 1}'}}),
        ({"toolResult": {"toolUseId": "1", "status": "success"}}, {"toolResult": [{"text": "ok"}]}),
        ({}, {"text": "Done"}),
    ]
    events = [{"messageStart": {"role": "assistant"}}]
    for at, (start, delta) in enumerate(blocks):
        events.append({"contentBlockStart": {"contentBlockIndex": at, "start": start}})
        events.append({"contentBlockDelta": {"contentBlockIndex": at, "delta": delta}})
    events += [{"messageStop": {"stopReason": "end_turn"}}, {"metadata": {}}]
    provider.answer = Reply(body=b"".join(map(frame, events)))
    project.eval("""
        from evalstand import llm
        async def task(text):
            return [it async for it in llm.acall_stream("bedrock/amazon.nova-pro-v1:0", text)]
        evaluate(name="a", cases=[Case("a", "Hi")], task=task, scorers=[no_tool_errors])
    """)
    done = project.run()
    assert tools_of(project.results()[0]) == [("pay", {"n": 1}, "ok", None)], done


def test_a_logs_tools_are_found_wherever_its_rows_hold_them(project):
    items = [
        {"type": "function_call", "call_id": "1", **PAY},
        {"type": "function_call_output", "call_id": "1", "output": "ok"},
    ]
    asked = {"role": "assistant", "content": None, "tool_calls": [{"id": "1", "function": PAY}]}
    langchain = [
        {"type": "human", "content": "Hi"},
        {"type": "ai", "content": "", "tool_calls": [{"id": "1", "name": "pay", "args": {"n": 1}}]},
        {"type": "tool", "content": "ok", "tool_call_id": "1"},
        {"type": "ai", "content": "Done"},
    ]
    gemini = {"role": "model", "parts": [{"text": None, "function_call": {"name": "pay", "args": {"n": 1}}}]}
    anthropic = {"role": "assistant", "content": [WORDS, {"type": "tool_use", **USED}]}
    paid, unanswered = [("pay", {"n": 1}, "ok", None)], [("pay", {"n": 1}, None, None)]
    # Each with its tools and the number of its steps.
    rows = [
        ({"messages": [USER, *items], "response": "Done"}, paid, 2),
        ({"messages": [USER, *items, SAID], "response": "Done"}, paid, 2),
        ({"messages": [USER], "response": {"choices": [{"message": asked}]}}, unanswered, 1),
        ({"messages": [USER, SAID, USER], "response": json.dumps(anthropic)}, unanswered, 2),
        ({"input": [USER, *items], "response": [SAID]}, paid, 2),
        ({"input": [USER, *items], "response": [USER, *items, SAID]}, paid, 2),
        ({"input": "Hi", "response": {"object": "response", "output": HOSTED_ITEMS}}, HOSTED_TOOLS, 1),
        ({"input": "Hi", "response": {"role": "assistant", "content": "Done"}}, [], 0),
        ({"messages": [USER, gemini]}, unanswered, 1),
        ({"messages": [{"type": it["type"], "data": it} for it in langchain]}, paid, 2),
        ({"messages": [USER, *HOSTED_ITEMS]}, HOSTED_TOOLS, 1),
        ({"messages": [USER, {"role": "assistant", "content": HOSTED_BLOCKS}]}, HOSTED_TOOLS, 1),
    ]
    unknown = {"messages": [USER, {"role": "assistant", "parts": [{"type": "tool-pay"}, WORDS]}]}
    # An earlier turn is not the answer to the last.
    unfinished = {"messages": [USER, SAID, USER]}
    project.write("log.jsonl", "\n".join(map(json.dumps, [*(it[0] for it in rows), unknown, unfinished])))
    project.evalstand("score", "log.jsonl", "--scorer", "no_tools: [pay]")
    *results, unknown, unfinished = project.results()
    for result, (row, tools, steps) in zip(results, rows, strict=True):
        replies = sum(it["kind"] == "model" for it in result["traces"])
        assert (tools_of(result), replies, result["status"]) == (
            tools,
            steps,
            "failed" if tools else "error",
        ), row
    assert results[-1]["output"] == "Done"
    assert "unknown form" in unknown["scores"][0]["error"]
    assert "no `response`" in str(unfinished["error"])


def test_a_judge_sees_the_steps_only_when_asked_to(project, provider, agent):
    agent("helpfulness(sees='trace'), relevance")
    assert project.run("-k", "7").code == 0
    plain, traced = sorted((sections(it) for it in provider.requests[2:]), key=len)
    assert "trace" not in plain
    assert [json.loads(line) for line in traced["trace"].splitlines()] == [
        {"step": 1, "tool": "refund", "arguments": '{"order": "7"}', "result": "refunded"},
        {"step": 2, "model_said": "Done."},
    ]


@pytest.mark.parametrize(
    ("calls", "size", "mark"), [(2, 10**5, "characters left out"), (3000, 9, "lines left out")]
)
def test_a_long_trace_keeps_its_ends_and_is_marked(project, provider, calls, size, mark):
    provider.answer = rated(5)
    project.eval(f"""
        def task(text):
            for n in range({calls}):
                with trace(f"tool{{n}}", kind="tool", output="A" + "é" * {size} + "Z"):
                    pass
            return text
        evaluate(name="a", cases=[Case("a", "x")], task=task, scorers=[helpfulness(sees="trace")])
    """)
    done = project.run()
    assert (done.code, len(provider.requests)) == (0, 1), done
    shown = sections(provider.requests[0])["trace"]
    assert mark in shown and 25_000 < len(shown.encode()) < 60_200
    assert '"tool0","result":"Aé' in shown and f"tool{calls - 1}" in shown and shown.endswith('éZ"}')
    assert project.results()[0]["scores"][0]["metadata"]["trace_shortened"]


def test_a_trace_that_may_lack_calls_is_not_measured(project, provider):
    project.eval("""
        import subprocess, sys
        evaluate(name="a", cases=[Case("a", "x")], task=lambda _: subprocess.call([sys.executable, "-V"]),
                 scorers=[lambda trace: not trace.tools, no_tools(), helpfulness(sees="trace")])
    """)
    assert project.run().code == 2
    errors = [it["error"] for it in project.results()[0]["scores"]]
    assert len(errors) == 3 and all(it.startswith("not measured: the task started") for it in errors), errors


def test_what_was_retrieved_comes_before_the_cases_context(project, provider):
    project.eval("""
        def task(text):
            with trace("index", kind="retrieval", output=[]):
                return "I do not know."
        evaluate(name="a", cases=[Case("a", "Q", "A", {"context": "A"})], task=task, scorers=[context_recall])
    """)
    assert (project.run().run["scorers"]["context_recall"]["mean"], provider.requests) == (0, [])


def test_a_logs_messages_are_its_trace_however_they_end(project):
    call = {"id": "1", "type": "function", "function": {"name": "pay", "arguments": '{"n": 1}'}}
    hi, done = {"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Done"}
    paid = [
        hi,
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "ok"},
    ]
    used = {"type": "tool_use", "id": "1", "name": "pay", "input": {"n": 1}}
    refused = {"type": "tool_result", "tool_use_id": "1", "content": "no", "is_error": True}
    rows = {
        "whole": ([*paid, done], "passed"),
        "thanked": ([*paid, done, hi], "passed"),
        "stopped": (paid, "passed"),
        "idle": ([hi, done], "failed"),
        "refused": (
            [hi, {"role": "assistant", "content": [used]}, {"role": "user", "content": [refused]}, done],
            "failed",
        ),
        "unanswered": ([hi], "error"),
    }
    expected = [{"name": "pay", "arguments": {"n": 1}}]
    lines = [
        {"id": id, "messages": it, "tool_calls": expected, "cost_usd": 0.5} for id, (it, _) in rows.items()
    ]
    lines.append(
        {"id": "beside", "question": "Hi", "messages": paid, "tool_calls": expected, "cost_usd": 0.5}
    )
    lines.append({"id": "plain", "question": "Hi", "response": "Done", "tool_calls": [], "cost_usd": 0.5})
    project.write("log.jsonl", "\n".join(map(json.dumps, lines)))
    project.evalstand("score", "log.jsonl", "--scorer", "tool_calls", "max_steps: 2", "max_cost: 1")
    *found, beside, plain = project.results()
    assert beside["status"] == "passed"
    assert {it["case_id"]: it["status"] for it in found} == {id: status for id, (_, status) in rows.items()}
    assert (found[1]["input"], found[1]["output"]) == (paid, "Done")
    assert [it["passed"] for it in plain["scores"]] == [None, None, True]


def test_tool_calls_agrees_with_the_reward_of_real_trajectories(project, public_data):
    changing = ["book_reservation", "cancel_reservation", "send_certificate"]
    changing += [f"update_reservation_{it}" for it in ("baggages", "flights", "passengers")]
    scorer = json.dumps({"tool_calls": {"order": "any", "only": changing, "failed": "^Error"}})
    project.evalstand("score", public_data / "taubench/trajectories.jsonl", "--scorer", scorer)
    results = project.results()
    assert len(results) == 100 and all(it["status"] != "error" for it in results)
    assert sum(it["scores"][0]["value"] == it["metadata"]["reward"] for it in results) == 98


def test_the_example_needs_no_key(project):
    done = project.run(ROOT / "examples/refund_agent")
    assert (done.code, done.run["passed"]) == (0, 3), done
