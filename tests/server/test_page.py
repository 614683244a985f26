"""The page at `/`, in Chromium."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.server.running import serving

BROWSER, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(not (BROWSER and DRIVER), reason="needs chromium and chromedriver")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
WORDS = "return [...document.querySelectorAll('text[font-size=\"15\"]')].map(e => e.textContent)"


class Page:
    def __init__(self, browser, server):
        self.browser, self.server = browser, server
        self.resize(1200)
        browser.get(server.url)
        self.box = browser.find_element(By.ID, "text")

    def resize(self, width):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def retype(self, text):
        self.box.send_keys(Keys.CONTROL, "a")
        self.box.send_keys(Keys.DELETE, text)

    def run(self, script):
        return self.browser.execute_script(script)

    def text_of(self, selector):
        return self.run(f"return document.querySelector('{selector}')?.textContent ?? ''")

    def wait_until(self, condition):
        WebDriverWait(self.browser, 60, poll_frequency=0.05).until(lambda _: condition())


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = BROWSER
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS:
        options.add_argument(flag)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium refuses root without it.
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as running:
        yield running


@pytest.fixture
def page(browser):
    with serving("english_sentiment") as server:
        browser.get_log("browser")  # Reading empties it.
        yield Page(browser, server)


def test_the_tree_follows_the_typing_with_nothing_from_outside(page):
    page.wait_until(lambda: "charming" in page.run(WORDS))
    page.retype("It is good")
    page.wait_until(lambda: page.run(WORDS) == ["It", "is", "good"])
    assert "positive" in page.text_of("#drawing h1")
    page.box.send_keys(Keys.LEFT * 4, "not ")
    page.wait_until(lambda: page.run(WORDS) == ["It", "is", "not", "good"])
    assert "negative" in page.text_of("#drawing h1")
    page.retype("")
    page.wait_until(lambda: not page.text_of("#drawing"))

    fetched = page.run("return performance.getEntriesByType('resource').map(e => e.name)")
    assert set(fetched) == {f"{page.server.url}/explain"}
    assert not page.browser.get_log("browser")


def test_typed_markup_stays_text(page):
    typed = "</title></svg><b>bold</b> <img src=x> <script>document.title=1</script> &amp; \"a'"
    page.retype(typed)
    page.wait_until(lambda: page.text_of("#drawing h1").endswith(typed))
    assert "".join(page.run(WORDS)) == typed.replace(" ", "")
    assert not page.browser.find_elements(By.CSS_SELECTOR, "#drawing :is(b, img, script)")
    assert page.browser.title == "english_sentiment"


def test_the_words_wrap_in_a_narrow_window(page):
    page.wait_until(lambda: page.run("return document.querySelector('svg')?.clientWidth > 500"))
    page.resize(360)
    page.wait_until(lambda: page.run("return document.querySelector('svg').clientWidth < 360"))
    assert page.run("return document.documentElement.scrollWidth") <= 360


def test_a_problem_is_told_and_no_old_tree_stays(page):
    page.run("document.getElementById('text').value = 'a '.repeat(20000)")
    page.box.send_keys("b")
    page.wait_until(lambda: "20,000 tokens" in page.text_of("#problem"))
    assert not page.run(WORDS)
    page.retype("Fine")
    page.wait_until(lambda: page.run(WORDS) == ["Fine"] and not page.text_of("#problem"))
    page.server.process.terminate()
    page.server.process.wait(60)
    page.box.send_keys(".")
    page.wait_until(lambda: "does not answer" in page.text_of("#problem"))


def test_a_document_is_laid_out_by_sentences_that_open_on_a_click(page):
    page.retype("We saw it on Monday. A wonderful, moving film. The seats were <b>red</b>.")
    page.wait_until(lambda: "".join(page.run(WORDS)).endswith("</b>."))
    assert page.text_of("blockquote p") == "A wonderful, moving film."
    assert not page.browser.find_elements(By.CSS_SELECTOR, "details:not([open]) b")
    first = page.browser.find_element(By.TAG_NAME, "details")
    assert not first.get_property("open")
    first.find_element(By.TAG_NAME, "summary").click()
    assert first.get_property("open")
    assert "Monday" in first.find_element(By.TAG_NAME, "svg").get_property("textContent")
