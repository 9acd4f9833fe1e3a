-- Generated rows stand in for your own. One person in 13 has no office on record.
SELECT
    employee_id,
    'Employee ' || employee_id AS name,
    team_id,
    CASE WHEN employee_id % 13 <> 0 THEN office END AS office
FROM generate_series(1, {{ var('employees', 400) }}) AS numbers(employee_id)
JOIN {{ ref('teams') }} ON team_id = 1 + employee_id % 40
