(
    -- Names that differ only in case, a final dot, or how a space, a dash, a quote or a letter is
    -- typed. In RDF, such differences are meant.
    WITH folded AS NOT MATERIALIZED (
        SELECT id, name, hash(lower(rtrim(
            CASE
                WHEN strlen(name) = length(name) THEN name
                ELSE translate(nfc_normalize(name), {typed}, {plain})
            END, '.'
        ))) AS looks
        FROM kgsql_store.entities
        WHERE NOT (name ^@ '"' OR contains(name, '://'))
    )
    FROM folded SEMI JOIN (SELECT looks FROM folded GROUP BY looks HAVING count(*) > 1) USING (looks)
)
