"""Makes the Python that runs this import evalstand from the checkout, and gives it the command."""

import sys
import sysconfig
from pathlib import Path

source = Path(__file__).resolve().parent.parent / "python"
Path(sysconfig.get_path("purelib"), "evalstand.pth").write_text(f"{source}\n", encoding="utf-8")
command = Path(sysconfig.get_path("scripts"), "evalstand")
command.write_text(
    f"#!{sys.executable}\nfrom evalstand._cli import main\nraise SystemExit(main())\n", "utf-8"
)
command.chmod(0o755)
