"""A first eval. It needs no key: run it with `evalstand run` or `pytest`."""

from evalstand import Case, evaluate
from evalstand.scorers import contains

CAPITALS = {"France": "Paris", "Japan": "Tokyo", "Peru": "Lima"}


def answer(question):
    """The task. Call your own application here; it may be async."""
    country = question.removesuffix("?").split()[-1]
    return f"The capital of {country} is {CAPITALS[country]}."


evaluate(
    name="example",
    cases=[
        Case(id="france", input="What is the capital of France?", expected="Paris"),
        Case(id="japan", input="What is the capital of Japan?", expected="Tokyo"),
        Case(id="peru", input="What is the capital of Peru?", expected="Lima"),
    ],
    task=answer,
    scorers=[contains],
)
