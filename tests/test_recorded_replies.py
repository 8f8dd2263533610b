"""Real providers' recorded replies, served on loopback and read by evalstand and by the official SDKs."""

import base64
import json
from urllib.parse import urlsplit

from mock_provider import KEY, Reply

HELLO = [{"role": "user", "content": "Hello"}]
REPLAY = """
    import json, httpx
    def task(url):
        turn = {"role": "user", "content": [{"text": "Hello"}]}
        body = {"model": "any", "messages": [turn], "input": "Hello", "contents": [], "max_tokens": 9}
        return httpx.post(url, json=body).status_code
    evaluate(name="replay", cases=[Case(str(n), url) for n, url in enumerate(json.load(open("urls.json")))],
             task=task, scorers=[lambda output: True], gate=Gate(allow_failed_calls=True))
"""


def arguments(text):
    return json.loads(text or "{}")


def chat(base, streamed):
    import openai
    from openai.lib.streaming.chat import ChatCompletionStreamState

    client = openai.OpenAI(base_url=base, api_key=KEY, max_retries=0)
    reply = client.chat.completions.create(model="any", messages=HELLO, stream=streamed)
    if streamed:
        state, chunks = ChatCompletionStreamState(), list(reply)
        for chunk in chunks:
            state.handle_chunk(chunk)
        reply = state.current_completion_snapshot
        groqs = [(it.model_extra.get("x_groq") or {}).get("usage") for it in chunks]
        usage = [*filter(None, groqs), *(it.usage.to_dict() for it in chunks if it.usage)][-1]
    else:
        usage = reply.usage.to_dict()
    message = reply.choices[0].message
    calls = [(it.function.name, arguments(it.function.arguments)) for it in message.tool_calls or []]
    return message.content or "", calls, usage["prompt_tokens"], usage["completion_tokens"]


def responses(base, streamed):
    import openai

    client = openai.OpenAI(base_url=base, api_key=KEY, max_retries=0)
    reply = client.responses.create(model="any", input="Hello", stream=streamed)
    reply = list(reply)[-1].response if streamed else reply
    calls = [(it.name, arguments(it.arguments)) for it in reply.output if it.type == "function_call"]
    return reply.output_text, calls, reply.usage.input_tokens, reply.usage.output_tokens


def messages(base, streamed):
    import anthropic

    client = anthropic.Anthropic(base_url=base, api_key=KEY, max_retries=0).beta.messages
    if streamed:
        with client.stream(model="any", messages=HELLO, max_tokens=9) as stream:
            reply = stream.get_final_message()
    else:
        reply = client.create(model="any", messages=HELLO, max_tokens=9)
    apart = [it for it in reply.usage.iterations or [] if it.type in ("compaction", "advisor_message")]
    counts = [reply.usage, *apart]
    return (
        "".join(it.text for it in reply.content if it.type == "text"),
        [(it.name, it.input) for it in reply.content if it.type in ("tool_use", "server_tool_use")],
        sum(
            it.input_tokens + (it.cache_read_input_tokens or 0) + (it.cache_creation_input_tokens or 0)
            for it in counts
        ),
        sum(it.output_tokens for it in counts),
    )


def gemini(base, streamed):
    from google import genai

    with genai.Client(api_key=KEY, http_options={"base_url": base}) as client:
        ask = client.models.generate_content_stream if streamed else client.models.generate_content
        reply = ask(model="any", contents="Hello")
        chunks = list(reply) if streamed else [reply]
    usage = chunks[-1].usage_metadata
    known = usage and usage.prompt_token_count is not None
    return (
        "".join(it.text or "" for it in chunks),
        [(call.name, call.args or {}) for it in chunks for call in it.function_calls or []],
        usage.prompt_token_count + (usage.tool_use_prompt_token_count or 0) if known else None,
        (usage.candidates_token_count or 0) + (usage.thoughts_token_count or 0) if known else None,
    )


def bedrock(base):
    import boto3

    keys = {"aws_access_key_id": "AKIDTEST", "aws_secret_access_key": KEY}
    return boto3.client("bedrock-runtime", "us-east-1", endpoint_url=base, **keys)


def converse(base, streamed):
    if streamed:
        text, tools = "", {}
        for event in bedrock(base).converse_stream(modelId="any")["stream"]:
            ((kind, it),) = event.items()
            if kind == "contentBlockStart" and "toolUse" in it["start"]:
                tools[it["contentBlockIndex"]] = [it["start"]["toolUse"]["name"], ""]
            elif kind == "contentBlockDelta" and "toolUse" in it["delta"]:
                tools[it["contentBlockIndex"]][1] += it["delta"]["toolUse"]["input"]
            elif kind == "contentBlockDelta":
                text += it["delta"].get("text", "")
            elif kind == "metadata":
                usage = it["usage"]
        calls = [(name, arguments(given)) for name, given in tools.values()]
    else:
        reply = bedrock(base).converse(modelId="any")
        content, usage = reply["output"]["message"]["content"], reply["usage"]
        text = "".join(it.get("text", "") for it in content)
        calls = [(it["toolUse"]["name"], it["toolUse"]["input"]) for it in content if "toolUse" in it]
    sent = sum(
        usage.get(name, 0) for name in ("inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens")
    )
    return text, calls, sent, usage["outputTokens"]


def bedrock_embeddings(base, streamed):
    count = json.load(bedrock(base).invoke_model(modelId="any", body="{}")["body"]).get("inputTextTokenCount")
    return None, [], count, count and 0


def sdk_reading(row, base):
    """Text, tool calls and tokens in and out; or `error`."""
    import anthropic
    import botocore.exceptions
    import google.genai.errors
    import openai

    readers = {"/chat/completions": chat, "/responses": responses, "/messages": messages}
    readers |= {
        "enerateContent": gemini,
        "/converse": converse,
        "embed": bedrock_embeddings,
        "/invoke": messages,
    }
    read = next(reader for mark, reader in readers.items() if mark in row["url"])
    try:
        return read(base, "stream" in row["content_type"].replace("octet-stream", ""))
    except (
        openai.APIError,
        anthropic.APIError,
        google.genai.errors.APIError,
        botocore.exceptions.ClientError,
    ):
        return "error"


def our_reading(call, expected):
    if call.get("error"):
        return "error"
    text = call.get("output")
    # Where a filter left no text, evalstand says so.
    if call.get("finish_reason") == "content_filter" and expected[0] == "":
        text = text.partition("I cannot help with this.")[0]
    calls = [(it["name"], it["arguments"]) for it in call.get("tool_calls", [])]
    return text, calls, call.get("input_tokens"), call.get("output_tokens")


def test_every_recorded_reply_reads_as_the_official_sdk_reads_it(project, provider, public_data):
    lines = (public_data / "replies" / "replies.jsonl").read_text(encoding="utf-8").rstrip().split("\n")
    rows = [json.loads(line) for line in lines]

    def recorded(request):
        row = rows[int(request.path.split("/")[1])]
        body = row["body"].encode() if "body" in row else base64.b64decode(row["body_base64"])
        return Reply(body=body, status=row["status"], headers={"content-type": row["content_type"]})

    provider.answer = recorded
    urls = [f"{provider.url}/{n}{urlsplit(row['url']).path}" for n, row in enumerate(rows)]
    project.write("urls.json", json.dumps(urls))
    project.eval(REPLAY)
    done = project.run()
    calls = {result["input"]: result["traces"] for result in project.results()}
    assert len(calls) == len(rows), done
    misread = {}
    for n, row in enumerate(rows):
        expected = sdk_reading(row, f"{provider.url}/{n}")
        (call,) = (it for it in calls[urls[n]] if it["kind"] == "model")
        if (ours := our_reading(call, expected)) != expected:
            misread[n, row["url"]] = (call.get("error") or ours, expected)
    assert misread == {}
