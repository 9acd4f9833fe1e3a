-- Each fact that is in a violation, and that nobody has accepted. The most suspect come first.
SELECT
    f.head, f.relation, f.tail, true AS known, s.suspicion AS chance, f.source_id,
    coalesce(s.suspicion, 0) AS priority
FROM (SELECT DISTINCT unnest(premises) AS fact FROM kgsql.violations) AS v
JOIN kgsql_store.entities AS h ON h.name = v.fact.head
JOIN kgsql_store.relations AS r ON r.name = v.fact.relation
JOIN kgsql_store.entities AS t ON t.name IS NOT DISTINCT FROM v.fact.tail
JOIN kgsql_store.facts AS f ON f.head = h.id AND f.relation = r.id AND f.tail = t.id
LEFT JOIN kgsql_store.suspicions AS s
    ON s.head = f.head AND s.relation = f.relation AND s.tail = f.tail
WHERE f.split = 'train' AND NOT f.reviewed
