-- A value is no entity until it is decided, so the tails also come by name.
SELECT
    head, relation, coalesce(t.id, -1) AS tail, tail_name, replacement_name, known,
    probability AS chance, reason, probability AS priority
FROM kgsql_store.suspect_cell_facts
ANTI JOIN (FROM kgsql_store.facts WHERE reviewed AND split = 'train') USING (head, relation)
LEFT JOIN kgsql_store.entities AS t ON t.name = tail_name
