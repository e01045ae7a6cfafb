"""Keeping a snapshot in step with a store: log replay, the refresher and caches."""
