-- kgsql_broken has the atoms of each match, and kgsql_traced the facts that they come from.
-- A match counts if each of those is known, or follows by the user's rules.
INSERT INTO kgsql_store.derived_violations
WITH facts AS (
    SELECT violation, rule_id, head, relation, tail, true AS is_premise FROM kgsql_traced
    UNION ALL
    SELECT violation, rule_id, head, relation, tail, false
    FROM (SELECT violation, rule_id, unnest(atoms, recursive := true) FROM kgsql_broken)
    ANTI JOIN kgsql_store.premise_facts USING (head, relation, tail)
),
unfounded AS (
    SELECT violation FROM kgsql_traced
    ANTI JOIN kgsql_store.premise_facts USING (head, relation, tail)
    ANTI JOIN kgsql_store.certain_facts USING (head, relation, tail)
    ANTI JOIN kgsql_proofs USING (head, relation, tail)
),
named AS (
    SELECT
        violation, rule_id, is_premise,
        {'head': h.name, 'relation': r.name, 'tail': t.name} AS atom
    FROM (FROM facts ANTI JOIN unfounded USING (violation)) AS facts
    JOIN kgsql_store.entities AS h ON h.id = facts.head
    JOIN kgsql_store.relations AS r ON r.id = facts.relation
    JOIN kgsql_store.entities AS t ON t.id = facts.tail
),
violations AS (
    SELECT
        rule_id,
        list_sort(list(atom) FILTER (is_premise)) AS premises,
        list_sort(list(atom) FILTER (NOT is_premise)) AS derived
    FROM named GROUP BY violation, rule_id
)
SELECT rule_id, premises, min(derived) FROM violations GROUP BY rule_id, premises
