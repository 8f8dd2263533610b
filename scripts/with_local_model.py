"""Runs a command while llama.cpp serves a model on loopback, at EVALSTAND_LOCAL_MODEL_URL.

Usage: with_local_model.py MODEL.gguf COMMAND...
"""

import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

STARTUP_SECONDS = 120


def find_server(folder):
    """The one on the PATH, else conda-forge's, installed into `folder`."""
    places = os.pathsep.join([os.environ["PATH"], str(folder / "bin"), str(folder / "Library" / "bin")])
    if not shutil.which("llama-server", path=places):
        if not shutil.which("micromamba"):
            sys.exit("Put llama.cpp's llama-server on the PATH, or micromamba to install it with.")
        create = ["micromamba", "create", "--yes", "--quiet", "--root-prefix", folder.with_name("mamba")]
        subprocess.run([*create, "--prefix", folder, "--channel", "conda-forge", "llama.cpp"], check=True)
    return shutil.which("llama-server", path=places)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until_ready(server, log):
    deadline = time.monotonic() + STARTUP_SECONDS
    while b"listening on" not in (said := log.read_bytes()) or b"model loaded" not in said:
        if server.poll() is not None or time.monotonic() > deadline:
            sys.exit(f"llama-server did not start; see {log}")
        time.sleep(0.2)


def main(model, command):
    program, port, log = find_server(model.with_name("llama")), free_port(), model.with_name("server.log")
    options = f"--alias smollm2 --host 127.0.0.1 --port {port} -c 4096 -np 2 -t 1 --jinja".split()
    with log.open("wb") as output:
        server = subprocess.Popen([program, "-m", model, *options], stdout=output, stderr=output)
    try:
        wait_until_ready(server, log)
        url = f"http://127.0.0.1:{port}/v1"
        return subprocess.call(command, env={**os.environ, "EVALSTAND_LOCAL_MODEL_URL": url})
    finally:
        server.terminate()
        server.wait()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2:]))
