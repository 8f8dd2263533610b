"""The pytest plugin: an adapter between pytest's items and the engine."""
