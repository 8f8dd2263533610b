"""Hooks the HTTP libraries under the providers' SDKs: those that are imported, and those that come later.

The hooks only carry bytes. What is a model call, and all that follows from it, is decided in Rust.
"""

from __future__ import annotations

import sys

from evalstand._scope import HOOKS, imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_LIBRARIES = ("httpx", "httpx2", "aiohttp")


def install() -> None:
    """The hooks stay until the last user of `HOOKS` has gone."""
    HOOKS.add_finder(_Finder)
    for name in _LIBRARIES:
        _hook(imported(name))


def _hook(library: Any) -> None:
    if hasattr(library, "AsyncClient"):
        from evalstand._sdks.httpx import hook
    elif hasattr(library, "ClientSession"):
        from evalstand._sdks.aiohttp import hook
    else:
        return
    hook(library)


class _Finder:
    """Leaves the finding to the other finders, and has a library hooked before its importer gets it."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _LIBRARIES or _Finder not in sys.meta_path:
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
        _hook(module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)
