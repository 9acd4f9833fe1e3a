-- Held-out facts that are no longer known, but that the stored model was trained on.
SELECT count(*)
FROM (FROM kgsql_store.facts WHERE split <> 'train') AS held
SEMI JOIN kgsql_store.trained_facts USING (head, relation, tail)
ANTI JOIN kgsql_store.known USING (head, relation, tail)
