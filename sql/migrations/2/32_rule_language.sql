CREATE TABLE kgsql_store.value_facts (head INTEGER, relation INTEGER, tail INTEGER);

CREATE VIEW kgsql_store.premise_facts AS
SELECT head, relation, tail, truth FROM kgsql_store.known
UNION ALL
SELECT head, relation, tail, 1::FLOAT FROM kgsql_store.value_facts;

CREATE VIEW kgsql_store.sure_facts AS
SELECT head, relation, tail FROM kgsql_store.premise_facts WHERE truth = 1
UNION ALL
SELECT head, relation, tail FROM kgsql_store.certain_facts;

CREATE TABLE kgsql_store.compared_values (
    id INTEGER, text VARCHAR, number DOUBLE, amount DOUBLE, dates INTEGER
);

CREATE TABLE kgsql_store.derived_violations (
    rule_id INTEGER,
    premises STRUCT(head VARCHAR, relation VARCHAR, tail VARCHAR)[],
    derived STRUCT(head VARCHAR, relation VARCHAR, tail VARCHAR)[]
);

CREATE TABLE kgsql_store.prefixes (prefix VARCHAR NOT NULL, iri VARCHAR NOT NULL);

ALTER TABLE kgsql_store.shapes
ADD COLUMN negated STRUCT(head INTEGER, relation INTEGER, tail INTEGER)[] DEFAULT [];
