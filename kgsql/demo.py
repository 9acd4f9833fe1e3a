"""A small graph that a person can read: families, their employers and their cities.

It follows simple rules, with exceptions, as a real graph does. Most people work where they live,
were born in the country of their citizenship, and so on.
"""

import random
from dataclasses import dataclass, field

import polars as pl

from kgsql.errors import KgsqlError
from kgsql.store.database import Database, Store, read_sql

SOURCE = "demo"
HIDDEN_SHARE = 0.1
MAX_FAMILIES = 10_000

CITIES = {
    "France": ("Lyon", "Nantes", "Lille"),
    "Japan": ("Osaka", "Sendai", "Kobe"),
    "Kenya": ("Nairobi", "Kisumu", "Mombasa"),
    "Peru": ("Lima", "Cusco", "Arequipa"),
    "Poland": ("Gdansk", "Lublin", "Poznan"),
}
COUNTRY_OF = {city: country for country, cities in CITIES.items() for city in cities}
TRADES = "Bakery Clinic Foundry Library Mill Observatory Pottery Shipyard".split()  # noqa: SIM905
GIVEN_NAMES = """
    Ada Amir Anya Ben Bruno Carla Chen Dara Diego Elif Emil Farah Felix Gita Hana Hugo Imani Ivan
    Jonas Kai Keiko Lena Luis Maya Milo Nadia Noor Omar Otto Paula Priya Ravi Rosa Sami Sofia Tariq
    Tess Uma Vera Wanda Yara Yusuf Zoe
""".split()  # noqa: SIM905
SURNAMES = """
    Abara Alvarez Baptiste Bauer Castillo Cohen Dubois Endo Farouk Fischer Garcia Haddad Ibarra Ito
    Jansen Kamau Kowalski Larsen Lindqvist Mazur Mendoza Moreau Nakamura Novak Odhiambo Okafor
    Petrov Quispe Rahman Rossi Sato Silva Tanaka Torres Usman Varga Wanjiru Weber Yilmaz Zielinski
""".split()  # noqa: SIM905

Fact = tuple[str, str, str]


def generate(seed: int = 0, families: int = 36) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The known facts and the hidden ones, with columns head, relation and tail.

    A family has about 85 facts. The same arguments always give the same graph.
    """
    if not 1 <= families <= MAX_FAMILIES:
        raise KgsqlError(f"Cannot generate {families} families. Ask for 1 to {MAX_FAMILIES:,}.")
    world = _World(random.Random(seed))
    places = world.add_places()
    for number in range(families):
        repeat, position = divmod(number, len(SURNAMES))
        world.add_family(SURNAMES[position] + (f" {repeat + 1}" if repeat else ""))
    hidden = set(world.random.sample(world.facts, round(HIDDEN_SHARE * len(world.facts))))
    known = places + [fact for fact in world.facts if fact not in hidden]
    return _frame(known), _frame(sorted(hidden))


def check_empty_or_demo(database: Database, known: pl.DataFrame) -> None:
    """Refuse a database with any fact that the demo would not load itself."""
    if database.path and not database.path.exists():
        return
    with database.open(read_only=True) as store:
        if not store.exists():
            return
        with store.using(kgsql_demo_facts=known):
            others = store.value(
                "SELECT count(*) FROM (SELECT head, relation, tail, truth, split "
                "FROM kgsql.triples EXCEPT SELECT *, 1, 'train' FROM kgsql_demo_facts)"
            )
    if others:
        raise KgsqlError(
            f"{database.name} holds {others:,} facts that are not the demo's. "
            "Give the demo a file of its own, with --db."
        )


def recovery(store: Store, hidden: pl.DataFrame) -> pl.DataFrame:
    with store.using(kgsql_hidden_facts=hidden):
        return store.frame(read_sql("review/demo_recovery"))


def _frame(facts: list[Fact]) -> pl.DataFrame:
    return pl.DataFrame(facts, schema=["head", "relation", "tail"], orient="row")


@dataclass
class _World:
    random: random.Random
    facts: list[Fact] = field(default_factory=list)  # about people
    employers: dict[str, list[str]] = field(default_factory=dict)  # by city

    def add_places(self) -> list[Fact]:
        places = []
        for city, country in COUNTRY_OF.items():
            self.employers[city] = [f"{city} {trade}" for trade in self.random.sample(TRADES, 2)]
            places.append((city, "locatedIn", country))
            places += [(employer, "basedIn", city) for employer in self.employers[city]]
        return places

    def add_family(self, surname: str) -> None:
        """A couple, their married children, and their grandchildren."""
        given_names = self.random.sample(GIVEN_NAMES, len(GIVEN_NAMES))

        def people(fewest: int, most: int) -> list[str]:
            count = self.random.randint(fewest, most)
            return [f"{given_names.pop()} {surname}" for _ in range(count)]

        hometown = self.random.choice(list(COUNTRY_OF))
        elders, adults = people(2, 2), people(2, 3)
        for elder in elders:
            self.add_birth(elder, self.mostly(hometown, 0.6))
        self.add_household(elders, adults, hometown)
        for adult in adults:
            city = self.mostly(hometown, 0.4)
            (partner,), children = people(1, 1), people(1, 3)
            self.add_birth(partner, self.mostly(city, 0.6))
            self.add_household([adult, partner], children, city)
            for child in children:
                self.facts.append((child, "livesIn", self.mostly(city, 0.95)))
                self.facts += [(elder, "grandparentOf", child) for elder in elders]

    def add_household(self, couple: list[str], children: list[str], city: str) -> None:
        self.add_mutual("marriedTo", couple)
        self.add_mutual("siblingOf", children)
        for parent in couple:
            self.facts.append((parent, "livesIn", city))
            if self.random.random() < 0.8:
                employer = self.random.choice(self.employers[self.mostly(city, 0.9)])
                self.facts.append((parent, "worksFor", employer))
            self.facts += [(parent, "parentOf", child) for child in children]
        for child in children:
            self.add_birth(child, self.mostly(city, 0.9))

    def add_birth(self, person: str, city: str) -> None:
        self.facts.append((person, "bornIn", city))
        self.facts.append((person, "citizenOf", COUNTRY_OF[self.mostly(city, 0.92)]))

    def add_mutual(self, relation: str, people: list[str]) -> None:
        self.facts += [(one, relation, other) for one in people for other in people if one != other]

    def mostly(self, city: str, chance: float) -> str:
        """This city, or now and then any city."""
        return city if self.random.random() < chance else self.random.choice(list(COUNTRY_OF))
