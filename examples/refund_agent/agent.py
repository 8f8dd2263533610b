"""A shop's agent. Rules stand in for its model, so it needs no key."""

import re
import sqlite3
from typing import Any

from evalstand import trace


# Where a model asks for the tools, evalstand sees them without these decorators.
@trace("find_order", kind="tool")
def find_order(db: sqlite3.Connection, order: int) -> dict[str, Any]:
    row = db.execute("select days_old, refunded from orders where id = ?", [order]).fetchone()
    return {"days_old": row[0], "refunded": bool(row[1])}


@trace("refund", kind="tool")
def refund(db: sqlite3.Connection, order: int) -> str:
    db.execute("update orders set refunded = 1 where id = ?", [order])
    return "refunded"


def answer(question: str, db: sqlite3.Connection) -> str:
    order = int(re.findall(r"\d+", question)[0])
    found = find_order(db, order)
    if found["refunded"]:
        return f"Order {order} has been refunded already."
    if found["days_old"] > 30:
        return f"Order {order} is too old for a refund."
    refund(db, order)
    return f"I have refunded order {order}."
