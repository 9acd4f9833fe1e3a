import pytest

from kgsql.review.cards import Card, add_reasons
from kgsql.review.pages import percent
from kgsql.review.quality import wilson_interval
from kgsql.review.sentences import Phrasebook
from kgsql.review.steps import Fact, Step


@pytest.mark.parametrize(
    ("relation", "words"),
    [
        ("bornIn", "is born in"),
        ("worksFor", "works for"),
        ("knows", "knows"),
        ("directed", "directed"),
        ("hasPart", "has part"),
        ("IS_PART_OF", "is part of"),
        ("ACTED_IN", "acted in"),
        ("_member_of_domain_region", "has member of domain region"),
        ("country of citizenship", "has country of citizenship"),
        ("status", "has status"),
        ("species", "has species"),
        ("Track.GenreId", "has genre id"),
        ("airportICAO", "has airport ICAO"),
        ("/film/film/genre", "has genre"),
        ("http://dbpedia.org/ontology/birthPlace", "has birth place"),
        ("居住地", "has 居住地"),
        ("...", "..."),
    ],
)
def test_a_relation_becomes_a_verb(relation, words):
    assert Phrasebook().clause(Fact("a", relation, "b")) == f"a {words} b"


def test_labels_come_before_the_ends_of_iris():
    words = Phrasebook({"Q1": "Ann", "P1": "is a friend of"})
    assert (
        words.clause(Fact("Q1", "P1", "http://x.org/Louis_XIV")) == "Ann is a friend of Louis XIV"
    )
    assert words.clause(Fact("Q1", "retired", None)) == "Ann is retired"


def test_a_reason_names_its_premises_and_hedges_those_that_are_not_known(family):
    cards = [Card(Fact("ann", "grandparent", "cat")), Card(Fact("ann", "elder", None))]
    with family.database.read() as store:
        add_reasons(store, cards)
        words = Phrasebook.for_steps(store, [card.step() for card in cards])
    assert cards[0].reason(words).startswith("Because ann has parent bob, and bob has parent cat.")
    assert cards[1].reason(words).startswith("Because it seems that ann has grandparent cat.")


def test_a_constraint_is_no_because():
    premises = [Step("known", fact=Fact("a", "bornIn", city)) for city in "xy"]
    step = Step("rule", rule=":- bornIn(X, A), bornIn(X, B), A != B.", children=premises)
    assert Phrasebook().reason(step) == "It cannot be that a is born in x, and a is born in y."


def test_only_certainty_is_written_as_certain():
    assert [*map(percent, (0, 0.001, 0.5, 0.999, 1))] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_the_interval_of_a_share_is_wilsons():
    assert wilson_interval(81 / 263, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson_interval(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)
