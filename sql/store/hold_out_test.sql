-- The hash is of names, in alphabetical order: so a fact and its copies stay together, and the
-- choice is the same in every database. What a user has reviewed stays known, with its mirror.
UPDATE kgsql_store.facts
SET split = 'test'
WHERE rowid IN (
    -- Materialized, or DuckDB hashes every combination of names before it joins the facts.
    WITH copied AS MATERIALIZED (FROM kgsql_store.copy_groups),
    named AS MATERIALIZED (
        SELECT
            f.rowid AS fact,
            concat_ws(
                chr(9), 'test', least(h.name, t.name), coalesce(c.first, r.name),
                greatest(h.name, t.name)
            ) AS key
        FROM kgsql_store.facts AS f
        LEFT JOIN copied AS c ON c.relation = f.relation
        ANTI JOIN (FROM kgsql_store.facts WHERE reviewed AND truth > 0) AS mirror
            ON mirror.head = f.tail AND mirror.relation = f.relation AND mirror.tail = f.head
        JOIN kgsql_store.entities AS h ON h.id = f.head
        JOIN kgsql_store.relations AS r ON r.id = f.relation
        JOIN kgsql_store.entities AS t ON t.id = f.tail
        WHERE f.split = 'train' AND f.truth > 0 AND NOT f.reviewed
            AND (
                len({relations}) = 0 OR f.relation IN {relations}::INTEGER[]
                OR c.first IN (SELECT first FROM copied WHERE relation IN {relations}::INTEGER[])
            )
    )
    SELECT fact FROM named WHERE ('0x' || left(md5(key), 8))::BIGINT / 2 ** 32 < {share}
);

-- A source may have given the same fact as test already.
DELETE FROM kgsql_store.facts
WHERE rowid IN (
    SELECT rowid FROM kgsql_store.facts
    WHERE split = 'test'
    QUALIFY row_number() OVER (
        PARTITION BY head, relation, tail ORDER BY truth = 0 DESC, truth DESC, source_id
    ) > 1
);
