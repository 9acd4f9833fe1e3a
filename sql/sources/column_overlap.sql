-- How many different names each of the first three columns holds, and how many each two share.
SELECT
    count(*) FILTER (in_first),
    count(*) FILTER (in_middle),
    count(*) FILTER (in_last),
    count(*) FILTER (in_first AND in_middle),
    count(*) FILTER (in_middle AND in_last),
    count(*) FILTER (in_first AND in_last),
    count(*) FILTER (in_middle AND regexp_full_match(name, '-?\d*\.\d+')),
    count(*) FILTER (in_middle AND NOT regexp_full_match(name, '\d+'))
FROM (
    SELECT
        name,
        bool_or(place = 1) AS in_first,
        bool_or(place = 2) AS in_middle,
        bool_or(place = 3) AS in_last
    FROM (SELECT unnest([c0, c1, c2]) AS name, unnest([1, 2, 3]) AS place {rows})
    WHERE name IS NOT NULL
    GROUP BY name
);
