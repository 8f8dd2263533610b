"""Where files written for the Python evalstand may import `trace` from."""

from evalstand._trace import trace

__all__ = ["trace"]
