SELECT head, relation, tail, probability AS chance, reason, probability AS priority
FROM kgsql_store.open_cell_answers
WHERE reason IS NOT NULL
