-- For each derived fact asked, the best formula of the round that first concluded it. Its premises
-- are from earlier rounds, so following them ends in known facts.
, best AS MATERIALIZED (
    SELECT asked.position, f.formula
    FROM asked
    JOIN kgsql_store.derived_facts AS derived USING (head, relation, tail)
    JOIN (SELECT *, unnest(conclusions) AS atom FROM kgsql_store.slotted_formulas) AS f
        ON f.round = derived.round
        AND f.slots[f.atom.head] = asked.head
        AND f.relations[f.atom.relation] = asked.relation
        AND f.slots[f.atom.tail] = asked.tail
    JOIN kgsql.rules AS r ON r.rule_id = f.rule_id
    QUALIFY row_number() OVER (
        PARTITION BY asked.position
        ORDER BY len(f.conclusions), r.weight DESC, r.confidence DESC, f.rule_id, f.slots
    ) = 1
)
SELECT best.position, f.rule_id, f.premises
FROM best
JOIN kgsql_store.named_formulas AS f USING (formula)
