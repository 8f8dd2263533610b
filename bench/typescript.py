"""Runs one TypeScript eval through evalstand, evalite and braintrust's SDK, in turns.

`make bench` installs the peers, or $NODE_PEERS names a folder that has a project for each. Only evalstand
writes its results to disk: evalite keeps them in memory, and braintrust sends nothing.
Each tool's first run fills its caches of compiled code, and is shown apart.
For model calls evalstand uses its own client, and the peers, which have none, plain `fetch`.
"""

import os
import statistics
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from support.evals import BINARY, FETCH, NODE_VARIABLES, ROOT
from support.folder import Folder, figure, print_header, print_row
from support.server import serving

PEERS = Path(os.environ.get("NODE_PEERS", ROOT / "target/bench/node")).resolve()
LIMIT = 120
DATA = "const data = Array.from({ length: COUNT }, (_, n) => ({ input: `w${n}`, expected: `w${n}` }));\n"
EVALSTAND = """
import { evaluate, llm } from "evalstand";
import { exact } from "evalstand/scorers";
evaluate({ name: "speed", cases: data, task: TASK, scorers: [SCORER] });
"""
OWN_CLIENT = "async (word) => (await llm.call('gpt-6-luna', word)).text"
OWN_SCORER = "({ output, expected }) => Number(output === expected)"
EVALITE = f"""
import {{ evalite }} from "evalite";
const scorers = [{{ name: "exact", scorer: {OWN_SCORER} }}];
evalite("speed", {{ data, task: TASK, scorers }});
"""
EVALITE_SETTINGS = """
import { createInMemoryStorage } from "evalite/in-memory-storage";
export default { storage: createInMemoryStorage, maxConcurrency: AT_ONCE, hideTable: true };
"""
BRAINTRUST = f"""
import {{ Eval }} from "braintrust";
const options = {{ data, task: TASK, scores: [{OWN_SCORER}], maxConcurrency: AT_ONCE }};
"""
AS_LIBRARY = """
const done = await Eval("speed", options, { noSendLogs: true });
if (done.results.length !== data.length || Object.values(done.summary.scores)[0].score !== 1) process.exit(1);
"""
RUN = ["run", "-q", "--threshold", "1", "--concurrency", "AT_ONCE"]
LAUNCHER = ["node", "node_modules/evalstand/dist/command.js", *RUN]
FILE, BUILT_IN = "speed.eval.ts", EVALSTAND.replace("SCORER", "exact()")
BRAINTRUST_COMMAND = ["node", "node_modules/braintrust/dist/cli.js", "eval", "--no-send-logs", FILE]
# Each tool's package, its eval file, and its command.
TOOLS = {
    "evalstand": ("evalstand", FILE, BUILT_IN, LAUNCHER),
    "with a scorer of one's own": ("evalstand", FILE, EVALSTAND.replace("SCORER", OWN_SCORER), LAUNCHER),
    "the plain binary": ("evalstand", FILE, BUILT_IN, [BINARY, *RUN]),
    "braintrust eval": ("braintrust", FILE, BRAINTRUST + 'Eval("speed", options);', BRAINTRUST_COMMAND),
    "braintrust in a script": ("braintrust", "speed.mjs", BRAINTRUST + AS_LIBRARY, ["node", "speed.mjs"]),
    "evalite": ("evalite", FILE, EVALITE, ["node", "node_modules/evalite/dist/bin.js", "--threshold=100"]),
}


@dataclass(frozen=True)
class Workload:
    count: int
    at_once: int = 8
    calls_model: bool = False

    def fill(self, text: str, package: str) -> str:
        task = "async (word) => word"
        if self.calls_model:
            task = OWN_CLIENT if package == "evalstand" else FETCH
        return (
            text.replace("COUNT", str(self.count)).replace("AT_ONCE", str(self.at_once)).replace("TASK", task)
        )


def project(package: str, file: str, text: str, load: Workload, env: dict[str, str]) -> Folder:
    files = {"package.json": '{"type": "module"}', file: load.fill(DATA + text, package)}
    folder = Folder(files, env | NODE_VARIABLES)
    folder.env["HOME"] = folder.env["TMPDIR"] = str(folder.path)
    (modules := folder.path / "node_modules").mkdir()
    if package == "evalstand":
        (modules / package).symlink_to(ROOT / "typescript")
    else:
        for installed in (PEERS / package / "node_modules").glob("[!.]*"):
            (modules / installed.name).symlink_to(installed)
    if package == "evalite":
        folder.write("evalite.config.ts", load.fill(EVALITE_SETTINGS, package))
    return folder


def measure(load: Workload, env: dict[str, str]) -> dict[str, list[float]]:
    """Each tool's first run and up to seven more; fewer where those take over ten seconds together."""
    taken: dict[str, list[float]] = {tool: [] for tool in TOOLS}
    with ExitStack() as stack:
        folders = {
            tool: stack.enter_context(project(package, file, text, load, env))
            for tool, (package, file, text, _) in TOOLS.items()
        }
        for _ in range(8):
            for tool, seconds in taken.items():
                if sum(seconds[1:]) < 10 and LIMIT not in seconds:
                    command = [word.replace("AT_ONCE", str(load.at_once)) for word in TOOLS[tool][3]]
                    try:
                        seconds.append(folders[tool].time(*command, limit=LIMIT).seconds)
                    except TimeoutError:
                        seconds.append(LIMIT)
    return taken


def shown(seconds: list[float]) -> str:
    return f"over {LIMIT}" if LIMIT in seconds or not seconds else figure(statistics.median(seconds))


def main() -> None:
    print_header("Seconds", *TOOLS)
    for count in map(int, sys.argv[1:] or [2, 10_000]):
        taken = measure(Workload(count), {}).values()
        print_row(f"{count:,} cases", *(shown(it[1:]) for it in taken))
        print_row(f"{count:,} cases, first run", *(shown(it[:1]) for it in taken))
    with serving(0.1) as env:
        count = int(sys.argv[-1]) if sys.argv[1:] else 5_000
        taken = measure(Workload(count, 256, calls_model=True), env).values()
        print_row(f"{count:,} model calls of 100 ms, 256 at once", *(shown(it[1:]) for it in taken))


if __name__ == "__main__":
    main()
