"""Puts the extension that `cargo build` made where the editable install looks for it.

`maturin develop` would also build and install a wheel, which takes longer than most changes take to compile.
"""

import os
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
BUILT = {"win32": "_native.dll", "darwin": "lib_native.dylib"}.get(sys.platform, "lib_native.so")
PLACED = "_native.pyd" if sys.platform == "win32" else "_native.abi3.so"


def main() -> None:
    built = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug" / BUILT
    placed = ROOT / "python" / "evalstand" / PLACED
    if not placed.exists() or placed.stat().st_mtime != built.stat().st_mtime:
        # A process that has the old file loaded keeps it.
        draft = placed.with_name(f"{os.getpid()}{PLACED}")
        shutil.copy2(built, draft)
        draft.replace(placed)


if __name__ == "__main__":
    main()
