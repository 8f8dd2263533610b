"""A shop's agent. Rules stand in for its model, so it needs no key."""

import re
import sqlite3
from collections.abc import Callable
from typing import Any

from evalstand import trace


def find_order(db: sqlite3.Connection, order: int) -> dict[str, Any]:
    row = db.execute("select days_old, refunded from orders where id = ?", [order]).fetchone()
    return {"days_old": row[0], "refunded": bool(row[1])}


def refund(db: sqlite3.Connection, order: int) -> str:
    db.execute("update orders set refunded = 1 where id = ?", [order])
    return "refunded"


def use(tool: Callable[..., Any], db: sqlite3.Connection, **arguments: Any) -> Any:
    # Where a model asks for the tools, evalstand sees them without this span.
    with trace(tool.__name__, kind="tool", input=arguments) as span:
        span.output = tool(db, **arguments)
    return span.output


def answer(question: str, db: sqlite3.Connection) -> str:
    order = int(re.findall(r"\d+", question)[0])
    found = use(find_order, db, order=order)
    if found["refunded"]:
        return f"Order {order} has been refunded already."
    if found["days_old"] > 30:
        return f"Order {order} is too old for a refund."
    use(refund, db, order=order)
    return f"I have refunded order {order}."
