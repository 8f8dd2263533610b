-- "EVST", so that another program's database is never taken for ours.
PRAGMA application_id = 1163285332;

CREATE TABLE runs (
    key     INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    eval    TEXT NOT NULL,
    -- The run as JSON. Its figures are written when it ends.
    record  TEXT NOT NULL
) STRICT;

CREATE INDEX runs_by_eval ON runs (eval);

-- A case that does not change is stored once, however often it runs.
CREATE TABLE cases (
    key         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL,
    -- A hash of the three JSON columns.
    digest      INTEGER NOT NULL,
    -- A hash of the input and the expected value, by which runs are paired.
    fingerprint INTEGER NOT NULL,
    category    TEXT,
    input       TEXT NOT NULL,
    expected    TEXT NOT NULL,
    metadata    TEXT NOT NULL,
    UNIQUE (id, digest)
) STRICT;

CREATE TABLE results (
    run        INTEGER NOT NULL,
    position   INTEGER NOT NULL,
    repeat     INTEGER NOT NULL,
    case_key   INTEGER NOT NULL,
    -- From worst to best: 0 error, 1 failed, 2 scored, 3 passed.
    status     INTEGER NOT NULL,
    lowest     REAL,
    latency_ms REAL,
    scores     TEXT NOT NULL,
    error      TEXT,
    traces     TEXT,
    output     TEXT NOT NULL,
    printed    TEXT,
    columns    TEXT,
    -- 1 when the output is only the JSON form of the task's object.
    converted  INTEGER NOT NULL,
    UNIQUE (run, position, repeat)
) STRICT;

CREATE INDEX results_by_need ON results (run, status, lowest, position, repeat) WHERE status < 3;
CREATE INDEX results_with_traces ON results (run, position, repeat) WHERE traces IS NOT NULL;

-- What each `evalstand run` set out to do, as JSON.
CREATE TABLE launches (
    key    INTEGER PRIMARY KEY,
    id     TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL
) STRICT;

-- Hashes of the cases and the code behind a run, as JSON.
CREATE TABLE origins (
    run    INTEGER PRIMARY KEY,
    launch TEXT NOT NULL,
    record TEXT NOT NULL
) STRICT;

CREATE INDEX origins_by_launch ON origins (launch);

-- Paid for, but no result yet: an output without its scores, or an error that is being tried again.
CREATE TABLE held (
    run      INTEGER NOT NULL,
    position INTEGER NOT NULL,
    repeat   INTEGER NOT NULL,
    record   TEXT NOT NULL,
    UNIQUE (run, position, repeat)
) STRICT;

CREATE TABLE calibrations (
    key    INTEGER PRIMARY KEY,
    -- The calibration as JSON.
    record TEXT NOT NULL
) STRICT;
