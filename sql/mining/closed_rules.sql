-- Candidates for closed rules of one or two premises, with their support.
-- A step is a relation and a direction: 2 * relation, plus 1 from tail to head.
-- Reads kgsql_concluded (relation, facts, by_tail), and writes nothing.
WITH facts AS MATERIALIZED (
    SELECT head, relation, tail FROM kgsql_store.known WHERE tail <> 0
),
edges AS MATERIALIZED (
    SELECT head AS source, 2 * relation AS step, tail AS target FROM facts
    UNION ALL
    SELECT tail, 2 * relation + 1, head FROM facts
),
degrees AS MATERIALIZED (
    SELECT source, degree, lot
    FROM (SELECT source, count(*) AS degree FROM edges GROUP BY source) AS counted
    JOIN kgsql_store.lots ON id = source
),
-- Each fact to conclude, seen from its end of lower degree, where there are fewer ways out.
goals AS MATERIALIZED (
    SELECT
        facts.head, facts.relation, facts.tail,
        head_degree.degree > tail_degree.degree AS flipped,
        (CAST(head_degree.lot AS BIGINT) * 40503 + tail_degree.lot) >> 4 AS lot,
        least(head_degree.degree, tail_degree.degree) AS ways_out
    FROM facts
    JOIN kgsql_concluded AS concluded ON concluded.relation = facts.relation
    JOIN degrees AS head_degree ON head_degree.source = facts.head
    JOIN degrees AS tail_degree ON tail_degree.source = facts.tail
),
costs AS MATERIALIZED (
    SELECT relation, CAST(sum(ways_out) AS DOUBLE) AS probes FROM goals GROUP BY relation
),
-- On a large graph, one in `stride` facts of a costly relation stands for the others.
strides AS MATERIALIZED (
    SELECT relation, CAST(ceil(least(probes * relations, all_probes) / {probes}) AS BIGINT) AS stride
    FROM costs
    CROSS JOIN (SELECT count(*) AS relations, sum(probes) AS all_probes FROM costs) AS totals
),
sampled AS MATERIALIZED (
    SELECT
        goals.relation, flipped, stride,
        CASE WHEN flipped THEN tail ELSE head END AS near,
        CASE WHEN flipped THEN head ELSE tail END AS far
    FROM goals JOIN strides ON strides.relation = goals.relation
    WHERE lot % stride = 0
),
-- The other facts between the two ends.
beside AS MATERIALIZED (
    SELECT relation, stride, near, far, flipped, xor(step, CAST(flipped AS INTEGER)) AS step
    FROM sampled JOIN edges ON edges.source = near AND edges.target = far
    WHERE xor(step, CAST(flipped AS INTEGER)) <> 2 * relation
),
chains AS (
    SELECT DISTINCT
        relation, stride, near, far, flipped,
        CASE WHEN flipped THEN xor(second.step, 1) ELSE first.step END AS step_1,
        CASE WHEN flipped THEN xor(first.step, 1) ELSE second.step END AS step_2
    FROM sampled
    JOIN edges AS first ON first.source = near
    JOIN edges AS second ON second.source = first.target AND second.target = far
),
supported AS MATERIALIZED (
    SELECT 'single' AS kind, relation, step AS step_1, step AS step_2, sum(stride) AS support,
        count(*) AS seen
    FROM beside GROUP BY relation, step
    UNION ALL
    SELECT 'parallel', one.relation, one.step, other.step, sum(one.stride), count(*)
    FROM beside AS one
    JOIN beside AS other ON other.relation = one.relation AND other.near = one.near
        AND other.far = one.far AND other.flipped = one.flipped AND other.step > one.step
    GROUP BY one.relation, one.step, other.step
    UNION ALL
    SELECT 'chain', relation, step_1, step_2, sum(stride), count(*)
    FROM chains GROUP BY relation, step_1, step_2
),
candidates AS MATERIALIZED (
    SELECT
        kind, supported.relation, step_1, step_2, support,
        -- The PCA counts from the end that has more distinct entities.
        2 * supported.relation + CAST(by_tail AS INTEGER) AS pca_step,
        CASE WHEN by_tail THEN xor(step_2, 1) ELSE step_1 END AS first_step,
        CASE WHEN by_tail THEN xor(step_1, 1) ELSE step_2 END AS second_step
    FROM supported JOIN kgsql_concluded AS concluded ON concluded.relation = supported.relation
    WHERE seen >= {min_support} AND support / concluded.facts >= {min_head_coverage}
),
fans AS MATERIALIZED (
    SELECT source, step, count(*) AS fan FROM edges GROUP BY source, step
),
-- An entity reaches at least as many others as its best-connected neighbour does. That bounds
-- a chain's PCA body from below without running its join, which rules out the joins over hubs.
-- On a large graph the bound is estimated from one in {stride} entities.
reaches AS (
    SELECT edges.source, first_step, second_step, max(fan) * {stride} AS reach
    FROM edges
    JOIN (SELECT source FROM degrees WHERE lot % {stride} = 0) AS drawn
        ON drawn.source = edges.source
    JOIN fans ON fans.source = edges.target
    JOIN (SELECT DISTINCT first_step, second_step FROM candidates WHERE kind = 'chain') AS bodies
        ON first_step = edges.step AND second_step = fans.step
    WHERE fan > 1 / greatest({min_pca_confidence}, 1e-9) / 100
    GROUP BY edges.source, first_step, second_step
),
bounds AS (
    SELECT relation, step_1, step_2, sum(reach) AS least_pca_body_size
    FROM reaches
    JOIN candidates USING (first_step, second_step)
    JOIN fans ON fans.source = reaches.source AND fans.step = pca_step
    WHERE kind = 'chain'
    GROUP BY relation, step_1, step_2
)
SELECT kind, relation, step_1, step_2
FROM candidates LEFT JOIN bounds USING (relation, step_1, step_2)
WHERE kind <> 'chain' OR support >= {min_pca_confidence} * coalesce(least_pca_body_size, 0) - 1e-9
