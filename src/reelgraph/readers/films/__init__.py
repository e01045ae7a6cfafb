"""These modules read what only films have: genres, credits, IMDb and TMDB ids, and MovieLens."""
