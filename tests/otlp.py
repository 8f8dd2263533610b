"""One exchange in each dialect: a model asks for `weather`, the tool runs, and the model answers.

Files are encoded by OpenTelemetry's own protobuf classes.
"""

import base64
import itertools
import json
from dataclasses import dataclass, field

from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

QUESTION, ANSWER, MODEL = "Weather in Lyon?", "It is 12 C in Lyon.", "gpt-4o-mini"
CITY = '{"city": "Lyon"}'
ASKED = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": CITY}}
CHAT = [
    {"role": "user", "content": QUESTION},
    {"role": "assistant", "content": None, "tool_calls": [ASKED]},
    {"role": "tool", "tool_call_id": "call_1", "content": "12 C"},
    {"role": "assistant", "content": ANSWER},
]
CALL_COST = (40 * 0.15 + 60 * 0.075 + 20 * 0.6) / 1e6
TOKENS = {
    "gen_ai.usage.input_tokens": 100,
    "gen_ai.usage.output_tokens": 20,
    "gen_ai.usage.cache_read.input_tokens": 60,
}


def genai():
    parts = [
        {"type": "text", "content": QUESTION},
        {"type": "tool_call", "id": "call_1", "name": "weather", "arguments": {"city": "Lyon"}},
        {"type": "tool_call_response", "id": "call_1", "response": "12 C"},
        {"type": "text", "content": ANSWER},
    ]
    messages = [{"role": it["role"], "parts": [part]} for it, part in zip(CHAT, parts, strict=True)]

    def call(given):
        return {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": MODEL,
            "gen_ai.input.messages": json.dumps(messages[:given]),
            "gen_ai.output.messages": json.dumps([messages[given]]),
            **TOKENS,
        }

    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "weather",
        "gen_ai.tool.call.id": "call_1",
        "gen_ai.tool.call.arguments": CITY,
        "gen_ai.tool.call.result": "12 C",
    }
    totals = {key: 2 * count for key, count in TOKENS.items()}
    return {"gen_ai.operation.name": "invoke_agent", **totals}, call(1), tool, call(3)


def spread(prefix, messages, inner="", call="", function=""):
    """Messages as numbered attributes."""
    found = {}
    for number, message in enumerate(messages):
        at = f"{prefix}.{number}.{inner}"
        found |= {at + key: it for key, it in message.items() if isinstance(it, str)}
        if "tool_calls" in message:
            at += f"tool_calls.0.{call}"
            found |= {
                at + "id": "call_1",
                at + function + "name": "weather",
                at + function + "arguments": CITY,
            }
    return found


def openinference():
    def call(given):
        names = "message.", "tool_call.", "function."
        return {
            "openinference.span.kind": "LLM",
            "llm.model_name": MODEL,
            **spread("llm.input_messages", CHAT[:given], *names),
            **spread("llm.output_messages", [CHAT[given]], *names),
            "llm.token_count.prompt": 100,
            "llm.token_count.completion": 20,
            "llm.token_count.prompt_details.cache_read": 60,
        }

    # As for a LangChain tool, the argument has lost its name.
    tool = {"openinference.span.kind": "TOOL", "tool.name": "weather", "input.value": "Lyon"}
    agent = {"openinference.span.kind": "AGENT", "input.value": QUESTION, "output.value": ANSWER}
    return agent, call(1), tool | {"output.value": "12 C"}, call(3)


def langfuse():
    def observation(kind, **fields):
        fields = {
            key.replace("__", "."): it if isinstance(it, str) else json.dumps(it)
            for key, it in fields.items()
        }
        return {f"langfuse.observation.{key}": it for key, it in {"type": kind, **fields}.items()}

    def call(given):
        usage = {
            "prompt_tokens": 100,
            "completion_tokens": 20,
            "prompt_tokens_details": {"cached_tokens": 60},
        }
        request = {"messages": CHAT[:given]}
        return observation(
            "generation", input=request, output=CHAT[given], usage_details=usage, model__name=MODEL
        )

    agent = observation("agent", input={"args": [QUESTION], "kwargs": {}}, output=ANSWER)
    return (
        agent,
        call(1),
        observation("tool", input={"args": [], "kwargs": {"city": "Lyon"}}, output="12 C"),
        call(3),
    )


def indexed():
    """The tool has no span."""

    def call(given):
        return {
            "llm.request.type": "chat",
            "gen_ai.request.model": MODEL,
            **spread("gen_ai.prompt", CHAT[:given]),
            **spread("gen_ai.completion", [CHAT[given]]),
            "gen_ai.usage.prompt_tokens": 100,
            "gen_ai.usage.completion_tokens": 20,
            "gen_ai.usage.cache_read_input_tokens": 60,
        }

    return {"traceloop.span.kind": "workflow"}, call(1), {}, call(3)


def ai_sdk():
    def call(given, **reply):
        return {
            "ai.operationId": "ai.generateText.doGenerate",
            "ai.model.id": MODEL,
            "ai.model.provider": "openai.chat",
            "ai.prompt.messages": json.dumps(CHAT[:given]),
            **{f"ai.response.{key}": it for key, it in reply.items()},
            "ai.usage.inputTokens": 100,
            "ai.usage.outputTokens": 20,
            "ai.usage.cachedInputTokens": 60,
        }

    agent = {"ai.operationId": "ai.generateText", "ai.prompt": json.dumps({"prompt": QUESTION})}
    asked = json.dumps([{"toolCallId": "call_1", "toolName": "weather", "input": CITY}])
    tool = {
        f"ai.toolCall.{key}": it for key, it in {"name": "weather", "args": CITY, "result": '"12 C"'}.items()
    }
    totals = {"ai.response.text": ANSWER, "ai.usage.outputTokens": 40}
    return (
        agent | totals,
        call(1, toolCalls=asked),
        tool | {"ai.operationId": "ai.toolCall"},
        call(3, text=ANSWER),
    )


DIALECTS = [genai, openinference, langfuse, indexed, ai_sdk]
_IDS = itertools.count(1)


@dataclass
class Span:
    name: str
    attributes: dict
    start_ms: int
    end_ms: int
    parent: int = 0
    trace: int = 1
    recorder: str = "app"
    error: str | None = None
    dropped: int = 0
    id: int = field(default_factory=lambda: next(_IDS))


def exchange(dialect=genai, trace=1, parent=0):
    """The first call, the tool, the second call and the agent, in the order in which they end."""
    outer, first, tool, second = dialect()
    agent = Span("agent", outer, 0, 100, parent, trace)
    steps = [
        ("chat", first, 10, 30),
        ("weather" if tool else "lookup", tool, 40, 50),
        ("chat", second, 60, 90),
    ]
    return [*(Span(*step, agent.id, trace) for step in steps), agent]


def request(spans):
    made = ExportTraceServiceRequest()
    resource = made.resource_spans.add()
    resource.resource.attributes.add(key="service.name").value.string_value = "shop"
    for span in spans:
        scope = resource.scope_spans.add(scope={"name": span.recorder})
        added = scope.spans.add(
            trace_id=span.trace.to_bytes(16, "big"),
            span_id=span.id.to_bytes(8, "big"),
            parent_span_id=span.parent.to_bytes(8, "big") if span.parent else b"",
            name=span.name,
            start_time_unix_nano=1_790_000_000 * 10**9 + span.start_ms * 10**6,
            end_time_unix_nano=1_790_000_000 * 10**9 + span.end_ms * 10**6,
            dropped_attributes_count=span.dropped,
            status={} if span.error is None else {"code": 2, "message": span.error},
        )
        for key, it in span.attributes.items():
            added.attributes.add(key=key, value=_value(it))
    return made


def _value(it):
    if isinstance(it, list):
        return {"array_value": {"values": [_value(item) for item in it]}}
    return {"string_value" if isinstance(it, str) else "int_value": it}


def as_protobuf(spans):
    return request(spans).SerializeToString()


def as_generic_json(spans):
    """As protobuf's own converter writes it: ids in base64, names for enums, and keys as in the schema."""
    return json.dumps(MessageToDict(request(spans), preserving_proto_field_name=True), indent=1).encode()


def as_json(spans):
    """One line, as the specification has it."""
    made = MessageToDict(request(spans), use_integers_for_enums=True)
    for scope in made["resourceSpans"][0].get("scopeSpans", []):
        (span,) = scope["spans"]
        span |= {key: base64.b64decode(it).hex() for key, it in span.items() if key.endswith("Id")}
    return json.dumps(made).encode() + b"\n"


def steps_of(result, kind):
    return [span for span in result["traces"] if span["kind"] == kind]


def assert_the_exchange(result):
    calls = steps_of(result, "model")
    keys = "input_tokens", "cached_input_tokens", "output_tokens"
    assert [len(calls), *(sum(call[key] for call in calls) for key in keys)] == [2, 200, 120, 40], result
    tools = [(it["name"], it["input"], it["output"]) for it in steps_of(result, "tool")]
    assert tools == [("weather", {"city": "Lyon"}, "12 C")], result
    assert abs(result["cost_usd"] - 2 * CALL_COST) < 1e-12, result
