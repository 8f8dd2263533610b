"""Is the new way of ranking the FAQ really better than the old one?"""

import bot
from evalstand import Gate, evaluate
from evalstand.scorers import contains

evaluate(
    name="faq",
    cases="golden.csv",
    task=bot.answer,
    scorers=[contains],
    variants={"old": {"rank": bot.shared_words}, "new": {"rank": bot.rare_stems}},
    gate=Gate(baseline="variant:old"),
)
