-- The files that each command's code read, with a hash of each, or wrote, with none.
CREATE TABLE files (
    command TEXT NOT NULL,
    path    TEXT NOT NULL,
    hash    INTEGER,
    PRIMARY KEY (command, path)
) STRICT, WITHOUT ROWID;
