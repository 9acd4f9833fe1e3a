SELECT DISTINCT entities.name, relations.name, value.name, 1
FROM (
{values}
) AS value
JOIN kgsql_store.entities ON entities.id = value.head
JOIN kgsql_store.relations ON relations.id = value.relation
