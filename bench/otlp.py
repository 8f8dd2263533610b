"""Times `evalstand score` on OTLP files of two sizes. A trace is an agent with two model calls and a tool.

Usage: python bench/otlp.py [SPANS]
"""

import json
import os
import random
import struct
import sys

from support.folder import Folder, print_header, print_row

TRACES_PER_REQUEST = 128


def trace(rng, number):
    """The names and attributes of its spans, of which the last is the parent."""
    order, call = {"order": number}, {"id": f"call_{number}"}
    parts = [
        ("user", {"type": "text", "content": f"Where is my order {number}? It should have come by now."}),
        ("assistant", {"type": "tool_call", **call, "name": "find_order", "arguments": order}),
        ("tool", {"type": "tool_call_response", **call, "response": "shipped on Monday"}),
        (
            "assistant",
            {"type": "text", "content": f"Order {number} shipped on Monday, and arrives tomorrow."},
        ),
    ]
    messages = [{"role": role, "parts": [part]} for role, part in parts]

    def chat(given):
        return "chat gpt-4o-mini", {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": "gpt-4o-mini",
            "gen_ai.response.id": f"chatcmpl-{number}-{given}",
            "gen_ai.usage.input_tokens": rng.randrange(50, 5000),
            "gen_ai.usage.output_tokens": rng.randrange(5, 500),
            "gen_ai.input.messages": json.dumps(messages[:given]),
            "gen_ai.output.messages": json.dumps([messages[given]]),
        }

    tool = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "find_order",
        "gen_ai.tool.call.id": call["id"],
        "gen_ai.tool.call.arguments": json.dumps(order),
        "gen_ai.tool.call.result": "shipped on Monday",
    }
    agent = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "support"}
    return [chat(1), ("execute_tool find_order", tool), chat(3), ("invoke_agent support", agent)]


def spans(rng, number):
    trace_id, root, began = rng.randbytes(16), rng.randbytes(8), 1_790_000_000 * 10**9 + number * 10**7
    *steps, agent = trace(rng, number)
    for place, step in enumerate(steps):
        yield (
            trace_id,
            rng.randbytes(8),
            root,
            began + place * 10**9 + 1000,
            began + (place + 1) * 10**9,
            *step,
        )
    yield trace_id, root, b"", began, began + 4 * 10**9, *agent


def as_json(batch):
    def span(trace_id, span_id, parent, start, end, name, attributes):
        pairs = [
            {"key": key, "value": {"stringValue" if isinstance(it, str) else "intValue": str(it)}}
            for key, it in attributes.items()
        ]
        ids = {"traceId": trace_id.hex(), "spanId": span_id.hex(), "parentSpanId": parent.hex()}
        return ids | {
            "name": name,
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(end),
            "attributes": pairs,
        }

    request = {"resourceSpans": [{"scopeSpans": [{"spans": [span(*it) for it in batch]}]}]}
    return json.dumps(request, separators=(",", ":")).encode() + b"\n"


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, data):
    return bytes([number << 3 | 2]) + varint(len(data)) + data


def as_protobuf(batch):
    def span(trace_id, span_id, parent, start, end, name, attributes):
        fields = [field(1, trace_id), field(2, span_id), field(4, parent), field(5, name.encode())]
        fields.append(struct.pack("<BQBQ", 7 << 3 | 1, start, 8 << 3 | 1, end))
        for key, it in attributes.items():
            value = field(1, it.encode()) if isinstance(it, str) else bytes([3 << 3]) + varint(it)
            fields.append(field(9, field(1, key.encode()) + field(2, value)))
        return field(2, b"".join(fields))

    return field(1, field(2, b"".join(span(*it) for it in batch)))


def time_file(name, encode, traces):
    rng = random.Random(0)
    with Folder() as folder:
        file = folder.path / name
        with file.open("wb") as out:
            for first in range(0, traces, TRACES_PER_REQUEST):
                numbers = range(first, min(first + TRACES_PER_REQUEST, traces))
                out.write(encode([span for number in numbers for span in spans(rng, number)]))
        # Or the history's first wait for the disk would be a wait for this file.
        os.sync()
        scorers = "--scorer", "no_tool_errors", "--scorer", "no_refusal"
        done = folder.time("evalstand", "score", file, *scorers, "--output", "json")
        (run,) = done.runs
        assert (run["passed"], run["usage"]["calls"], run["usage"]["unpriced_calls"]) == (
            traces,
            2 * traces,
            0,
        ), run
        sizes = f"{4 * traces:,}", f"{file.stat().st_size / 1e6:.0f}"
    print_row(name, *sizes, done.seconds, f"{4 * traces / done.seconds:,.0f}", f"{done.megabytes:.0f}")


if __name__ == "__main__":
    most = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    print_header("File", "Spans", "MB", "Seconds", "Spans a second", "Peak MB")
    for name, encode in ("traces.pb", as_protobuf), ("traces.jsonl", as_json):
        for count in most // 10, most:
            time_file(name, encode, count // 4)
