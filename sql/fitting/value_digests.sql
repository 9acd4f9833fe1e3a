SELECT entity, bit_xor(hash(attribute, text, number, date)) AS digest
FROM (SELECT DISTINCT * EXCLUDE (source_id) FROM kgsql_store.source_values)
GROUP BY entity
