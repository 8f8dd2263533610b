"""Declares a bot. The engine holds its conversations, and calls it for each turn."""

from __future__ import annotations

import inspect

from evalstand._callables import name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

_OF_TURN = ("messages", "message", "conversation_id", "input")


class conversation:
    """Makes a task of `bot`, which answers a user turn by turn. The output is the list of messages.

    A case's input gives fixed `turns`, a `goal` with an optional `persona` for a simulated user, or both.

    Args:
        bot: Sync or async. It takes the messages so far, and returns the reply's text or a list of
            messages. By name it may also take `message` (the last text), `conversation_id`, `input` and
            the eval's `fixture`.
        max_turns: The most replies that the bot gives, 10 by default. A longer script is still said whole.
        user_model: The model that plays the user. It is the `judge_model` setting by default.
        user_params: Parameters of that model's calls, such as `temperature` and `api_base`.
    """

    def __init__(
        self,
        bot: Callable[..., Any],
        *,
        max_turns: int | None = None,
        user_model: str | None = None,
        user_params: Mapping[str, Any] | None = None,
    ) -> None:
        if not callable(bot) or isinstance(bot, conversation):
            raise TypeError(f"conversation takes a function of the messages so far, not {bot!r}")
        if max_turns is not None and (type(max_turns) is not int or max_turns < 1):
            raise ValueError(f"max_turns must be a whole number of 1 or more, not {max_turns!r}")
        self.bot = bot
        self._settings = {"max_turns": max_turns, "user_model": user_model, "user_params": user_params or {}}
        try:
            names = list(inspect.signature(bot).parameters)
        except ValueError:
            names = ["messages"]
        if not names:
            raise TypeError(f"the bot {name_of(bot)} must take the messages, as in `def bot(messages)`")
        self._by_name = [name for name in names[1:] if name in _OF_TURN]
        self._first = names[0] if names[0] in ("message", "conversation_id") else "messages"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError("give conversation(bot) to evaluate() as the task, not inside another function")

    def _answer(self, turn: dict[str, Any], /, **keywords: Any) -> Any:
        return self.bot(turn[self._first], **{name: turn[name] for name in self._by_name} | keywords)
