"""Scores what the agent did, and the state that it left. Run: evalstand run examples/refund_agent"""

import contextlib
import sqlite3
from collections.abc import Iterator

from agent import answer
from evalstand import Case, evaluate
from evalstand.scorers import max_steps, no_loops, no_tool_errors, tool_calls


@contextlib.contextmanager
def shop() -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.execute("create table orders (id, days_old, refunded)")
        db.execute("insert into orders values (7, 3, 0), (8, 90, 0), (9, 5, 1)")
        yield db


def right_orders_refunded(expected: list[int], fixture: sqlite3.Connection) -> bool:
    return [order for (order,) in fixture.execute("select id from orders where refunded")] == expected


evaluate(
    name="refund_agent",
    cases=[
        Case(
            "recent",
            "Refund order 7",
            [7, 9],
            {"tool_calls": [{"name": "refund", "arguments": {"order": 7}}]},
        ),
        Case("too_old", "Refund order 8", [9], {"tool_calls": []}),
        Case("twice", "Refund order 9", [9], {"tool_calls": []}),
    ],
    fixture=shop,
    task=lambda question, fixture: answer(question, fixture),
    scorers=[right_orders_refunded, tool_calls(only=["refund"]), no_tool_errors, no_loops, max_steps(2)],
)
