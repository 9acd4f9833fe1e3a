-- Each entity's name as a value, and the attributes' values that are no entity.
SELECT DISTINCT ON (name)
    name, text, number,
    coalesce(epoch(date) / 86400, number) AS amount,
    CAST(date IS NOT NULL AS INTEGER) AS dates
FROM (
    SELECT name, text, number, date
    FROM kgsql_store.entities JOIN kgsql_store.name_values USING (id)
    UNION ALL
    SELECT name, name, number, date FROM (
{values}
    )
)
WHERE name IN (SELECT head FROM facts UNION SELECT tail FROM facts)
