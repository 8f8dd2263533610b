"""`when_imported`: hooks a library that is imported, or that comes later, and imports none itself."""

from __future__ import annotations

import sys

from evalstand._scope import HOOKS, imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_WANTED: dict[str, Callable[[Any], None]] = {}


def when_imported(name: str, hook: Callable[[Any], None]) -> None:
    """The hooks stay until the last user of `HOOKS` has gone."""
    _WANTED[name] = hook
    HOOKS.add_finder(_Finder)
    if module := imported(name):
        hook(module)


class _Finder:
    """Leaves the finding to the other finders, and has a library hooked before its importer gets it."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _WANTED or _Finder not in sys.meta_path:
            return None
        for finder in sys.meta_path[sys.meta_path.index(_Finder) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                spec.loader = spec.loader and _Loader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = module.__spec__.loader = self._loader  # type: ignore[union-attr]
        self._loader.exec_module(module)
        _WANTED[module.__spec__.name](module)  # type: ignore[union-attr]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)
