"""Cases from a file, a DataFrame or dicts."""

from __future__ import annotations

import os

from evalstand import _native, _registry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

    from evalstand._models import Case

    Names = tuple[str | None, str | None, str | None]


def dataset(
    source: Any,
    *,
    id: str | None = None,
    input: str | None = None,
    expected: str | None = None,
    encoding: str | None = None,
    columns: Iterable[str] | None = None,
) -> Dataset:
    """The cases in a file, a DataFrame or an iterable of dicts, with the columns named where needed.

    A column may be a dotted path, such as `inputs.question`. `encoding` is that of a text file that is not
    UTF-8, and `columns` names every column of a table that has no header.

    Nothing is read yet. In an eval file, a relative path starts from that file.
    """
    if isinstance(columns, str):
        raise TypeError('`columns` is a list of names, such as ["input", "expected"]')
    if not isinstance(source, str | os.PathLike) and (encoding, columns) != (None, None):
        raise TypeError("`encoding` and `columns` are only for a file; leave them out")
    header = None if columns is None else list(columns)
    caller = _registry.calling_eval_file()
    return Dataset(source, (id, input, expected), caller and os.path.dirname(caller), None, encoding, header)


class Dataset:
    """Cases that are read when they are used. `dataset()` makes one."""

    def __init__(
        self,
        source: Any,
        names: Names,
        folder: str | None,
        category: str | None = None,
        encoding: str | None = None,
        header: list[str] | None = None,
    ) -> None:
        self._source = source
        self._names = names
        self._folder = folder
        self._category = category
        self._encoding = encoding
        self._header = header

    def filter(self, *, category: str) -> Dataset:
        """Only the cases of `category`. Their ids stay those of the whole dataset."""
        return Dataset(self._source, self._names, self._folder, category, self._encoding, self._header)

    def load(self) -> list[Case]:
        """Reads the cases."""
        cases = self._resolve("")
        return cases if isinstance(cases, list) else cases.load()

    def __iter__(self) -> Iterator[Case]:
        return iter(self.load())

    def add(self, case: Case | dict[str, Any]) -> str:
        """Adds `case` to the file, in the file's own format, and returns its id."""
        if isinstance(case, dict):
            # An id that was not given is the file's to number.
            first, second = _native.to_cases([case, case], self._names, 0)
            case = first if first.id == second.id else first.model_copy(update={"id": ""})
        return self._file("").add(case)

    def summary(self) -> dict[str, Any]:
        """The file's counts by category and difficulty, its duplicates, and hints."""
        return self._file("").summary()

    def _file(self, folder: str) -> _native.DatasetFile:
        if not isinstance(self._source, str | os.PathLike):
            raise TypeError("only a dataset that is a file can be summarised or added to")
        path = os.path.join(self._folder or folder, os.path.expanduser(self._source))
        return _native.DatasetFile(path, self._names, self._category, self._encoding, self._header)

    def _resolve(self, folder: str) -> list[Case] | _native.DatasetFile:
        """A file stays in Rust, which makes a Python object of a case only while it runs."""
        if isinstance(self._source, str | os.PathLike):
            return self._file(folder)
        if hasattr(self._source, "__next__"):
            self._source = list(self._source)
        cases = _native.to_cases(_records(self._source), self._names, 0)
        if self._category is None:
            return cases
        categories = [str(case.metadata.get("category", "")) for case in cases]
        if self._category not in categories:
            known = ", ".join(sorted(set(categories) - {""})) or "none"
            raise ValueError(f"no case is in the category `{self._category}`; there are: {known}")
        return [case for case, name in zip(cases, categories, strict=True) if name == self._category]


def _records(source: Any) -> Any:
    if hasattr(source, "notna") and hasattr(source, "columns"):
        if not source.columns.is_unique:
            raise ValueError("two columns of the DataFrame have one name; rename one")
        if all(name is not None and name not in source.columns for name in source.index.names):
            # A named index, as after set_index("id"), is a column too.
            source = source.reset_index()
        # pandas turns whole numbers into floats to make room for a blank.
        gappy = [name for name, it in source.items() if it.dtype.kind == "f" and it.hasnans]
        whole = [
            name
            for name in gappy
            if (source[name].dropna() % 1 == 0).all() and source[name].abs().max() < 2**53
        ]
        source = source.astype(dict.fromkeys(whole, "Int64"))
        return source.astype(object).where(source.notna(), None).to_dict("records")
    for method in ("to_dicts", "to_pylist"):
        if hasattr(source, method):
            return getattr(source, method)()
    if isinstance(source, dict) or not (hasattr(source, "__iter__") or hasattr(source, "__getitem__")):
        raise TypeError(
            f"cases must be a list of Cases or dicts, a file's path or a function that returns one, "
            f"but got {type(source).__name__}"
        )
    return source
