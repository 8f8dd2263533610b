"""Writes the history, the baseline, the bundle and the shards of a folder in tests/formats.

Run it for a new format's folder, once that has the eval and the labels. A released one is never rewritten.
"""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from conftest import Project
from mock_provider import Provider, Reply

folder = Path(sys.argv[1]).resolve()
with tempfile.TemporaryDirectory() as path, Provider() as provider:
    project = Project(Path(path))
    project.env.update(provider.env)
    shutil.copy(folder / "shout_eval.yaml", path)
    provider.script("A", "B", "C", "A", Reply("too long", status=400), "C")
    assert project.run("--concurrency", "1").run["passed"] == 2
    assert project.evalstand("baseline", "save", "last", "--to", folder / "baseline.json").code == 0
    (folder / "run.bundle").write_bytes(project.evalstand("export", "--format", "bundle").out.encode())
    assert project.run("--concurrency", "1").run["errors"] == 1
    with closing(sqlite3.connect(project.path / ".evalstand/history.sqlite")) as history:
        pragmas = ("application_id", "user_version", "journal_mode")
        header = [f"PRAGMA {it} = {history.execute(f'PRAGMA {it}').fetchone()[0]};" for it in pragmas]
        dump = "\n".join([*header, *history.iterdump(), ""])
    provider.answer = lambda request: request.prompt.upper()
    for index in (1, 2):
        file = folder / "shards" / f"evalstand-shard-{index}-of-2.jsonl"
        assert project.run("--shard", f"{index}/2", "--shard-file", file).code == 0
    (folder / "history.sql").write_text(dump.replace(str(project.path.resolve()), ""), encoding="utf-8")
