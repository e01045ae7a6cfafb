"""Look-ups that need no method: items by title, their links, and what is stored."""
