-- How wrong each fact asked looks. NULL if it has not been judged.
SELECT judged.suspicion, suggested.name
FROM asked
LEFT JOIN kgsql_store.suspicions AS judged USING (head, relation, tail)
LEFT JOIN kgsql_store.entities AS suggested ON suggested.id = judged.suggested_tail
