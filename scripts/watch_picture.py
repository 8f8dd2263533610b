"""Makes docs/images/watch.png: the real `evalstand watch` in tmux, against the tests' mock model.

It needs tmux and Chromium.
"""

import html
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from conftest import Project  # noqa: E402
from mock_provider import Provider, Reply  # noqa: E402
from terminal import Terminal  # noqa: E402

COLUMNS, ROWS = 112, 21
COLOURS = {"1": "#ff7b72", "2": "#56d364", "3": "#e3b341"}
# By case: the expected words, the answer to the first prompt, and to the second if that differs.
ANSWERS = {
    "return-window": ["30 days", "You can return shoes within 30 days."],
    "no-receipt": ["order number", "Sorry, you need a receipt.", "Your order number is all we need."],
    "gift": ["store credit", "Gifts are refunded as store credit."],
    "sale-items": ["final", "Sale items are final.", "Of course! Send them back any time."],
    "damaged": ["free", "We replace it for free.", "So sorry! A replacement is free."],
    "refund-time": ["5 working days", "It takes about a week.", "Refunds take 5 working days."],
    "abroad": ["postage", "Yes, though you pay the postage."],
    "exchange": ["any size", "You can swap them for any size."],
    "late-parcel": ["shipping", "shipping"],
    "double-charge": ["billing", "account", "billing"],
    "lost-password": ["account", "account"],
}
EVALS = """
from pathlib import Path
from evalstand import llm
def answer(question):
    prompt = Path("prompt.md").read_text()
    messages = [dict(role="system", content=prompt), dict(role="user", content=question)]
    return llm.call("gpt-6-sol", messages).text
cases = [Case(name, name, expected) for name, (expected, *_) in {answers!r}.items()]
evaluate(name="refunds", cases=cases[:8], task=answer, scorers=[contains, helpfulness])
evaluate(name="routing", cases=cases[8:], task=answer, scorers=[exact])
"""


def reply(request):
    if request.prompt not in ANSWERS:
        rating = 5 if re.search("sorry!|all we need|working days", " ".join(request.texts)) else 4
        return {"reasoning": "Clear.", "score": rating}
    text = ANSWERS[request.prompt][1 if request.texts[0] == "Be brief." else -1]
    return Reply(text, input_tokens=420, output_tokens=len(text), delay=0.25 + len(text) / 90)


def as_html(screen):
    state, parts = {}, []
    for codes, text in re.findall(r"(?:\x1b\[([\d;]*)m)?([^\x1b]*)", screen):
        for code in re.findall(r"38;5;\d+|\d+", codes):
            if code == "0":
                state.clear()
            elif code.startswith("3"):
                state["color"] = COLOURS.get(code[-1], "inherit")
            state |= {
                "1": {"font-weight": "bold"},
                "2": {"opacity": ".6"},
                "7": {"background": "#c9d1d9", "-webkit-text-fill-color": "#0d1117"},
            }.get(code, {})
        style = ";".join(f"{name}:{value}" for name, value in state.items())
        parts.append(f'<span style="{style}">{html.escape(text)}</span>')
    look = (
        "margin:0;padding:16px;background:#0d1117;color:#e6edf3;font:15px/20px 'DejaVu Sans Mono',monospace"
    )
    return f'<meta charset="utf-8"><body style="{look}"><pre style="font:inherit;margin:0">' + "".join(parts)


with tempfile.TemporaryDirectory() as folder, Provider() as provider:
    project, provider.answer = Project(Path(folder)), reply
    project.env.update(provider.env)
    project.eval(EVALS.format(answers=ANSWERS))
    project.write("prompt.md", "Be brief.")
    with Terminal(project, "watch", size=(COLUMNS, ROWS)) as terminal:
        terminal.wait("Failed")
        project.write("prompt.md", "Be brief and kind.")
        terminal.wait("pass 2", "Failed")
        page = project.write("page.html", as_html(terminal.screen("-e", "-N")))
    size = f"--window-size={COLUMNS * 903 // 100 + 32},{ROWS * 20 + 32}"
    flags = ["--headless", "--no-sandbox", "--hide-scrollbars", "--disable-background-networking", size]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND")
    picture = f"--screenshot={ROOT / 'docs/images/watch.png'}"
    subprocess.run(["chromium", *flags, "--force-device-scale-factor=2", picture, page.as_uri()], check=True)
