"""Seeded text that does not repeat itself."""

import random

ENGLISH = "the your order ships within 3 days and you can return any item for a full refund at our store."
OTHER_SCRIPTS = (
    "東京は 注文 を 返品 できます。 Straße Größe für ЖУК возврат заказа إرجاع الطلب वापसी ऑर्डर 42 ok."
)


def prose(seed: int, characters: int, words: str = ENGLISH) -> str:
    rng = random.Random(seed)
    return " ".join(rng.choices(words.split(), k=characters // 3))[:characters].strip()


def nested(seed: int, values: int) -> object:
    """JSON of about that many values, twenty levels deep."""

    def branch(depth: int) -> object:
        return {"at": depth + seed, "more": [branch(depth - 1)]} if depth else "leaf"

    return [branch(10) for _ in range(values // 30)]
