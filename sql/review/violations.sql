-- Up to three violations that each fact asked is part of.
SELECT asked.position, v.rule_id, v.premises
FROM asked
JOIN kgsql_store.entities AS h ON h.id = asked.head
JOIN kgsql_store.relations AS r ON r.id = asked.relation
JOIN kgsql_store.entities AS t ON t.id = asked.tail
JOIN (SELECT rule_id, premises, unnest(list_distinct(premises)) AS atom FROM kgsql.violations) AS v
    ON v.atom.head = h.name AND v.atom.relation = r.name AND v.atom.tail IS NOT DISTINCT FROM t.name
QUALIFY row_number() OVER (PARTITION BY asked.position ORDER BY v.rule_id, v.premises) <= 3
ORDER BY ALL
