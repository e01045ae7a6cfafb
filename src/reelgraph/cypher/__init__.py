"""Running Cypher, either in a remote database or on an embedded copy of a local file."""
