-- Each fact's last decision overrides its sources. A source that agrees with it keeps the credit.
MERGE INTO kgsql_store.facts AS f
USING (
    SELECT head, relation, tail, arg_max((truth, source_id), (batch, -truth)) AS last
    FROM kgsql_store.decisions
    WHERE undone_at IS NULL AND {only}
    GROUP BY ALL
) AS d
ON f.head = d.head AND f.relation = d.relation AND f.tail = d.tail AND f.split = 'train'
WHEN MATCHED THEN UPDATE SET
    truth = d.last[1],
    source_id = if((f.truth > 0) = (d.last[1] > 0), f.source_id, d.last[2]),
    reviewed = true
WHEN NOT MATCHED THEN INSERT (head, relation, tail, truth, split, source_id, reviewed)
    VALUES (d.head, d.relation, d.tail, d.last[1], 'train', d.last[2], true)
