"""The manual and `--help`, against the real product."""

import re

import pytest
from conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.name}:{number}")
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.S | re.M), 1
    )
]


def helps(project, *command):
    """The help of a command and of each one under it."""
    text = project.evalstand(*command, "--help").out
    listed = re.findall(r"^  (\w+)", text.partition("Commands:\n")[2].partition("\n\n")[0], re.M)
    found = {command: text}
    for name in set(listed) - {"help"}:
        found |= helps(project, *command, name)
    return found


def test_every_help_has_an_example_and_every_documented_flag_exists(project):
    found = helps(project)
    assert [command for command, text in found.items() if "Example" not in text] == []
    checked = 0
    for page in PAGES:
        for words, rest in re.findall(
            r"evalstand ((?:baseline |dataset )?\w+)([^`|&#\n]*)", page.read_text("utf-8")
        ):
            for flag in re.findall(r" (--[a-z-]+)", rest) if tuple(words.split()) in found else []:
                assert flag in found[tuple(words.split())], f"{page.name}: evalstand {words} {flag}"
                checked += 1
    assert checked > 20


def test_every_link_leads_to_a_file_and_a_heading():
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", it).lower().replace(" ", "-") for it in headings], (
                page.name
            )


@pytest.mark.parametrize("code", EXAMPLES)
def test_each_python_example_runs(project, provider, code):
    project.write("tickets.csv", "Key,Ticket,Reply,category\nwindow,When?,30 days,policy\n")
    project.write("tone.yaml", "name: tone\ndescription: Courtesy.\nlevels: {1: Rude., 5: Courteous.}")
    project.write("manual_eval.py", code)
    done = project.python("manual_eval.py")
    assert done.code == 0, done


def test_completions_name_the_commands(project):
    assert "baseline" in project.evalstand("completions", "bash").out
