"""A model and an HTTP service on loopback, in a process of their own. Both say back what they are sent."""

import asyncio
import contextlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator

USAGE = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}
RATING = '{"reasoning": "It answers the question.", "score": 4}'


@contextlib.contextmanager
def serving(latency: float) -> Iterator[dict[str, str]]:
    """The variables that lead a client to a server that answers after `latency` seconds."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, __file__, str(latency)], **pipes) as server:
        url = f"http://127.0.0.1:{int(server.stdout.readline())}"
        names = ("OPENAI_BASE_URL", "OPENAI_API_BASE")
        yield {**dict.fromkeys(names, f"{url}/v1"), "OPENAI_API_KEY": "unused", "ECHO_URL": f"{url}/echo"}


def complete(request: dict) -> tuple[str, str]:
    """The type and the body of a chat completion."""
    content = request["messages"][-1]["content"]
    text = (
        RATING
        if "response_format" in request
        else content
        if isinstance(content, str)
        else content[0]["text"]
    )
    if request.get("response_format", {}).get("json_schema", {}).get("name") == "user_turn":
        text = json.dumps({"message": os.urandom(60).hex(" ", 3), "done": False})
    envelope = {"id": "1", "created": 0, "model": request["model"]}
    if not request.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        if "tools" in request:
            call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": "{}"}}
            choice["message"]["tool_calls"] = [call]
        return "application/json", json.dumps({**envelope, "choices": [choice], "usage": USAGE})
    chunks = [{"choices": [{"index": 0, "delta": {"content": word}}]} for word in re.findall(r"\S+\s*", text)]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": USAGE})
    events = [*(json.dumps(envelope | chunk) for chunk in chunks), "[DONE]"]
    return "text/event-stream", "".join(f"data: {event}\n\n" for event in events)


class Connection(asyncio.Protocol):
    def __init__(self, latency: float) -> None:
        self.latency, self.received = latency, bytearray()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self.received += data
        head, end, body = self.received.partition(b"\r\n\r\n")
        if not end or len(body) < int(re.search(rb"(?i)content-length: (\d+)", head)[1]):
            return
        self.received.clear()
        kind = "application/json"
        if not head.startswith(b"POST /echo"):
            kind, text = complete(json.loads(body))
            body = text.encode()
        response = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(body)}\r\n\r\n".encode()
        asyncio.get_running_loop().call_later(self.latency, self.transport.write, response + body)


async def serve(latency: float) -> None:
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: Connection(latency), "127.0.0.1", 0, backlog=1024)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
