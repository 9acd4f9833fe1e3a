ALTER TABLE kgsql_store.rules ADD COLUMN is_constraint BOOLEAN DEFAULT false;
ALTER TABLE kgsql_store.rules ADD COLUMN certain BOOLEAN DEFAULT false;

ALTER TABLE kgsql_store.derived_facts ADD COLUMN rule_id INTEGER;
ALTER TABLE kgsql_store.derived_facts ADD COLUMN via INTEGER;
ALTER TABLE kgsql_store.derived_facts ADD COLUMN depth INTEGER;

CREATE VIEW kgsql_store.certain_facts AS
SELECT head, relation, tail, rule_id, via, depth FROM kgsql_store.derived_facts WHERE round = 0;

-- Of the rules of PSL and MLN, only the hard ones were fixed. What they derive is now certain.
UPDATE kgsql_store.rules
SET is_constraint = starts_with(shape, ':-'), certain = fixed AND origin IN ('psl', 'mln');

UPDATE kgsql_store.stages SET fingerprint = ''
WHERE stage = 'ground' AND EXISTS (FROM kgsql_store.rules WHERE certain);
