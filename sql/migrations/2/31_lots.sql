CREATE VIEW kgsql_store.lots AS
SELECT id, CAST('0x' || left(md5(coalesce(name, '')), 7) AS INTEGER) AS lot FROM kgsql_store.entities;
