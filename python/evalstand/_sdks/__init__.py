"""Hooks the HTTP libraries under the providers' SDKs: those that are imported, and those that come later.

The hooks only carry bytes. What is a model call, and all that follows from it, is decided in Rust.
"""

from __future__ import annotations

from importlib import import_module

from evalstand._on_import import when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each library's file of hooks, and a name that tells it from a user's file that is called the same.
_LIBRARIES = {
    "httpx": ("httpx", "AsyncClient"),
    "httpx2": ("httpx", "AsyncClient"),
    "aiohttp": ("aiohttp", "ClientSession"),
    "http.client": ("http_client", "HTTPConnection"),
    "urllib3.connectionpool": ("urllib3", "HTTPSConnectionPool"),
    "lm15.transports": ("lm15", "StdlibTransport"),
    "dspy._vendor.lm15.transports": ("lm15", "StdlibTransport"),
}


def install() -> None:
    for name in _LIBRARIES:
        when_imported(name, _hook)


def _hook(library: Any) -> None:
    file, sign = _LIBRARIES.get(getattr(library, "__name__", ""), ("", ""))
    if hasattr(library, sign):
        import_module(f"{__name__}.{file}").hook(library)
