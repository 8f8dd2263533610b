"""A real terminal for tests: a shell in a tmux server of its own."""

import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from conftest import EVALSTAND

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="tmux is not installed")


class Terminal:
    """`with Terminal(project, "watch") as terminal:` runs `evalstand watch`.

    When the command ends, the shell prints `exit=N`, and `restored` if the terminal's modes are as before.
    """

    def __init__(self, project, *arguments, size=(80, 24), env=None):
        self._folder = tempfile.TemporaryDirectory()
        self._env = {**project.env, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh", **(env or {})}
        command = shlex.join([EVALSTAND, *map(str, arguments)])
        script = (
            f"trap : INT; modes=$(stty -g); {command}; code=$?; "
            '[ "$modes" = "$(stty -g)" ] && same=restored; echo "exit=$code $same"; exec cat'
        )
        shape = ("-x", size[0], "-y", size[1])
        self.tmux("-f", "/dev/null", "new-session", "-d", *shape, "-c", project.path, script)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server", check=False)
        self._folder.cleanup()

    def tmux(self, *arguments, check=True):
        command = ["tmux", "-u", "-S", str(Path(self._folder.name) / "socket"), *map(str, arguments)]
        return subprocess.run(
            command, env=self._env, capture_output=True, encoding="utf-8", check=check
        ).stdout

    def screen(self, *flags):
        """What is on the screen. `-e` adds its colours, and `-S-` the scrollback."""
        return self.tmux("capture-pane", "-p", *flags)

    def press(self, *keys):
        """Sends keys by tmux's names: `j`, `Enter`, `Escape`, `C-c`."""
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def ask(self, name):
        """One of tmux's variables, such as `alternate_on`."""
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    @property
    def pid(self):
        """The process id of the command."""
        return int(subprocess.check_output(["pgrep", "-P", self.ask("pane_pid")]))

    def wait(self, *texts, without=(), timeout=30):
        """The screen, once it shows all of `texts` and none of `without`."""
        deadline = time.monotonic() + timeout
        while True:
            screen = self.screen()
            assert "evalstand has a bug" not in screen, screen
            if all(text in screen for text in texts) and not any(text in screen for text in without):
                return screen
            assert time.monotonic() < deadline, f"waited for {texts} without {without}:\n{screen}"
            time.sleep(0.02)

    def wait_for_exit(self):
        """The exit code, having checked that the terminal was given back."""
        screen = self.wait("exit=")
        code, *restored = screen.rsplit("exit=", 1)[1].split()
        assert restored[:1] == ["restored"], screen
        assert [self.ask(it) for it in ("alternate_on", "mouse_any_flag", "cursor_flag")] == ["0", "0", "1"]
        return int(code)
