"""Keeps the garbage collector from slowing imports and loaders, nearly all of whose objects stay."""

import gc

_RARELY = 20_000


class FewCollections:
    """A threshold that the code inside sets for itself stays."""

    def __enter__(self) -> None:
        self._before = gc.get_threshold()[0]
        if 0 < self._before < _RARELY:
            gc.set_threshold(_RARELY)

    def __exit__(self, *_: object) -> None:
        if gc.get_threshold()[0] == _RARELY:
            gc.set_threshold(self._before)
