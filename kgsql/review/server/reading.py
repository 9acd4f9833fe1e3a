"""The requests that only read."""

import hashlib
from typing import Any

from flask import Flask, g, request

from kgsql.review import queues
from kgsql.review.agreement import agreement
from kgsql.review.cards import add_reasons
from kgsql.review.cells import tail_for
from kgsql.review.pages import render
from kgsql.review.profiles import Profiles
from kgsql.review.sentences import Phrasebook, short_name
from kgsql.review.server import fields
from kgsql.review.server.turns import Turns
from kgsql.store.database import Database, quote_text, read_sql
from kgsql.store.decisions import reviewer_or_default
from kgsql.store.digests import UNLEARNED
from kgsql.store.stages import states

TAILS_OFFERED = 8


def add_reading(app: Flask, database: Database, turns: Turns) -> None:
    @app.get("/")
    def page() -> str:
        """It reads nothing, so it opens while another process has the file."""
        assert database.path
        return render(
            "review.html",
            title=database.path.name,
            key=hashlib.sha256(bytes(database.path.resolve())).hexdigest()[:16],
            reviewer=reviewer_or_default(None),
            nonce=g.nonce,
        )

    @app.get("/api/queues")
    def overview() -> dict[str, Any]:
        with turns.take() as store:
            relations = store.rows(
                "SELECT name, label FROM kgsql_store.named_relations "
                "WHERE id IN (SELECT relation FROM kgsql_store.facts "
                "UNION SELECT relation FROM kgsql_store.inferred_facts "
                "UNION SELECT relation FROM kgsql_store.cell_suspicions)"
            )
            shown = queues.queues_of(store)
        return {
            "queues": [
                {"name": q.name, "title": q.title, "about": q.about, "least": round(100 * q.least)}
                for q in shown
            ],
            "relations": sorted((label or short_name(name), name) for name, label in relations),
        }

    @app.route("/api/queues/<name>", methods=["GET", "POST"])
    def queue_page(name: str) -> dict[str, Any]:
        """The first page or, after a POST of the facts that are `shown`, the next."""
        queue, chosen = fields.queue_named(name), fields.filter_of(request.args)
        shown = fields.field(fields.body(), "shown", list) if request.method == "POST" else []
        left_out = set(map(fields.as_fact, shown))
        with turns.take() as store:
            selected = queues.Selection(store, queue, chosen)
            (count, checksum), cards = selected.size(), selected.page(left_out)
            words = Phrasebook.for_steps(store, [card.step() for card in cards])
        html = render("cards.html", cards=cards, words=words, queue=queue)
        return {"count": count, "checksum": checksum, "html": html}

    @app.post("/api/details")
    def details() -> dict[str, Any]:
        """The reasons of some cards, and what is known. They take longer than the list."""
        cards = [fields.card_of(claim) for claim in fields.field(fields.body(), "cards", list)]
        facts = [card.fact for card in cards]
        with turns.take() as store:
            add_reasons(store, cards)
            profiles = Profiles(store, facts)
            words = Phrasebook.for_steps(store, [c.step() for c in cards] + profiles.steps(facts))
        return {
            "html": [render("detail.html", card=c, profiles=profiles, words=words) for c in cards]
        }

    @app.get("/api/progress")
    def progress() -> dict[str, Any]:
        with turns.take() as store:
            found = agreement(store)
            stale = bool(store.meta(UNLEARNED)) or states(store)["infer"] in ("stale", "partial")
        return {"stale": stale, "html": render("agreement.html", agreements=found)}

    @app.post("/api/tails")
    def tails() -> dict[str, Any]:
        """Names that could correct a fact."""
        given = fields.body()
        fact, text = fields.fact_of(given), fields.field(given, "text", str).strip()
        exact = f"lower({quote_text(text)}) IN (lower(e.name), lower(e.label), lower(e.key))"
        with turns.take() as store:
            new_name, is_value = tail_for(store, fact.relation, text)
            query = read_sql("review/tails").format(
                matching=queues.entities_like(text),
                exact=exact,
                relation=quote_text(fact.relation),
                tail=quote_text(fact.tail or ""),
                most=TAILS_OFFERED,
            )
            rows = [] if is_value else store.rows(query)
        offered = [{"name": name, "shown": label or short_name(name)} for name, label, _ in rows]
        if text and not any(is_exact for *_, is_exact in rows):
            offered.append({"name": new_name, "shown": text, "new": True, "value": is_value})
        return {"tails": offered}
