-- Names to ids. A truth too small for a FLOAT must not turn into 0, which means false.
INSERT INTO kgsql_new_facts BY NAME
SELECT
    heads.id AS head,
    relations.id AS relation,
    coalesce(tails.id, 0) AS tail,
    CASE WHEN given.truth > 0 THEN greatest(given.truth, 1e-30) ELSE 0 END AS truth,
    given.split
FROM {facts} AS given
JOIN kgsql_store.entities AS heads ON heads.name = given.head
JOIN kgsql_store.relations AS relations ON relations.name = given.relation
LEFT JOIN kgsql_store.entities AS tails ON tails.name = given.tail;
