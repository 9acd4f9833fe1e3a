-- How many of the staged true facts another source calls false, and the first such source.
SELECT count(DISTINCT (head, relation, tail)), arg_min(s.name, s.source_id)
FROM (FROM kgsql_store.assertions WHERE truth = 0) AS denied
SEMI JOIN (FROM kgsql_new_facts WHERE truth > 0) USING (head, relation, tail, split)
JOIN kgsql_store.sources AS s USING (source_id);
