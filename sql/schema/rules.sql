-- What rules read besides the facts, and what their constraints find.

-- The values of the attributes that rules name. Each value has an entity's id, as the tail.
CREATE TABLE kgsql_store.value_facts (head INTEGER, relation INTEGER, tail INTEGER);

-- All that a premise can match before any rule has run.
CREATE VIEW kgsql_store.premise_facts AS
SELECT head, relation, tail, truth FROM kgsql_store.known
UNION ALL
SELECT head, relation, tail, 1::FLOAT FROM kgsql_store.value_facts;

CREATE VIEW kgsql_store.sure_facts AS
SELECT head, relation, tail FROM kgsql_store.premise_facts WHERE truth = 1
UNION ALL
SELECT head, relation, tail FROM kgsql_store.certain_facts;

-- Each entity's name as a value, while some rule compares values. `amount` is a date's days since
-- 1970, or else the number, and `dates` is 1 for a date.
CREATE TABLE kgsql_store.compared_values (
    id INTEGER, text VARCHAR, number DOUBLE, amount DOUBLE, dates INTEGER
);

-- Known facts, as `premises`, from which the user's rules derive facts that cannot hold.
CREATE TABLE kgsql_store.derived_violations (
    rule_id INTEGER,
    premises STRUCT(head VARCHAR, relation VARCHAR, tail VARCHAR)[],
    derived STRUCT(head VARCHAR, relation VARCHAR, tail VARCHAR)[]
);

-- The prefixes that RDF files and rule files have declared.
CREATE TABLE kgsql_store.prefixes (prefix VARCHAR NOT NULL, iri VARCHAR NOT NULL);

-- The triples of an ontology, which are kept out of `facts`. `unused` says why one gave no rule.
CREATE TABLE kgsql_store.axioms (
    head INTEGER, relation INTEGER, tail INTEGER, source_id INTEGER, unused VARCHAR
);
