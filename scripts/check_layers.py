"""Fails if the top-level modules of a crate use one another in a circle. Cargo does that between crates."""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

CRATES = Path(__file__).parent.parent / "crates"


def code_of(file: Path) -> str:
    """Without comments and unit tests, which may use anything."""
    code = re.sub(r"(?m)^\s*//.*", "", file.read_text(encoding="utf-8"))
    return re.sub(r"(?ms)^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}", "", code)


def first_names(path: str) -> list[str]:
    """`a` and `c` of `{a::b, c::{d, e}}`."""
    inner = path.removeprefix("{")
    while re.search(r"\{[^{}]*\}", inner):
        inner = re.sub(r"\{[^{}]*\}", "", inner)
    return re.findall(r"(?:^|,)\s*(\w+)", inner)


def uses_in(source: Path) -> dict[str, set[str]]:
    """The top-level modules that each one uses, also through the names that lib.rs gives them."""
    modules = {entry.stem for entry in source.iterdir()} - {"lib", "main", "tests", "fuzz"}
    homes = {module: module for module in modules}
    for module, names in re.findall(r"use (?:crate::|self::)?(\w+)::([^;]+);", code_of(source / "lib.rs")):
        if module in modules:
            homes.update({name: module for name in re.findall(r"\w+", names) if name not in modules})
    uses: dict[str, set[str]] = {module: set() for module in modules}
    for file in source.rglob("*.rs"):
        parts = file.relative_to(source).with_suffix("").parts
        if parts[0] in modules and not {"tests", "fuzz", "public_data", "testing"} & set(parts):
            root = "crate::|" + "super::" * (len(parts) - (parts[-1] == "mod"))
            paths = re.findall(rf"(?<![:\w$])(?:{root})(\{{[^;]*|\w+)", code_of(file))
            names = (name for path in paths for name in first_names(path))
            uses[parts[0]] |= {homes[name] for name in names if name in homes} - {parts[0]}
    return uses


def main(crates: Path) -> int:
    circles = 0
    for source in sorted(crates.glob("*/src")):
        try:
            TopologicalSorter(uses_in(source)).prepare()
        except CycleError as error:
            circles += 1
            circle = " uses ".join(reversed(error.args[1]))
            print(f"{source.parent.name}: {circle}; move what they share below both")
    return 1 if circles else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]) if sys.argv[1:] else CRATES))
