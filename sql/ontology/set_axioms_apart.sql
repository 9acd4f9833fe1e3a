-- Move the triples that describe the vocabulary out of the facts, with the lists that spell them.
INSERT INTO kgsql_store.axioms (head, relation, tail, source_id)
WITH RECURSIVE standard AS (
    SELECT id, 'relation' AS role, name FROM kgsql_store.relations WHERE name ^@ 'http://www.w3.org/'
    UNION ALL
    SELECT id, 'class', name FROM kgsql_store.entities WHERE name ^@ 'http://www.w3.org/'
),
terms AS MATERIALIZED (
    SELECT id, role, name
        .replace('http://www.w3.org/1999/02/22-rdf-syntax-ns#', 'rdf:')
        .replace('http://www.w3.org/2000/01/rdf-schema#', 'rdfs:')
        .replace('http://www.w3.org/2002/07/owl#', 'owl:') AS term
    FROM standard
),
stated AS MATERIALIZED (
    SELECT head, relation, tail, source_id, predicate.term AS predicate, class.term AS class
    FROM kgsql_store.facts
    JOIN terms AS predicate ON predicate.id = relation AND predicate.role = 'relation'
    LEFT JOIN terms AS class ON class.id = tail AND class.role = 'class'
    WHERE split = 'train' AND truth = 1
),
axioms AS MATERIALIZED (
    FROM stated
    WHERE predicate IN ('rdfs:subClassOf', 'rdfs:subPropertyOf', 'rdfs:domain', 'rdfs:range')
        OR predicate ^@ 'owl:' AND predicate NOT IN ('owl:sameAs', 'owl:differentFrom')
        OR predicate = 'rdf:type' AND (
            class ^@ 'owl:' AND class <> 'owl:Nothing'
            OR class IN ('rdf:Property', 'rdfs:Class', 'rdfs:Datatype', 'rdfs:Resource')
        )
),
cells AS (
    SELECT tail AS id FROM axioms
    UNION
    SELECT tail FROM stated JOIN cells ON cells.id = head WHERE predicate IN ('rdf:first', 'rdf:rest')
),
-- Classes, properties and the ontology itself, as against the things that they describe.
vocabulary AS (
    SELECT head AS id FROM axioms
    WHERE predicate NOT IN ('owl:deprecated', 'owl:versionInfo') AND NOT (
        predicate = 'rdf:type' AND class IN ('owl:NamedIndividual', 'owl:Thing', 'rdfs:Resource')
    )
)
SELECT head, relation, tail, source_id FROM axioms
UNION
SELECT head, relation, tail, source_id FROM stated
WHERE (predicate IN ('rdf:first', 'rdf:rest') OR class = 'rdf:List') AND head IN (FROM cells)
UNION
-- What is said in words about the vocabulary, and all that is said of a blank node in it.
SELECT head, relation, tail, source_id FROM kgsql_store.facts
JOIN kgsql_store.entities AS h ON h.id = head
JOIN kgsql_store.entities AS t ON t.id = tail
WHERE split = 'train' AND truth = 1 AND head IN (FROM vocabulary) AND (
    t.name ^@ '"' OR h.name ^@ '_:'
    OR relation IN (SELECT id FROM terms WHERE role = 'relation' AND term ^@ 'rdfs:')
);

DELETE FROM kgsql_store.facts AS fact USING kgsql_store.axioms AS axiom
WHERE fact.split = 'train'
    AND fact.head = axiom.head AND fact.relation = axiom.relation AND fact.tail = axiom.tail;
