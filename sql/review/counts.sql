-- The report's summary of the graph.
SELECT
    (SELECT count(*) FROM kgsql_store.known) AS known,
    (SELECT count(*) FROM kgsql.entities) AS entities,
    (SELECT count(*) FROM kgsql.relations) AS relations,
    (SELECT count(*) FROM kgsql.rules) AS rules,
    (SELECT count(*) FROM kgsql.inferred_facts) AS inferred,
    (SELECT count(*) FROM kgsql.inferred_facts WHERE probability >= 0.9) AS near_certain,
    (SELECT count(*) FROM kgsql.suspect_facts WHERE suspicion >= $suspect) AS suspects,
    (SELECT count(*) FROM kgsql_store.rules WHERE regexp_matches(rule, '^[^(]*:-')) AS constraints,
    (SELECT count(*) FROM kgsql.violations) AS violations
