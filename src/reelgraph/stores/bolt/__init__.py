"""The store for Neo4j and Memgraph, which both use the Bolt protocol."""
