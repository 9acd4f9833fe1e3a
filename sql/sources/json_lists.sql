-- Rows that are JSON lists, as lists of text. A row that nests further is broken.
SELECT
    line,
    [nfc_normalize(coalesce(cell, '')) FOR cell IN text ->> '$[*]'] AS cells,
    list_has_any(json_type(text, '$[*]'), ['ARRAY', 'OBJECT']) AS broken
FROM kgsql_json
ORDER BY line;
