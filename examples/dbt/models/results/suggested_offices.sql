SELECT employee_id, name, filled.value AS office, filled.probability, filled.reason
FROM {{ source('kgsql', 'filled_cells') }} AS filled
JOIN {{ ref('employees') }} ON filled.key = employee_id::VARCHAR
WHERE filled."table" = 'employees' AND filled."column" = 'office' AND filled.probability >= 0.5
