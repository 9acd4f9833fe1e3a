-- Spark numbers the entities in its own way, so each id passes through its name.
INSERT INTO kgsql_store.formulas
SELECT rule_id, round, list_transform(bindings, lambda theirs: ours.ids[theirs])
FROM {formulas}
CROSS JOIN (
    SELECT list(entities.id ORDER BY theirs.id) AS ids
    FROM (SELECT unnest(range(1, max(id) + 1)) AS id FROM {entities}) AS theirs
    LEFT JOIN {entities} AS named ON named.id = theirs.id
    LEFT JOIN kgsql_store.entities ON entities.name = named.name
) AS ours;

INSERT INTO kgsql_store.derived_facts
SELECT heads.id, relations.id, coalesce(tails.id, 0), round, rule_id, vias.id, depth
FROM {derived_facts} AS fact
JOIN kgsql_store.relations ON relations.name = fact.relation
JOIN kgsql_store.entities AS heads ON heads.name = fact.head
LEFT JOIN kgsql_store.entities AS tails ON tails.name = fact.tail
LEFT JOIN kgsql_store.entities AS vias ON vias.name = fact.via;
