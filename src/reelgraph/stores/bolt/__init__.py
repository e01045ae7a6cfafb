"""Neo4j and Memgraph, which both speak the Bolt protocol."""
