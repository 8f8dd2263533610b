"""YAML evals whose task is a model."""

import json

import pytest
from conftest import ROOT
from mock_provider import Reply

AWKWARD = "{{ expected }} ${OPENAI_API_KEY} {% if"


def run(project, input=AWKWARD, top=None, **task):
    cases = [{"input": input, "expected": "Paris", "context": "maps"}]
    document = {"name": "a", "cases": cases, "task": {"model": "openai/gpt-6-luna", **task}}
    project.write("evals/a_eval.yaml", json.dumps({**document, "scorers": ["exact"], **(top or {})}))
    return project.run("--concurrency", "1")


def turns(request):
    return [(message["role"], message["content"]) for message in request.body["messages"]]


def test_a_prompt_is_filled_in_and_its_call_is_traced_and_priced(project, provider):
    task = {"system": "Use {{ context }}.", "prompt": "Q: {{ input }}", "params": {"top_p": 0.9}}
    done = run(project, temperature=0, **task)
    (request,) = provider.requests
    assert turns(request) == [("system", "Use maps."), ("user", f"Q: {AWKWARD}")]
    assert (request.body["temperature"], request.body["top_p"]) == (0, 0.9)
    assert (done.code, done.run["usage"]["input_tokens"]) == (0, 20) and done.run["usage"]["cost_usd"] > 0


def test_without_a_prompt_the_input_is_sent_as_text(project, provider):
    run(project, input={"a": [1, True]})
    assert turns(provider.requests[0]) == [("user", '{"a":[1,true]}')]


def test_prompts_and_messages_come_from_files_beside_the_eval(project, provider):
    project.write("evals/chat.yaml", '- "{{ input.history }}"\n- {role: user, content: "{{ input.next }}"}')
    (project.path / "evals/system.txt").write_bytes("Be\r\nbrief.\r\n".encode("utf-8-sig"))
    chat = {"history": [{"role": "assistant", "content": AWKWARD}], "next": 7}
    done = run(project, input=chat, system={"file": "system.txt"}, messages={"file": "chat.yaml"})
    assert done.code == 0, done
    assert turns(provider.requests[0]) == [("system", "Be\nbrief."), ("assistant", AWKWARD), ("user", "7")]


def test_a_variants_prompt_replaces_the_tasks_unless_a_template_reads_it(project, provider):
    variants = {"variants": {"a": {"prompt": "A: {{ input }}", "temperature": 0.5}}}
    run(project, top=variants, prompt="{{ input }}")
    run(project, top=variants, prompt="<{{ prompt }}>")
    sent = [(request.prompt, request.body["temperature"]) for request in provider.requests]
    assert sent == [(f"A: {AWKWARD}", 0.5), (f"<A: {AWKWARD}>", 0.5)]


@pytest.mark.parametrize("reply", [Reply("no such model", status=404), Reply("", finish="length")])
def test_a_call_with_no_answer_is_an_error(project, provider, reply):
    provider.answer = reply
    done = run(project)
    assert (done.code, done.run["errors"]) == (2, 1), done


def test_a_key_from_dotenv_is_sent_and_never_shown(project, provider):
    project.write(".env", "MINE=pk_81hd72kq0zz\n")
    provider.answer = lambda request: request.headers["authorization"]
    run(project, api_key="${MINE}", api_base=f"{provider.url}/own")
    (request,) = provider.requests
    assert (request.path, request.headers["authorization"]) == (
        "/own/chat/completions",
        "Bearer pk_81hd72kq0zz",
    )
    assert project.results()[0]["output"] == "Bearer [redacted]"


def test_a_judge_rates_the_output(project, provider):
    provider.script("Paris", {"reasoning": "Right.", "score": 4})
    done = run(project, top={"scorers": [{"accuracy": {"model": "openai/gpt-6-sol"}}]})
    assert (done.code, done.run["scorers"]["accuracy"]["mean"]) == (0, 0.75), done


def test_the_comparison_example_tells_its_models_apart(project, provider):
    provider.answer = lambda request: "Paris, Tokyo, Lima" + ", Canberra" * (request.model == "gpt-6-sol")
    done = project.run(ROOT / "examples/model_comparison")
    assert {it["variant"]: it["passed"] for it in done.json["runs"]} == {
        "small": 3,
        "small-wordy": 3,
        "large": 4,
    }
    assert {(it.model, it.prompt) for it in provider.requests if "Peru" in it.prompt} == {
        ("gpt-6-luna", "What is the capital of Peru? Answer in one word."),
        ("gpt-6-luna", "What is the capital of Peru? Answer in a full sentence."),
        ("gpt-6-sol", "What is the capital of Peru? Answer in one word."),
    }


def test_an_empty_prompt_file_is_an_error_before_any_call(project, provider):
    project.write("evals/prompt.txt", "\n")
    done = run(project, prompt={"file": "prompt.txt"})
    assert (done.code, provider.requests) == (2, [])
    assert "prompt.txt is empty" in done.json["problems"][0]["message"]
