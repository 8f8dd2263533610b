"""A reply in each provider's format: the plain body, and the events of its stream."""

import base64
import json
import re
import struct
import zlib


def event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    return (f"event: {data['type']}\n" if "type" in data else "") + f"data: {json.dumps(data)}\n\n"


def frame(data):
    """One event of AWS's binary stream: Anthropic's in a chunk, or `{its type: its payload}`."""
    if "type" in data:
        data = {"chunk": {"bytes": base64.b64encode(json.dumps(data).encode()).decode()}}
    ((name, payload),) = data.items()
    kind = "exception" if name.endswith("Exception") else "event"
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in {":message-type": kind, f":{kind}-type": name}.items()
    )
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))


def _words(reply):
    return re.findall(r"\S+\s*|\s+", reply.text)


def _usage(reply, input_name, output_name, total_name="total_tokens"):
    tokens = reply.input_tokens, reply.output_tokens
    return {input_name: tokens[0], output_name: tokens[1], total_name: sum(tokens)}


def chat(model, reply):
    head = {"id": "chatcmpl-1", "created": 1, "model": model}
    usage = _usage(reply, "prompt_tokens", "completion_tokens")
    finish, calls = reply.finish, {}
    if reply.tool:
        function = {"name": reply.tool[0], "arguments": json.dumps(reply.tool[1])}
        call = {"index": 0, "id": "call_0", "type": "function", "function": function}
        finish, calls = "tool_calls", {"tool_calls": [call]}

    def chunk(delta, finish=None):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return {**head, "object": "chat.completion.chunk", "choices": [choice]}

    message = {"role": "assistant", "content": reply.text, **calls}
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}, [
        chunk({"role": "assistant"}),
        *(chunk({"content": word}) for word in _words(reply)),
        chunk(calls, finish),
        {**chunk({}), "choices": [], "usage": usage},
        "[DONE]",
    ]


def responses(model, reply):
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    output = [{"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}]
    if reply.tool:
        name, arguments = reply.tool[0], json.dumps(reply.tool[1])
        output.append({"type": "function_call", "call_id": "call_0", "name": name, "arguments": arguments})
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish)
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": model}
    plain = {
        **head,
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "usage": _usage(reply, "input_tokens", "output_tokens"),
    }
    place = {"item_id": "msg_1", "output_index": 0, "content_index": 0}
    return plain, [
        {"type": "response.created", "response": {**head, "status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": {**output[0], "content": []}},
        {"type": "response.content_part.added", **place, "part": {**part, "text": ""}},
        *({"type": "response.output_text.delta", **place, "delta": word} for word in _words(reply)),
        {"type": f"response.{plain['status']}", "response": plain},
    ]


def anthropic(model, reply):
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": model}
    usage = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    stop = {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}[reply.finish]
    content = [{"type": "text", "text": reply.text}]

    def block(index, start, deltas):
        return [
            {"type": "content_block_start", "index": index, "content_block": start},
            *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": index},
        ]

    words = [{"type": "text_delta", "text": word} for word in _words(reply)]
    blocks = block(0, {"type": "text", "text": ""}, words)
    if reply.tool:
        stop, tool = "tool_use", {"type": "tool_use", "id": "call_0", "name": reply.tool[0], "input": {}}
        content.append({**tool, "input": reply.tool[1]})
        blocks += block(1, tool, [{"type": "input_json_delta", "partial_json": json.dumps(reply.tool[1])}])
    return {**head, "content": content, "stop_reason": stop, "usage": usage}, [
        {"type": "message_start", "message": {**head, "content": [], "usage": {**usage, "output_tokens": 1}}},
        *blocks,
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]


def gemini(model, reply):
    finish = {"stop": "STOP", "length": "MAX_TOKENS", "content_filter": "SAFETY"}[reply.finish]
    usage = _usage(reply, "promptTokenCount", "candidatesTokenCount", "totalTokenCount")
    calls = [{"functionCall": {"name": reply.tool[0], "args": reply.tool[1]}}] if reply.tool else []

    def some(parts, **more):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **more}], "modelVersion": model}

    def last(text):
        return {**some([{"text": text}, *calls], finishReason=finish), "usageMetadata": usage}

    return last(reply.text), [*(some([{"text": word}]) for word in _words(reply)), last("")]


def converse(model, reply):
    usage = {
        "usage": _usage(reply, "inputTokens", "outputTokens", "totalTokens"),
        "metrics": {"latencyMs": 1},
    }
    stop = {"stop": "end_turn", "length": "max_tokens", "content_filter": "guardrail_intervened"}[
        reply.finish
    ]
    content = [{"text": reply.text}]
    events = [{"contentBlockDelta": {"contentBlockIndex": 0, "delta": {"text": it}}} for it in _words(reply)]
    if reply.tool:
        stop, tool = "tool_use", {"toolUseId": "call_0", "name": reply.tool[0]}
        content.append({"toolUse": {**tool, "input": reply.tool[1]}})
        delta = {"toolUse": {"input": json.dumps(reply.tool[1])}}
        events.append({"contentBlockStart": {"contentBlockIndex": 1, "start": {"toolUse": tool}}})
        events.append({"contentBlockDelta": {"contentBlockIndex": 1, "delta": delta}})
    return {"output": {"message": {"role": "assistant", "content": content}}, "stopReason": stop, **usage}, [
        {"messageStart": {"role": "assistant"}},
        *events,
        {"messageStop": {"stopReason": stop}},
        {"metadata": usage},
    ]


def interactions(model, reply):
    head = {"id": "i1", "model": model, "status": "requires_action" if reply.tool else "completed"}
    head["usage"] = _usage(reply, "total_input_tokens", "total_output_tokens")
    steps = [{"type": "model_output", "content": [{"type": "text", "text": reply.text}]}]

    def step(index, start, deltas):
        return [
            {"event_type": "step.start", "index": index, "step": start},
            *({"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas),
            {"event_type": "step.stop", "index": index},
        ]

    events = step(0, {"type": "model_output"}, [{"type": "text", "text": it} for it in _words(reply)])
    if reply.tool:
        call = {"type": "function_call", "id": "call_0", "name": reply.tool[0], "arguments": {}}
        steps.append({**call, "arguments": reply.tool[1]})
        events += step(1, call, [{"type": "arguments_delta", "arguments": json.dumps(reply.tool[1])}])
    return {**head, "steps": steps}, [
        {"event_type": "interaction.created", "interaction": {"id": "i1", "status": "in_progress"}},
        *events,
        {"event_type": "interaction.completed", "interaction": head},
    ]


def ollama(model, reply):
    counts = {"prompt_eval_count": reply.input_tokens, "eval_count": reply.output_tokens}
    calls = [{"function": {"name": reply.tool[0], "arguments": reply.tool[1]}}] if reply.tool else []

    def some(text, **more):
        return {"model": model, "message": {"role": "assistant", "content": text, **more}, "done": False}

    def last(text):
        return {**some(text, tool_calls=calls), "done": True, "done_reason": reply.finish, **counts}

    return last(reply.text), [*map(some, _words(reply)), last("")]


def embeddings(model, reply, vectors):
    data = [{"object": "embedding", "index": index, "embedding": it} for index, it in enumerate(vectors)]
    usage = {"prompt_tokens": reply.input_tokens, "total_tokens": reply.input_tokens}
    return {"object": "list", "model": model, "data": data, "usage": usage}


def gemini_embeddings(model, reply, vectors):
    return {"embeddings": [{"values": vector} for vector in vectors]}
