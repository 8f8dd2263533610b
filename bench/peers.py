"""Runs one eval through the installed `evalstand` and through other tools, in turns.

`make bench` installs the peers that $PEERS names. They report usage to their makers by default, so it runs
this without a network where the system allows it.
"""

import os
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from support.folder import Folder, Timing, figure, print_header, print_row
from support.server import serving

INSTALLED = Path(__file__).resolve().parent.parent / "target/bench/peers"
LATENCY = 0.1
LIMIT = 120
VARIABLES = {
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PROMPTFOO": str(INSTALLED / "promptfoo/node_modules/.bin/promptfoo"),
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
}


@dataclass(frozen=True)
class Workload:
    title: str
    task: str
    cases: int
    at_once: int = 8


WORKLOADS = [
    Workload("2 cases", "sync", 2),
    Workload("10,000, sync", "sync", 10_000),
    Workload("10,000, async", "async", 10_000),
    Workload("100,000, async", "async", 100_000),
    Workload("5,000 model calls, 256 at once", "client", 5_000, 256),
    Workload("2,000 SDK calls, 64 at once", "sdk", 2_000, 64),
]
TASKS = {
    "sync": "def task(word): return word",
    "async": "async def task(word): return word",
    "client": """
from evalstand import llm
async def task(word):
    return (await llm.acall("gpt-6-luna", [{"role": "user", "content": word}])).text
""",
    "sdk": """
import openai
client = openai.AsyncOpenAI()
async def task(word):
    messages = [{"role": "user", "content": word}]
    reply = await client.chat.completions.create(model="gpt-6-luna", messages=messages)
    return reply.choices[0].message.content
""",
}
EVALSTAND = """
from evalstand import Case, evaluate
from evalstand.scorers import exact
cases = [Case(id=word, input=word, expected=word) for word in WORDS]
evaluate(name="speed", cases=cases, task=task, scorers=[exact])
"""
PROGRAMS = {
    "evalstand": EVALSTAND,
    "no tool": """
if KIND == "sync":
    assert all(task(word) == word for word in WORDS)
else:
    import asyncio
    waiting = iter(WORDS)
    async def work():
        for word in waiting:
            assert await task(word) == word
    async def main():
        await asyncio.gather(*(work() for _ in range(AT_ONCE)))
    asyncio.run(main())
""",
    "braintrust": """
import braintrust
done = braintrust.Eval(
    "speed", data=[{"input": word, "expected": word} for word in WORDS], task=task, no_send_logs=True,
    scores=[lambda input, output, expected: float(output == expected)], max_concurrency=AT_ONCE,
)
assert [score.score for score in done.summary.scores.values()] == [1] and len(done.results) == len(WORDS)
""",
    "pydantic-evals": """
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import EqualsExpected
cases = [Case(name=word, inputs=word, expected_output=word) for word in WORDS]
dataset = Dataset(name="speed", cases=cases, evaluators=[EqualsExpected()])
done = dataset.evaluate_sync(task, max_concurrency=AT_ONCE, progress=False)
assert done.averages().assertions == 1 and len(done.cases) == len(WORDS)
""",
    "promptfoo": """
import json, os
tests = [{"vars": {"word": word}, "assert": [{"type": "equals", "value": word}]} for word in WORDS]
provider = "echo" if KIND == "sync" else "openai:chat:gpt-6-luna"
with open("promptfooconfig.json", "w") as file:
    json.dump({"prompts": ["{{word}}"], "providers": [provider], "tests": tests}, file)
program = os.environ["PROMPTFOO"]
os.execv(program, [program, "eval", "--no-table", "--no-progress-bar", "--max-concurrency", str(AT_ONCE)])
""",
    "python-evalstand": EVALSTAND,
    "inspect-ai": """
import inspect_ai
from inspect_ai import dataset, model, scorer, solver
@solver.solver
def say_back():
    async def solve(state, generate):
        state.output = model.ModelOutput.from_content("none", state.input_text)
        return state
    return solve
samples = [dataset.Sample(id=word, input=word, target=word) for word in WORDS]
steps, name = (say_back(), None) if KIND == "sync" else (solver.generate(), "openai/gpt-6-luna")
(log,) = inspect_ai.eval(
    inspect_ai.Task(dataset=samples, solver=steps, scorer=scorer.exact()),
    model=name, max_samples=AT_ONCE, max_connections=AT_ONCE, display="none",
)
assert log.results.scores[0].metrics["mean"].value == 1 and log.results.completed_samples == len(WORDS)
""",
    # It scores outputs that are already made, so a plain loop runs the task.
    "deepeval": """
import asyncio, deepeval
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import ExactMatchMetric
from deepeval.test_case import LLMTestCase
waiting, cases = iter(WORDS), []
async def work():
    for word in waiting:
        output = task(word) if KIND == "sync" else await task(word)
        cases.append(LLMTestCase(input=word, actual_output=output, expected_output=word))
async def main():
    await asyncio.gather(*(work() for _ in range(AT_ONCE)))
asyncio.run(main())
done = deepeval.evaluate(
    cases, [ExactMatchMetric()], async_config=AsyncConfig(max_concurrent=AT_ONCE),
    cache_config=CacheConfig(write_cache=False),
    display_config=DisplayConfig(show_indicator=False, print_results=False),
)
assert sum(result.success for result in done.test_results) == len(WORDS)
""",
}
TAKES_NO_FUNCTION = ("promptfoo", "inspect-ai")


def program(tool: str, load: Workload) -> str:
    if tool in TAKES_NO_FUNCTION:
        task = ""
    elif load.task == "client" and PROGRAMS[tool] != EVALSTAND:
        task = TASKS["sdk"]
    else:
        task = TASKS[load.task]
    words = f"WORDS = [f'word{{n}}' for n in range({load.cases})]"
    return f"KIND, AT_ONCE = {load.task!r}, {load.at_once}\n{words}\n{task}\n{PROGRAMS[tool]}"


def time_once(tool: str, load: Workload, env: dict[str, str]) -> Timing:
    is_installed_here = tool in ("evalstand", "no tool", "promptfoo")
    scripts = Path(sys.executable).parent if is_installed_here else INSTALLED / tool / "bin"
    with Folder({"speed_eval.py": program(tool, load)}, env | VARIABLES) as folder:
        folder.env["HOME"] = str(folder.path)
        if PROGRAMS[tool] != EVALSTAND:
            return folder.time(scripts / "python", "speed_eval.py", limit=LIMIT)
        flags = ("-q", "--threshold", 1, "--fail-on-error", "--concurrency", load.at_once)
        return folder.time(scripts / "evalstand", "run", "speed_eval.py", *flags, limit=LIMIT)


def measure(tools: list[str], load: Workload, env: dict[str, str]) -> dict[str, str]:
    """Each tool's median of up to seven runs; fewer where they take over ten seconds together."""
    timings: dict[str, list[Timing]] = {tool: [] for tool in tools}
    cells = {}
    for _ in range(7):
        for tool, taken in timings.items():
            if tool not in cells and sum(it.seconds for it in taken) < 10:
                try:
                    taken.append(time_once(tool, load, env))
                except TimeoutError:
                    cells[tool] = f"over {LIMIT}"
    for tool, taken in timings.items():
        if tool not in cells:
            memory = f" ({max(it.megabytes for it in taken):.0f} MB)" if load.cases >= 100_000 else ""
            cells[tool] = figure(statistics.median(it.seconds for it in taken)) + memory
    return cells


def main() -> None:
    tools = ["evalstand", "no tool", *os.environ.get("PEERS", "").split()]
    print_header("Seconds", *tools)
    with serving(LATENCY) as env:
        for load in WORKLOADS:
            able = [it for it in tools if it not in TAKES_NO_FUNCTION or load.task in ("sync", "client")]
            cells = measure(able, load, env)
            print_row(load.title, *(cells.get(tool, "") for tool in tools))


if __name__ == "__main__":
    main()
