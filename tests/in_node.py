"""A throwaway project in which the npm package of this checkout is installed."""

import shutil
import sys
import textwrap

import pytest
from conftest import ROOT

PACKAGE = ROOT / "typescript"
BINARY = ROOT / "target/debug" / ("evalstand.exe" if sys.platform == "win32" else "evalstand")
PRELUDE = """\
import { conversation, dataset, evaluate, llm, Score, trace } from "evalstand";
import * as s from "evalstand/scorers";
const named = (...ids: string[]) => ids.map((id) => ({ id, input: id, expected: id }));
const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
"""


class NodeProject:
    """`project`, with the plain binary for its command."""

    def __init__(self, project):
        if not shutil.which("node") or not (PACKAGE / "dist").exists():
            pytest.skip("the TypeScript tests need Node, and `make typescript`")
        self.project, self.path, self.write, self.env = project, project.path, project.write, project.env
        self.install("evalstand", PACKAGE)

    def install(self, name, source=None):
        link = self.path / "node_modules" / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(source or PACKAGE / "node_modules" / name)

    def eval(self, text, name="a.eval.ts"):
        """Writes an eval file. Its first four lines import and define the usual names."""
        return self.write(name, PRELUDE + textwrap.dedent(text).lstrip("\n"))

    def evalstand(self, *arguments, **keywords):
        return self.project.call(BINARY, *arguments, **keywords)

    def run(self, *arguments, **keywords):
        return self.evalstand("run", "--output", "json", *arguments, **keywords)

    def results(self, run="last"):
        """By the ids of their cases."""
        return {it["case_id"]: it for it in self.project.results(run)}
