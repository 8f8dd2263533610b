"""Finds the code that an eval's task and its scorers are made of, so that `--resume` can tell what changed.

The eval file is read statement by statement, since it holds both. Other modules count as a whole.
"""

from __future__ import annotations

import _ast
import functools
import os
import sys

from evalstand._reads import READS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from evalstand._eval import Eval

    Texts = dict[str, str]

_NOT_THE_TASK = frozenset({"name", "cases", "scorers", "repeat", "columns", "gate", "metadata"})
_DEFINITIONS = (_ast.FunctionDef, _ast.AsyncFunctionDef, _ast.ClassDef)
_LARGEST_DATA = 10_000_000
_SHORTEST_KEY = 20
_IMPORTS = (_ast.Import, _ast.ImportFrom)


def sources(declared: Eval, root: str) -> tuple[Texts, Texts]:
    """The code of the task and that of the scorers, each by its file's path from `root`."""
    file = _eval_file(declared.file)
    declaration = [it for it in file.statements if it.lineno <= declared.line <= it.end_lineno]
    task = _Reach(file, declaration + file.effects, _NOT_THE_TASK)
    scorers = _Reach(file, declaration, _NOT_THE_TASK - {"scorers"} | {"task", "variants"})
    # An import that nothing seems to use may still change what the task does.
    unused = [it for name, its in file.imports.items() if name not in scorers.names for it in its]
    project = _Project(root)
    task_files = project.closure([*task.imports, *unused], declared.file, _home(declared.task))
    scorer_files = project.closure(scorers.imports, declared.file, *map(_home, declared.scorers))
    task_texts = {it: _without(declared.scorers, it) for it in task_files}
    task_texts[declared.file] = task.text()
    task_texts.update(project.data(task_files, declared.file, task.lines))
    scorer_texts = {**{it: _read(it) for it in scorer_files}, declared.file: scorers.text()}
    scorer_texts.update(project.data(scorer_files, declared.file, scorers.lines))

    def shown(texts: Texts) -> Texts:
        return {path.removeprefix(root + os.sep).replace(os.sep, "/"): text for path, text in texts.items()}

    return shown(task_texts), shown(scorer_texts)


@functools.cache
def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return file.read().decode(errors="replace").removeprefix("\ufeff")
    except OSError:
        return ""


def _data(path: str) -> str:
    """A large file counts by its size. So does a pipe or a file of /proc, which has none."""
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    return _read(path) if 0 < size <= _LARGEST_DATA else f"{size} bytes"


def _is_key(text: str) -> bool:
    """Whether it is one long word. A run that stopped when its key expired must go on with a new one."""
    return (
        len(text) >= _SHORTEST_KEY and text.isascii() and all(it.isalnum() or it in "-_.=+/" for it in text)
    )


def _parse(text: str) -> list[Any]:
    # An odd escape has had its warning, when the file was imported.
    if "\\" in text:
        import warnings

        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return _statements(text)
    return _statements(text)


def _statements(text: str) -> list[Any]:
    try:
        tree: Any = compile(text, "<string>", "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return []
    return list(tree.body)


class _File:
    """The top-level statements of an eval file, by the names that they bind."""

    def __init__(self, path: str) -> None:
        self.statements = _parse(_read(path))
        self.binding: dict[str, list[Any]] = {}
        self.imports: dict[str, list[str]] = {}
        self.effects: list[Any] = []
        for statement in self.statements:
            self._add(statement)

    def _add(self, statement: Any) -> None:
        targets = getattr(statement, "targets", None) or [getattr(statement, "target", None)]
        if isinstance(statement, _IMPORTS):
            for name, module in _imported(statement):
                self.imports.setdefault(name, []).append(module)
        elif isinstance(statement, _DEFINITIONS):
            self.binding.setdefault(statement.name, []).append(statement)
            # A decorator may register the function, say as a tool or a route.
            if any(getattr(it, "id", "") != "scorer" for it in statement.decorator_list):
                self.effects.append(statement)
        elif all(isinstance(it, _ast.Name) for it in targets) and not hasattr(statement, "body"):
            for target in targets:
                self.binding.setdefault(target.id, []).append(statement)
        elif not _is_inert(statement):
            self.effects.append(statement)


_eval_file = functools.cache(_File)


def _is_inert(statement: Any) -> bool:
    """Whether it is a docstring, or declares an eval."""
    value = statement.value if isinstance(statement, _ast.Expr) else None
    return isinstance(value, _ast.Constant) or _declares(value)


def _declares(node: Any) -> bool:
    return isinstance(node, _ast.Call) and {"cases", "scorers"} <= {it.arg for it in node.keywords}


def _imported(statement: Any) -> Iterator[tuple[str, str]]:
    """Each name that an import binds, with the dotted path of what it is bound to."""
    is_from = isinstance(statement, _ast.ImportFrom)
    package = "." * statement.level + (statement.module + "." if statement.module else "") if is_from else ""
    return ((it.asname or it.name.partition(".")[0], package + it.name) for it in statement.names)


class _Reach:
    """The statements that `start` needs, leaving out the `ignored` arguments of `evaluate`."""

    def __init__(self, file: _File, start: list[Any], ignored: frozenset[str]) -> None:
        self.names: set[str] = set()
        self.lines: set[int] = set()
        self.imports: list[str] = list(file.imports.get("*", ()))
        self._words: list[str] = []
        pending: list[Any] = list(start)
        while pending:
            node = pending.pop()
            if isinstance(node, list):
                self._words.append(str(len(node)))
                pending += node
            elif not isinstance(node, _ast.AST):
                self._words.append(hex(node) if type(node) is int else ascii(node))
            elif _declares(node):
                pending += [it for it in node.keywords if it.arg not in ignored]  # type: ignore[attr-defined]
            else:
                self._words.append(type(node).__name__)
                if isinstance(node, (_ast.expr, *_DEFINITIONS)):
                    self.lines.update((node.lineno, node.end_lineno or 0))
                pending += [getattr(node, field, None) for field in node._fields]
                if isinstance(node, _IMPORTS):
                    self.imports += [module for _, module in _imported(node)]
                elif isinstance(node, _ast.Name) and node.id not in self.names:
                    self.names.add(node.id)
                    self.imports += file.imports.get(node.id, ())
                    pending += file.binding.get(node.id, ())

    def text(self) -> str:
        """Changes with the code, but not with its comments or layout."""
        return " ".join(self._words + self.imports)


class _Project:
    """Finds the project's own modules without importing them."""

    def __init__(self, root: str) -> None:
        self._inside = os.path.join(root, "")
        self._folders = [it for it in sys.path if self._owns(os.path.join(it, ""))]

    def closure(self, modules: Iterable[str], importer: str, *files: str) -> set[str]:
        """The project's files among `files` and `modules`, and all that those import."""
        pending = [*filter(self._owns, files), *(it for name in modules for it in self._find(name, importer))]
        found = {importer}
        while pending:
            if (file := pending.pop()) not in found:
                found.add(file)
                pending += [it for name in _imports_in(file) for it in self._find(name, file)]
        return found - {importer}

    def data(self, modules: set[str], eval_file: str, lines: set[int]) -> Texts:
        """The files that were read at the import of `modules`, or by these lines of the eval file."""
        texts = {
            file: _data(file)
            for file, opener, module, line in list(READS)
            if (module in modules or (module == eval_file and line in lines))
            and (self._owns(file) or self._owns(opener))
            and not (
                os.sep + "." in os.sep + file.removeprefix(self._inside) or file.endswith((".env", ".py"))
            )
        }
        return {file: text for file, text in texts.items() if not _is_key(text.strip())}

    def _owns(self, path: str) -> bool:
        is_library = "site-packages" in path or path.startswith(os.path.dirname(os.__file__))
        return path.startswith(self._inside) and not is_library and not path.startswith(_OURS)

    def _find(self, name: str, importer: str) -> Iterator[str]:
        """The module's file, and those of the packages around it."""
        folders, level = self._folders, len(name) - len(name.lstrip("."))
        if level:
            folders = [os.path.normpath(os.path.join(importer, *[os.pardir] * level))]
        for path in folders:
            for part in name.lstrip(".").split("."):
                path = os.path.join(path, part)
                files = (path + ".py", os.path.join(path, "__init__.py"))
                yield from filter(self._owns, filter(_is_file, files))
                if not _is_folder(path):
                    break


_OURS = os.path.dirname(__file__) + os.sep
_is_file, _is_folder = functools.cache(os.path.isfile), functools.cache(os.path.isdir)


@functools.cache
def _imports_in(file: str) -> list[str]:
    """Parses only the import lines: all of a large application would take longer than importing it."""
    modules: list[str] = []
    lines = iter(_read(file).splitlines())
    for line in lines:
        if "import " in line and (line := line.partition("#")[0].strip()).startswith(("import ", "from ")):
            while ("(" in line and ")" not in line) or line.endswith("\\"):
                line = line.removesuffix("\\") + " " + next(lines, ")").partition("#")[0].strip()
            modules += [name for it in _parse(line) if isinstance(it, _IMPORTS) for _, name in _imported(it)]
    return modules


def _function(code: Any) -> Any:
    while isinstance(code, functools.partial):
        code = code.func
    return code if hasattr(code, "__code__") else type(code).__call__


def _home(code: Any) -> str:
    return str(getattr(getattr(_function(code), "__code__", None), "co_filename", ""))


def _without(scorers: list[Any], file: str) -> str:
    """The text of `file`, less the bodies of the scorers that it defines and does not use itself."""
    lines = _read(file).splitlines()
    for code in (_function(it).__code__ for it in scorers if _home(it) == file):
        if code.co_name.isidentifier() and _read(file).count(code.co_name) == 1:
            last = max(line or 0 for _, _, line in code.co_lines())
            lines[code.co_firstlineno : last] = [""] * len(lines[code.co_firstlineno : last])
    return "\n".join(filter(None, lines))
