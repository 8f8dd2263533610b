"""The manual's flags and links, and `--help`. Its code runs in test_docs_blocks.py."""

import re
import runpy

from conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    """The language, the file's name if the fence gives one, and the text of each code block."""
    return re.findall(r"^```(\w*)\S* ?([^\n]*)\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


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
    for page in set(PAGES) - {ROOT / "CONTRIBUTING.md"}:  # Its flags may be hidden from the help.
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


def test_every_script_and_test_that_the_manual_names_exists():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = re.findall(r"\b(?:bench|scripts|tests)/[\w/]+\.py", text)
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_generated_tables_are_current():
    filled = runpy.run_path(str(ROOT / "scripts/write_reference.py"))["filled"]
    pages = [text for page in PAGES if "<!-- generated" in (text := page.read_text("utf-8"))]
    assert len(pages) == 3
    assert [filled(text) for text in pages] == pages, "run `python scripts/write_reference.py`"


def test_the_readme_links_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page for page in PAGES[1:] if f"({page.relative_to(ROOT).as_posix()})" not in readme] == []


def test_completions_name_the_commands(project):
    assert "baseline" in project.evalstand("completions", "bash").out


def test_no_project_is_left_with_the_real_address_of_a_provider(project):
    table = (ROOT / "crates/evalstand-llm/src/providers.rs").read_text("utf-8")
    variables = re.findall(r'&\["(\w+_(?:BASE_URL|ENDPOINT))"', table)
    assert len(variables) >= table.count("hosted(") - table.count("fn hosted(") > 0
    assert [it for it in variables if not project.env.get(it, "").startswith("http://127.0.0.1:")] == []
    assert [it for it in project.env if it.endswith("_API_KEY") and it[:-8] + "_BASE_URL" in variables] == []
