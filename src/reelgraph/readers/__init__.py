"""This package reads files and data frames into checked tables."""
