"""The local file."""
