-- A decision that was loaded also leaves its source, or it would come back.
DELETE FROM kgsql_store.assertions AS a
USING (FROM kgsql_store.decisions WHERE undone_at IS NULL AND {which}) AS d
WHERE a.source_id = d.source_id AND a.head = d.head AND a.relation = d.relation
    AND a.tail = d.tail AND a.truth = d.truth AND a.split = 'train';

UPDATE kgsql_store.decisions
SET undone_by = {reviewer}, undone_at = make_timestamp(epoch_us(now()))
WHERE undone_at IS NULL AND {which};
