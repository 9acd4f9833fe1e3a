SELECT h.name AS head, r.name AS relation, c.tail_name AS tail
FROM kgsql_store.suspect_cell_facts AS c
JOIN kgsql_store.entities AS h ON h.id = c.head
JOIN kgsql_store.relations AS r ON r.id = c.relation
