"""Which eval files the folders that pytest was given hold, by the rules of `evalstand run`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import pytest

from evalstand import _failure, _native
from evalstand._pytest.plugin import SUFFIXES

_FOUND = pytest.StashKey[tuple[set[Path], list[Path]]]()


def found(config: pytest.Config) -> tuple[set[Path], list[Path]]:
    """The eval files, with links resolved, and those that are skipped."""
    if _FOUND not in config.stash:
        here = config.invocation_params.dir
        folders = [it for it in (here / arg for arg in config.args) if os.path.isdir(it)]
        files, strays = _native.discover(folders) if folders else ([], [])
        config.stash[_FOUND] = {file.resolve() for file in files}, strays
    return config.stash[_FOUND]


def holds_an_eval(config: pytest.Config, arguments: Sequence[str]) -> bool:
    """Whether pytest's `arguments` name an eval file, or a folder with one."""
    paths = [config.invocation_params.dir / it.partition("::")[0] for it in arguments]
    paths = [it for it in paths if os.path.isdir(it) or (it.name.endswith(SUFFIXES) and os.path.isfile(it))]
    return bool(_native.discover(paths)[0])


def leads_to_an_eval(path: Path, config: pytest.Config) -> bool:
    """Whether `path` is an eval file, or a folder above one."""
    path = path.resolve()
    return any(file.is_relative_to(path) for file in found(config)[0])


def problem_of(folder: pytest.Collector, error: BaseException) -> pytest.CollectReport:
    """The report of a folder of evals that `error` kept from being collected."""
    message, frames = _failure.describe(getattr(error, "cause", error))
    text = _native.fit_to_show("\n".join([message, *frames]), None)
    problem = [_failure.shown(str(folder.path)), message, frames]
    return pytest.CollectReport(folder.nodeid, "failed", text, [], evalstand_problem=problem)


class Opened:
    """A plugin that has pytest collect the evals, and nothing else, in a folder that it would skip."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def pytest_ignore_collect(self, collection_path: Path, config: pytest.Config) -> bool | None:
        is_inside = collection_path.is_relative_to(self._folder)
        return (is_inside and not leads_to_an_eval(collection_path, config)) or None


def stays_shut(folder: Path, config: pytest.Config) -> bool:
    """Whether a folder that pytest skips by its name has no eval, or is ignored for another reason too."""
    if not leads_to_an_eval(folder, config):
        return True
    names = config.getini("norecursedirs")
    names.remove(folder.name)
    try:
        if config.hook.pytest_ignore_collect(collection_path=folder, config=config):
            return True
    finally:
        names.append(folder.name)
    config.pluginmanager.register(Opened(folder))
    return False
