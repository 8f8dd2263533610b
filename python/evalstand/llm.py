"""Model calls. Inside an eval they are traced, priced, limited and cached; outside one they just work.

`model` is `provider/name`, or a bare well-known name. `messages` and the parameters are OpenAI's
whatever the provider, and unknown parameters pass through.
"""

from __future__ import annotations

from evalstand import _native
from evalstand._scope import CURRENT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    Messages = str | Sequence[Mapping[str, Any]]

__all__ = [
    "Embeddings",
    "LLMResponse",
    "ModelError",
    "Reply",
    "Stream",
    "StreamedCall",
    "acall",
    "acall_stream",
    "aembed",
    "call",
    "embed",
]


class ModelError(Exception):
    """A call that gave no reply, after any retries. Its message holds no key."""

    def __init__(self, message: str, kind: str = "server", status: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        """Such as `missing_key`, `rate_limited`, `rejected` or `timeout`."""
        self.status = status
        """The HTTP status, if the server answered with an error."""


class _Outcome:
    """What the provider did not report is `None`, never 0."""

    model: str
    latency_ms: float
    input_tokens: int | None = None
    cost_usd: float | None = None
    """0 for a cache hit, `None` for an unpriced model."""
    cached: bool = False
    saved_usd: float | None = None

    def __init__(self, **fields: Any) -> None:
        self.__dict__ = fields

    def model_dump(self) -> dict[str, Any]:
        """The fields, as they are stored when a task returns this object."""
        return {name: it for name, it in vars(self).items() if name not in ("raw", "message")}

    def __repr__(self) -> str:
        known = (f"{name}={it!r}" for name, it in self.model_dump().items() if it not in (None, []))
        return f"{type(self).__name__}({', '.join(known)})"


class Reply(_Outcome):
    """What a model answered."""

    text: str
    """Without the model's reasoning. For a refusal, its words. Empty if it only called tools."""
    reasoning: str | None = None
    """What the model thought first, as far as the provider shows it."""
    output_tokens: int | None = None
    cached_input_tokens: int | None = None
    """The part of `input_tokens` that the provider read from its own cache."""
    reasoning_tokens: int | None = None
    """The part of `output_tokens` spent on reasoning."""
    first_token_ms: float | None = None
    tool_calls: Sequence[dict[str, Any]] = ()
    """Each has `id`, `name` and parsed `arguments`."""
    finish_reason: str | None = None
    """`stop`, `length`, `tool_calls` or `content_filter`, else the provider's own word."""
    refusal: str | None = None
    cut_off: bool = False
    dropped_params: Sequence[str] = ()
    """The parameters that were left out because the model does not take them."""
    message: dict[str, Any]
    """This reply as the assistant's message of the next request."""
    raw: Any = None
    """The provider's body."""

    @property
    def total_tokens(self) -> int | None:
        """Tokens in and out."""
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens


class Embeddings(_Outcome):
    """The vectors of some texts."""

    vectors: list[list[float]]
    """One for each text, in their order."""


class Stream:
    """Yields a reply's text under `async for`. Nothing is sent before that."""

    def __init__(self, model: str, messages: Messages, **params: Any) -> None:
        self.response: Reply | None = None
        """The whole reply, once the stream has been read to its end."""
        self._request: _native.ModelRequest | None = _request(model, messages, params)
        self._stream: _native.ModelStream | None = None

    def __aiter__(self) -> Stream:
        return self

    async def __anext__(self) -> str:
        if self._request is not None:
            request, self._request = self._request, None
            self._stream = request.stream()
        # It is put back only after a step that went well, so a cancelled stream is closed.
        stream, self._stream = self._stream, None
        text, fields = (None, None) if stream is None else await stream.next()
        if text is not None:
            self._stream = stream
            return text
        if fields is not None:
            self.response = Reply(**fields)
        raise StopAsyncIteration

    async def aclose(self) -> None:
        """Stops reading, and closes the connection."""
        self._request = self._stream = None


LLMResponse = Reply
StreamedCall = Stream


def call(model: str, messages: Messages, **params: Any) -> Reply:
    """Asks a model, and waits for its reply."""
    return Reply(**_request(model, messages, params).call().wait())


async def acall(model: str, messages: Messages, **params: Any) -> Reply:
    """Asks a model."""
    return Reply(**await _request(model, messages, params).call())


def acall_stream(model: str, messages: Messages, **params: Any) -> Stream:
    """Asks a model for its reply piece by piece: `async for text in stream`, then `stream.response`."""
    return Stream(model, messages, **params)


def embed(model: str, texts: str | Iterable[str], **params: Any) -> Embeddings:
    """Embeds some texts, and waits for their vectors."""
    return _embeddings(*_request(model, (), params).embed(_listed(texts)).wait())


async def aembed(model: str, texts: str | Iterable[str], **params: Any) -> Embeddings:
    """Embeds some texts."""
    return _embeddings(*await _request(model, (), params).embed(_listed(texts)))


def _request(model: str, messages: Messages, params: dict[str, Any]) -> _native.ModelRequest:
    shape: Any = params.get("response_format")
    if hasattr(shape, "model_json_schema"):
        schema = {"name": shape.__name__, "schema": shape.model_json_schema(), "strict": "auto"}
        params["response_format"] = {"type": "json_schema", "json_schema": schema}
    return _native.ModelRequest(CURRENT.get(), model, messages, params)


def _listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _embeddings(vectors: list[list[float]], fields: dict[str, Any]) -> Embeddings:
    return Embeddings(vectors=vectors, **{name: fields[name] for name in _Outcome.__annotations__})
