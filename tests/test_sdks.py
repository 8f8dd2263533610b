"""Applications that call the official SDKs themselves. Importing an SDK is slow, so tests do much at once."""

import gzip
import json

import mock_formats
import pytest
from faults import wait_until
from mock_provider import Reply

EVERY_WAY = """
import anthropic, httpx, openai
from google import genai

def ask(text):
    return [{"role": "user", "content": text}]

def chat(text, streamed, client=openai.OpenAI()):
    options = {"stream": True, "stream_options": {"include_usage": True}} if streamed else {}
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=ask(text), **options)
    if not streamed:
        return reply.choices[0].message.content
    return "".join(it.delta.content or "" for chunk in reply for it in chunk.choices)

def old_httpx(text, streamed):
    return chat(text, streamed, openai.OpenAI(http_client=httpx.Client()))

def azure(text, streamed):
    return chat(text, streamed, openai.AzureOpenAI())

async def responses(text, streamed, client=openai.AsyncOpenAI()):
    reply = await client.responses.create(model="gpt-4o-mini", input=text, stream=streamed)
    if not streamed:
        return reply.output_text
    return "".join([it.delta async for it in reply if it.type.endswith("text.delta")])

async def over_aiohttp(text, streamed):
    async with openai.AsyncOpenAI(http_client=openai.DefaultAioHttpClient()) as client:
        return await responses(text, streamed, client)

CLAUDE = {"model": "claude-haiku-4-5", "max_tokens": 50}

def claude(text, streamed, client=anthropic.Anthropic()):
    if not streamed:
        return client.messages.create(messages=ask(text), **CLAUDE).content[0].text
    with client.messages.stream(messages=ask(text), **CLAUDE) as stream:
        return stream.get_final_text()

async def async_claude(text, streamed, client=anthropic.AsyncAnthropic()):
    if not streamed:
        return (await client.messages.create(messages=ask(text), **CLAUDE)).content[0].text
    async with client.messages.stream(messages=ask(text), **CLAUDE) as stream:
        return await stream.get_final_text()

google = genai.Client()

def gemini(text, streamed):
    request = {"model": "gemini-2.5-flash", "contents": text}
    if not streamed:
        return google.models.generate_content(**request).text
    return "".join(it.text for it in google.models.generate_content_stream(**request))

async def async_gemini(text, streamed):
    request = {"model": "gemini-2.5-flash", "contents": text}
    if not streamed:
        return (await google.aio.models.generate_content(**request)).text
    return "".join([it.text async for it in await google.aio.models.generate_content_stream(**request)])

WAYS = [chat, old_httpx, azure, responses, over_aiohttp, claude, async_claude, gemini, async_gemini]
TEXTS = [f"{way.__name__} {form}" for way in WAYS for form in ("plain", "streamed")]
evaluate(
    name="sdks",
    cases=[Case(text, text, text.upper()) for text in TEXTS],
    task=lambda text: globals()[text.split()[0]](text, text.endswith("streamed")),
    scorers=[exact],
)
"""
WAYS = 18

LAZY = """
def task(text):
    import openai

    client = openai.OpenAI()
    messages = [{"role": "user", "content": text}]
    BODY

cases = [Case(str(n), f"q{n}", "Paris") for n in range(COUNT)]
evaluate(name="lazy", cases=cases, task=task, scorers=[exact])
"""
PLAIN = (
    'return client.chat.completions.create(model="gpt-4o-mini", messages=messages).choices[0].message.content'
)


def lazy(body=PLAIN, count=1):
    return LAZY.replace("BODY", body.replace("\n", "\n    ")).replace("COUNT", str(count))


def without_keys(project):
    return {name: "" for name in project.env if name.endswith("_API_KEY")}


def test_every_sdk_is_traced_priced_and_replayed_without_keys(project, provider):
    provider.answer = lambda request: request.prompt.upper()
    project.eval(EVERY_WAY)
    done = project.run("--cache", "all")
    assert (done.code, done.run["passed"], len(provider.requests)) == (0, WAYS, WAYS), done
    for result in project.results():
        (call,) = result["traces"]
        assert call["input"] == [{"role": "user", "content": result["input"]}]
        assert (call["output"], call["input_tokens"], call["output_tokens"]) == (result["output"], 20, 5)
        assert call["cost_usd"] > 0
        assert (call["first_token_ms"] is not None) == result["input"].endswith("streamed")

    replayed = project.run("--cache", "only", env=without_keys(project))
    usage = replayed.run["usage"]
    assert (replayed.code, usage["cached_calls"], usage["cost_usd"]) == (0, WAYS, 0), replayed
    assert usage["saved_usd"] == pytest.approx(done.run["usage"]["cost_usd"])
    assert len(provider.requests) == WAYS


def test_a_cache_miss_is_an_error_in_every_sdk_at_once(project, provider):
    project.eval(EVERY_WAY + "\nimport time\ntime.sleep = __import__('asyncio').sleep = None\n")
    done = project.run("--cache", "only")
    assert (done.code, done.run["errors"], provider.requests) == (2, WAYS, []), done
    for result in project.results():
        assert "`--cache only` never calls out" in str(result["error"])
        assert len(result["traces"]) == 1


def test_a_cut_reply_is_an_error_of_unknown_cost_in_every_sdk(project, provider):
    provider.answer = Reply("one two three four five six", cut="during")
    project.eval(EVERY_WAY)
    done = project.run("--cache", "all", "-k", "streamed")
    assert (done.code, done.run["errors"], done.run["usage"]["cost_usd"]) == (2, WAYS / 2, None), done
    assert all("cut during the reply" in it["traces"][0]["error"] for it in project.results())


def test_an_sdks_retries_are_one_call_with_a_known_cost(project, provider):
    soon = {"retry-after-ms": "10"}
    body = gzip.compress(json.dumps(mock_formats.chat("gpt-4o-mini", Reply())[0]).encode())
    zipped = Reply(body=body, headers={"content-encoding": "gzip"})
    provider.script(Reply(status=429, headers=soon), Reply(status=500, headers=soon), zipped)
    streamed_body = """
with client.chat.completions.with_streaming_response.create(model="gpt-4o-mini", messages=messages) as raw:
    return raw.parse().choices[0].message.content
"""
    project.eval(lazy(streamed_body))
    done = project.run()
    usage = done.run["usage"]
    assert (done.code, len(provider.requests), usage["calls"], usage["unpriced_calls"]) == (0, 3, 1, 0), done
    assert usage["cost_usd"] == pytest.approx(6e-6)
    assert project.results()[0]["traces"][0]["error"] is None


def test_an_application_that_swallows_a_refused_key_is_not_scored(project, provider):
    provider.answer = Reply(f"Incorrect API key {provider.key}", status=401)
    project.eval(lazy(f"try:\n    {PLAIN}\nexcept Exception:\n    return 'Paris'", 40))
    done = project.evalstand("run")
    assert done.code == 2 and len(provider.requests) <= 8, done
    assert done.text.count("Check OPENAI_API_KEY") == 1 and provider.key not in done.text, done
    assert {it["status"] for it in project.results()} == {"error"}


def test_the_budget_holds_an_sdk(project, provider):
    provider.answer = Reply(input_tokens=1_000_000, output_tokens=0)
    project.eval(lazy(count=10))
    done = project.run("--budget", "0.4", "--concurrency", "1")
    assert (done.code, done.run["status"], len(provider.requests)) == (2, "incomplete", 3), done


@pytest.mark.parametrize("where", [[], ["--dask", "local:2"]])
def test_one_rate_limit_holds_the_sdk_calls_of_every_process(project, provider, where):
    provider.answer = Reply(delay=1)
    project.eval(lazy(f"try:\n    {PLAIN}\nfinally:\n    raise ValueError('wrong')", 4))
    process = project.start("run", "--rpm", "1", "--concurrency", "4", *where)
    wait_until(lambda: any(run["errors"] for run in project.history()) if provider.requests else False, 60)
    process.kill()
    process.communicate()
    assert len(provider.requests) == 1


@pytest.mark.parametrize("runner", ["command", "pytest"])
def test_cache_only_keeps_in_calls_at_import_and_requests_that_are_no_model_call(project, provider, runner):
    project.eval("""
        import openai
        client, refusals = openai.OpenAI(), []
        for request in (client.models.list, lambda: client.embeddings.create(model="e", input="a")):
            try:
                request()
            except openai.BadRequestError as error:
                refusals.append("never calls out" in str(error))
        evaluate(name="a", cases=[Case("a", 1, [True, True])], task=lambda _: refusals, scorers=[exact])
    """)
    done = project.run("--cache", "only") if runner == "command" else project.pytest("--eval-cache", "only")
    assert (done.code, project.history()[0]["passed"], provider.requests) == (2, 1, []), done


def test_the_setting_turns_the_hooks_off(project, provider):
    project.eval(lazy())
    done = project.run(env={"EVALSTAND_TRACE_SDKS": "false"})
    assert (done.code, done.run["usage"]["calls"], len(provider.requests)) == (0, 0, 1), done


def test_hooks_exist_only_during_a_run_import_nothing_and_leave_other_traffic_alone(project, provider):
    script = """
        import os, sys
        from evalstand import Case, evaluate, llm
        from evalstand.scorers import exact

        def task(_):
            assert not {"httpx", "httpx2", "aiohttp", "openai", "asyncio"} & set(sys.modules)
            import httpx2
            assert hasattr(httpx2.Client.send, "__wrapped__")
            url = os.environ["OPENAI_BASE_URL"]
            httpx2.post(url + "/messages", json={"messages": ["hello"]})
            return httpx2.post(url + "/orders", json={"model": "T"}).json()["text"]

        finders = list(sys.meta_path)
        run = evaluate(name="a", cases=[Case("a", 1, "Paris")], task=task, scorers=[exact]).run(cache="only")
        import httpx2
        assert not hasattr(httpx2.Client.send, "__wrapped__") and sys.meta_path == finders
        assert type(httpx2.__loader__).__name__ == "SourceFileLoader"
    """
    done = project.python(project.write("script.py", script))
    assert (done.code, len(provider.requests)) == (0, 2), done
    (result,) = project.results()
    assert (result["status"], [it["unseen"] for it in result["traces"]]) == ("passed", [True])
