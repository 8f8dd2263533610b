"""The project as workers get it."""

from __future__ import annotations

import dataclasses
import io
import os
import zipfile

from evalstand import _native

Place = tuple[str, str, str, int, str | None]
"""Names a function: its eval's file and name, `task` or `scorer`, and which of those by index and by name."""

_LARGEST_FILE = 10 << 20
_LARGEST_PROJECT = 200 << 20


@dataclasses.dataclass
class Project:
    root: str
    working_folder: str
    """From the root."""
    variables: dict[str, str]
    """Those of `.env`."""
    settings: dict[str, bool]
    """What the hooks need to know."""
    archive: bytes | None
    """Its files, unless they are at `root` on this machine."""

    def unpacked(self, folder: str) -> Project:
        if self.archive is None:
            return self
        with zipfile.ZipFile(io.BytesIO(self.archive)) as archive:
            archive.extractall(folder)
        os.makedirs(os.path.join(folder, self.working_folder), exist_ok=True)
        return dataclasses.replace(self, root=folder, archive=None)


def from_root(path: str, root: str) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/")


def describe(settings: _native.Settings, *, is_copied: bool) -> Project:
    hooks = {
        "pdb": False,
        "uses_dask": True,
        "trace_sdks": settings.trace_sdks,
        "is_cache_only": settings.is_cache_only,
    }
    archive = _pack(settings.root) if is_copied else None
    return Project(
        settings.root, from_root(os.getcwd(), settings.root), dict(settings.dotenv), hooks, archive
    )


def _pack(root: str) -> bytes:
    """Large files are left out: they are mostly cases, which only the driver reads."""
    sizes = {file: os.path.getsize(file) for file in _native.project_files(root) if os.access(file, os.R_OK)}
    sizes = {file: size for file, size in sizes.items() if size <= _LARGEST_FILE}
    if sum(sizes.values()) > _LARGEST_PROJECT:
        raise _native.Refusal(
            f"--dask: the files in {root} come to more than {_LARGEST_PROJECT >> 20} MB, too much to "
            "send to each worker; list what the evals do not need in .gitignore"
        )
    packed = io.BytesIO()
    with zipfile.ZipFile(
        packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for file in sizes:
            archive.write(file, from_root(str(file), root))
    return packed.getvalue()
