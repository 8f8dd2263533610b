"""Lets Python code in another process work for a result: on a Dask worker, or in a child of this process.

There the extension's scopes and model calls are replaced by `stand_ins`, whose requests `services` carries
out in the process that has the run. That keeps one budget, pace and cache.
"""
