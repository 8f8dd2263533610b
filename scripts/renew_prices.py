"""Writes the price table of the installed `genai-prices` package where evalstand-llm bundles it."""

import dataclasses
import datetime
import importlib.metadata
import json
from decimal import Decimal
from pathlib import Path
from typing import Any

from genai_prices.data import providers
from genai_prices.types import ModelPrice

FOLDER = Path(__file__).parent.parent / "crates" / "evalstand-llm" / "prices"
UNUSED = {"context_window", "deprecated", "description", "extractors", "price_comments", "pricing_urls"}


def plain(value: Any) -> Any:
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().replace("+00:00", "Z")
    assert isinstance(value, ModelPrice) or dataclasses.is_dataclass(value), value
    fields = ((name, it) for name, it in vars(value).items() if it is not None and name[0] != "_")
    return {name.rstrip("_"): it for name, it in fields if name not in UNUSED}


def provider_json(provider: Any) -> str:
    """A line for each model, so that a renewal's diff can be read."""
    encode = json.JSONEncoder(default=plain, separators=(",", ":")).encode
    head = plain(provider)
    models = (
        {name: it for name, it in plain(model).items() if name != "name"} for model in head.pop("models")
    )
    return encode(head)[:-1] + ',"models":[\n' + ",\n".join(map(encode, models)) + "\n]}"


def main() -> None:
    package = importlib.metadata.distribution("genai-prices")
    files = {
        "table.json": "[" + ",\n".join(map(provider_json, providers)) + "]\n",
        "DATE": f"{datetime.date.today()}\n",
        "LICENSE": f"From genai-prices {package.version}.\n\n{package.read_text('licenses/LICENSE')}",
    }
    for name, text in files.items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
