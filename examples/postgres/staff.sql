-- Generated rows stand in for your own. One person in 13 has no office on record.
CREATE TABLE teams AS
SELECT team_id, (ARRAY['Lyon', 'Osaka', 'Lima', 'Gdansk', 'Nairobi'])[1 + team_id % 5] AS office
FROM generate_series(1, 40) AS team_id;

CREATE TABLE employees AS
SELECT
    employee_id,
    'Employee ' || employee_id AS name,
    team_id,
    CASE WHEN employee_id % 13 <> 0 THEN office END AS office
FROM generate_series(1, 400) AS employee_id
JOIN teams ON team_id = 1 + employee_id % 40;
