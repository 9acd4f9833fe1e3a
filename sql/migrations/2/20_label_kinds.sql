ALTER TABLE kgsql_store.source_labels ADD COLUMN labels_for VARCHAR DEFAULT 'any';
