"""A reply in each provider's format: the plain body, and the events of its stream."""

import json
import re


def event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n"
    return (f"event: {data['type']}\n" if "type" in data else "") + f"data: {json.dumps(data)}\n\n"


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


def embeddings(model, reply, vectors):
    data = [{"object": "embedding", "index": index, "embedding": it} for index, it in enumerate(vectors)]
    usage = {"prompt_tokens": reply.input_tokens, "total_tokens": reply.input_tokens}
    return {"object": "list", "model": model, "data": data, "usage": usage}


def gemini_embeddings(model, reply, vectors):
    return {"embeddings": [{"values": vector} for vector in vectors]}
