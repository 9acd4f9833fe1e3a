import os
import shutil
from html.parser import HTMLParser

import polars as pl
import pytest

from kgsql import KgsqlError


@pytest.fixture(scope="module")
def page(finished, tmp_path_factory):
    return finished.report(tmp_path_factory.mktemp("report") / "report.html")


class Parsed(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.addresses += [value for name, value in attrs if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += data


def test_the_page_is_self_contained_and_names_stay_text(page, awkward):
    parsed = Parsed(page.read_text())
    assert all(address.startswith("#") for address in parsed.addresses)
    assert [parsed.tags.count(tag) for tag in ("script", "img", "b", "svg")] == [1, 0, 0, 5]
    assert [name for name in awkward.values() if name not in parsed.text] == []
    assert "City of <b>Kings</b>" in parsed.text
    assert "stale" not in parsed.text


def test_stale_results_are_marked(editable, tmp_path):
    editable.load(query="SELECT head, relation, tail FROM kgsql.inferred_facts LIMIT 1")
    assert "These results are stale" in editable.report(tmp_path / "r.html", top=1).read_text()


def test_held_out_facts_are_measured_first(editable, tmp_path):
    held_out = editable.sql("SELECT head, relation, tail FROM inferred_facts ORDER BY ALL LIMIT 5")
    editable.load(held_out, split="test")
    text = editable.report(tmp_path / "r.html", top=1).read_text()
    mrr = editable.sql("FROM metrics").filter(
        pl.col("relation").is_null(), split="test", scorer="joint", metric="mrr"
    )["value"]
    assert f'<td>test</td><td>joint</td><td class="number">{mrr.item():.3f}<' in text


def test_facts_held_out_after_training_give_a_warning_and_no_figure(editable, tmp_path, warnings):
    editable.split(0.2)
    assert "<td>test</td>" not in editable.report(tmp_path / "r.html", top=1).read_text()
    assert "now held out" in warnings()


def test_a_graph_too_small_to_measure_has_a_report(family, tmp_path):
    text = Parsed(family.report(tmp_path / "r.html").read_text()).text
    assert "Accuracy is not measured" in text
    assert "elder(X) :- grandparent(X, Y)." in text
    assert "*0.99" in text


def test_the_report_never_overwrites_the_database(editable):
    with pytest.raises(KgsqlError, match=r"ends in \.html"):
        editable.report(editable.database.path)


@pytest.mark.slow
def test_search_and_reasons_work_in_a_browser(page, finished):
    from selenium import webdriver

    driver = shutil.which("chromedriver")
    assert driver, "Install Debian's chromium and chromium-driver, or run `make test-all`."
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.add_argument("--headless")
    for feature in ("gpu", "quic", "dev-shm-usage", "background-networking", "component-update"):
        options.add_argument(f"--disable-{feature}")
    if os.geteuid() == 0:  # Chromium will not start as root with its sandbox.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    head = finished.sql("SELECT head FROM evidence ORDER BY ALL LIMIT 1").item()
    expected = finished.sql(f"FROM inferred_facts WHERE '{head}' IN (head, tail)").height

    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:

        def find(selector):
            return browser.find_elements("css selector", selector)

        browser.get(page.as_uri())
        assert browser.title == "kg.duckdb: kgsql report"
        assert len(find("#inferred tbody tr:not([hidden])")) == 10
        find("#inferred button")[0].click()
        assert len(find("#inferred tbody tr:not([hidden])")) > 10

        find("#inferred input")[0].send_keys(f'"{head.upper()}"')
        assert find("#inferred output")[0].text.endswith(f" of {expected}")
        reason = find("#inferred tr:not([hidden]) details")[0]
        assert "known, from" not in reason.text
        reason.find_element("css selector", "summary").click()
        assert "known, from families" in reason.text

        assert all(chart.size["height"] > 100 for chart in find("svg"))
        assert browser.get_log("browser") == []
