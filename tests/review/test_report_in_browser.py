import pytest

pytestmark = pytest.mark.slow
SHOWN = "#inferred .card:not([hidden])"


@pytest.fixture(scope="module")
def address(finished, tmp_path_factory):
    return finished.report(tmp_path_factory.mktemp("report") / "report.html").as_uri()


def matches(browser, section="#inferred"):
    return int(browser.one(f"{section} output").text.split(" of ")[1].replace(",", ""))


@pytest.mark.parametrize(
    ("search", "where"),
    [
        ("marriedTo >0.6", "relation = 'marriedTo' AND probability > 0.6"),
        ("parentOf", "relation = 'parentOf'"),
        ("lives in", "relation = 'livesIn'"),
        (">= 50% <0.9", "probability >= 0.5 AND probability < 0.9"),
        ("MULLER", "'Müller' IN (head, tail)"),
        ("\u201cO\u2019Brien\u201d", "'O''Brien' IN (head, tail)"),
    ],
)
def test_a_search_finds_what_sql_finds(browser, address, finished, search, where):
    expected = finished.sql(f"FROM inferred_facts WHERE {where}").height
    assert 0 < expected < finished.sql("FROM inferred_facts").height
    browser.open(address)
    browser.type("#inferred [name=text]", search)
    assert matches(browser) == expected


def test_the_menus_filter_and_are_still_obeyed_after_back(browser, address, finished):
    expected = finished.sql(
        "FROM inferred_facts WHERE relation = 'parentOf' AND probability >= 0.3"
    )
    browser.open(address)
    browser.one("#inferred option[value=parentOf]").click()
    browser.type("#inferred [name=least]", "30")
    browser.type("#inferred [name=text]", "a")
    assert matches(browser) == expected.height
    browser.driver.get("about:blank")
    browser.driver.back()
    assert browser.one("#inferred [name=text]").get_attribute("value") == "a"
    browser.until(lambda: matches(browser) == expected.height)


def test_show_more_moves_the_focus_to_the_first_new_row(browser, address):
    browser.open(address)
    assert len(browser.all(SHOWN)) == 10
    browser.one("#inferred .more").send_keys("\n")
    assert browser.driver.switch_to.active_element == browser.all(SHOWN)[10]


def test_a_reason_opens_and_leads_to_its_rule(browser, address):
    browser.open(address)
    assert browser.driver.title == "kg.duckdb: kgsql report"
    reason = browser.one(f"{SHOWN} details")
    assert reason.text.startswith("Because")
    assert "with facts from" not in reason.text
    reason.find_element("css selector", "summary").click()
    assert "with facts from families" in reason.text
    link = reason.find_element("css selector", "a")
    rule_id = link.text.split()[1]
    link.click()
    browser.until(lambda: matches(browser, "#rules") == 1)
    assert browser.one("#rules .card:not([hidden])").text.startswith(f"{rule_id} ")
    assert all(chart.size["height"] > 100 for chart in browser.all("figure svg"))
    assert browser.errors() == []


def test_rules_are_found_by_what_they_conclude_and_suspects_by_replacement(
    browser, address, finished
):
    browser.open(address)
    browser.one("#rules option[value=parentOf]").click()
    found = [rule.text for rule in browser.all("#rules .card:not([hidden]) code")]
    assert found
    assert all(rule.startswith("parentOf(") for rule in found)
    tails = finished.sql("FROM suspect_facts WHERE suspicion >= 0.5 AND suggested_tail NOTNULL")
    tail = next(name for name in tails["suggested_tail"] if name.replace(" ", "").isalpha())
    browser.type("#suspects [name=text]", f'"{tail}"')
    assert matches(browser, "#suspects") >= tails.filter(suggested_tail=tail).height


def test_a_phone_shows_a_fact_with_a_long_name_and_its_reason_together(browser, address):
    browser.open(address, 390, 800)
    browser.type("#inferred [name=text]", "Llanfair")
    card = browser.one(SHOWN)
    assert card.size["height"] < 600
    assert browser.run("return document.documentElement.scrollWidth") == 390
