(
    -- Pairs of entities whose names differ only in how an accent or a space is encoded.
    SELECT odd.id AS odd_id, plain.id AS plain_id, odd.name AS odd_name, plain_name
    FROM (
        SELECT id, name, nfc_normalize(replace(name, chr(160), ' ')) AS plain_name
        FROM kgsql_store.entities
        WHERE strlen(name) > length(name)
    ) AS odd
    JOIN kgsql_store.entities AS plain ON plain.name = odd.plain_name
    WHERE odd.name <> odd.plain_name
)
