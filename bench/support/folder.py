"""`Folder`: a throwaway project in which whole processes are timed."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    """Of the largest process."""
    printed: str

    @property
    def runs(self) -> list[dict]:
        return json.loads(self.printed)["runs"]


class Folder:
    def __init__(self, files: Mapping[str, str] = {}, env: Mapping[str, str] = {}) -> None:
        self._temporary = tempfile.TemporaryDirectory()
        self.path, self.env = Path(self._temporary.name), {**os.environ, **env}
        for name, text in files.items():
            self.write(name, text)

    def __enter__(self) -> "Folder":
        return self

    def __exit__(self, *_: object) -> None:
        self._temporary.cleanup()

    def write(self, name: str, text: str) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text, encoding="utf-8")

    def time(self, *command: object, exits: Iterable[int] = (0,), limit: float = 600) -> Timing:
        """Runs `command`, which must end with one of `exits`. Raises `TimeoutError` after `limit` seconds."""
        words = [str(word) for word in command]
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": errors}
            began = time.perf_counter()
            process = subprocess.Popen(words, cwd=self.path, env=self.env, **streams)
            watchdog = threading.Timer(limit, process.kill)
            watchdog.start()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            watchdog.cancel()
            process.returncode = os.waitstatus_to_exitcode(status)
            if seconds >= limit:
                raise TimeoutError(f"over {limit:.0f} s")
            out.seek(0)
            errors.seek(0)
            if process.returncode not in exits:
                sys.exit(f"{words} ended with {process.returncode}:\n{(out.read() + errors.read())[-2000:]}")
            return Timing(
                seconds, usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10)), out.read()
            )

    def median(self, *command: object, exits: Iterable[int] = (0,), runs: int = 3) -> float:
        """The seconds of a command that changes nothing."""
        return statistics.median(self.time(*command, exits=exits).seconds for _ in range(runs))


def json_lines(rows: Iterable[object]) -> str:
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def print_row(*cells: object) -> None:
    """One row of a Markdown table, as the manual has them."""
    print(
        "| " + " | ".join(figure(it) if isinstance(it, float) else str(it) for it in cells) + " |", flush=True
    )


def print_header(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def figure(seconds: float) -> str:
    return f"{seconds:.{3 if seconds < 0.2 else 2 if seconds < 10 else 1}f}"
