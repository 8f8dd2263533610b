"""Hands each span of OpenTelemetry's SDK to the result that it began in.

The hooks are on the spans, so every tracer provider is heard, global or not, and none is changed.
"""

from __future__ import annotations

from evalstand._scope import CURRENT, HOOKS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def hook(library: Any) -> None:
    HOOKS.replace(library.Span, "start", _start)
    HOOKS.replace(library.Span, "end", _end)


def _start(start: Callable[..., None]) -> Callable[..., None]:
    def hooked(span: Any, *arguments: Any, **keywords: Any) -> None:
        # It may end in another context, as a stream's does.
        span._evalstand_scope = CURRENT.get()
        start(span, *arguments, **keywords)

    return hooked


def _end(end: Callable[..., None]) -> Callable[..., None]:
    def hooked(span: Any, *arguments: Any, **keywords: Any) -> None:
        end(span, *arguments, **keywords)
        if (scope := vars(span).pop("_evalstand_scope", None)) is not None:
            scope.report(
                (span.context.trace_id, span.context.span_id, span.parent.span_id if span.parent else 0),
                (str(getattr(span.instrumentation_scope, "name", "")), str(span.name)),
                (int(span.start_time), int(span.end_time)),
                None if span.status.is_ok else span.status.description or "",
                span.dropped_attributes > 0,
                dict(span.attributes),
            )

    return hooked
