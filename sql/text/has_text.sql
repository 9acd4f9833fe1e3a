-- Ids alone do not count, though they may be words.
SELECT EXISTS (FROM kgsql_store.labels SEMI JOIN kgsql_store.entities USING (name))
    OR EXISTS (FROM kgsql_store.source_values WHERE number IS NULL AND date IS NULL)
    OR EXISTS (FROM kgsql_store.entities WHERE name ^@ '"');
