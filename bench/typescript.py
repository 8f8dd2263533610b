"""Runs one TypeScript eval through evalstand, evalite and braintrust's SDK, in turns.

`make bench` installs the peers, or $NODE_PEERS names a folder that has a project for each. Only evalstand
writes its results to disk: evalite keeps them in memory, and braintrust sends nothing.
Each tool's first run fills its caches of compiled code, and is shown apart.
"""

import os
import statistics
import sys
from contextlib import ExitStack
from pathlib import Path

from support.folder import Folder, figure, print_header, print_row

ROOT = Path(__file__).resolve().parent.parent
PEERS = Path(os.environ.get("NODE_PEERS", ROOT / "target/bench/node")).resolve()
BINARY = os.environ.get("EVALSTAND_BINARY", str(ROOT / "target/release/evalstand"))
# With extra certificates named, every start of Node parses its whole store, which is no tool's own cost.
VARIABLES = {"EVALSTAND_BINARY": BINARY, "DO_NOT_TRACK": "1", "NODE_EXTRA_CA_CERTS": ""}
LIMIT = 120
DATA = "const data = Array.from({ length: COUNT }, (_, n) => ({ input: `w${n}`, expected: `w${n}` }));\n"
EVALSTAND = """
import { evaluate } from "evalstand";
import { exact } from "evalstand/scorers";
evaluate({ name: "speed", cases: data, task: async (word: string) => word, scorers: [SCORER] });
"""
OWN_SCORER = "({ output, expected }) => Number(output === expected)"
EVALITE = f"""
import {{ evalite }} from "evalite";
const scorers = [{{ name: "exact", scorer: {OWN_SCORER} }}];
evalite("speed", {{ data, task: async (word: string) => word, scorers }});
"""
EVALITE_SETTINGS = """
import { createInMemoryStorage } from "evalite/in-memory-storage";
export default { storage: createInMemoryStorage, maxConcurrency: 8, hideTable: true };
"""
BRAINTRUST = f"""
import {{ Eval }} from "braintrust";
const options = {{ data, task: async (word) => word, scores: [{OWN_SCORER}], maxConcurrency: 8 }};
"""
AS_LIBRARY = """
const done = await Eval("speed", options, { noSendLogs: true });
if (done.results.length !== data.length || Object.values(done.summary.scores)[0].score !== 1) process.exit(1);
"""
RUN = ["run", "-q", "--threshold", "1", "--concurrency", "8"]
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


def project(package: str, file: str, text: str) -> Folder:
    folder = Folder({"package.json": '{"type": "module"}', file: text}, VARIABLES)
    folder.env["HOME"] = folder.env["TMPDIR"] = str(folder.path)
    (modules := folder.path / "node_modules").mkdir()
    if package == "evalstand":
        (modules / package).symlink_to(ROOT / "typescript")
    else:
        for installed in (PEERS / package / "node_modules").glob("[!.]*"):
            (modules / installed.name).symlink_to(installed)
    if package == "evalite":
        folder.write("evalite.config.ts", EVALITE_SETTINGS)
    return folder


def measure(count: int) -> dict[str, list[float]]:
    """Each tool's first run and up to seven more; fewer where those take over ten seconds together."""
    taken: dict[str, list[float]] = {tool: [] for tool in TOOLS}
    with ExitStack() as stack:
        folders = {
            tool: stack.enter_context(project(package, file, DATA.replace("COUNT", str(count)) + text))
            for tool, (package, file, text, _) in TOOLS.items()
        }
        for _ in range(8):
            for tool, seconds in taken.items():
                if sum(seconds[1:]) < 10 and LIMIT not in seconds:
                    try:
                        seconds.append(folders[tool].time(*TOOLS[tool][3], limit=LIMIT).seconds)
                    except TimeoutError:
                        seconds.append(LIMIT)
    return taken


def shown(seconds: list[float]) -> str:
    return f"over {LIMIT}" if LIMIT in seconds or not seconds else figure(statistics.median(seconds))


def main() -> None:
    print_header("Seconds", *TOOLS)
    for count in map(int, sys.argv[1:] or [2, 10_000]):
        taken = measure(count).values()
        print_row(f"{count:,} cases", *(shown(it[1:]) for it in taken))
        print_row(f"{count:,} cases, first run", *(shown(it[:1]) for it in taken))


if __name__ == "__main__":
    main()
