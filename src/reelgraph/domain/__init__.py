"""The records, changes and errors that every other layer speaks in."""
