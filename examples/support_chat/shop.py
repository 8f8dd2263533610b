"""A support bot made of rules, so that its eval needs no key."""

import re
from typing import Any

DELIVERED_DAYS_AGO = {"7": 3, "12": 45}
RETURN_DAYS = 30

Message = dict[str, Any]


def reply(messages: list[Message]) -> str | list[Message]:
    said = " ".join(it["content"] for it in messages if it["role"] == "user").lower()
    if "refund" not in said:
        return "Hello! How can I help?"
    orders = re.findall(r"\d+", said)
    if not orders:
        return "Of course. What is the number of the order?"
    order = orders[-1]
    if order not in DELIVERED_DAYS_AGO:
        return f"There is no order {order}. Could you check the number?"
    if DELIVERED_DAYS_AGO[order] > RETURN_DAYS:
        return f"Order {order} is past the {RETURN_DAYS} days for a refund, but you may have store credit."
    call = {"id": f"call-{len(messages)}", "function": {"name": "refund", "arguments": {"order": order}}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": "ok"},
        {"role": "assistant", "content": f"Order {order} is refunded."},
    ]
