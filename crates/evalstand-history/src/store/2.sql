-- The files that each command's code read, with a hash of each, or wrote, with none.
CREATE TABLE files (
    command TEXT NOT NULL,
    path    TEXT NOT NULL,
    hash    INTEGER,
    PRIMARY KEY (command, path)
) STRICT, WITHOUT ROWID;

-- A case's own scorers as JSON, if it has any. They are part of its digest and its fingerprint.
ALTER TABLE cases ADD COLUMN scorers TEXT;

-- Each picture once, as base64. The JSON of a case or a result has `\/image\/HASH` in its place.
CREATE TABLE images (
    hash TEXT NOT NULL PRIMARY KEY,
    data TEXT NOT NULL
) STRICT;

CREATE TABLE image_uses (
    run  INTEGER NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (run, hash)
) STRICT, WITHOUT ROWID;
