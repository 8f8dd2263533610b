"""urllib3 sends through `http.client`, but opens TLS first. This lets the cache be asked before."""

from __future__ import annotations

import functools
from typing import Any

from evalstand._scope import HOOKS
from evalstand._sdks.http_client import CONNECT, watched_url


def hook(urllib3: Any, /) -> None:
    HOOKS.replace(urllib3.HTTPSConnectionPool, "_make_request", _make_request)
    HOOKS.replace(urllib3.HTTPSConnectionPool, "_validate_conn", _validate)


def _make_request(make: Any) -> Any:
    def hooked(pool: Any, conn: Any, method: str, url: str, *arguments: Any, **keywords: Any) -> Any:
        vars(conn)[CONNECT] = watched_url(conn, method, url) is not None
        try:
            return make(pool, conn, method, url, *arguments, **keywords)
        finally:
            vars(conn).pop(CONNECT, None)

    return hooked


def _validate(validate: Any) -> Any:
    def hooked(pool: Any, conn: Any) -> None:
        if vars(conn).get(CONNECT):
            vars(conn)[CONNECT] = functools.partial(validate, pool, conn)
        else:
            validate(pool, conn)

    return hooked
