PRAGMA application_id = 1163285332;
PRAGMA user_version = 2;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE calibrations (
    key    INTEGER PRIMARY KEY,
    -- The calibration as JSON.
    record TEXT NOT NULL
) STRICT;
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
    metadata    TEXT NOT NULL, scorers TEXT,
    UNIQUE (id, digest)
) STRICT;
INSERT INTO "cases" VALUES(1,'a',7933549365031904203,-6385078528193967698,'vowel','"a"','"A"','{"category":"vowel"}',NULL);
INSERT INTO "cases" VALUES(2,'b',-8646756702763586796,5701309412580209413,NULL,'"b"','"B"','{}',NULL);
INSERT INTO "cases" VALUES(3,'c',-5152009663866645226,614653358262072607,NULL,'"c"','"see"','{}',NULL);
CREATE TABLE files (
    command TEXT NOT NULL,
    path    TEXT NOT NULL,
    hash    INTEGER,
    PRIMARY KEY (command, path)
) STRICT, WITHOUT ROWID;
CREATE TABLE held (
    run      INTEGER NOT NULL,
    position INTEGER NOT NULL,
    repeat   INTEGER NOT NULL,
    record   TEXT NOT NULL,
    UNIQUE (run, position, repeat)
) STRICT;
CREATE TABLE image_uses (
    run  INTEGER NOT NULL,
    hash TEXT NOT NULL,
    PRIMARY KEY (run, hash)
) STRICT, WITHOUT ROWID;
CREATE TABLE images (
    hash TEXT NOT NULL PRIMARY KEY,
    data TEXT NOT NULL
) STRICT;
CREATE TABLE launches (
    key    INTEGER PRIMARY KEY,
    id     TEXT NOT NULL UNIQUE,
    record TEXT NOT NULL
) STRICT;
INSERT INTO "launches" VALUES(1,'myxzxqk8','{"id":"myxzxqk8","runs":[{"eval":"shout","variant":null,"file":"shout_eval.yaml"}],"keyword":null,"sample":null,"seed":0,"repeat":null,"stop_early":false,"gate":{"threshold":null,"scorers":{},"categories":{},"metrics":{},"pass_rate":null,"baseline":null,"tolerance":null,"require_improvement":false,"allow_inconclusive":false,"allow_failed_calls":false,"max_error_rate":null,"max_cost":null,"max_p95_latency":null},"baseline_folder":"","judge_model":"gpt-6-luna"}');
INSERT INTO "launches" VALUES(2,'kbkjqf70','{"id":"kbkjqf70","runs":[{"eval":"shout","variant":null,"file":"shout_eval.yaml"}],"keyword":null,"sample":null,"seed":0,"repeat":null,"stop_early":false,"gate":{"threshold":null,"scorers":{},"categories":{},"metrics":{},"pass_rate":null,"baseline":null,"tolerance":null,"require_improvement":false,"allow_inconclusive":false,"allow_failed_calls":false,"max_error_rate":null,"max_cost":null,"max_p95_latency":null},"baseline_folder":"","judge_model":"gpt-6-luna"}');
CREATE TABLE origins (
    run    INTEGER PRIMARY KEY,
    launch TEXT NOT NULL,
    record TEXT NOT NULL
) STRICT;
INSERT INTO "origins" VALUES(1,'myxzxqk8','{"launch":"myxzxqk8","cases":13080366640517127218,"environment":8462593962245285504,"parts":{"a prompt":10844877787351008738,"its repeat or selection":14871924686774437801,"shout_eval.yaml":13597859120138955741},"commands":[]}');
INSERT INTO "origins" VALUES(2,'kbkjqf70','{"launch":"kbkjqf70","cases":13080366640517127218,"environment":8462593962245285504,"parts":{"a prompt":10844877787351008738,"its repeat or selection":14871924686774437801,"shout_eval.yaml":13597859120138955741},"commands":[]}');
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
INSERT INTO "results" VALUES(1,0,1,1,3,1.0,13.143,'[{"name":"exact","value":1.0,"passed":true}]',NULL,'[{"id":"1.1.1","parent_id":null,"outside_id":"chatcmpl-1","name":"llm.call","kind":"model","start_ms":390.539,"duration_ms":6.935738000000001,"input":[{"role":"user","content":"a"}],"output":"A","error":null,"scoring":false,"model":"openai/gpt-4o-mini","input_tokens":20,"output_tokens":5,"cached_input_tokens":null,"reasoning_tokens":null,"cost_usd":6e-6,"cached":false,"saved_usd":null,"first_token_ms":null,"finish_reason":"stop","tool_calls":[]}]','"A"',NULL,NULL,0);
INSERT INTO "results" VALUES(1,1,1,2,3,1.0,4.465,'[{"name":"exact","value":1.0,"passed":true}]',NULL,'[{"id":"2.1.1","parent_id":null,"outside_id":"chatcmpl-1","name":"llm.call","kind":"model","start_ms":0.789,"duration_ms":2.776751,"input":[{"role":"user","content":"b"}],"output":"B","error":null,"scoring":false,"model":"openai/gpt-4o-mini","input_tokens":20,"output_tokens":5,"cached_input_tokens":null,"reasoning_tokens":null,"cost_usd":6e-6,"cached":false,"saved_usd":null,"first_token_ms":null,"finish_reason":"stop","tool_calls":[]}]','"B"',NULL,NULL,0);
INSERT INTO "results" VALUES(1,2,1,3,1,0.0,5.955,'[{"name":"exact","value":0.0,"passed":false,"metadata":{"reason":"expected \"see\" from character 1"}}]',NULL,'[{"id":"3.1.1","parent_id":null,"outside_id":"chatcmpl-1","name":"llm.call","kind":"model","start_ms":0.877,"duration_ms":4.283722,"input":[{"role":"user","content":"c"}],"output":"C","error":null,"scoring":false,"model":"openai/gpt-4o-mini","input_tokens":20,"output_tokens":5,"cached_input_tokens":null,"reasoning_tokens":null,"cost_usd":6e-6,"cached":false,"saved_usd":null,"first_token_ms":null,"finish_reason":"stop","tool_calls":[]}]','"C"',NULL,NULL,0);
INSERT INTO "results" VALUES(2,0,1,1,3,1.0,11.375,'[{"name":"exact","value":1.0,"passed":true}]',NULL,'[{"id":"1.1.1","parent_id":null,"outside_id":"chatcmpl-1","name":"llm.call","kind":"model","start_ms":454.513,"duration_ms":2.8873860000000002,"input":[{"role":"user","content":"a"}],"output":"A","error":null,"scoring":false,"model":"openai/gpt-4o-mini","input_tokens":20,"output_tokens":5,"cached_input_tokens":null,"reasoning_tokens":null,"cost_usd":6e-6,"cached":false,"saved_usd":null,"first_token_ms":null,"finish_reason":"stop","tool_calls":[]}]','"A"',NULL,NULL,0);
INSERT INTO "results" VALUES(2,1,1,2,0,NULL,NULL,'[]','{"message":"openai/gpt-4o-mini: http://127.0.0.1:34611 rejected the request (status 400, error): too long. Check its messages and parameters."}','[{"id":"2.1.1","parent_id":null,"name":"llm.call","kind":"model","start_ms":0.764,"duration_ms":1.659709,"input":[{"role":"user","content":"b"}],"output":null,"error":"openai/gpt-4o-mini: http://127.0.0.1:34611 rejected the request (status 400, error): too long. Check its messages and parameters.","scoring":false,"model":"openai/gpt-4o-mini","input_tokens":null,"output_tokens":null,"cached_input_tokens":null,"reasoning_tokens":null,"cost_usd":0.0,"cached":false,"saved_usd":null,"first_token_ms":null,"finish_reason":null,"tool_calls":[]}]','null',NULL,NULL,0);
INSERT INTO "results" VALUES(2,2,1,3,1,0.0,4.592,'[{"name":"exact","value":0.0,"passed":false,"metadata":{"reason":"expected \"see\" from character 1"}}]',NULL,'[{"id":"3.1.1","parent_id":null,"outside_id":"chatcmpl-1","name":"llm.call","kind":"model","start_ms":0.402,"duration_ms":3.722067,"input":[{"role":"user","content":"c"}],"output":"C","error":null,"scoring":false,"model":"openai/gpt-4o-mini","input_tokens":20,"output_tokens":5,"cached_input_tokens":null,"reasoning_tokens":null,"cost_usd":6e-6,"cached":false,"saved_usd":null,"first_token_ms":null,"finish_reason":"stop","tool_calls":[]}]','"C"',NULL,NULL,0);
CREATE TABLE runs (
    key     INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    eval    TEXT NOT NULL,
    -- The run as JSON. Its figures are written when it ends.
    record  TEXT NOT NULL
) STRICT;
INSERT INTO "runs" VALUES(1,'abyu2zr5','shout','{"id":"abyu2zr5","status":"completed","started_at":"2027-01-02T16:36:32.90800648Z","duration_ms":415,"commit":null,"branch":null,"dirty":null,"eval":"shout","variant":null,"file":"shout_eval.yaml","metadata":{},"scorer_names":["exact"],"repeat":1,"added_repeats":0,"planned":3,"partial":false,"seed":null,"gate":{"threshold":null,"scorers":{},"categories":{},"metrics":{},"pass_rate":null,"baseline":null,"tolerance":null,"require_improvement":false,"allow_inconclusive":false,"allow_failed_calls":false,"max_error_rate":null,"max_cost":null,"max_p95_latency":null},"total":3,"passed":2,"failed":1,"scored":0,"errors":0,"pass_rate":0.6666666666666666,"pass_rate_ci95":[0.2076596008020477,0.9385080552796037],"scorers":{"exact":{"mean":0.6666666666666666,"ci95":[0.2076596008020477,0.9385080552796037],"n":3,"cases":3,"errors":0}},"metrics":{},"labels":{},"confusion":null,"categories":{"vowel":{"total":1,"passed":1,"failed":0,"scored":0,"errors":0,"pass_rate":1.0,"pass_rate_ci95":[0.20654931437723745,1.0],"scorers":{"exact":{"mean":1.0,"ci95":[0.20654931437723745,1.0],"n":1,"cases":1,"errors":0}}}},"repeats":null,"usage":{"calls":3,"cached_calls":0,"failed_calls":0,"input_tokens":60,"output_tokens":15,"uncounted_calls":0,"cost_usd":0.000018,"unpriced_calls":0,"task_cost_usd":0.000018,"judge_cost_usd":null,"saved_usd":null},"p50_latency_ms":5.955,"p95_latency_ms":13.143,"verdict":{"exit_code":1,"findings":[{"exit_code":1,"message":"1 of 3 failed"}],"has_bar":true,"baseline":null}}');
INSERT INTO "runs" VALUES(2,'hdkazm6f','shout','{"id":"hdkazm6f","status":"completed","started_at":"2027-01-02T16:36:33.459618217Z","duration_ms":472,"commit":null,"branch":null,"dirty":null,"eval":"shout","variant":null,"file":"shout_eval.yaml","metadata":{},"scorer_names":["exact"],"repeat":1,"added_repeats":0,"planned":3,"partial":false,"seed":null,"gate":{"threshold":null,"scorers":{},"categories":{},"metrics":{},"pass_rate":null,"baseline":null,"tolerance":null,"require_improvement":false,"allow_inconclusive":false,"allow_failed_calls":false,"max_error_rate":null,"max_cost":null,"max_p95_latency":null},"total":3,"passed":1,"failed":1,"scored":0,"errors":1,"pass_rate":0.5,"pass_rate_ci95":[0.09453120573423074,0.9054687942657693],"scorers":{"exact":{"mean":0.5,"ci95":[0.09453120573423074,0.9054687942657693],"n":2,"cases":2,"errors":1}},"metrics":{},"labels":{},"confusion":null,"categories":{"vowel":{"total":1,"passed":1,"failed":0,"scored":0,"errors":0,"pass_rate":1.0,"pass_rate_ci95":[0.20654931437723745,1.0],"scorers":{"exact":{"mean":1.0,"ci95":[0.20654931437723745,1.0],"n":1,"cases":1,"errors":0}}}},"repeats":null,"usage":{"calls":3,"cached_calls":0,"failed_calls":1,"input_tokens":40,"output_tokens":10,"uncounted_calls":0,"cost_usd":0.000012,"unpriced_calls":0,"task_cost_usd":0.000012,"judge_cost_usd":null,"saved_usd":null},"p50_latency_ms":4.592,"p95_latency_ms":11.375,"verdict":{"exit_code":2,"findings":[{"exit_code":2,"message":"1 of 3 ended in an error"},{"exit_code":1,"message":"1 of 3 failed"}],"has_bar":true,"baseline":null}}');
CREATE INDEX runs_by_eval ON runs (eval);
CREATE INDEX results_by_need ON results (run, status, lowest, position, repeat) WHERE status < 3;
CREATE INDEX results_with_traces ON results (run, position, repeat) WHERE traces IS NOT NULL;
CREATE INDEX origins_by_launch ON origins (launch);
COMMIT;
