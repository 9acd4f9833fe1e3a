-- The local belief in each fact asked, if it is stored, and the missing share that it assumed.
SELECT believed.belief, believed.calibrated, assumed.missing, assumed.missing_basis
FROM asked
LEFT JOIN kgsql_store.beliefs AS believed USING (head, relation, tail)
LEFT JOIN kgsql_store.assumptions AS assumed USING (relation)
