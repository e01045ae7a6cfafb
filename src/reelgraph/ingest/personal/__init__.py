"""This package matches one person's ratings, exported or typed, to the catalogue."""
