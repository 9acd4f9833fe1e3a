-- Those of the facts asked that are known, each with the tail that the audit would put in its place.
SELECT asked.position, better.name
FROM asked
SEMI JOIN kgsql_store.known USING (head, relation, tail)
LEFT JOIN kgsql_store.suspicions AS judged USING (head, relation, tail)
LEFT JOIN kgsql_store.entities AS better ON better.id = judged.suggested_tail
