-- The networks of format 1 read other features. Its embeddings and results stay.
DELETE FROM kgsql_store.parameters;
DELETE FROM kgsql_store.meta WHERE key IN ('learned', 'audited_run');

ALTER TABLE kgsql_store.derived_truths DROP COLUMN given;
ALTER TABLE kgsql_store.derived_truths DROP COLUMN vouched;
ALTER TABLE kgsql_store.suspicions ADD COLUMN suggested_probability DOUBLE;
ALTER TABLE kgsql_store.calibration ADD COLUMN held_out BIGINT;

DROP TABLE kgsql_store.beliefs;
CREATE TABLE kgsql_store.beliefs (
    head INTEGER, relation INTEGER, tail INTEGER, belief DOUBLE, embedding_score DOUBLE,
    rule_score DOUBLE, odds_missing DOUBLE, calibrated BOOLEAN, answered BOOLEAN,
    rule_ids INTEGER[4], probability DOUBLE
);

CREATE TABLE kgsql_store.moves (
    head INTEGER, relation INTEGER, tail INTEGER, position BIGINT, cause VARCHAR, rule_id INTEGER,
    probability DOUBLE, facts STRUCT(head INTEGER, relation INTEGER, tail INTEGER)[]
);

CREATE TABLE kgsql_store.reviewed_beliefs (
    head INTEGER, relation INTEGER, tail INTEGER, belief DOUBLE, odds_missing DOUBLE,
    answered BOOLEAN, rule_ids INTEGER[4]
);

CREATE TABLE kgsql_store.assumptions (
    relation INTEGER, room INTEGER, inverse_room INTEGER, loops BOOLEAN, head_kind VARCHAR[],
    tail_kind VARCHAR[], missing DOUBLE, missing_basis VARCHAR
);
