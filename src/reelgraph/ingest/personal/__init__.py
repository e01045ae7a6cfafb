"""One person's ratings, from a site's export or a typed list, matched to the catalogue."""
