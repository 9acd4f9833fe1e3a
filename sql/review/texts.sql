-- The name and the description at each end of the asked facts.
, kgsql_places AS (SELECT DISTINCT unnest([head, tail]) AS id, id AS place FROM asked),
documents AS MATERIALIZED ({documents})
SELECT position, h.name, h.description, t.name, t.description
FROM asked
JOIN documents AS h ON h.place = asked.head
JOIN documents AS t ON t.place = asked.tail;
