"""The laws of probability, on generated worlds whose whole truth is known."""

import math
import random
import shutil

import polars as pl
import pytest

from kgsql import Workbench

TRIPLE = ["head", "relation", "tail"]
QUICK = {"epochs": 4, "dim": 8, "max_body": 2}
P = pl.col("probability")


def frame(facts):
    return pl.DataFrame(list(facts), [*TRIPLE, "truth"][: len(next(iter(facts)))], orient="row")


def reasoned(facts, rules="", path=":memory:", **settings):
    bench = Workbench(path, threads=1)
    bench.load(frame(facts))
    if rules:
        bench.add_rules(rules)
    bench.run(**QUICK | settings)
    return bench


def scores(bench, facts):
    return bench.score(frame(facts))["probability"]


def inferred(bench, relation):
    return bench.sql("FROM inferred_facts").filter(relation=relation)


def town(seed, missing, people=260):
    """The known and the hidden facts. A city decides the language, and a coin the employer."""
    pick, facts = random.Random(seed), []
    for n in range(people):
        city = pick.randrange(5)
        facts += [(f"p{n}", "bornIn", f"c{city}"), (f"p{n}", "speaks", f"l{city}")]
        facts.append((f"p{n}", "worksAt", f"w{city}_{pick.randrange(2)}"))
    hidden = {fact for fact in facts if pick.random() < missing}
    return sorted(set(facts) - hidden), sorted(hidden)


def tangle(seed, relations):
    pick = random.Random(seed)
    return sorted({(f"e{pick.randrange(9)}", r, f"e{pick.randrange(9)}") for r in relations * 9})


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    known, hidden = town(0, 0.08)
    return reasoned(known, path=tmp_path_factory.mktemp("town") / "kg.duckdb"), known, hidden


@pytest.fixture
def copy(world, tmp_path):
    return Workbench(shutil.copy(world[0].database.path, tmp_path / "copy.duckdb"), threads=1)


@pytest.mark.parametrize("seed", range(3))
def test_1_certain_is_certain(seed):
    facts = [(h, r, t) for h, r, t in tangle(seed, ["link", "hint"]) if r == "hint" or h < t]
    rules = """
        certain :: reach(X, Y) :- link(X, Y).
        certain :: reach(X, Z) :- reach(X, Y), link(Y, Z).
        certain :: :- reach(X, Y), link(Y, X).
        9 :: link(X, Y) :- hint(X, Y).
    """
    closure = {(h, t) for h, r, t in facts if r == "link"}
    for _ in range(4):
        closure |= {(a, d) for a, b in closure for c, d in closure if b == c}
    bench = reasoned(facts, rules, mine=False)
    assert set(scores(bench, [(h, "reach", t) for h, t in closure])) == {1}
    assert set(scores(bench, [(t, "link", h) for h, t in closure])) == {0}


@pytest.mark.parametrize("seed", range(3))
def test_2_a_written_weight_holds(seed):
    pick = random.Random(seed)
    facts = [(*fact, pick.choice([1, 0.8, 0.4])) for fact in tangle(seed, ["a", "b", "c"])]
    weight = pick.uniform(0.2, 2)
    bench = reasoned(facts, f"{weight} :: c(X, Z) :- a(X, Y), b(Y, Z).")
    known = {fact[:3] for fact in facts}
    cases = [
        ((x, "c", z), (1 - math.exp(-3 * weight)) * min(p, q))
        for x, first, y, p in facts
        for w, second, z, q in facts
        if (first, second, y) == ("a", "b", w) and (x, "c", z) not in known
    ]
    triples, least = zip(*cases, strict=True)
    assert (scores(bench, triples) >= pl.Series(least) - 1e-5).all()


def test_2_only_counter_examples_cost_a_rule_its_trust(warnings):
    known, _ = town(0, 0, people=120)
    known += [(f"new{n}", "raisedIn", f"c{n % 5}") for n in range(150)]
    known += [(f"new{n}", "speaks", f"l{n % 5}") for n in range(150)]
    known += [(f"{who}{n}", "visited", f"c{n % 5}") for who in ("p", "guest") for n in range(100)]
    rules = "bornIn(X, C) :- raisedIn(X, C).\nbornIn(X, C) :- visited(X, C)."
    bench = reasoned(known, rules, mine=False)
    assert scores(bench, [(f"new{n}", "bornIn", f"c{n % 5}") for n in range(150)]).min() > 0.9
    # One in five of the people whose birthplace is known visited it.
    guests = scores(bench, [(f"guest{n}", "bornIn", f"c{n % 5}") for n in range(100)])
    assert guests.mean() == pytest.approx(0.25, abs=0.12)
    said = warnings()
    assert "Rule 2 is overruled" in said
    assert "past their question's room" in said
    assert "Rule 1 is overruled" not in said


def test_3_rivals_share_the_room(world):
    bench, known, hidden = world
    jobs = inferred(bench, "worksAt")
    assert jobs.group_by("head").agg(P.sum())["probability"].max() <= 1
    assert jobs.join(frame(known), ["head", "relation"]).is_empty()
    lost = [fact for fact in hidden if fact[1] == "worksAt"]
    assert 0.2 < scores(bench, lost).mean() < 0.6
    assert jobs["probability"].max() < 0.9


@pytest.mark.parametrize("room", [1, 2])
def test_3_a_constraint_gives_room_to_any_number_of_rivals(room):
    facts = [("ann", "likes", f"x{n}") for n in range(5)]
    bench = reasoned(facts, f"2 :: has(X, Y) :- likes(X, Y).\ncertain :: at most {room} has(X, _).")
    assert inferred(bench, "has")["probability"].to_list() == pytest.approx(
        [room / 5] * 5, abs=1e-4
    )


def test_4_what_the_graph_never_does_stays_unlikely(world, copy):
    _, known, _ = world
    people = [head for head, relation, _ in known if relation == "speaks"][:30]
    never = [(p, "speaks", other) for p in people for other in (p, "c0", people[0])]
    never += [("c1", "speaks", "l1")]
    copy.infer(missing=0.9)
    assert scores(copy, never).max() < 0.02
    rooms = copy.sql("SELECT room, inverse_room, loops FROM relations WHERE name = 'speaks'")
    assert rooms.row() == (1, None, False)
    assert copy.sql("FROM suspect_facts WHERE suggested_tail = head").is_empty()


def test_4_the_user_can_correct_room_and_kind(copy):
    before = inferred(copy, "worksAt").group_by("head").agg(P.sum())["probability"].max()
    copy.infer(room={"worksAt": "any", "^speaks": 500}, any_kind=["speaks"])
    relations = copy.sql("SELECT room, inverse_room, loops FROM relations ORDER BY name").rows()
    assert relations == [(1, None, False), (1, 500, True), (None, None, False)]
    copy.infer(room="auto")
    assert inferred(copy, "worksAt").group_by("head").agg(P.sum())["probability"].max() == before


def test_5_doubt_carries():
    known, hidden = town(0, 0.08)
    facts = [(*fact, 1.0) for fact in known]
    facts += [(f"{t}-{n}", "bornIn", f"c{n % 5}", t) for t in (1.0, 0.5, 0.01) for n in range(5)]
    bench = reasoned(facts, "9 :: understoodBy(L, X) :- speaks(X, L).")
    sure, half, doubtful = (
        scores(bench, [(f"{t}-{n}", "speaks", f"l{n}") for n in range(5)]) for t in (1.0, 0.5, 0.01)
    )
    assert doubtful.max() <= 0.01 < half.mean() <= 0.5 < sure.mean()
    lost = [fact for fact in hidden if fact[1] == "speaks"]
    carried = scores(bench, [(language, "understoodBy", who) for who, _, language in lost])
    assert carried.mean() > 0.5
    assert carried.to_list() == pytest.approx(scores(bench, lost), abs=0.02)


def test_5_a_constraint_reaches_back_through_a_certain_rule():
    facts = [("al", "fatherOf", "cy"), ("bo", "raised", "cy"), ("bo", "raised", "di")]
    facts.append(("ed", "raised", "bo"))
    rules = """
        1 :: fatherOf(X, Y) :- raised(X, Y).
        certain :: hasFather(Y, X) :- fatherOf(X, Y).
        certain :: :- hasFather(X, A), hasFather(X, B), A != B.
    """
    bench = reasoned(facts, rules, mine=False)
    asked = [("bo", "fatherOf", "cy"), ("ed", "fatherOf", "cy"), ("di", "hasFather", "bo")]
    assert scores(bench, asked).to_list() == pytest.approx([0, 0, 1 - math.exp(-3)], abs=1e-6)


@pytest.mark.parametrize("copy_of", ["knows", "knownBy"])
def test_6_copies_count_once(copy_of):
    pick = random.Random(0)
    pairs = {tuple(sorted(pick.sample(range(150), 2))) for _ in range(400)}
    facts = [(f"p{a}", "knows", f"p{b}") for a, b in pairs]
    facts += [(tail, copy_of, head) for head, _, tail in facts]
    bench = reasoned(facts[:-1])
    # The pairs are random, so only a copy could give a held-out fact away.
    assert bench.evaluate().filter(scorer="joint", metric="hits@1")["value"].item() < 0.1
    assert (
        bench.sql("SELECT head, relation, tail FROM inferred_facts WHERE probability > 0.5").rows()
        == facts[-1:]
    )
    bench.split(test=0.2, targets=["knows"])
    test = bench.sql("FROM triples WHERE split = 'test'")
    assert len(test) > 100
    assert (
        len(test.join(test, left_on=["head", "tail"], right_on=["tail", "head"], how="anti")) <= 1
    )


def test_7_the_missing_share_belongs_to_the_relation():
    known, hidden = town(2, 0.08)
    known += [fact for fact in hidden if fact[1] != "speaks"]
    bench = reasoned(known)
    shares = dict(bench.sql("SELECT name, missing FROM relations").rows())
    assert shares["bornIn"] < 0.02
    assert shares["speaks"] == pytest.approx(0.08, abs=0.04)
    likely = bench.sql("FROM inferred_facts").filter(P > 0.5)
    assert set(likely.select(TRIPLE).rows()) == {fact for fact in hidden if fact[1] == "speaks"}
    assert bench.infer(missing=["0.2", "speaks=0"]).filter(relation="speaks").is_empty()


def test_8_rejections_teach_about_their_kind_alone(copy):
    languages, cities = inferred(copy, "speaks").sort(TRIPLE), inferred(copy, "bornIn")
    rejected, others = languages[::2], languages[1::2]
    copy.load(rejected.select(TRIPLE), false=True, reviewed=True, name="rejected")
    copy.infer()
    assert others["probability"].median() > 0.6
    assert copy.score(others.select(TRIPLE))["probability"].median() < 0.5
    assert copy.score(cities.select(TRIPLE))["probability"].to_list() == pytest.approx(
        cities["probability"]
    )
    copy.refresh()  # The embedding now knows them as false, and they still count.
    assert copy.score(others.select(TRIPLE))["probability"].median() < 0.5


def test_8_accepting_a_rules_conclusions_never_lowers_the_others():
    facts = [(f"p{n // 2}", "fatherOf", f"p{n}") for n in range(2, 200)]
    bench = reasoned(facts, "hasFather(Y, X) :- fatherOf(X, Y).", mine=False)
    before = inferred(bench, "hasFather").sort(TRIPLE)
    bench.load(before[::5].select(TRIPLE), reviewed=True, name="accepted")
    bench.refresh()
    after = before.join(inferred(bench, "hasFather"), TRIPLE)
    assert len(after) == len(before) - len(before[::5])
    assert (after["probability_right"] >= after["probability"]).all()


def test_9_one_answer(world, copy):
    listed = copy.sql("FROM inferred_facts").sort(TRIPLE)
    assert copy.score(listed.select(TRIPLE))["probability"].equals(listed["probability"])
    for end, other in (("tail", "head"), ("head", "tail")):
        best = listed.group_by(other, "relation", maintain_order=True).agg(P.max())
        queries = best.with_columns(pl.lit("?").alias(end)).select(TRIPLE)
        assert copy.predict(queries=queries, top=1)["probability"].equals(best["probability"])
    for *fact, probability in listed.select(*TRIPLE, P)[::10].rows():
        assert copy.explain(*fact).probability == probability
    copy.train()  # The same again, and now `infer` has not seen it.
    assert copy.score(listed.select(TRIPLE))["probability"].to_list() == pytest.approx(
        listed["probability"]
    )


def test_a_constraint_of_strength_one_half_halves_a_probability():
    rules = f"9 :: b(X, Y) :- a(X, Y).\n{math.log(2) / 3} :: :- b(X, Y), c(X, Y)."
    bench = reasoned([("x", "a", "y"), ("x", "c", "y")], rules, mine=False)
    assert scores(bench, [("x", "b", "y")]).item() == pytest.approx(0.5, abs=1e-4)
    told = str(bench.explain("x", "b", "y"))
    assert told.index("On its own evidence") < told.index("Rule 1 raises it to 1")
    assert told.index("A constraint lowers it to 0.5") < told.index("c(x, y)  [known")
