"""Cases, scores, results and traces."""

from __future__ import annotations

from evalstand import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    from typing_extensions import Self

_MISSING: Any = object()


class _Model:
    """Equality, `repr` and copies by field, as dataclasses have, without the cost of importing those."""

    __slots__ = ()

    def _fields(self) -> dict[str, Any]:
        names = (name for kind in type(self).__mro__ for name in kind.__dict__.get("__slots__", ()))
        return {name: getattr(self, name) for name in names if self._is_shown(name)}

    def _is_shown(self, name: str) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._fields() == other._fields()

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._fields().items())
        return f"{type(self).__name__}({fields})"

    def model_dump(self) -> dict[str, Any]:
        """The fields as a dict."""
        return self._fields()

    @classmethod
    def model_validate(cls, fields: Mapping[str, Any]) -> Self:
        """One made from a dict of its fields."""
        return cls(**fields)

    def model_copy(self, *, update: Mapping[str, Any] | None = None) -> Self:
        """A copy, with the fields in `update` replaced."""
        copy = object.__new__(type(self))
        for name, value in {**self._fields(), **(update or {})}.items():
            # A subclass may be frozen.
            object.__setattr__(copy, name, value)
        if hasattr(self, "__dict__"):
            vars(copy).update({**vars(self), **vars(copy)})
        return copy


class Case(_Model):
    """One input of an eval."""

    __slots__ = ("id", "input", "expected", "metadata", "scorers")  # noqa: RUF023

    id: str
    """Names the case across runs. Without one, the case is numbered by its position."""
    input: Any
    """What the task is given."""
    expected: Any
    """The reference answer."""
    metadata: dict[str, Any]
    """`category` groups results, `difficulty` is shown, and `criteria` names the rubrics of `judge`."""
    scorers: Sequence[Any]
    """Scorers for this case alone: any that an eval takes, or built-in ones written as in YAML."""

    def __init__(
        self,
        id: str = "",
        input: Any = _MISSING,
        expected: Any = None,
        metadata: dict[str, Any] | None = None,
        scorers: Iterable[Any] | None = None,
    ) -> None:
        if input is _MISSING:
            raise TypeError("a Case needs an input, as in Case(id='france', input='...')")
        self.id = id
        self.input = input
        self.expected = expected
        self.metadata = {} if metadata is None else metadata
        if scorers is None:
            # An empty list for each case would keep the garbage collector busy.
            self.scorers = ()
        elif callable(scorers) or isinstance(scorers, (str, dict)):
            raise TypeError("the scorers of a case must be a list, as in scorers=[exact]")
        else:
            self.scorers = list(scorers) or ()

    def _is_shown(self, name: str) -> bool:
        return name != "scorers" or bool(getattr(self, name, None))

    def model_copy(self, *, update: Mapping[str, Any] | None = None) -> Self:
        """A copy, with the fields in `update` replaced."""
        return super().model_copy(update={"scorers": list(getattr(self, "scorers", ())), **(update or {})})

    def _with_id(self, id: str) -> Case:
        return self.model_copy(update={"id": id})

    def _expecting(self, expected: Any) -> Case:
        return self.model_copy(update={"expected": expected})


class Score(_Model):
    """What one scorer made of one output: a value, an error, or a skip."""

    __slots__ = ("scorer_name", "value", "passed", "error", "metadata", "_judge", "_applies")  # noqa: RUF023

    scorer_name: str
    """The name that the score is reported under."""
    value: float | None
    """From 0 (worst) to 1 (best)."""
    passed: bool | None
    """The verdict, from scorers that give one."""
    error: str | None
    """Why there is no value."""
    metadata: dict[str, Any]
    """Details. Screens show `reason`."""
    _judge: str | None
    """A judge's facts as JSON, which only the extension writes and reads."""
    _applies: bool

    def __init__(
        self,
        scorer_name: str,
        value: float | None = None,
        passed: bool | None = None,
        error: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.scorer_name = scorer_name
        self.value, self.passed = _native.check_score(value, passed, error)
        self.error = error
        self.metadata = {} if metadata is None else metadata
        self._judge = None
        self._applies = True

    def _is_shown(self, name: str) -> bool:
        return name != "_judge" and (name != "_applies" or not self.applies)

    @classmethod
    def skip(cls, reason: str) -> Score:
        """The scorer does not apply to this case, which is left out of its mean."""
        return cls._unchecked("", None, None, None, {"reason": str(reason)}, applies=False)

    @property
    def applies(self) -> bool:
        """False for a skip."""
        return getattr(self, "_applies", True)

    def model_copy(self, *, update: Mapping[str, Any] | None = None) -> Self:
        """A copy, with the fields in `update` replaced. That of a judge's score is the judge's too."""
        return super().model_copy(update={"_judge": getattr(self, "_judge", None), **(update or {})})

    @classmethod
    def from_error(cls, scorer_name: str, error: str) -> Score:
        """A score that could not be given."""
        return cls(scorer_name, error=error)

    @classmethod
    def _unchecked(
        cls,
        name: str,
        value: float | None,
        passed: bool | None,
        error: str | None,
        metadata: dict[str, Any],
        judge: str | None = None,
        applies: bool = True,
    ) -> Score:
        score = object.__new__(cls)
        score.scorer_name = name
        score.value = value
        score.passed = passed
        score.error = error
        score.metadata = metadata
        score._judge = judge
        score._applies = applies
        return score

    @property
    def name(self) -> str:
        """The same as `scorer_name`."""
        return self.scorer_name

    @property
    def counts_towards_mean(self) -> bool:
        """False for an error or a skip."""
        return self.error is None and self.applies

    def __bool__(self) -> bool:
        # Otherwise `assert exact(a, b)` could never fail.
        if self.passed is None and self.error is None:
            raise TypeError(f"the score of {self.scorer_name} has no verdict; compare its .value")
        return bool(self.passed)


class Record(dict[str, "Any"]):
    """A JSON object whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"there is no {name!r}; there are {', '.join(self)}") from None

    @staticmethod
    def nested(value: Any) -> Any:
        """`value`, with each dict in it made a Record."""
        if isinstance(value, dict):
            return Record({key: Record.nested(item) for key, item in value.items()})
        return [Record.nested(item) for item in value] if isinstance(value, list) else value


class Trace(Record):
    """One span or model call in a result's trace tree. Whatever is unknown is None."""

    id: str
    parent_id: str | None
    name: str
    kind: str
    """`model`, `tool`, `retrieval`, `agent` or `span`."""
    input: Any
    output: Any
    error: str | None
    start_ms: float
    duration_ms: float | None
    model: str | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    cached: bool
    tool_calls: list[dict[str, Any]]


class Result(Record):
    """One execution of one case, with the fields that `evalstand export` prints."""

    case_id: str
    repeat: int
    """From 1."""
    status: str
    """`passed`, `failed`, `scored` for values without a verdict, `skipped`, or `error`."""
    input: Any
    expected: Any
    metadata: dict[str, Any]
    output: Any
    """The task's own object."""
    conversation: dict[str, Any] | None
    """Of a conversation: its `turns`, why it `ended`, `simulator_ms` and `simulator_cost_usd`."""
    error: str | None
    error_frames: list[str]
    latency_ms: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    scores: list[Score]
    traces: list[Trace]
    printed: str
    columns: dict[str, Any]

    @classmethod
    def _from_export(cls, fields: dict[str, Any], output: Any) -> Result:
        scores = [Score._unchecked(**score) for score in fields["scores"]]
        return cls(fields, output=output, scores=scores, traces=[Trace(trace) for trace in fields["traces"]])

    @property
    def repeat_index(self) -> int:
        """The repeat, from 0."""
        return self.repeat - 1

    @property
    def total_cost_usd(self) -> float | None:
        """The cost of its model calls: 0 without any, and None if one is unpriced."""
        return self.cost_usd if any(trace.model for trace in self.traces) else self.cost_usd or 0.0

    @property
    def mean_score(self) -> float | None:
        """The mean of its values, for a custom column. No figure or gate of ours averages scorers."""
        values = [score.value for score in self.scores if score.value is not None]
        return sum(values) / len(values) if values else None
