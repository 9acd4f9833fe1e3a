-- The private tables. Names are held once, and everything else uses their integer ids.
CREATE SCHEMA kgsql_store;

-- The format version, the settings and the digests of the facts.
CREATE TABLE kgsql_store.meta (key VARCHAR NOT NULL, value VARCHAR NOT NULL);

-- An id never passes to another name. Entity 0 has no name: it is the tail of every unary fact,
-- so that unary and binary facts join alike.
CREATE TABLE kgsql_store.entities (id INTEGER NOT NULL, name VARCHAR, type VARCHAR, key VARCHAR);
INSERT INTO kgsql_store.entities (id) VALUES (0);

-- A random number by which samples draw an entity. It follows the name, so that neither the order
-- of loads nor held-out facts change a sample.
CREATE VIEW kgsql_store.lots AS
SELECT id, CAST('0x' || left(md5(coalesce(name, '')), 7) AS INTEGER) AS lot FROM kgsql_store.entities;

CREATE TABLE kgsql_store.relations (
    id INTEGER NOT NULL, name VARCHAR NOT NULL, arity TINYINT NOT NULL
);

-- Display names of entities and relations, one for each name.
CREATE TABLE kgsql_store.labels (name VARCHAR NOT NULL, label VARCHAR NOT NULL);

-- The facts, resolved over all sources: one row for each triple and split. Truth 0 is known false.
CREATE TABLE kgsql_store.facts (
    head INTEGER NOT NULL,
    relation INTEGER NOT NULL,
    tail INTEGER NOT NULL,
    truth FLOAT NOT NULL,
    split VARCHAR NOT NULL,
    source_id INTEGER NOT NULL,
    reviewed BOOLEAN NOT NULL  -- A user has loaded it from kgsql's own results.
);

CREATE VIEW kgsql_store.known AS
SELECT head, relation, tail, truth FROM kgsql_store.facts WHERE split = 'train' AND truth > 0;

CREATE VIEW kgsql_store.known_false AS
SELECT head, relation, tail FROM kgsql_store.facts WHERE split = 'train' AND truth = 0;

-- A rule is a shape, such as `r1(X, c1) :- r2(X, A).`, and the ids that fill its slots.
CREATE TABLE kgsql_store.rules (
    rule_id INTEGER NOT NULL,
    rule VARCHAR NOT NULL,
    origin VARCHAR NOT NULL,
    shape VARCHAR NOT NULL,
    relations INTEGER[] NOT NULL,
    constants INTEGER[] NOT NULL,
    grounded BOOLEAN NOT NULL,
    fixed BOOLEAN NOT NULL,
    start_weight DOUBLE,
    weight DOUBLE,
    support BIGINT,
    body_size BIGINT,
    pca_body_size BIGINT,
    head_coverage DOUBLE,
    head_body_size BIGINT,  -- The body's pairs whose head has some fact in the relation concluded.
    tail_body_size BIGINT,  -- The same for the tail.
    sampled BOOLEAN NOT NULL,
    refuted BIGINT,  -- The body's pairs that are known to be false. Counted for user rules.
    is_constraint BOOLEAN DEFAULT false,
    certain BOOLEAN DEFAULT false
);

-- The rules that the user has given or dropped, as mining would spell them. Mining leaves them out.
CREATE TABLE kgsql_store.taken_rules (
    rule VARCHAR NOT NULL, rule_id INTEGER NOT NULL, dropped BOOLEAN NOT NULL
);

-- Each shape's atoms. A slot is a position in `bindings || constants || [0]`.
CREATE TABLE kgsql_store.shapes (
    shape VARCHAR NOT NULL,
    conclusions STRUCT(head INTEGER, relation INTEGER, tail INTEGER)[] NOT NULL,
    premises STRUCT(head INTEGER, relation INTEGER, tail INTEGER)[] NOT NULL,
    negated STRUCT(head INTEGER, relation INTEGER, tail INTEGER)[] DEFAULT []  -- Those without `_`.
);

-- `bindings` holds the entity of each variable, in the order of their first use in the rule.
CREATE TABLE kgsql_store.formulas (rule_id INTEGER, round SMALLINT, bindings INTEGER[]);

-- Round 0 holds what certain rules derive from facts of truth 1. Only those facts have one
-- derivation here: its rule, the entity of the first variable that only its premises have, and the
-- round of the fixed point that found it.
CREATE TABLE kgsql_store.derived_facts (
    head INTEGER, relation INTEGER, tail INTEGER, round SMALLINT,
    rule_id INTEGER, via INTEGER, depth INTEGER
);

CREATE VIEW kgsql_store.certain_facts AS
SELECT head, relation, tail, rule_id, via, depth FROM kgsql_store.derived_facts WHERE round = 0;

-- Conclusions that grounding drops, because their truth is below `--min-truth`.
CREATE TABLE kgsql_store.unlikely_facts (head INTEGER, relation INTEGER, tail INTEGER);

-- `detail` is a JSON object with the stage's own summary.
CREATE TABLE kgsql_store.stages (
    stage VARCHAR NOT NULL,
    fingerprint VARCHAR NOT NULL,
    seconds DOUBLE NOT NULL,
    finished_at TIMESTAMP NOT NULL,
    detail VARCHAR NOT NULL
);

CREATE TABLE kgsql_store.runs (
    run_id INTEGER NOT NULL,
    finished_at TIMESTAMP NOT NULL,
    seed BIGINT NOT NULL,
    settings VARCHAR NOT NULL,
    versions VARCHAR NOT NULL,
    fingerprint VARCHAR NOT NULL
);

CREATE TABLE kgsql_store.epochs (
    run_id INTEGER, epoch INTEGER, seconds DOUBLE, data_loss DOUBLE, energy DOUBLE, valid_mrr DOUBLE
);

CREATE TABLE kgsql_store.rule_weights (
    run_id INTEGER, step INTEGER, rule_id INTEGER, weight DOUBLE
);

-- Training replaces these two, with vectors of its own length.
CREATE TABLE kgsql_store.entity_embeddings (entity INTEGER, vector FLOAT[1]);
CREATE TABLE kgsql_store.relation_embeddings (
    relation INTEGER, vector FLOAT[1], inverse_vector FLOAT[1]
);

-- The facts and values that the model has seen, which tell how far the graph has moved since.
CREATE TABLE kgsql_store.trained_facts (head INTEGER, relation INTEGER, tail INTEGER, truth FLOAT);
CREATE TABLE kgsql_store.trained_values (entity INTEGER, digest UBIGINT);

-- The other learned numbers, flattened.
CREATE TABLE kgsql_store.parameters (name VARCHAR, shape INTEGER[], numbers FLOAT[]);

-- For each conclusion that is not known: its truth under the embedding, the strength of its best
-- derivation, and a summary of the rule instances that conclude it.
CREATE TABLE kgsql_store.derived_truths (
    head INTEGER, relation INTEGER, tail INTEGER, truth FLOAT, strength FLOAT,
    confidence FLOAT, weights FLOAT, instances FLOAT, rule_id INTEGER
);

CREATE TABLE kgsql_store.metrics (
    run_id INTEGER, split VARCHAR, scorer VARCHAR, relation VARCHAR, metric VARCHAR,
    value DOUBLE, queries BIGINT
);

CREATE TABLE kgsql_store.calibration (
    run_id INTEGER, split VARCHAR, bin INTEGER, facts BIGINT, probability DOUBLE, share_true DOUBLE,
    held_out BIGINT
);

CREATE TABLE kgsql_store.inferred_facts (
    head INTEGER, relation INTEGER, tail INTEGER, probability DOUBLE, calibrated BOOLEAN,
    embedding_score DOUBLE, rule_score DOUBLE, best_rule_id INTEGER
);

-- Premises are spelled out, so that a lookup by entity needs no join for each atom.
CREATE TABLE kgsql_store.evidence (
    head INTEGER, relation INTEGER, tail INTEGER, rule_id INTEGER,
    premises STRUCT(head VARCHAR, relation VARCHAR, tail VARCHAR)[]
);

CREATE TABLE kgsql_store.suspicions (
    head INTEGER, relation INTEGER, tail INTEGER, suspicion DOUBLE, suggested_tail INTEGER,
    suggested_probability DOUBLE
);
