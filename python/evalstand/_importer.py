"""Imports eval files, each as if its folder's modules were the only ones of their names."""

from __future__ import annotations

import os
import sys
import time
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

from evalstand import _registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from types import ModuleType
    from typing import Any

    from evalstand._eval import Eval

_path_stats = SourceFileLoader.path_stats


def _settled_path_stats(loader: SourceFileLoader, path: str) -> Mapping[str, Any]:
    """Bytecode is trusted by size and by whole seconds, so a quick second edit would go unseen."""
    stats = _path_stats(loader, path)
    if abs(time.time() - stats["mtime"]) < 2:
        raise OSError("too recent to be cached")
    return stats


class _Loader(SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        data = super().get_data(path)
        if path == self.path and data.startswith((b"\xff\xfe", b"\xfe\xff")):
            from evalstand._failure import Described, shown

            raise Described(f"{shown(path)} is in UTF-16, which Python cannot read; save it as UTF-8")
        return data


def _package_of(folder: str) -> tuple[str, list[str]]:
    """The folder above the outermost package around `folder`, and the packages from there down."""
    names: list[str] = []
    while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.basename(folder).isidentifier():
        folder, name = os.path.split(folder)
        names.insert(0, name)
    return folder, names


def _home(spec: ModuleSpec | None) -> str | None:
    """The folder on the path that a top-level module comes from."""
    if not isinstance(spec, ModuleSpec):
        return None
    location = next(iter(spec.submodule_search_locations or ()), spec.origin)
    return location and os.path.dirname(location)


class Importer:
    """Keeps `sys.path` and `sys.modules` right for one folder of evals at a time."""

    def __init__(self, root: str) -> None:
        SourceFileLoader.path_stats = _settled_path_stats  # type: ignore[method-assign, assignment]
        self._root = root
        self._working_folder = os.getcwd()
        self._folder: str | None = None
        self._added: list[str] = []
        self._homes: set[str] = set()
        self._set_aside: dict[str, dict[str | None, dict[str, ModuleType]]] = {}
        self._conftests: dict[str, BaseException | None] = {}

    def evals_in(self, file: str) -> list[Eval]:
        """Imports `file`, after each `conftest.py` above it, as pytest would."""
        for folder in reversed(self.ancestors(os.path.dirname(file))):
            conftest = os.path.join(folder, "conftest.py")
            if conftest not in self._conftests:
                self._conftests[conftest] = None
                try:
                    if os.path.isfile(conftest):
                        self.module(conftest)
                except Exception as error:
                    self._conftests[conftest] = error
            if (failure := self._conftests[conftest]) is not None:
                raise failure
        self.module(file)
        return _registry.declared_in(file)

    def module(self, file: str) -> ModuleType:
        """Imports `file`, unless another eval file already has."""
        folder, stem = os.path.split(file.removesuffix(".py"))
        self.enter(folder)
        packages = _package_of(folder)[1]
        name = ".".join([*packages, stem])
        if packages:
            import_module(".".join(packages))
        loaded = sys.modules.get(name)
        if loaded is not None and getattr(loaded, "__file__", None) == file:
            return loaded
        loader = _Loader(name, file)
        module = type(sys)(name)
        module.__spec__ = ModuleSpec(name, loader, origin=file)
        module.__file__, module.__loader__, module.__package__ = file, loader, ".".join(packages)
        sys.modules.setdefault(name, module)
        _registry.importing.append(file)
        try:
            loader.exec_module(module)
        except BaseException:
            if sys.modules.get(name) is module:
                del sys.modules[name]
            raise
        finally:
            _registry.importing.pop()
        return module

    def enter(self, folder: str) -> None:
        """Makes imports resolve as they should for code in `folder`, also those inside its tasks."""
        if folder == self._folder:
            return
        above_packages, packages = _package_of(folder)
        projects = [it for it in self.ancestors(folder) if self._is_project(it)]
        first = list(dict.fromkeys([above_packages, *projects, self._working_folder, self._root]))
        # A package's own folder goes last, or its `types.py` would stand in for Python's.
        last = [it for it in first if _package_of(it)[1]] + ([folder] if packages else [])
        last += [os.path.join(it, "src") for it in first if os.path.isdir(os.path.join(it, "src"))]
        first = [it for it in first if it not in last]
        self._swap_modules(first + last)
        others = [it for it in sys.path if it not in self._added]
        self._added = [it for it in first + last if it not in others]
        sys.path[:] = dict.fromkeys([*first, *others, *last])
        self._homes.update(first + last)
        self._folder = folder

    def ancestors(self, folder: str) -> list[str]:
        """`folder` and those above it, up to the project's root."""
        folders = [folder]
        while folders[-1].startswith(os.path.join(self._root, "")) and folders[-1] != self._root:
            folders.append(os.path.dirname(folders[-1]))
        return folders

    def _is_project(self, folder: str) -> bool:
        return any(os.path.isfile(os.path.join(folder, name)) for name in ("conftest.py", "pyproject.toml"))

    def _swap_modules(self, path: list[str]) -> None:
        """Sets aside each of the user's modules whose name means another module on `path`."""
        if not self._homes:
            return
        for name, module in list(sys.modules.items()):
            # Reading an attribute would wake a lazily loaded module.
            spec = (
                object.__getattribute__(module, "__dict__").get("__spec__")
                if isinstance(module, type(sys))
                else None
            )
            home = _home(spec) if "." not in name else None
            if home in self._homes and _home(PathFinder.find_spec(name, path)) not in (None, home):
                family = [it for it in list(sys.modules) if it == name or it.startswith(name + ".")]
                self._set_aside.setdefault(name, {})[home] = {it: sys.modules.pop(it) for it in family}
        for name, by_home in self._set_aside.items():
            if name not in sys.modules:
                sys.modules.update(by_home.pop(_home(PathFinder.find_spec(name, path)), {}))
