SELECT
    id, text, number,
    coalesce(epoch(date) / 86400, number) AS amount,
    CAST(date IS NOT NULL AS INTEGER) AS dates
FROM kgsql_store.name_values
