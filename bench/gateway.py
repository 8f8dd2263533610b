"""Times one program's model calls as a YAML `command`, through the gateway and with it turned off.

Usage: python bench/gateway.py
"""

import json
import statistics
import sys

from support.folder import Folder, print_header, print_row
from support.server import serving

# Plain sockets, since an SDK's own work would hide the gateway's.
PROGRAM = """
import asyncio, json, os, statistics, sys, time, urllib.parse

url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
at_once, each = json.load(sys.stdin)
times = []

async def caller(number):
    reader, writer = await asyncio.open_connection(url.hostname, url.port)
    for turn in range(each):
        messages = [{"role": "user", "content": f"{number} {turn}"}]
        body = json.dumps({"model": "gpt-6-luna", "messages": messages})
        head = f"POST {url.path}/chat/completions HTTP/1.1\\r\\nhost: {url.netloc}"
        began = time.perf_counter()
        writer.write(f"{head}\\r\\ncontent-length: {len(body)}\\r\\n\\r\\n{body}".encode())
        head = await reader.readuntil(b"\\r\\n\\r\\n")
        assert head.startswith(b"HTTP/1.1 200"), head
        await reader.readuntil(b"\\r\\n0\\r\\n\\r\\n" if b"chunked" in head else b"}}")
        times.append(time.perf_counter() - began)

async def main():
    began = time.perf_counter()
    await asyncio.gather(*map(caller, range(at_once)))
    print(json.dumps({"median": statistics.median(times), "whole": time.perf_counter() - began}))

asyncio.run(main())
"""
RUNS = 5


def timed(latency: float, at_once: int, each: int, figure: str) -> list[float]:
    """The median of the program's own `figure`, without the gateway and with it."""
    task = {"command": [sys.executable, "calls.py"], "output": "$"}
    cases = [{"id": "a", "input": [at_once, each]}]
    spec = json.dumps({"name": "calls", "cases": cases, "task": task, "scorers": ["valid_json"]})
    figures: dict[bool, list[float]] = {False: [], True: []}
    with serving(latency) as env, Folder({"calls_eval.yaml": spec, "calls.py": PROGRAM}, env) as folder:
        for is_on in [False, True] * RUNS:
            folder.env["EVALSTAND_TRACE_SDKS"] = json.dumps(is_on)
            (run,) = folder.time("evalstand", "run", "--output", "json").runs
            assert run["usage"]["calls"] == is_on * at_once * each, run["usage"]
            figures[is_on].append(
                json.loads(folder.time("evalstand", "export", "last").printed)["output"][figure]
            )
    return [statistics.median(it) for it in figures.values()]


def main() -> None:
    print_header("Calls", "Straight", "Through the gateway", "")
    straight, through = (1000 * it for it in timed(0, 1, 2000, "median"))
    added = f"{through - straight:.2f} ms added"
    print_row("2,000, one at a time: the median", f"{straight:.2f} ms", f"{through:.2f} ms", added)
    latency, each = 0.1, 20
    straight, through = timed(latency, 256, each, "whole")
    floor = f"{through / (latency * each):.2f} times the latency floor"
    print_row("5,120 of 100 ms, 256 at once", f"{straight:.2f} s", f"{through:.2f} s", floor)


if __name__ == "__main__":
    main()
