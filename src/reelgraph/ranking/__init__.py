"""From a request and evidence to a list with reasons."""
