"""The tutorials' methods. Their .cypher files define them, and their kernels must agree."""
