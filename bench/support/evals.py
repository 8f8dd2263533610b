"""One eval, a `Load`, written for each interface and timed through it."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from support.folder import Folder, figure, json_lines

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("EVALSTAND_BINARY", str(ROOT / "target/release/evalstand"))
# With extra certificates named, every start of Node parses its whole store, which is no tool's own cost.
NODE_VARIABLES = {"EVALSTAND_BINARY": BINARY, "DO_NOT_TRACK": "1", "NODE_EXTRA_CA_CERTS": ""}


@dataclass(frozen=True)
class Load:
    rows: list[dict]
    task: str = "echo"
    count: int = 0
    """Of the task's spans, tools, exceptions or variants."""
    scorers: list[tuple[str, dict]] = field(default_factory=lambda: [("exact", {})])
    settings: dict[str, object] = field(default_factory=dict)
    files: int = 1
    exit: int = 0
    shows: Callable[[list[dict]], bool] | None = None
    """Whether the stored runs are what was to be timed. By default, every case must have passed."""


def echoed(inputs: Iterable[object], **columns: object) -> list[dict]:
    return [{"input": it, "expected": it, "category": n % 10, **columns} for n, it in enumerate(inputs)]


PYTHON = """
from evalstand import evaluate, scorers, trace
COUNT, options = {count}, dict()
{task}
chosen = [getattr(scorers, name)(**it) if it else getattr(scorers, name) for name, it in {scorers}]
echo = evaluate(name="echo{number}", cases="cases.jsonl", task=task, scorers=chosen, **options)
"""
PYTHON_TASKS = {
    "echo": """
def task(value):
    for _ in range(COUNT):
        with trace("step"):
            pass
    return value
""",
    "model": """
from evalstand import llm
async def task(value): return (await llm.acall("gpt-6-luna", value)).text
""",
    "agent": """
def task(value):
    for n in range(COUNT):
        with trace("find", kind="tool", input={"order": n}) as span:
            span.output = value
    return value
""",
    "fixture": """
import contextlib
options["fixture"] = lambda case: contextlib.nullcontext(case.input)
def task(value, fixture): return fixture
""",
    "chat": """
from evalstand import conversation
task = conversation(lambda messages: messages[-1]["content"])
""",
    "variants": """
options["variants"] = {f"v{n}": {"n": n} for n in range(COUNT)}
def task(answers, n): return answers[n]
""",
    "sdk": """
import openai
client = openai.AsyncOpenAI()
async def task(text):
    messages = [{"role": "user", "content": text}]
    reply = await client.chat.completions.create(model="gpt-6-luna", messages=messages)
    return reply.choices[0].message.content
""",
    "otel": """
from opentelemetry.sdk.trace import TracerProvider
tracer = TracerProvider().get_tracer("shop")
def task(value):
    for n in range(COUNT):
        about = {"operation.name": "execute_tool", "tool.name": "find", "tool.call.result": value}
        about["tool.call.arguments"] = '{"order": %d}' % n
        tracer.start_span("find", attributes={f"gen_ai.{key}": it for key, it in about.items()}).end()
    return value
""",
}
SCRIPT = "import e0_eval; assert e0_eval.echo.run().exit_code == 0"
TYPESCRIPT = """
import {{ conversation, evaluate, llm, trace }} from "evalstand";
import * as scorers from "evalstand/scorers";
const numbers = [...Array({count}).keys()];
const chosen = {scorers}.map(([name, settings]) => scorers[name](settings));
evaluate({{ name: "echo{number}", cases: "cases.jsonl", scorers: chosen, {task} }});
"""
FETCH = """async (content) => {
  const body = JSON.stringify({ model: "gpt-6-luna", messages: [{ role: "user", content }] });
  const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, { method: "POST", body });
  return (await reply.json()).choices[0].message.content;
}"""
TYPESCRIPT_TASKS = {
    "echo": "task(value) { for (const _ of numbers) trace('step', () => {}); return value; }",
    "model": "task: async (value) => (await llm.call('gpt-6-luna', value)).text",
    "agent": """task(value) {
      for (const order of numbers) trace("find", { kind: "tool", input: { order } }, () => value);
      return value;
    }""",
    "fixture": "*fixture({ input }) { yield input; }, task: (_, { fixture }) => fixture",
    "chat": "task: conversation((_, { message }) => message)",
    "variants": """variants: Object.fromEntries(numbers.map((n) => [`v${n}`, { n }])),
      task: (answers, { n }) => answers[n]""",
    "sdk": f"task: {FETCH}",
}
RUST_TASKS = ("echo", "model", "agent", "fixture", "chat", "variants")
YAML_TASKS = {
    "YAML: model": {"model": "gpt-6-luna", "prompt": "{{ input }}"},
    "YAML: HTTP": {"http": {"url": "${ECHO_URL}", "body": {"said": "{{ input }}"}, "output": "$.said"}},
    "YAML: command": {"command": ["cat"]},
}


def yaml_keys(interface: str, load: Load) -> dict | None:
    if load.task == "echo" and not load.count:
        return {"task": YAML_TASKS[interface]}
    model = {"model": "gpt-6-luna"}
    variants = {f"v{n}": {"n": n} for n in range(load.count)}
    of_model = {
        "model": {"task": model},
        "chat": {"task": model, "conversation": {}},
        "variants": {"task": model | {"prompt": "{{ input[n] }}"}, "variants": variants},
    }
    return of_model.get(load.task) if interface == "YAML: model" else None


def prepare(folder: Folder, interface: str, load: Load) -> list[object] | None:
    """Writes the eval, and returns the command that runs it, if the interface can express it."""

    def write(suffix: str, template: str, task: str, scorers: object) -> None:
        for n in range(load.files):
            text = template.format(number=n, task=task, count=load.count, scorers=scorers)
            folder.write(f"e{n}_eval.{suffix}", text)

    if interface in YAML_TASKS:
        if not (keys := yaml_keys(interface, load)):
            return None
        spec = {"cases": "cases.jsonl", "scorers": [{name: it} for name, it in load.scorers], **keys}
        for n in range(load.files):
            folder.write(f"e{n}_eval.yaml", json.dumps({"name": f"echo{n}", **spec}))
        return [BINARY, "run", "-q"]
    if interface == "Rust":
        folder.env |= {"TASK": load.task, "COUNT": str(load.count), "SCORERS": json.dumps(load.scorers)}
        is_able = load.task in RUST_TASKS and load.files == 1 and load.settings.get("baseline") != "git:HEAD"
        return [ROOT / "target/release/examples/echo"] if is_able else None
    if interface == "TypeScript":
        if load.task not in TYPESCRIPT_TASKS:
            return None
        write("ts", TYPESCRIPT, TYPESCRIPT_TASKS[load.task], json.dumps(load.scorers))
        folder.write("package.json", '{"type": "module"}')
        (folder.path / "node_modules").mkdir()
        (folder.path / "node_modules/evalstand").symlink_to(ROOT / "typescript")
        return [BINARY, "run", "-q"]
    write("py", PYTHON, PYTHON_TASKS[load.task], load.scorers)
    if interface == "`.run()`":
        return None if load.files > 1 else [sys.executable, "-c", SCRIPT]
    if interface == "pytest":
        return [sys.executable, "-m", "pytest", "-q", "--tb=no"]
    return ["evalstand", "run", "-q"]


def make_baseline(folder: Folder, command: list[object], baseline: object) -> None:
    if baseline == "git:HEAD":
        folder.write(".gitignore", "node_modules\n__pycache__\n")
        commit = "git -c user.name=bench -c user.email=bench@example.com commit -qm old"
        folder.time("sh", "-c", f"git init -q && git add . && {commit}")
    elif baseline == "baseline.json":
        folder.time(*command, exits=(0, 1))
        folder.time("evalstand", "baseline", "save", "last", "--to", baseline)
        shutil.rmtree(folder.path / ".evalstand")


def seconds(interface: str, load: Load, env: dict[str, str], enough: float = 3) -> str:
    """The quickest of three runs, or of as many as take `enough` seconds, each with an empty history."""
    with Folder({"cases.jsonl": json_lines(load.rows)}, env | NODE_VARIABLES) as folder:
        if not (command := prepare(folder, interface, load)):
            return ""
        make_baseline(folder, command, load.settings.get("baseline"))
        folder.env |= {f"EVALSTAND_{name.upper()}": str(it) for name, it in load.settings.items()}
        taken: list[float] = []
        while len(taken) < 3 and sum(taken) < enough:
            taken.append(folder.time(*command, exits=[load.exit]).seconds)
            runs = folder.time("evalstand", "history", "--limit", 1000, "--output", "json").runs
            has_passed = sum(run["passed"] for run in runs) == len(load.rows) * load.files
            assert load.shows(runs) if load.shows else has_passed, (interface, json.dumps(runs)[:3000])
            shutil.rmtree(folder.path / ".evalstand")
        return figure(min(taken))
