-- The log of decisions, which sql/schema/decisions.sql describes. Earlier reviews name nobody, and
-- their rejections come last, because false overrode true.
CREATE TABLE kgsql_store.decisions (
    batch INTEGER NOT NULL,
    source_id INTEGER NOT NULL,
    head INTEGER NOT NULL,
    relation INTEGER NOT NULL,
    tail INTEGER NOT NULL,
    truth FLOAT NOT NULL,
    was_known BOOLEAN NOT NULL,
    probability DOUBLE,
    reviewer VARCHAR,
    decided_at TIMESTAMP NOT NULL,
    undone_by VARCHAR,
    undone_at TIMESTAMP,
    request VARCHAR
);

INSERT INTO kgsql_store.decisions BY NAME
SELECT
    dense_rank() OVER (ORDER BY a.truth = 0, source_id) AS batch,
    source_id, a.head, a.relation, a.tail, a.truth, false AS was_known, s.loaded_at AS decided_at
FROM kgsql_store.assertions AS a
JOIN kgsql_store.sources AS s USING (source_id)
WHERE s.reviewed AND a.split = 'train';
