"""Spans in a result's trace tree."""

from __future__ import annotations

import functools

from evalstand._callables import is_async
from evalstand._native import Scope
from evalstand._scope import CURRENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Literal, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])


def _arguments_of(function: Callable[..., Any]) -> Callable[[Any, Any], dict[str, Any]]:
    """Reads a call's arguments by name. One that no model could have given, as `self`, is left out."""
    import inspect

    parameters = inspect.signature(function).parameters.values()
    names = [it.name for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD]
    plain = (str, int, float, list, tuple, dict, type(None))

    def read(arguments: Any, keywords: Any) -> dict[str, Any]:
        given = dict(zip(names, arguments, strict=False), **keywords)
        return {name: it for name, it in given.items() if isinstance(it, plain) or hasattr(it, "model_dump")}

    return read


class trace:
    """Records a span: as `with`, as `async with`, or as a decorator. Outside an eval it does nothing.

    Any field may also be set inside the block:

        with trace("retrieve", input=question) as span:
            span.output = search(question)

    Give `model` and the rest only for a model call that evalstand does not see by itself.
    """

    def __init__(
        self,
        name: str,
        *,
        kind: Literal["model", "tool", "retrieval", "agent", "span"] = "span",
        input: Any = None,
        output: Any = None,
        attributes: dict[str, Any] | None = None,
        model: str | None = None,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
    ) -> None:
        if not isinstance(name, str):
            raise TypeError("trace needs a name, as in trace('retrieve')")
        Scope.check_kind(kind)
        self.name = name
        self.kind = kind
        self.attributes = dict(attributes or {})
        self.input = input
        self.output = output
        self.model = model
        self.input_tokens = input_tokens
        self.output_tokens = output_tokens
        self.cost_usd = cost_usd
        self._outer: Scope | None = None
        self._inner: Scope | None = None
        self._first_input = input

    def __enter__(self) -> trace:
        self._outer = CURRENT.get()
        if self._outer is not None:
            self._first_input = self.input
            self._inner = self._outer.open(self.name, self.input, self.kind)
            CURRENT.set(self._inner)
        return self

    def __exit__(self, kind: object, error: BaseException | None, frames: object) -> None:
        inner, self._inner = self._inner, None
        if inner is None:
            return
        # A generator that is dropped ends its span in whichever context collects it.
        if CURRENT.get() is inner:
            CURRENT.set(self._outer)
        message = None
        if error is not None and not isinstance(error, GeneratorExit):
            from evalstand._failure import headline

            message = headline(error)
        inner.close(self, None if self.input is self._first_input else self.input, message)

    async def __aenter__(self) -> trace:
        return self.__enter__()

    async def __aexit__(self, kind: object, error: BaseException | None, frames: object) -> None:
        self.__exit__(kind, error, frames)

    def __call__(self, function: Function) -> Function:
        """Makes each call of `function` a span with what it returns and, for a tool, its arguments."""
        read = _arguments_of(function) if self.kind == "tool" and self.input is None else None

        def span_of(arguments: Any, keywords: Any) -> trace:
            span = self._copy()
            span.input = read(arguments, keywords) if read else self.input
            return span

        def traced(*arguments: Any, **keywords: Any) -> Any:
            with span_of(arguments, keywords) as span:
                span.output = function(*arguments, **keywords)
            return span.output

        async def traced_async(*arguments: Any, **keywords: Any) -> Any:
            with span_of(arguments, keywords) as span:
                span.output = await function(*arguments, **keywords)
            return span.output

        return functools.wraps(function)(traced_async if is_async(function) else traced)  # type: ignore[return-value]

    def _copy(self) -> trace:
        copy = trace(self.name)
        vars(copy).update(vars(self), attributes=dict(self.attributes))
        return copy
