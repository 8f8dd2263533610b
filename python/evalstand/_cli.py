"""The `evalstand` command, all of which is in the extension."""

import sys

from evalstand import _native


def main() -> None:
    _native.main(sys.argv, sys.executable)
