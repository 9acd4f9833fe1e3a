SELECT head, relation, tail, probability AS chance, calibrated, probability AS priority
FROM kgsql_store.inferred_facts
ANTI JOIN (FROM kgsql_store.facts WHERE {settled}) USING (head, relation, tail)
