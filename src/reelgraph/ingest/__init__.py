"""Data into a graph, by single writes or by import, and out again by export."""
