-- The public views of rules and of what grounding made from them.
CREATE VIEW kgsql.rules AS
SELECT
    rule_id, rule, origin, grounded, support, body_size, pca_body_size,
    support / nullif(body_size, 0) AS confidence,
    support / nullif(pca_body_size, 0) AS pca_confidence,
    head_coverage, weight, fixed, sampled, against,
    CASE
        WHEN support + against = 0 THEN 'untested'
        WHEN support >= 3 * against AND (against = 0 OR NOT is_constraint) THEN 'supported'
        WHEN refuted >= 3 * support AND refuted > 0 THEN 'contradicted'
        -- A graph has gaps: absent facts contradict nothing, and one or two say nothing at all.
        WHEN against >= 3 * support AND against >= 3 THEN 'unconfirmed'
        ELSE 'mixed'
    END AS verdict,
    certain, is_constraint
FROM (SELECT *, greatest(pca_body_size - support, refuted) AS against FROM kgsql_store.rules);

COMMENT ON VIEW kgsql.rules IS 'Mined, imported and written rules, with their figures.';
COMMENT ON COLUMN kgsql.rules.rule_id IS 'Never passes to another rule.';
COMMENT ON COLUMN kgsql.rules.rule IS 'The rule, exactly as it runs.';
COMMENT ON COLUMN kgsql.rules.origin IS 'user, mined, ontology, amie, anyburl, psl or mln.';
COMMENT ON COLUMN kgsql.rules.grounded IS
    'True if it takes part in grounding and training. Other rules only score candidates.';
COMMENT ON COLUMN kgsql.rules.support IS 'Its conclusions that are known facts.';
COMMENT ON COLUMN kgsql.rules.body_size IS 'Its conclusions, known or not.';
COMMENT ON COLUMN kgsql.rules.pca_body_size IS
    'Its conclusions about entities that have some fact in the relation concluded.';
COMMENT ON COLUMN kgsql.rules.confidence IS 'support / body_size.';
COMMENT ON COLUMN kgsql.rules.pca_confidence IS 'support / pca_body_size.';
COMMENT ON COLUMN kgsql.rules.head_coverage IS
    'The share of the concluded relation that the rule accounts for.';
COMMENT ON COLUMN kgsql.rules.weight IS '1 is an ordinary trusted rule. NULL if not grounded.';
COMMENT ON COLUMN kgsql.rules.fixed IS 'True if training leaves the weight as it was written.';
COMMENT ON COLUMN kgsql.rules.sampled IS 'True if the figures are estimated from a sample.';
COMMENT ON COLUMN kgsql.rules.against IS
    'Its conclusions that are known false, or whose entity has other facts in that relation. For a constraint, the facts that break it.';
COMMENT ON COLUMN kgsql.rules.verdict IS
    'supported where support is three times against; contradicted (by known-false facts) or unconfirmed (by absent ones) in the reverse case; else mixed or untested. A broken constraint is never supported.';
COMMENT ON COLUMN kgsql.rules.certain IS 'True if it always holds. Its weight then only serves training.';
COMMENT ON COLUMN kgsql.rules.is_constraint IS 'True if it has no conclusion.';

CREATE VIEW kgsql_store.slotted_formulas AS
SELECT
    f.rowid AS formula, f.rule_id, f.round, r.relations, s.premises, s.conclusions, s.negated,
    f.bindings || r.constants || [0] AS slots
FROM kgsql_store.formulas AS f
JOIN kgsql_store.rules AS r ON r.rule_id = f.rule_id
JOIN kgsql_store.shapes AS s ON s.shape = r.shape;

-- Names are picked from a list by id. Unnesting the atoms and collecting them again would hold
-- every formula's text in memory at once.
CREATE VIEW kgsql_store.named_formulas AS
SELECT
    f.formula, f.rule_id, f.round,
    list_transform(f.premises, lambda atom: {
        'head': entities.names[f.slots[atom.head] + 1],
        'relation': relations.names[f.relations[atom.relation] + 1],
        'tail': entities.names[f.slots[atom.tail] + 1]
    }) AS premises,
    list_transform(f.conclusions, lambda atom: {
        'head': entities.names[f.slots[atom.head] + 1],
        'relation': relations.names[f.relations[atom.relation] + 1],
        'tail': entities.names[f.slots[atom.tail] + 1]
    }) AS conclusions
FROM kgsql_store.slotted_formulas AS f
CROSS JOIN (
    SELECT list(name ORDER BY id) AS names
    FROM (SELECT unnest(range(max(id) + 1)) AS id FROM kgsql_store.entities)
    LEFT JOIN kgsql_store.entities USING (id)
) AS entities
CROSS JOIN (
    SELECT list(name ORDER BY id) AS names
    FROM (SELECT unnest(range(max(id) + 1)) AS id FROM kgsql_store.relations)
    LEFT JOIN kgsql_store.relations USING (id)
) AS relations;

-- One row for each atom of each formula. Truth is NULL for a derived fact before training.
CREATE VIEW kgsql_store.formula_atoms AS
SELECT
    a.formula, a.rule_id, a.round, a.in_constraint, a.is_premise,
    stated.truth AS stated_truth,
    CASE
        WHEN stated.truth IS NOT NULL THEN stated.truth
        WHEN grounded.round = 0 THEN 1
        WHEN grounded.round IS NULL THEN 0  -- Under `not`, and nothing speaks for it.
        ELSE derived.truth
    END AS truth
FROM (
    SELECT
        formula, rule_id, round,
        len(conclusions) = 0 AS in_constraint, position <= len(premises) AS is_premise,
        slots[atom.head] AS head, relations[atom.relation] AS relation, slots[atom.tail] AS tail
    FROM (
        SELECT
            *,
            unnest(premises || conclusions || negated) AS atom,
            unnest(range(1, len(premises) + len(conclusions) + len(negated) + 1)) AS position
        FROM kgsql_store.slotted_formulas
    )
) AS a
LEFT JOIN (
    SELECT head, relation, tail, truth FROM kgsql_store.facts WHERE split = 'train'
    UNION ALL SELECT head, relation, tail, 1 FROM kgsql_store.value_facts
) AS stated USING (head, relation, tail)
LEFT JOIN kgsql_store.derived_facts AS grounded USING (head, relation, tail)
LEFT JOIN kgsql_store.derived_truths AS derived USING (head, relation, tail);

CREATE VIEW kgsql.formulas AS
SELECT f.rule_id, f.round, f.premises, f.conclusions, d.distance
FROM kgsql_store.named_formulas AS f
LEFT JOIN (
    SELECT
        formula, rule_id, round,
        greatest(0, 1 - sum(CASE WHEN is_premise THEN 1 - truth ELSE truth END)) AS distance
    FROM kgsql_store.formula_atoms
    GROUP BY formula, rule_id, round
    HAVING count(truth) = count(*)
) AS d USING (formula, rule_id, round);

COMMENT ON VIEW kgsql.formulas IS 'Every instance of a grounded rule that grounding found.';
COMMENT ON COLUMN kgsql.formulas.rule_id IS 'The rule. See kgsql.rules.';
COMMENT ON COLUMN kgsql.formulas.round IS 'The first round that found it, from 1.';
COMMENT ON COLUMN kgsql.formulas.premises IS 'A list of {head, relation, tail}.';
COMMENT ON COLUMN kgsql.formulas.conclusions IS
    'A list of {head, relation, tail}, of which one must hold. Empty for a constraint.';
COMMENT ON COLUMN kgsql.formulas.distance IS
    'Distance to satisfaction, from 0 (holds) to 1. NULL until training gives each atom a truth.';

CREATE VIEW kgsql.derived_facts AS
SELECT
    h.name AS head, r.name AS relation, t.name AS tail, f.round,
    h.label AS head_label, r.label AS relation_label, t.label AS tail_label
FROM kgsql_store.derived_facts AS f
JOIN kgsql_store.named_entities AS h ON h.id = f.head
JOIN kgsql_store.named_relations AS r ON r.id = f.relation
JOIN kgsql_store.named_entities AS t ON t.id = f.tail;

COMMENT ON VIEW kgsql.derived_facts IS 'What grounding added to the known facts, likely or not.';
COMMENT ON COLUMN kgsql.derived_facts.head IS 'The entity that the fact is about.';
COMMENT ON COLUMN kgsql.derived_facts.relation IS 'The relation.';
COMMENT ON COLUMN kgsql.derived_facts.tail IS 'The other entity. NULL in a unary fact.';
COMMENT ON COLUMN kgsql.derived_facts.round IS 'The round that first concluded it, or 0 if it is certain.';
COMMENT ON COLUMN kgsql.derived_facts.head_label IS 'Display name of the head, if any.';
COMMENT ON COLUMN kgsql.derived_facts.relation_label IS 'Display name of the relation, if any.';
COMMENT ON COLUMN kgsql.derived_facts.tail_label IS 'Display name of the tail, if any.';

-- A symmetric constraint matches the same facts in two orders, which is one violation.
CREATE VIEW kgsql.violations AS
SELECT f.rule_id, min(f.premises) AS premises, r.rule, any_value(f.conclusions) AS derived
FROM kgsql_store.named_formulas AS f
JOIN kgsql_store.rules AS r ON r.rule_id = f.rule_id
WHERE len(f.conclusions) = 0 AND f.formula IN (
    SELECT formula
    FROM kgsql_store.formula_atoms
    WHERE round = 1 AND in_constraint AND is_premise
    GROUP BY formula
    HAVING bool_and(coalesce(stated_truth, 0) > 0)
)
GROUP BY f.rule_id, r.rule, list_sort(f.premises)
UNION ALL
SELECT v.rule_id, v.premises, r.rule, v.derived
FROM kgsql_store.derived_violations AS v
JOIN kgsql_store.rules AS r ON r.rule_id = v.rule_id
WHERE v.rowid NOT IN (  -- One of its facts is no longer known.
    SELECT listed.violation
    FROM (SELECT rowid AS violation, unnest(premises) AS atom FROM kgsql_store.derived_violations) AS listed
    JOIN kgsql_store.entities AS h ON h.name = atom.head
    JOIN kgsql_store.relations AS r ON r.name = atom.relation
    LEFT JOIN kgsql_store.entities AS t ON t.name = atom.tail
    ANTI JOIN (
        SELECT head, relation, tail FROM kgsql_store.premise_facts
        UNION ALL SELECT head, relation, tail FROM kgsql_store.certain_facts
    ) AS held ON held.head = h.id AND held.relation = r.id AND held.tail = coalesce(t.id, 0)
);

COMMENT ON VIEW kgsql.violations IS
    'Known facts that together break a constraint, by themselves or through the rules that you gave.';
COMMENT ON COLUMN kgsql.violations.rule_id IS 'The constraint, or a certain rule whose conclusion is known false. See kgsql.rules.';
COMMENT ON COLUMN kgsql.violations.premises IS 'The facts, as a list of {head, relation, tail}.';
COMMENT ON COLUMN kgsql.violations.rule IS 'The text of the constraint.';
COMMENT ON COLUMN kgsql.violations.derived IS
    'What your rules derive from the facts, and cannot hold. Empty if the facts break it themselves.';
