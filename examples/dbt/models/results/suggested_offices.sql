SELECT employees.employee_id, employees.name, office.key AS office, inferred.probability
FROM {{ source('kgsql', 'inferred_facts') }} AS inferred
JOIN {{ source('kgsql', 'entities') }} AS person ON person.name = inferred.head
JOIN {{ source('kgsql', 'entities') }} AS office ON office.name = inferred.tail
JOIN {{ ref('employees') }} AS employees
    ON person.type = 'employee' AND person.key = employees.employee_id::VARCHAR
WHERE inferred.relation = 'office' AND inferred.probability >= 0.5
