"""Runs Python tasks and scorers on a Dask cluster.

    driver                            Dask worker      a process of that worker
    engine → host → errand ⇄ cluster ⇄ relay ⇄ process → the user's code → stand-ins

The user's code never runs in a worker itself, so it cannot crash one, block one, or leave modules in one. Its
prints, spans and model calls are carried out by the driver, which so has the one budget, pace and cache.
"""
