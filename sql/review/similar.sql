-- Known facts that differ from the one asked at one end, by how alike the two entities are.
SELECT h.name, t.name, array_cosine_similarity(own.vector, other.vector) AS similarity
FROM asked
JOIN kgsql_store.known AS k ON k.relation = asked.relation
    AND (k.head = asked.head) <> (k.tail = asked.tail)
JOIN kgsql_store.entity_embeddings AS own
    ON own.entity = if(k.head = asked.head, asked.tail, asked.head)
JOIN kgsql_store.entity_embeddings AS other
    ON other.entity = if(k.head = asked.head, k.tail, k.head)
JOIN kgsql_store.entities AS h ON h.id = k.head
JOIN kgsql_store.entities AS t ON t.id = k.tail
WHERE similarity > 0 AND isfinite(similarity)
ORDER BY similarity DESC, h.name, t.name
