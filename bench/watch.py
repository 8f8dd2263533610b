"""Times the installed `evalstand` on a pseudo-terminal (Unix): from a save to new rows, the answer to a key
with 100,000 results, the CPU of an idle screen, and what the live view adds to `run`.
"""

import os
import pty
import select
import statistics
import subprocess
import tempfile
import termios
import time
from pathlib import Path

EVAL = """
from pathlib import Path
from evalstand import Case, evaluate
from evalstand.scorers import exact
word = Path("prompt.txt").read_text()
evaluate(name="bench", cases=[Case(f"case{{n}}", n, word) for n in range({cases})],
         task=lambda n: word if n % 10 else "wrong", scorers=[exact])
"""


class Command:
    def __init__(self, folder: Path, cases: int, *arguments: str) -> None:
        (folder / "bench_eval.py").write_text(EVAL.format(cases=cases))
        (folder / "prompt.txt").write_text("first")
        self.terminal, other_end = pty.openpty()
        termios.tcsetwinsize(other_end, (40, 120))
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], other_end)
        environment = {**os.environ, "TERM": "xterm-256color", "CI": ""}
        self.process = subprocess.Popen(
            ["evalstand", *arguments], cwd=folder, env=environment, start_new_session=True, **streams
        )
        os.close(other_end)

    def wait(self, text: str) -> None:
        seen = b""
        while text.encode() not in seen:
            assert select.select([self.terminal], [], [], 300)[0], f"never saw {text!r}"
            seen += os.read(self.terminal, 1 << 16)

    def settle(self, seconds: float) -> None:
        while select.select([self.terminal], [], [], seconds)[0]:
            os.read(self.terminal, 1 << 16)

    def answer(self, key: str) -> float:
        """Milliseconds until the frame that follows `key` is whole: it ends by hiding the cursor."""
        self.settle(0.15)
        began = time.perf_counter()
        os.write(self.terminal, key.encode())
        self.wait("\x1b[?25l")
        return (time.perf_counter() - began) * 1e3

    def cpu_seconds(self) -> float:
        stat = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return (int(stat[13]) + int(stat[14])) / os.sysconf("SC_CLK_TCK")

    def quit(self) -> None:
        os.write(self.terminal, b"q")
        self.wait("(exit 1)")
        self.process.wait()


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    watch, times = Command(folder, 20, "watch"), []
    watch.wait("Failed")
    for letter in "ABCDEFGHIJ":
        watch.settle(0.3)
        began = time.perf_counter()
        (folder / "prompt.txt").write_text(letter * 5)
        watch.wait(letter * 5)
        times.append(time.perf_counter() - began)
    watch.quit()
    print(f"save to new rows, 20 cases: median {statistics.median(times):.3f} s, worst {max(times):.3f} s")

    watch = Command(folder, 100_000, "watch")
    watch.wait("Failed")
    keys = {"move": "jjkGg ", "filter": "ff", "search": "/case99\x1b", "open": "\r\x1b", "pages": "cchh"}
    for what, pressed in keys.items():
        print(f"key with 100,000 results, {what}: worst {max(map(watch.answer, pressed)):.1f} ms")
    watch.settle(3)
    os.write(watch.terminal, b"r")
    times = []
    for _ in range(20):
        time.sleep(0.03)
        watch.settle(0)
        began = time.perf_counter()
        os.write(watch.terminal, b"?")
        watch.wait("PgUp")
        times.append((time.perf_counter() - began) * 1e3)
        os.write(watch.terminal, b"?")
    print(f"key with 100,000 results, during a pass: worst {max(times):.1f} ms")
    watch.settle(3)
    if Path("/proc").is_dir():
        before = watch.cpu_seconds()
        watch.settle(5)
        print(f"CPU in 5 idle seconds: {watch.cpu_seconds() - before:.2f} s")
    watch.quit()

    for flags in (["-q"], []):
        times = []
        for _ in range(3):
            began, run = time.perf_counter(), Command(folder, 100_000, "run", "--no-store", *flags)
            run.wait("(exit 1)")
            times.append(time.perf_counter() - began)
            run.process.wait()
        print(f"run of 100,000 results, {'quiet' if flags else 'live'}: {min(times):.2f} s")
