-- The hash is of names, in alphabetical order: so a fact and its mirror stay together, and the
-- choice is the same in every database. What a user has reviewed stays known.
UPDATE kgsql_store.facts AS f
SET split = 'test'
FROM kgsql_store.entities AS h, kgsql_store.relations AS r, kgsql_store.entities AS t
WHERE h.id = f.head AND r.id = f.relation AND t.id = f.tail
    AND f.split = 'train' AND f.truth > 0 AND NOT f.reviewed
    AND (len({relations}) = 0 OR f.relation IN {relations}::INTEGER[])
    AND md5_number_lower(
        concat_ws(chr(9), 'test', least(h.name, t.name), r.name, greatest(h.name, t.name))
    ) / 2 ** 64 < {share};

-- A source may have given the same fact as test already.
DELETE FROM kgsql_store.facts
WHERE rowid IN (
    SELECT rowid FROM kgsql_store.facts
    WHERE split = 'test'
    QUALIFY row_number() OVER (
        PARTITION BY head, relation, tail ORDER BY truth = 0 DESC, truth DESC, source_id
    ) > 1
);
