"""A misspelt name in `only` or `no_tools` must not pass for ever, and a sound eval must not turn red."""

import json

import otlp
import pytest
from mock_provider import Reply

# The input lists the tools that the model is offered. It never asks for one.
ROUTER = """
from evalstand import llm

def task(names, model="gpt-6-luna", more=()):
    tools = [{"type": "function", "function": {"name": it, "parameters": {}}} for it in [*names, *more]]
    return llm.call(model, "Hi", tools=tools).text

guest = Case("guest", ["read"], metadata={"tool_calls": []})
admin = Case("admin", ["read", "delete_db"], metadata={"tool_calls": []})
"""


def run(project, arguments, *flags):
    project.eval(f"{ROUTER}evaluate(name='a', task=task, {arguments})")
    return project.evalstand("run", *flags)


def words(done):
    return " ".join(done.text.split())


@pytest.mark.parametrize(
    "scorer",
    [
        "no_tools(['delete_bd'])",
        "required(no_tools(['delete_db', 'delete_bd']))",
        "tool_calls(only=['read', 'delete_bd'])",
    ],
)
def test_a_name_that_no_model_was_offered_is_not_measured(project, provider, scorer):
    done = run(project, f"cases=[guest, admin], scorers=[{scorer}]", "--threshold", "0.5")
    assert done.code == 2 and "the tool `delete_bd`" in words(done), done
    assert "did you mean `delete_db`?" in words(done)
    assert project.evalstand("rescore", "last").code == 2
    assert project.pytest("-q").code != 0


@pytest.mark.parametrize(
    "model",
    [
        "openai/responses/gpt-6-luna",
        "claude-haiku-4-5",
        "gemini/gemini-2.5-flash",
        "bedrock/amazon.nova-pro-v1:0",
    ],
)
def test_each_format_gives_the_tools_that_were_offered(project, provider, model):
    variants = f"variants={{'a': {{'model': '{model}'}}}}"
    done = run(project, f"cases=[admin], scorers=[no_tools(['delete_bd'])], {variants}")
    assert (done.code, project.results()[0]["traces"][0]["offered_tools"]) == (2, ["read", "delete_db"]), done


@pytest.mark.parametrize(
    "arguments",
    [
        "cases=[guest, admin], scorers=[no_tools(['delete_db']), tool_calls(only=['delete_db'])]",
        "cases=[Case('g', ['read'], scorers=[no_tools(['delete_db'])]), admin], scorers=[no_loops]",
        "cases=[guest], scorers=[no_tools(['drop'])], variants={'a': {'more': []}, 'b': {'more': ['drop']}}",
        "cases=[Case('g', ['read'], metadata={'tools': ['drop']})], scorers=[no_tools(['drop'])]",
    ],
)
def test_one_case_or_variant_that_has_the_tool_is_enough(project, provider, arguments):
    done = run(project, arguments)
    assert done.code == 0 and "everything was measured" in words(done), done


def test_a_run_of_some_cases_passes_and_names_the_tool_that_it_did_not_see(project, provider):
    done = run(project, "cases=[guest, admin], scorers=[no_tools(['delete_db'])]", "--case", "guest")
    assert done.code == 0 and "no case showed a tool named delete_db" in words(done), done


@pytest.mark.parametrize(("name", "code"), [("delete_db", 0), ("delete_bd", 2)])
def test_shards_are_judged_when_they_are_merged(project, provider, name, code):
    cases = "[admin, *(Case(f'g{n}', ['read']) for n in range(9))]"
    for shard in "1/2", "2/2":
        assert run(project, f"cases={cases}, scorers=[no_tools(['{name}'])]", "--shard", shard).code == 0
    assert project.evalstand("merge", *project.path.glob("evalstand-shard-*")).code == code


def test_an_expected_tool_that_is_no_longer_offered_is_a_failure(project, provider):
    case = "Case('pay', ['read'], metadata={'tool_calls': ['pay']})"
    assert run(project, f"cases=[guest, {case}], scorers=[tool_calls(only=['pay'])]").code == 1


def test_a_tool_that_no_request_lists_shows_that_there_may_be_others(project, provider):
    provider.answer = Reply("", tool=("from_a_prompt", {}))
    assert run(project, "cases=[guest], scorers=[no_tools(['delete_db'])]").code == 0


def score_log(project, scorer, **columns):
    asked = {
        "role": "assistant",
        "tool_calls": [{"id": "1", "function": {"name": "read", "arguments": "{}"}}],
    }
    messages = [{"role": "user", "content": "Hi"}, asked, {"role": "assistant", "content": "Done"}]
    project.write("log.jsonl", json.dumps({"messages": messages, "tool_calls": ["read"], **columns}))
    return project.evalstand("score", "log.jsonl", "--scorer", scorer)


def test_without_a_list_of_tools_only_must_compare_something(project):
    done = score_log(project, "tool_calls: {only: [raed]}")
    assert done.code == 2 and "did you mean `read`?" in words(done), done
    for scorer in "tool_calls: {only: [read, pay]}", "no_tools: [pay]":
        done = score_log(project, scorer)
        assert done.code == 0 and "no case showed a tool named pay" in words(done), done


def test_a_logs_row_may_list_the_tools(project):
    tools = [{"type": "function", "function": {"name": it}} for it in ("read", "pay")]
    assert [score_log(project, f"no_tools: {it}", tools=tools).code for it in ("pay", "pya")] == [0, 2]
    # A server's tools are named by no request.
    assert score_log(project, "no_tools: pya", tools=[*tools, {"type": "mcp"}]).code == 0


def test_bare_no_tools_forbids_every_tool(project):
    done = score_log(project, "no_tools")
    assert done.code == 1 and "read({}) was called" in done.out, done


TOOLS = [{"name": "weather"}, {"name": "pay"}]


@pytest.mark.parametrize(
    "attributes",
    [
        {"gen_ai.tool.definitions": json.dumps(TOOLS)},
        {f"llm.tools.{at}.tool.json_schema": json.dumps({"function": it}) for at, it in enumerate(TOOLS)},
        {f"llm.request.functions.{at}.name": it["name"] for at, it in enumerate(TOOLS)},
        {"ai.prompt.tools": [json.dumps(it) for it in TOOLS]},
        {"gen_ai.input.messages": json.dumps({"messages": [], "tools": TOOLS})},
    ],
)
def test_opentelemetry_gives_the_tools_that_were_offered(project, attributes):
    spans = otlp.exchange(otlp.indexed, 1)
    for span in spans:
        span.attributes.update(attributes if "gen_ai.request.model" in span.attributes else {})
    (project.path / "a.json").write_bytes(otlp.as_json(spans))
    scored = [project.evalstand("score", "a.json", "--scorer", f"no_tools: {it}") for it in ("pay", "pya")]
    assert [it.code for it in scored] == [0, 2], scored
