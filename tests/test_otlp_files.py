"""`evalstand score` on OTLP exports."""

import gzip
import json
import random
from dataclasses import replace

import otlp
import pytest
from otlp import ANSWER, QUESTION, Span, as_json, as_protobuf, assert_the_exchange, exchange, steps_of


def score(project, data, *scorers, name="traces.json"):
    (project.path / name).write_bytes(data)
    flags = [word for it in scorers or ["max_cost: 1"] for word in ("--scorer", it)]
    return project.evalstand("score", name, *flags, "--output", "json")


def errors_of(result):
    return [result["error"], *(it["error"] for it in result["scores"])]


def in_lines(spans):
    return b"".join(as_json([span]) for span in spans)


def with_lengths(spans):
    return b"".join(len(it).to_bytes(4, "big") + it for it in (as_protobuf([span]) for span in spans))


FORMS = {
    "a.pb": as_protobuf,
    "a.json": as_json,
    "a.jsonl": in_lines,
    "generic.json": otlp.as_generic_json,
    "windows.jsonl": lambda spans: b"\xef\xbb\xbf" + in_lines(spans).replace(b"\n", b"\r\n"),
    "tempo.json": lambda spans: (
        as_json(spans)
        .replace(b"resourceSpans", b"batches")
        .replace(b"scopeSpans", b"instrumentationLibrarySpans")
    ),
    "powershell.json": lambda spans: as_json(spans).decode().encode("utf-16"),
    "a.jsonl.gz": lambda spans: gzip.compress(in_lines(spans)),
    "collector.bin": with_lengths,
}


@pytest.mark.parametrize("name", FORMS)
def test_every_dialect_in_every_form_gives_the_same_exchange(project, name):
    spans = [span for number, it in enumerate(otlp.DIALECTS, 1) for span in exchange(it, number)]
    # Traces are mixed, and exporters send some spans again.
    spans += spans[::3]
    random.Random(name).shuffle(spans)
    done = score(project, FORMS[name](spans), "max_cost: 1", "contains: {expected: 12 C}", name=name)
    assert (done.code, done.run["passed"], done.run["usage"]["calls"]) == (0, 5, 10), done
    results = project.results()
    assert sorted(it["case_id"] for it in results) == [f"{number:032x}" for number in range(1, 6)]
    for result in results:
        assert_the_exchange(result)
        assert (result["input"], result["output"], result["latency_ms"]) == (QUESTION, ANSWER, 100)
        assert result["metadata"] == {"span": "agent", "service": "shop"}


def test_many_traces_keep_their_order_and_their_own_spans(project):
    spans = [Span("chat", otlp.genai()[3], 0, 1, trace=number) for number in range(1, 701)]
    spans += [Span("GET /health", {"http.route": "/health"}, 0, 1, trace=n) for n in range(701, 1001)]
    random.Random(0).shuffle(spans)
    done = score(project, as_protobuf(spans), name="a.pb")
    assert "Left out 300 traces" in done.text
    results = project.results()
    assert [int(it["case_id"], 16) for it in results] == [it.trace for it in spans if it.name == "chat"]
    places = [n for n, it in enumerate(spans, 1) if it.name == "chat"]
    assert [it["traces"][0]["id"] for it in results] == [f"{n}.1.1" for n in places]
    # The places of the traces that were left out are no missing results.
    project.write("run.bundle", project.evalstand("export", "--format", "bundle").out)
    assert project.evalstand("import", "run.bundle", "--db", "other.sqlite").code == 0
    (run,) = project.history("--db", "other.sqlite")
    assert (run["status"], run["total"]) == ("completed", 700)
    assert project.evalstand("baseline", "save", "last", "--to", "b.json").code == 0
    (project.path / "a.pb").write_bytes(as_protobuf(spans[::-1]))
    assert project.evalstand("score", "a.pb", "--scorer", "max_cost: 1", "--baseline", "b.json").code == 0


def test_a_call_that_two_instrumentations_record_counts_once(project):
    nested, beside = exchange(trace=1), exchange(trace=2)
    for index, other in ((0, 1), (2, 3)):
        again = {"attributes": otlp.openinference()[other], "recorder": "other", "id": 10**6 + index}
        nested.append(replace(nested[index], parent=nested[index].id, **again))
        beside.append(replace(beside[index], **again))
    assert score(project, as_json(nested + beside)).run["passed"] == 2
    for result in project.results():
        assert_the_exchange(result)


def test_like_calls_at_the_same_time_each_count(project):
    agent = Span("agent", {"gen_ai.operation.name": "invoke_agent"}, 0, 9)
    calls = [Span("chat", otlp.genai()[3], 1, 8, agent.id) for _ in range(3)]
    assert score(project, as_json([agent, *calls])).run["usage"]["calls"] == 3


@pytest.mark.parametrize(("choices", "output", "tools"), [(1, "One. Two.", 1), (4, "", 0)])
def test_a_replys_items_are_all_read_and_of_its_choices_the_first(project, choices, output, tools):
    items = [{"role": "assistant"}, {"content": "One. "}, otlp.CHAT[1], {"content": "Two."}]
    attributes = {
        "openinference.span.kind": "LLM",
        "llm.invocation_parameters": json.dumps({"n": choices}),
        "llm.output_messages.0.message.contents.0.message_content.type": "reasoning",
        "llm.output_messages.0.message.contents.0.message_content.text": "Hm.",
        **otlp.spread("llm.output_messages", items, "message.", "tool_call.", "function."),
    }
    score(project, as_json([Span("Response", attributes, 0, 1)]))
    (result,) = project.results()
    assert (result["output"], len(steps_of(result, "tool"))) == (output, tools)


def without_content(spans):
    def keeps(key):
        return not key.endswith(("messages", "arguments", "result"))

    return [replace(it, attributes={k: v for k, v in it.attributes.items() if keeps(k)}) for it in spans]


def test_a_trace_that_lacks_something_is_not_measured(project):
    first, tool, second, agent = exchange()
    shortened = {
        **first.attributes,
        "gen_ai.output.messages": first.attributes["gen_ai.output.messages"][:60],
    }
    # With whether its cost is still known.
    faults = [
        ([first, tool, second], "spans missing", False),
        ([second, agent], "spans missing", False),
        ([replace(first, dropped=3), second, agent], "cut short", True),
        ([replace(first, attributes=shortened), second, agent], "cut short", True),
        (without_content([first, second, agent]), "record message content", True),
        ([replace(second, parent=0)], "a tool in another trace", True),
    ]
    spans = [replace(it, trace=number) for number, (some, *_) in enumerate(faults, 1) for it in some]
    assert score(project, as_json(spans), "no_tools: [weather]", "max_cost: 1").code == 2
    for result, (_, cause, has_cost) in zip(project.results(), faults, strict=True):
        tools, cost = result["scores"]
        assert tools["error"].startswith("not measured") and cause in tools["error"], result
        assert cost["passed"] is (True if has_cost else None), result


def test_an_answer_that_was_not_recorded_is_not_scored(project):
    data = as_json(without_content(exchange()))
    assert score(project, data, "no_pii").code == 2
    assert "records no answer" in project.results()[0]["error"]
    assert score(project, data, "max_cost: 1").code == 0


def test_failures_are_errors_and_a_tools_is_kept(project):
    traces = [exchange(trace=number) for number in (1, 2, 3)]
    traces[0][3].error, traces[1][2].error, traces[2][1].error = "crashed", "overloaded", "no such city"
    data = as_json([span for it in traces for span in it]).replace(b'"code": 2', b'"code": 2.0', 1)
    assert score(project, data, "no_tool_errors").code == 2
    crashed, overloaded, misled = project.results()
    assert (crashed["error"], overloaded["error"]) == ("crashed", "its last model call failed: overloaded")
    assert (misled["status"], steps_of(misled, "tool")[0]["error"]) == ("failed", "no such city")


def test_a_torn_line_is_an_error_and_spoils_only_its_own_trace(project):
    first, tool, second, agent = exchange(trace=2)
    lines = [as_json(exchange()), as_json([tool])[:-200] + b"\n", as_json([first, second, agent])]
    assert score(project, b"".join(lines), name="a.jsonl").code == 2
    whole, cut, line = project.results()
    assert (whole["status"], cut["status"]) == ("passed", "error")
    assert line["error"].startswith("a.jsonl: line 2 is not OTLP")


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.pb", as_protobuf(exchange())[:-9], "cut short"),
        ("a.json", otlp.as_generic_json(exchange())[:-99], "cut short"),
        ("a.pb", b"", "0 spans"),
        ("a.json", as_json([Span("GET /", {}, 0, 1)]), "none of a model call"),
    ],
    ids=["protobuf", "json", "empty", "other"],
)
def test_a_file_with_nothing_to_score_is_refused(project, name, data, cause):
    done = score(project, data, name=name)
    assert done.code == 4 and f"{name}: " in done.text and cause in done.text, done


def test_a_log_that_only_mentions_otlp_is_a_log(project):
    row = {"question": "Is this OTLP?", "response": "Yes, it is.", "sent": {"resourceSpans": []}}
    assert score(project, json.dumps(row).encode(), "no_refusal", name="a.jsonl").run["passed"] == 1


def test_the_users_price_comes_before_the_reported_cost_and_that_before_the_table(project):
    project.write("evalstand.toml", "[prices]\nmine = { input = 1000, output = 0 }")
    calls = [("mine", {"operation.cost": "7"}), (otlp.MODEL, {"operation.cost": "7"}), ("nobodys", {})]
    spans = [
        Span("chat", otlp.genai()[3] | {"gen_ai.request.model": model, **more}, 0, 1, trace=number)
        for number, (model, more) in enumerate(calls, 1)
    ]
    score(project, as_json(spans))
    assert [it["traces"][0]["cost_usd"] for it in project.results()] == [0.1, 7, None]


def test_a_judge_sees_the_passages_that_were_retrieved(project, provider):
    *steps, agent = exchange(otlp.openinference)
    found = {
        "openinference.span.kind": "RETRIEVER",
        "retrieval.documents.0.document.content": "Lyon is mild.",
    }
    provider.answer = lambda _: {"claims": [{"claim": "It is mild.", "supported": True}]}
    done = score(project, as_json([Span("index", found, 1, 2, agent.id), *steps, agent]), "faithfulness")
    assert done.code == 0, done
    assert "Lyon is mild." in provider.requests[0].prompt
    assert done.run["usage"]["task_cost_usd"] == pytest.approx(2 * otlp.CALL_COST)


@pytest.mark.parametrize("name", ["ai-sdk.json", "langfuse.pb", "openinference.pb", "pydantic-ai.pb"])
def test_real_libraries_exports_have_their_known_figures(project, public_data, name):
    done = project.evalstand(
        "score", public_data / "otlp" / name, "--scorer", "no_refusal", "--output", "json"
    )
    usage = done.run["usage"]
    assert (done.code, usage["calls"], usage["input_tokens"], usage["output_tokens"]) == (0, 2, 200, 40), done
    # OpenInference's file has no span around its calls, and so a trace for each, and two of other runs.
    results = [it for it in project.results() if steps_of(it, "model")]
    assert sum(call["cached_input_tokens"] for it in results for call in steps_of(it, "model")) == 120
    tools = [(tool["name"], tool["input"]) for it in results for tool in steps_of(it, "tool")]
    assert (tools, results[-1]["output"]) == ([("weather", {"city": "Lyon"})], ANSWER)
