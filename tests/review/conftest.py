import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from kgsql import Workbench
from kgsql.demo import generate

AWKWARD_NAMES = {
    "Kenya": "<script>document.title='broken'</script>",
    "Peru": "O'Brien",
    "Japan": "[red]",
    "France": 'a"b',
    "Kobe": "Müller",
    "Lille": "Llanfair" + "pwllgwyngyll" * 12,
    "Poland": "\x1b[2J$facts",
    "citizenOf": "<img src=x>$\\frac$",
}


@pytest.fixture(scope="session")
def awkward():
    """What some names of the demo graph are in `finished`."""
    return AWKWARD_NAMES


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A small demo graph with awkward names, labels, errors and a violation, after every stage."""
    folder = tmp_path_factory.mktemp("finished")
    known, _ = generate(families=14)
    # Every fortieth person is said to live in a shop.
    home = pl.col("relation") == "livesIn"
    shop = known.filter(relation="basedIn")["head"].sample(
        len(known), with_replacement=True, seed=0
    )
    known = known.with_columns(
        tail=pl.when(home, home.cum_sum() % 40 == 0).then(shop).otherwise("tail")
    )
    bench = Workbench(folder / "kg.duckdb", threads=1)
    bench.load(known.select(pl.all().replace(AWKWARD_NAMES)), name="families")
    (folder / "extra.tsv").write_text("Lyon\tlocatedIn\t[red]\n")
    bench.load(folder / "extra.tsv", name="extra")
    (folder / "labels.tsv").write_text(
        "Lima\tCity of <b>Kings</b>\nNantes\tCity of <b>Dukes</b>\nlivesIn\tlives in\n"
    )
    bench.load(folder / "labels.tsv", labels=True)
    bench.add_rules(":- locatedIn(C, A), locatedIn(C, B), A != B.")
    bench.run(epochs=5, dim=16)
    return bench


@pytest.fixture
def editable(finished, tmp_path):
    return Workbench(shutil.copy(finished.database.path, tmp_path / "copy.duckdb"), threads=1)


@pytest.fixture(scope="session")
def family():
    """Five facts and some rules: too few to hold out, calibrate or audit."""
    bench = Workbench(":memory:", threads=1)
    pairs = [pair.split() for pair in ("ann bob", "bob cat", "cat dan", "eve fay", "fay gus")]
    bench.load(
        pl.DataFrame(pairs, ["head", "tail"], orient="row"), relation="parent", name="census"
    )
    bench.add_rules("""
        2 :: ancestor(X, Y) :- parent(X, Y).
        2 :: ancestor(X, Z) :- parent(X, Y), ancestor(Y, Z).
        2 :: grandparent(X, Z) :- parent(X, Y), parent(Y, Z).
        2 :: elder(X) :- grandparent(X, Y).
        :- parent(X, Y), parent(Y, X).
    """)
    bench.run(mine=False, epochs=2, dim=4)
    return bench


@pytest.fixture(scope="session")
def measuring():
    """The functions of benchmarks/review.py."""
    return runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "review.py"))


@pytest.fixture(scope="session")
def chromium():
    from selenium import webdriver

    driver = shutil.which("chromedriver")
    assert driver, "Install Debian's chromium and chromium-driver, or run `make test-all`."
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.add_argument("--headless")
    for feature in ("gpu", "quic", "dev-shm-usage", "background-networking", "component-update"):
        options.add_argument(f"--disable-{feature}")
    options.add_argument("--disable-features=BackForwardCache")  # Back must work without it.
    if os.geteuid() == 0:  # Chromium will not start as root with its sandbox.
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as started:
        yield started


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address, width=1200, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 500}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        self.driver.get("about:blank")
        self.driver.get_log("browser")
        self.driver.get(address)

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def type(self, selector, text):
        self.one(selector).send_keys("\ue009a\ue000\ue003", text)  # Ctrl-A and Backspace first

    def press(self, keys):
        self.driver.switch_to.active_element.send_keys(keys)

    def until(self, condition, seconds=30):
        from selenium.common import StaleElementReferenceException
        from selenium.webdriver.support.wait import WebDriverWait

        wait = WebDriverWait(self.driver, seconds, 0.05, [StaleElementReferenceException])
        return wait.until(lambda _: condition())

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def errors(self):
        return self.driver.get_log("browser")


@pytest.fixture
def serve():
    """Starts the real `kgsql serve` on a database, and gives its process and its address."""
    started = []

    def start(bench, port=0):
        command = [Path(sys.executable).with_name("kgsql"), "serve", "--threads=1"]
        command += [f"--db={bench.database.path}", f"--port={port}"]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return started[-1], started[-1].stdout.readline().strip()

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def browser(chromium):
    return Browser(chromium)
