"""Does the bot remember what was said, and end each conversation in the right place?"""

import shop
from evalstand import Case, conversation, evaluate
from evalstand.scorers import contains, each_turn, last_turn, no_refusal

evaluate(
    name="support-chat",
    cases=[
        Case("refund", {"turns": ["Hi", "I want a refund", "It is order 7"]}, "refunded"),
        Case("too-late", {"turns": ["Refund order 12, please"]}, "store credit"),
        Case("corrected", {"turns": ["I need a refund for order 70", "Sorry, I meant 7"]}, "refunded"),
    ],
    task=conversation(shop.reply),
    scorers=[each_turn(no_refusal), last_turn(contains)],
)
