SELECT person.key::INTEGER AS employee_id, office.key AS office, probability
FROM kgsql.inferred_facts AS inferred
JOIN kgsql.entities AS person ON person.name = inferred.head
JOIN kgsql.entities AS office ON office.name = inferred.tail
WHERE inferred.relation = 'office' AND person.type = 'employee' AND probability >= 0.5
