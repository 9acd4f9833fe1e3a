-- Every triple of the joint step: its local belief, and its final probability.
CREATE TABLE kgsql_store.beliefs (
    head INTEGER, relation INTEGER, tail INTEGER, belief DOUBLE, embedding_score DOUBLE,
    rule_score DOUBLE, odds_missing DOUBLE, calibrated BOOLEAN, answered BOOLEAN,
    rule_ids INTEGER[4], probability DOUBLE
);

-- What led from the one to the other. `facts` are the other atoms of the rule's instance.
CREATE TABLE kgsql_store.moves (
    head INTEGER, relation INTEGER, tail INTEGER, position BIGINT, cause VARCHAR, rule_id INTEGER,
    probability DOUBLE, facts STRUCT(head INTEGER, relation INTEGER, tail INTEGER)[]
);

-- What was believed of a triple before its review, which later runs can no longer work out.
CREATE TABLE kgsql_store.reviewed_beliefs (
    head INTEGER, relation INTEGER, tail INTEGER, belief DOUBLE, odds_missing DOUBLE,
    answered BOOLEAN, rule_ids INTEGER[4]
);

-- What inference assumed of each relation.
CREATE TABLE kgsql_store.assumptions (
    relation INTEGER, room INTEGER, inverse_room INTEGER, loops BOOLEAN, head_kind VARCHAR[],
    tail_kind VARCHAR[], missing DOUBLE, missing_basis VARCHAR
);
