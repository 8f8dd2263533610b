"""Times the installed `evalstand` on model calls of 100 ms: its own client, and the OpenAI SDK.

The floor of the first is the latency alone, and that of the second is the SDK with no tool around it.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LATENCY = 0.1
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "Paris"}, "finish_reason": "stop"}
BODY = json.dumps({"choices": [CHOICE], "usage": {"prompt_tokens": 20, "completion_tokens": 5}})
RESPONSE = f"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {len(BODY)}\r\n\r\n{BODY}"

OURS = """
from evalstand import llm
async def task(n):
    return (await llm.acall("gpt-4o-mini", [{"role": "user", "content": f"question {n}"}])).text
"""
SDK = """
import openai
client = openai.AsyncOpenAI()
async def task(n):
    messages = [{"role": "user", "content": f"question {n}"}]
    reply = await client.chat.completions.create(model="gpt-4o-mini", messages=messages)
    return reply.choices[0].message.content
"""
EVAL = """
from evalstand import Case, evaluate, scorers
evaluate(name="a", cases=[Case(str(n), n, "Paris") for n in range({0})], task=task, scorers=[scorers.exact])
"""
BARE = """
import asyncio
waiting = iter(range({0}))
async def work():
    for n in waiting:
        assert await task(n) == "Paris"
async def main():
    await asyncio.gather(*(work() for _ in range({1})))
asyncio.run(main())
"""


class Model(asyncio.Protocol):
    def connection_made(self, transport):
        self.transport, self.received = transport, b""

    def data_received(self, data):
        self.received += data
        head, end, body = self.received.partition(b"\r\n\r\n")
        if end and len(body) >= int(re.search(rb"(?i)content-length: (\d+)", head)[1]):
            self.received = b""
            asyncio.get_running_loop().call_later(LATENCY, self.transport.write, RESPONSE.encode())


def timed(url, code, *command):
    env = {**os.environ, "OPENAI_BASE_URL": url, "OPENAI_API_KEY": "unused"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a_eval.py").write_text(code)
        began = time.perf_counter()
        printed = subprocess.check_output(command, cwd=folder, env=env)
        return time.perf_counter() - began, printed


def run(url, task, calls, at_once):
    command = ["evalstand", "run", "--output", "json", "--concurrency", str(at_once)]
    seconds, printed = timed(url, task + EVAL.format(calls), *command)
    assert json.loads(printed)["runs"][0]["usage"]["calls"] == calls
    return seconds


def measure(url):
    print(f"client, 5,000 calls, 256 at once: {run(url, OURS, 5000, 256):.2f} s (floor {20 * LATENCY:.2f} s)")
    bare, _ = timed(url, SDK + BARE.format(2000, 64), sys.executable, "a_eval.py")
    print(f"SDK, 2,000 calls, 64 at once: {run(url, SDK, 2000, 64):.2f} s (floor {bare:.2f} s)")


async def main():
    async with await asyncio.get_running_loop().create_server(Model, "127.0.0.1", 0, backlog=1024) as server:
        await asyncio.to_thread(measure, f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1")


asyncio.run(main())
