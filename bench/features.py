"""Times the features that have no benchmark of their own, at one size and at ten times that.

Usage: python bench/features.py [WORD], to time only the features whose title has that word
"""

import base64
import json
import random
import sys
from collections.abc import Callable

from support.evals import Load, echoed, seconds
from support.folder import Folder, json_lines, print_header, print_row
from support.server import serving
from support.texts import prose

INTERFACES = ["Command", "pytest", "Rust", "TypeScript", "YAML: model"]
KINDS = ["typos", "case", "distractor", "injection"]
QUERY = """
WITH spent AS (SELECT customer, SUM(price * quantity) AS total FROM orders WHERE shop = {} GROUP BY 1)
SELECT c.name, RANK() OVER (ORDER BY s.total DESC)
FROM spent s JOIN customers c ON c.id = s.customer LIMIT 10"""


def texts(count: int, **columns: object) -> list[dict]:
    return echoed((prose(seed, 80) for seed in range(count)), **columns)


def expected_calls(count: int) -> list[dict]:
    return [{"name": "find", "arguments": {"order": n}} for n in range(count)]


def agents(cases: int, tools: int, task: str = "agent", order: str = "exact") -> Load:
    scorers = [("tool_calls", {"order": order}), ("no_tool_errors", {}), ("no_loops", {})]
    scorers += [("max_steps", {"n": tools}), ("no_tools", {"names": ["delete"]})]
    calls = expected_calls(tools)[:: 1 if order == "exact" else -1]
    return Load(texts(cases, tool_calls=calls), task, tools, scorers)


def chats(cases: int, turns: int) -> Load:
    scripts = ([prose(case * turns + turn, 80) for turn in range(turns)] for case in range(cases))
    own = [{"each_turn": "no_refusal"}, {"last_turn": "exact"}]
    rows = [{"input": {"turns": it}, "expected": it[-1], "scorers": own} for it in scripts]
    return Load(rows, "chat", scorers=[("contains", {})])


def own_scorers(cases: int) -> Load:
    def row(n: int) -> dict:
        own = [{"contains": {"expected": "shipped"}}, {"regex_match": rf"[Oo]rder\s+{n}\b"}]
        return {"input": f"Order {n} has shipped.", "scorers": own}

    def shows(runs: list[dict]) -> bool:
        return runs[0]["passed"] == cases and len(runs[0]["scorers"]) == 3

    return Load([row(n) for n in range(cases)], scorers=[("no_refusal", {})], shows=shows)


def rankings(cases: int, ids: int) -> Load:
    ranked = ([f"doc{it}" for it in random.Random(n).sample(range(10 * ids), ids)] for n in range(cases))
    rows = [{"input": it, "expected": it[::5]} for it in ranked]
    scorers = [(name, {"k": ids}) for name in ("recall_at", "precision_at", "ndcg")] + [("mrr", {})]
    return Load(
        rows, scorers=scorers, settings={"threshold": 0.19}, shows=lambda runs: runs[0]["total"] == cases
    )


def varied(cases: int) -> Load:
    def shows(runs: list[dict]) -> bool:
        return [run["total"] - run["errors"] for run in runs] == [cases] * (1 + len(KINDS))

    # An echo repeats the injected word, so that score is given no bar.
    settings = {"vary": ",".join(KINDS), "threshold": "resists_injection=0"}
    return Load(texts(cases), scorers=[("no_refusal", {})], settings=settings, shows=shows)


def rivals(cases: int, rates: list[float], shows: Callable[[list[int]], bool], **settings: object) -> Load:
    """Variants that are right at those rates. `shows` gets the number of results of each."""
    rng = random.Random(0)
    answers = (["yes" if rng.random() < it else "no" for it in rates] for _ in range(cases))
    rows = [{"id": n, "input": it, "expected": "yes", "category": n % 3} for n, it in enumerate(answers)]
    settings = {"threshold": 0, **settings}
    return Load(
        rows,
        "variants",
        len(rates),
        settings=settings,
        shows=lambda runs: shows([it["total"] for it in runs]),
    )


def settled(cases: int) -> Load:
    """Three cases collapse, which only repeats can confirm."""
    load = rivals(cases, [1, 1], lambda totals: min(totals) > cases, baseline="variant:v0")
    for row in load.rows[:3]:
        row |= {"input": ["yes", "no"], "category": "safety"}
    return Load(**vars(load) | {"exit": 1})


def against_commit(cases: int) -> Load:
    def shows(runs: list[dict]) -> bool:
        return [run["passed"] for run in runs] == [cases, cases]

    return Load(texts(cases), settings={"baseline": "git:HEAD"}, shows=shows)


def images(cases: int) -> Load:
    def row(n: int) -> dict:
        data = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.Random(n).randbytes(200_000)).decode()
        image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
        content = [{"type": "text", "text": f"Picture {n}"}, image]
        return {"input": [{"role": "user", "content": content}], "expected": f"Picture {n}"}

    return Load([row(n) for n in range(cases)], "model")


def sdk_calls(cases: int, traced: bool) -> Load:
    def shows(runs: list[dict]) -> bool:
        return (runs[0]["passed"], runs[0]["usage"]["calls"]) == (cases, cases * traced)

    return Load(texts(cases), "sdk", settings={"trace_sdks": json.dumps(traced)}, shows=shows)


LOADS: list[tuple[str, int, Callable[[int], Load]]] = [
    ("agent runs of 10 tools, five scorers", 300, lambda n: agents(n, 10)),
    ("tools in each of 10 agent runs, in any order", 200, lambda n: agents(10, n, order="any")),
    ("agent runs of 10 OpenTelemetry spans", 200, lambda n: agents(n, 10, "otel")),
    ("results with a fixture", 300, lambda n: Load(texts(n), "fixture")),
    ("conversations of 5 turns", 200, lambda n: chats(n, 5)),
    ("turns in each of 10 conversations", 20, lambda n: chats(10, n)),
    ("cases with two scorers of their own", 500, own_scorers),
    ("rankings of 100 ids, four scorers", 300, lambda n: rankings(n, 100)),
    (
        "queries under `valid_sql`",
        300,
        lambda n: Load(echoed(map(QUERY.format, range(n))), scorers=[("valid_sql", {})]),
    ),
    ("cases under `--vary`, four kinds", 200, varied),
    ("cases repeated to settle a doubt", 200, settled),
    (
        "cases under `--quick`",
        500,
        lambda n: rivals(n, [0.9], lambda totals: min(totals) < n, baseline="baseline.json", quick="true"),
    ),
    (
        "cases under `--race`, four variants",
        200,
        lambda n: rivals(n, [0.3, 0.5, 0.7, 0.9], lambda totals: min(totals) < max(totals) == n, race="true"),
    ),
    ("cases under `--baseline git:HEAD`", 500, against_commit),
    ("model calls with an image of 200 kB", 20, images),
    ("SDK calls, traced", 100, lambda n: sdk_calls(n, True)),
    ("SDK calls, untraced", 100, lambda n: sdk_calls(n, False)),
]


def trajectories(folder: Folder, size: int) -> float:
    def row(number: int) -> dict:
        messages: list[dict] = [{"role": "user", "content": prose(number, 80)}]
        for n in range(10):
            call = {"id": f"c{n}", "function": {"name": "find", "arguments": json.dumps({"order": n})}}
            messages.append({"role": "assistant", "tool_calls": [call]})
            messages.append(
                {"role": "tool", "tool_call_id": call["id"], "content": f"Order {number} shipped."}
            )
        messages.append({"role": "assistant", "content": "They have all shipped."})
        return {"messages": messages, "metadata": {"tool_calls": expected_calls(10)}}

    folder.write("log.jsonl", json_lines(map(row, range(size))))
    scorers = [f"--scorer={it}" for it in ("tool_calls", "no_tool_errors", "no_loops", "max_steps: 11")]
    done = folder.time("evalstand", "score", "log.jsonl", *scorers, "--output", "json")
    assert done.runs[0]["passed"] == size
    return done.seconds


def imported(folder: Folder, size: int) -> float:
    folder.write("log.jsonl", json_lines({"question": n, "response": prose(n, 300)} for n in range(size)))
    folder.time("evalstand", "score", "log.jsonl", "--db", "other.sqlite")
    folder.time("sh", "-c", "evalstand export --format bundle --db other.sqlite > run.bundle")
    done = folder.time("evalstand", "import", "run.bundle")
    assert folder.time("evalstand", "history", "--output", "json").runs[0]["total"] == size
    return done.seconds


# Without an SDK, whose own work would hide the receiver's.
EXPORTER = """
import json, os, sys, time, urllib.request
_, trace, parent, _ = os.environ["TRACEPARENT"].split("-")
about = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "find"}
attributes = [{"key": key, "value": {"stringValue": it}} for key, it in about.items()]
span = {"traceId": trace, "parentSpanId": parent, "name": "find", "attributes": attributes}
count, now = int(sys.stdin.read()), time.time_ns()
times = ("startTimeUnixNano", "endTimeUnixNano")
spans = [span | {"spanId": f"{n + 1:016x}"} | dict.fromkeys(times, now + n) for n in range(count)]
for first in range(0, count, 512):
    body = json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans[first : first + 512]}]}]})
    url = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
    urllib.request.urlopen(urllib.request.Request(url, body.encode(), {"content-type": "application/json"}))
print("Done.")
"""


def received(folder: Folder, size: int) -> float:
    cases = [{"input": size // 4, "expected": ["find"] * (size // 4)}]
    task = {"command": [sys.executable, "export.py"]}
    spec = {"name": "spans", "cases": cases, "repeat": 4, "task": task, "scorers": ["tool_calls"]}
    folder.write("spans_eval.yaml", json.dumps(spec))
    folder.write("export.py", EXPORTER)
    done = folder.time("evalstand", "run", "--output", "json")
    assert done.runs[0]["passed"] == 4
    return done.seconds


RAISING = """
def find(n):
    raise KeyError(n)
def task(count):
    caught = 0
    for n in range(count):
        try:
            (lambda: find(n))()
        except KeyError:
            caught += 1
    return caught
"""
# Exceptions are watched from Python 3.12, and their text is read only once a model has asked for a tool.
RAISING_EVAL = """
from evalstand import Case, evaluate, llm, scorers
def agent(count):
    tools = [dict(type="function", function=dict(name="find"))]
    assert llm.call("gpt-4o-mini", "Find it", tools=tools).tool_calls
    return task(count)
cases = [Case(str(n), {0}, {0}) for n in range(100)]
evaluate(name="raising", cases=cases, task={1}, scorers=[scorers.exact])
"""


def caught(folder: Folder, size: int, task: str = "task") -> float:
    folder.write("raising_eval.py", RAISING + RAISING_EVAL.format(size // 100, task))
    done = folder.time("evalstand", "run", "--output", "json")
    assert done.runs[0]["passed"] == 100
    return done.seconds


def caught_alone(folder: Folder, size: int) -> float:
    return folder.time(sys.executable, "-c", f"{RAISING}assert task({size}) == {size}").seconds


COMMANDS: list[tuple[str, int, Callable[[Folder, int], float]]] = [
    ("chat logs of 10 tool calls under `score`", 2_000, trajectories),
    ("results under `import`", 10_000, imported),
    ("spans to the OTLP receiver", 10_000, received),
    ("exceptions caught by a task, on Python {}.{}".format(*sys.version_info), 100_000, caught),
    ("exceptions caught after a model asked for a tool", 100_000, lambda *it: caught(*it, "agent")),
    ("exceptions caught with no tool", 100_000, caught_alone),
]


def main(word: str = "") -> None:
    print_header("Seconds", *INTERFACES)
    with serving(0) as env:
        for title, size, make in LOADS:
            for scaled in (size, 10 * size) if word in title else ():
                load = make(scaled)
                print_row(f"{scaled:,} {title}", *(seconds(it, load, env, enough=0.25) for it in INTERFACES))
        print_header("Seconds", "That many", "Ten times as many")
        for title, size, measure in COMMANDS:
            if word in title:
                with Folder(env=env) as small, Folder(env=env) as large:
                    print_row(f"{size:,} {title}", measure(small, size), measure(large, 10 * size))


if __name__ == "__main__":
    main(*sys.argv[1:])
