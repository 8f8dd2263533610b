"""The tutorial and the guides' examples, followed from top to bottom, with what they print checked.

A block whose fence names a file is saved under that name, or edits it if it is a diff. In a `console` block,
`$ ` starts a command, and `...` stands for any lines of its output.
"""

import os
import re
import shutil
from pathlib import Path

import pytest
from conftest import EVALSTAND
from in_node import BINARY, NodeProject
from test_docs import PAGES, blocks

WALKS = [page for page in PAGES if any(language == "console" for language, _, _ in blocks(page))]


def steady(text):
    """Without what differs from run to run: ids, times, and the padding that follows from them."""
    text = re.sub(r"(?<=run )\w{8}\b|(?<=\()\w{8}(?=\))", "ID", text)
    text = re.sub(r"\b[\d.]+ m?s\b", "TIME", text)
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())


def shows(shown, printed):
    lines = steady(shown).splitlines(keepends=True)
    return re.fullmatch(
        "".join("(.*\n)*" if it == "...\n" else re.escape(it) for it in lines), steady(printed)
    )


def test_an_output_may_differ_only_in_ids_times_and_lines_left_out():
    shown = "faq  run hpvq0gm9 · 63 ms\n...\n7 passed\n"
    assert shows(shown, "faq  run e90b8e8y · 1.2 s\nmore\n  7 passed\n")
    assert not shows(shown, "faq  run e90b8e8y · 1.2 s\n6 passed\n")
    assert not shows(shown, "faq  run e90b8e8y · 1.2 s\n7 passed\nmore\n")


def edit(file, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(it[1:] for it in lines if it[0] != sign) for sign in "+-")
    assert file.read_text("utf-8").count(old) == 1
    file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")


@pytest.mark.skipif(not shutil.which("sh"), reason="sh is not installed")
@pytest.mark.parametrize("page", WALKS, ids=lambda page: page.name)
def test_a_reader_sees_what_the_page_shows(project, page):
    path, code = f"{Path(EVALSTAND).parent}{os.pathsep}{project.env['PATH']}", 0
    for language, name, text in blocks(page):
        if language == "ts" and name:
            NodeProject(project)
        if language == "diff":
            edit(project.path / name, text)
        elif name:
            project.write(name, text)
        elif language == "console":
            for step in re.split(r"^\$ ", text, flags=re.M)[1:]:
                command, _, shown = step.partition("\n")
                command = command.replace("npx evalstand", f"'{BINARY}'")
                done = project.call("sh", "-c", f"(exit {code}); {command}", env={"PATH": path})
                code = done.code
                assert shows(shown, done.out) and code != 4, (command, done)
