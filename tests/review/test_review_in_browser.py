"""The review page in Chromium, against the real server and database."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from serving import Client

from kgsql import Workbench

pytestmark = pytest.mark.slow
TRIPLE = ["head", "relation", "tail"]
CHOSEN = ".card[aria-current]"


@pytest.fixture
def bench(editable):
    return Workbench(editable.database.path, threads=1, wait=60)


@pytest.fixture
def opened(bench, serve, browser):
    def open_page(place="queue=inferred", *size):
        process, address = serve(bench)
        browser.open(f"{address}#{place}", *size)
        browser.one(CHOSEN)
        return process, address

    return open_page


def chosen_fact(browser):
    return tuple(browser.run("return JSON.parse(arguments[0].dataset.fact)", browser.one(CHOSEN)))


def standing(bench, browser=None):
    if browser:
        browser.until(
            lambda: not browser.run("return Object.keys(localStorage).join()").count("kgsql:")
        )
    rows = bench.sql("FROM decisions WHERE status = 'standing'")
    return dict(zip(rows.select(TRIPLE).rows(), rows["decision"], strict=True))


def count(browser):
    return int(browser.one("#count").text.split()[0].replace(",", ""))


def test_a_review_by_keyboard_alone(opened, browser, bench):
    opened()
    total, expected = bench.sql("FROM inferred_facts").height, {}
    for key in "ar" * 13:  # Past the first pages.
        fact = browser.until(lambda: (f := chosen_fact(browser)) not in expected and f)
        expected[fact] = "accepted" if key == "a" else "rejected"
        browser.press(key)
    browser.press("u")
    assert chosen_fact(browser) == expected.popitem()[0]
    assert standing(bench, browser) == expected
    assert count(browser) == total - 25
    browser.until(lambda: "Of 25 inferred facts" in browser.one("#agreement").text)

    fact = chosen_fact(browser)
    browser.press("e")
    browser.press("muller\n")
    corrected = {fact: "rejected", (*fact[:2], "Müller"): "accepted"}
    browser.until(lambda: standing(bench) == expected | corrected)
    assert browser.errors() == []


def test_one_key_takes_the_replacement_of_a_suspect_fact(opened, browser, bench):
    opened("queue=suspects")
    browser.one(".card[data-replacement] .fact").click()
    fact = chosen_fact(browser)
    suspects = bench.sql("FROM suspect_facts").filter(**dict(zip(TRIPLE, fact, strict=True)))
    browser.press("c")
    better = (*fact[:2], suspects["suggested_tail"].item())
    assert standing(bench, browser) == {fact: "rejected", better: "accepted"}


def test_a_filtered_list_is_decided_after_its_count_and_survives_back(opened, browser, bench):
    opened()
    where = "relation = 'parentOf' AND probability >= 0.3"
    expected = bench.sql(f"FROM inferred_facts WHERE {where}").select(TRIPLE).rows()
    browser.one("option[value=parentOf]").click()
    browser.type("[name=least]", "30\n")
    browser.until(lambda: count(browser) == len(expected))
    browser.one("nav a:last-child").click()
    browser.until(lambda: count(browser) == 0)
    browser.driver.back()
    browser.until(lambda: count(browser) == len(expected))
    assert browser.one("[name=least]").get_attribute("value") == "30"

    browser.one("[data-action=rejectAll]").click()
    assert browser.one("dialog[open] h2").text == f"Reject {len(expected)} facts as false?"
    assert standing(bench) == {}
    browser.one("#proceed").click()
    browser.until(lambda: count(browser) == 0)
    assert standing(bench) == dict.fromkeys(expected, "rejected")
    browser.one("[data-action=undo]").click()
    browser.until(lambda: count(browser) == len(expected))
    assert standing(bench) == {}


def test_names_stay_text_and_a_phone_shows_fact_reason_and_buttons(opened, browser, bench, awkward):
    opened("queue=inferred&entity=script", 390, 800)
    assert awkward["Kenya"] in browser.one(f"{CHOSEN} .fact").text
    assert browser.driver.title == "copy.duckdb: kgsql review"
    browser.type("[name=entity]", "Llanfair\n")
    browser.until(lambda: "Llanfair" in browser.driver.switch_to.active_element.text)
    assert browser.run("return document.documentElement.scrollWidth") == 390
    boxes = "return [...arguments].map((element) => element.getBoundingClientRect().toJSON())"
    parts = (f"{CHOSEN} .fact", f"{CHOSEN} .reason", "#toolbar")
    fact, reason, toolbar = browser.run(boxes, *map(browser.one, parts))
    assert fact["top"] >= 0
    assert reason["bottom"] <= toolbar["top"] < toolbar["bottom"] <= 800
    decided = chosen_fact(browser)
    browser.one("[data-action=accept]").click()
    assert standing(bench, browser) == {decided: "accepted"}
    assert browser.errors() == []


def test_decisions_survive_a_kill_also_those_made_while_it_was_down(opened, serve, browser, bench):
    process, address = opened()
    first = chosen_fact(browser)
    browser.press("a")
    browser.until(lambda: not browser.all(".unsaved"))
    process.kill()
    process.wait()
    assert standing(bench) == {first: "accepted"}
    second = chosen_fact(browser)
    browser.press("r")
    browser.until(lambda: "keeps 1 decision" in browser.one("#trouble").text)
    browser.open(serve(bench, urlsplit(address).port)[1])
    assert standing(bench, browser) == {first: "accepted", second: "rejected"}


def test_deciding_goes_on_through_a_refresh_that_the_page_follows(opened, browser, bench):
    opened()
    expected, run = {}, bench.sql("SELECT max(run_id) FROM runs").item()
    browser.press("r")
    expected |= standing(bench, browser)
    browser.one("#refresh").click()
    browser.until(lambda: "is learning" in browser.one("#learning").text)
    while "is learning" in browser.one("#learning").text:
        if (fact := chosen_fact(browser)) not in expected and len(expected) < 60:
            expected[fact] = "accepted"
            browser.one("[data-action=accept]").click()
        time.sleep(0.3)
    assert "Inferred" in browser.one("#log").text
    assert len(expected) > 3
    assert standing(bench, browser) == expected
    assert bench.sql("SELECT max(run_id) FROM runs").item() > run
    assert not set(expected) & set(bench.sql("FROM inferred_facts").select(TRIPLE).rows())
    bench.refresh()
    assert set(bench.status()["state"]) == {"current"}


def test_two_people_and_a_command_at_once_lose_nothing(bench, serve):
    clients = [Client(serve(bench)[1]), Client(serve(bench)[1])]
    facts = bench.sql("FROM inferred_facts LIMIT 12").select(TRIPLE).rows()

    def review(number):
        for fact in facts:
            clients[number % 2].call("decisions", {"fact": fact, "accept": True, "by": f"{number}"})
            clients[number % 2].call("queues/decided")

    with ThreadPoolExecutor() as pool:
        reviews = pool.map(review, range(3))
        for fact in facts[:10]:
            bench.reject(*fact, by="nightly")
        list(reviews)
    made = bench.sql("SELECT reviewer, count(*) FROM decisions GROUP BY 1")
    assert dict(made.rows()) == {"0": 12, "1": 12, "2": 12, "nightly": 10}
    assert len(standing(bench)) == 12


def test_a_page_of_another_origin_gets_nothing_even_with_the_token(bench, serve, browser):
    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<!doctype html><title>other</title>")

    client = Client(serve(bench)[1])
    attempt = """
        const [root, headers, done] = arguments;
        const body = JSON.stringify({ fact: ["Lyon", "locatedIn", "[red]"], accept: false });
        Promise.allSettled([
            fetch(root + "queues/inferred", { headers }),
            fetch(root + "decisions", { method: "POST", headers, body }),
            fetch(root + "decisions", { method: "POST", headers, body, mode: "no-cors" }),
        ]).then((results) => done(results.map((result) => result.value?.ok ?? false)));
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        browser.open(f"http://127.0.0.1:{other.server_port}/")
        assert (
            browser.driver.execute_async_script(attempt, client.root, client.headers) == [False] * 3
        )
        other.shutdown()
    assert standing(bench) == {}
