-- For each asked fact: the word of one end's text that most often goes with the other end, among
-- the known facts of its relation. Failing that, the rarest words that the two texts share.
, questions AS (
    SELECT position, relation, false AS backward, head AS entity, tail AS answer FROM asked
    UNION ALL SELECT position, relation, true, tail, head FROM asked WHERE tail > 0
),
related AS (FROM kgsql_store.known SEMI JOIN asked USING (relation)),
edges AS MATERIALIZED (
    SELECT relation, false AS backward, head AS entity, tail AS answer FROM related
    UNION ALL SELECT relation, true, tail, head FROM related
),
kgsql_places AS (
    SELECT entity AS id, id AS place FROM (SELECT entity FROM edges UNION SELECT entity FROM questions)
),
words AS MATERIALIZED (
    SELECT place AS entity,
        unnest(list_distinct(regexp_extract_all(lower(text), '[\pL\pM\pN]{{3,}}'))) AS word
    FROM ({documents})
),
said AS MATERIALIZED (FROM questions JOIN words USING (entity)),
heard AS MATERIALIZED (FROM words SEMI JOIN said USING (word)),
subjects AS (SELECT DISTINCT relation, backward, entity FROM edges),
holders AS (
    SELECT relation, backward, word, count(*) AS total
    FROM subjects JOIN heard USING (entity) GROUP BY ALL
),
agreeing AS (
    SELECT relation, backward, answer, word, count(*) AS hits
    FROM edges SEMI JOIN questions USING (relation, backward, answer) JOIN heard USING (entity)
    GROUP BY ALL
),
usual AS (
    SELECT relation, backward, answer, count(*) / any_value(size) AS share
    FROM edges
    JOIN (SELECT relation, backward, count(*) AS size FROM subjects GROUP BY ALL)
        USING (relation, backward)
    GROUP BY relation, backward, answer
),
votes AS (
    SELECT position, backward, word, hits, total
    FROM said
    JOIN agreeing USING (relation, backward, answer, word)
    JOIN holders USING (relation, backward, word)
    JOIN usual USING (relation, backward, answer)
    -- It must clearly beat what any subject would do.
    WHERE hits >= 2 AND hits / (total + 2) >= 0.2 + 0.8 * share
    QUALIFY row_number() OVER (
        PARTITION BY position ORDER BY hits / (total + 2) DESC, word, backward
    ) = 1
),
shared AS (
    SELECT position, list(word ORDER BY texts, word)[:3] AS words
    FROM (SELECT position, relation, word FROM said GROUP BY ALL HAVING count(DISTINCT entity) = 2)
    LEFT JOIN (SELECT relation, word, sum(total) AS texts FROM holders GROUP BY ALL)
        USING (relation, word)
    JOIN (SELECT relation, count(*) AS size FROM subjects GROUP BY relation) USING (relation)
    WHERE coalesce(texts, 0) <= 2 + 0.005 * size
    GROUP BY position
)
SELECT position, backward, word, hits, total, words FROM votes FULL JOIN shared USING (position);
