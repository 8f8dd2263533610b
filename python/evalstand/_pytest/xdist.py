"""What an xdist worker can know of its own share of the items."""

from __future__ import annotations

import pytest

from evalstand._pytest.collect import EvalItem


def queued_items(item: EvalItem) -> list[EvalItem]:
    """The items that this worker is certain to run after `item`, so that they can run concurrently with it.

    xdist has no public way to ask. Where its queue cannot be read, each item runs by itself.
    """
    config: pytest.Config = item.config
    worker = next((it for it in config.pluginmanager.get_plugins() if hasattr(it, "nextitem_index")), None)
    if worker is None:
        return []
    queued = [worker.nextitem_index]
    if getattr(config, "workerinput", {}).get("evalstand_queue_is_final") and hasattr(worker.torun, "lock"):
        with worker.torun.lock() as indices:
            queued += indices
    items = [item.session.items[index] for index in queued if isinstance(index, int)]
    return [it for it in items if isinstance(it, EvalItem)]
