"""This package looks up items by title, their links, and what is stored about them."""
