-- Format 1. Any change here needs a new format number and a migration from this one.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE users (key INTEGER PRIMARY KEY, user TEXT NOT NULL UNIQUE, name TEXT) STRICT;

CREATE TABLE items (
    key INTEGER PRIMARY KEY,
    item TEXT NOT NULL UNIQUE,
    title TEXT,
    year INTEGER,
    imdb_id TEXT,
    tmdb_id TEXT,
    hidden INTEGER
) STRICT;

CREATE TABLE people (person TEXT PRIMARY KEY, name TEXT) STRICT, WITHOUT ROWID;

CREATE TABLE genres (
    item TEXT NOT NULL REFERENCES items (item) ON DELETE CASCADE,
    genre TEXT NOT NULL,
    PRIMARY KEY (item, genre)
) STRICT, WITHOUT ROWID;

CREATE TABLE credits (
    item TEXT NOT NULL REFERENCES items (item) ON DELETE CASCADE,
    person TEXT NOT NULL REFERENCES people (person),
    job TEXT NOT NULL,
    role TEXT,
    billing INTEGER,
    PRIMARY KEY (item, person, job)
) STRICT, WITHOUT ROWID;

CREATE TABLE tags (
    user TEXT NOT NULL REFERENCES users (user) ON DELETE CASCADE,
    item TEXT NOT NULL REFERENCES items (item) ON DELETE CASCADE,
    tag TEXT NOT NULL,
    timestamp INTEGER,
    PRIMARY KEY (user, item, tag)
) STRICT, WITHOUT ROWID;

CREATE INDEX tags_by_item ON tags (item);

-- One row holds all of a user's ratings, in no set order, as little-endian records of 20 bytes:
-- item key (uint32), rating (float64, NaN for none), timestamp (int64 seconds, -2^63 for none).
CREATE TABLE ratings (
    user INTEGER PRIMARY KEY REFERENCES users (key) ON DELETE CASCADE,
    edges BLOB NOT NULL
) STRICT;

-- One row per transaction since the last rebuild of the snapshot. The token is random, so it tells
-- this version from the same number in another file or a restored backup. The oldest row is
-- never replayed: it marks where the log starts, and lists the digests of deleted users until the
-- write-ahead log is rid of them. Any other row without changes stands for an import.
CREATE TABLE log (
    version INTEGER PRIMARY KEY,
    token INTEGER NOT NULL,
    changes TEXT NOT NULL
) STRICT;
