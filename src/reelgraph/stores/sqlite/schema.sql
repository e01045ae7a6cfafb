-- Format 2. Any change here needs a new format number and a migration from this one.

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

-- A value is TEXT, a REAL number, or an INTEGER for a flag. A list has a row for each of its texts.
CREATE TABLE attributes (
    item TEXT NOT NULL REFERENCES items (item) ON DELETE CASCADE,
    name TEXT NOT NULL,
    value ANY NOT NULL,
    role TEXT,
    position INTEGER,
    PRIMARY KEY (item, name, value)
) STRICT, WITHOUT ROWID;

-- The names of linked nodes. A node that has none here is called by its id.
CREATE TABLE nodes (
    kind TEXT NOT NULL,
    node TEXT NOT NULL,
    name TEXT NOT NULL,
    PRIMARY KEY (kind, node)
) STRICT, WITHOUT ROWID;

CREATE TABLE tags (
    user TEXT NOT NULL REFERENCES users (user) ON DELETE CASCADE,
    item TEXT NOT NULL REFERENCES items (item) ON DELETE CASCADE,
    tag TEXT NOT NULL,
    timestamp INTEGER,
    PRIMARY KEY (user, item, tag)
) STRICT, WITHOUT ROWID;

CREATE INDEX tags_by_item ON tags (item);

-- Key 0 is the type "rating".
CREATE TABLE event_types (key INTEGER PRIMARY KEY, event TEXT NOT NULL UNIQUE) STRICT;

-- A block of one user's ratings and events: those whose place is from `low` up to the next block's.
-- A rating's place is its item key. An event's is the CRC-32 of its id or, with none, its time plus
-- its item key. `records` are little-endian, of 22 bytes: item key (uint32), type key (uint16), value
-- (float64, NaN for none), time (int64 seconds, -2^63 for none). `sessions` and `ids` have a UTF-8
-- text for each record, empty for none, with a zero byte between them. They are NULL if all are empty.
CREATE TABLE events (
    user INTEGER NOT NULL REFERENCES users (key) ON DELETE CASCADE,
    low INTEGER NOT NULL,
    records BLOB NOT NULL,
    sessions BLOB,
    ids BLOB,
    UNIQUE (user, low)
) STRICT;

-- One row per transaction since the last rebuild of the snapshot. The token is random, so it tells
-- this version from the same number in another file or a restored backup. The oldest row is
-- never replayed: it marks where the log starts, and lists the digests of deleted users until the
-- write-ahead log is rid of them. Any other row without changes stands for an import.
-- Each format names this table anew. Every write adds to it, so an older program's writes fail whole.
CREATE TABLE log_2 (
    version INTEGER PRIMARY KEY,
    token INTEGER NOT NULL,
    changes TEXT NOT NULL
) STRICT;

INSERT INTO event_types VALUES (0, 'rating');
