"""Bedrock, Ollama's and Gemini's other APIs, schemas, pings and certificates, against the real SDKs."""

import datetime
import ipaddress
import json
import random
import ssl

import mock_formats
import pytest
from mock_provider import KEY, Provider, Reply
from seeing import AWS_KEYS, NOVA, assert_signed_for

WEATHER = {"id": "call_0", "name": "weather", "arguments": {"city": "Oslo"}}
SDK_CALLS = {
    "AnthropicBedrock": """
        import anthropic
        client = anthropic.AnthropicBedrock()
        def task(stream):
            reply = client.messages.create(model="us.anthropic.claude-haiku-4-5-20251001-v1:0", max_tokens=9,
                                           messages=[{"role": "user", "content": "Capital?"}], stream=stream)
            if not stream:
                return reply.content[0].text
            return "".join(getattr(it.delta, "text", "") for it in reply if it.type == "content_block_delta")
    """,
    "interactions": """
        from google import genai
        client = genai.Client()
        def task(stream):
            reply = client.interactions.create(model="gemini-2.5-flash", input="Capital?", stream=stream)
            if not stream:
                return reply.output_text
            return "".join(getattr(it.delta, "text", "") for it in reply if it.event_type == "step.delta")
    """,
    "ollama": """
        import ollama
        def task(stream):
            reply = ollama.chat("qwen3", [{"role": "user", "content": "Capital?"}], stream=stream)
            return "".join(it.message.content for it in (reply if stream else [reply]))
    """,
}


def printed(project, text, **env):
    done = project.python(project.write("script.py", text), env=env)
    assert done.code == 0, done
    return json.loads(done.out)


def failure(project, call, **env):
    text = f"""
        import asyncio, json
        from evalstand import llm
        async def read(stream):
            return [text async for text in stream]
        try:
            {call}
            print("null")
        except llm.ModelError as error:
            print(json.dumps([error.kind, str(error)]))
    """
    return printed(project, text, **env)


@pytest.mark.parametrize("sdk", SDK_CALLS)
def test_an_sdks_calls_are_traced_priced_and_replayed(project, provider, sdk):
    provider.answer = Reply("It is Paris", tool=("weather", {"city": "Oslo"}))
    project.env |= AWS_KEYS
    del project.env["AWS_BEARER_TOKEN_BEDROCK"]
    project.eval(f"""{SDK_CALLS[sdk].rstrip()}
        evaluate(name="a", cases=[Case(str(it), it, "It is Paris") for it in (False, True)], task=task,
                 scorers=[exact])
    """)
    for mode in ("all", "only"):
        done = project.run("--cache", mode)
        assert (done.code, done.run["passed"], len(provider.requests)) == (0, 2, 2), done
        for result in project.results():
            call, tool = result["traces"]
            assert (tool["kind"], tool["name"], tool["input"]) == ("tool", "weather", {"city": "Oslo"})
            assert (call["output"], call["input_tokens"], call["output_tokens"]) == ("It is Paris", 20, 5)
            assert (call["input"][0]["content"], call["tool_calls"]) == ("Capital?", [WEATHER])
            assert bool(call.get("cost_usd")) == (mode == "all" and sdk != "ollama")


def test_bedrock_serves_tasks_and_judges_plain_and_streamed(project, provider):
    verdict = {"reasoning": "Right", "choice": "C"}
    answer = Reply("It is Paris", tool=("weather", {"city": "Oslo"}))
    provider.answer = lambda request: verdict if "outputConfig" in request.body else answer
    project.eval(f"""
        from evalstand import llm

        async def task(question):
            stream = llm.acall_stream("bedrock/{NOVA}", question)
            assert [text async for text in stream] == ["It ", "is ", "Paris"]
            reply = await llm.acall("bedrock/{NOVA}", question)
            assert reply.message == stream.response.message and reply.tool_calls == [{WEATHER}]
            return reply.text

        evaluate(name="a", cases=[Case("c", "Capital?", "Paris")], task=task, scorers=[factuality()])
    """)
    done = project.run("--judge-model", f"bedrock/{NOVA}")
    assert (done.code, done.run["passed"], done.run["usage"]["unpriced_calls"]) == (0, 1, 0), done
    assert {request.headers["authorization"] for request in provider.requests} == {f"Bearer {KEY}"}
    assert len(provider.requests) == 3


def test_each_attempt_is_signed_as_botocore_signs_it(project, provider):
    provider.script(Reply(status=503))
    env = {**AWS_KEYS, "AWS_BEARER_TOKEN_BEDROCK": ""}
    assert failure(project, f'llm.call("bedrock/arn:aws:bedrock:profile/{NOVA}", "Hé")', **env) is None
    assert len(provider.requests) == 2
    for sent in provider.requests:
        assert_signed_for(provider, sent)

    call = f'llm.call("bedrock/{NOVA}", "Hi")'
    assert "AWS_REGION" in failure(project, call, **env, AWS_REGION="")[1]
    assert "AWS_ACCESS_KEY_ID" in failure(project, call, AWS_BEARER_TOKEN_BEDROCK="")[1]


def test_a_cut_damaged_or_failing_bedrock_stream_is_never_a_reply(project, provider):
    frames = [mock_formats.frame(it) for it in mock_formats.converse(NOVA, Reply("It is Paris"))[1]]
    whole, rng = b"".join(frames), random.Random(1)
    bodies = [whole[:length] for length in rng.sample(range(1, len(b"".join(frames[:-1]))), 40)]
    bodies += [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in rng.sample(range(len(whole)), 40)
    ]
    bodies.append(frames[0] + mock_formats.frame({"throttlingException": {"message": "Slow down"}}))
    provider.script(*(Reply(body=body) for body in bodies))
    text = f"""
        import json
        from evalstand import llm
        def kind():
            try:
                return llm.call("bedrock/{NOVA}", "Hi", max_retries=0).text
            except llm.ModelError as error:
                return error.kind
        print(json.dumps([kind() for _ in range({len(bodies)})]))
    """
    *kinds, last = printed(project, text)
    assert (set(kinds), last) == ({"cut", "unreadable"}, "rate_limited")


def test_a_missing_model_is_called_once_and_the_sdk_falls_back_on_its_own_error(project, provider):
    missing = Reply("No such model", status=404, code="model_not_found")
    provider.answer = lambda request: missing if request.model == "gpt-7" else "Paris"
    project.eval("""
        import openai
        def ask(model):
            return openai.OpenAI().responses.create(model=model, input="Capital?").output_text
        def task(fallback):
            try:
                return ask("gpt-7")
            except openai.NotFoundError:
                return ask("gpt-6-luna") if fallback else "Paris"
        evaluate(name="a", cases=[Case(str(n), n < 2, "Paris") for n in range(3)], task=task, scorers=[exact])
    """)
    run = project.run("--concurrency", "1").run
    assert (run["passed"], run["total"]) == (2, 3)
    assert sorted(request.model for request in provider.requests) == ["gpt-6-luna", "gpt-6-luna", "gpt-7"]


def test_a_pydantic_class_becomes_the_schema_that_each_sdk_would_send(project, provider):
    text = """
        import json
        from typing import Literal
        from openai.lib._pydantic import to_strict_json_schema
        from pydantic import BaseModel, Field
        from evalstand import llm
        class Cat(BaseModel):
            kind: Literal["cat"]
        class Dog(BaseModel):
            kind: Literal["dog"]
        class Home(BaseModel):
            pet: Cat | Dog = Field(discriminator="kind")
            guest: Cat = Field(description="Visits")
            tags: set[str] = Field(max_length=3)
            oneOf: str | None = None
        class Open(BaseModel):
            counts: dict[str, int]
        models = ["gpt-6-luna", "claude-opus-5", "gpt-6-luna", "groq/a"]
        for model, shape in zip(models, [Home, Home, Open, Home]):
            llm.call(model, "Hi", response_format=shape)
        print(json.dumps(to_strict_json_schema(Home)))
    """
    strict = printed(project, text)
    openai, claude, unclosable, other = (request.body for request in provider.requests)
    assert openai["response_format"]["json_schema"] == {"name": "Home", "schema": strict, "strict": True}
    assert ["strict" in it["response_format"]["json_schema"] for it in (unclosable, other)] == [False, False]
    properties = claude["output_config"]["format"]["schema"]["properties"]
    assert list(properties) == ["pet", "guest", "tags", "oneOf"]
    assert set(properties["pet"]) == {"anyOf", "title", "description"}
    assert set(properties["tags"]) == {"type", "items", "title", "description"}
    assert '"maxItems":3' in properties["tags"]["description"]


@pytest.mark.parametrize("ping", [{"type": "ping"}, {"choices": [{"delta": {}}]}])
def test_a_stream_of_nothing_but_pings_times_out(project, provider, monkeypatch, ping):
    monkeypatch.setattr(mock_formats, "chat", lambda model, reply: ({}, [ping] * 1000))
    provider.answer = Reply(pause=0.02)
    call = 'asyncio.run(read(llm.acall_stream("gpt-6-luna", "Hi", timeout=0.3, max_retries=0)))'
    assert failure(project, call)[0] == "timeout"


@pytest.mark.skipif("sys.platform != 'linux'", reason="SSL_CERT_FILE is Linux's")
@pytest.mark.parametrize(
    ("host", "days", "named", "words"),
    [
        ("127.0.0.1", 1, True, None),
        ("127.0.0.1", 1, False, "self-signed"),
        ("127.0.0.2", 1, True, "not valid for name"),
        ("127.0.0.1", -1, True, "expired"),
    ],
)
def test_a_self_signed_certificate_is_trusted_if_it_is_named_and_valid(project, host, days, named, words):
    served, other = (self_signed(project.path / name, host, days) for name in ("served.pem", "other.pem"))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(served)
    server = Provider()
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        call = f'llm.call("gpt-6-luna", "Hi", api_base="{server.url.replace("http", "https")}")'
        error = failure(project, call, SSL_CERT_FILE=str(served if named else other))
    assert (error is None, len(server.requests)) == (words is None, words is None)
    assert words is None or words in error[1]


def self_signed(file, host, days):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    dates = (datetime.datetime.now() + datetime.timedelta(days=2 * it) for it in (-2, days))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *dates)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(host))]), critical=False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + secret)
    return file


def test_version_gives_the_date_of_the_prices(project):
    date = project.evalstand("version", "--output", "json").json["prices_date"]
    assert datetime.date.fromisoformat(date).year >= 2027
    assert f"prices of {date}" in project.evalstand("version").out
