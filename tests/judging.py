"""What the tests of judges share: replies for the mock provider, and readers of a judge's requests."""

import re


def rated(score, reasoning="because"):
    return {"reasoning": reasoning, "score": score}


def criterion(request):
    return re.search(r"one criterion, (\w+)", request.texts[0])[1]


def sections(request):
    """The text inside each tag of the material, by the tag's name."""
    found = re.findall(r"<(\w+)-(\w{12})>\n(.*?)\n</\1-\2>", request.prompt, re.DOTALL)
    return {name: text for name, _, text in found}


def scores(result):
    return {score["name"]: score for score in result["scores"]}
