"""Fills the manual's tables that come from the code: `python scripts/write_reference.py`, after a build."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from evalstand import _native

DOCS = Path(__file__).parent.parent / "docs"
DEFINITIONS = json.loads((DOCS / "evalstand.schema.json").read_text("utf-8"))["definitions"]
Rows = Iterator[tuple[str, str]]


def settings() -> Rows:
    yield "Setting", "Meaning"
    for name, value, meaning in _native.setting_flags():
        yield f"`{name.replace('-', '_')}`" + (f" `{value}`" if value else ""), meaning


def scorers() -> Rows:
    yield "Scorer", "What it measures"
    named = next(it for it in DEFINITIONS["Scorer"]["anyOf"] if it.get("maxProperties") == 1)
    for name, scorer in named["properties"].items():
        # The judges share their settings, which their own page explains.
        own = [it for it in scorer.get("properties", {}) if it != "expected"]
        shown = f"({', '.join(own)})" if own and "model" not in own else ""
        yield f"`{name}{shown}`", scorer["description"]


def gate() -> Rows:
    yield "Rule", "Meaning"
    for name, rule in DEFINITIONS["Gate"]["properties"].items():
        yield f"`{name}`", rule["description"]


def table(rows: Rows) -> str:
    head, *body = ("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |\n" for row in rows)
    return head + "|---|---|\n" + "".join(body)


def filled(page: str) -> str:
    tables = {it.__name__: it for it in (settings, scorers, gate)}
    marked = r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)"
    return re.sub(marked, lambda it: f"{it[1]}\n{table(tables[it[2]]())}\n{it[3]}", page, flags=re.S)


if __name__ == "__main__":
    for file in DOCS.glob("reference/*.md"):
        file.write_text(filled(file.read_text("utf-8")), "utf-8", newline="\n")
