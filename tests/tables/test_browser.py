"""The page in real browsers: light and dark, on a phone and on paper.

Each browser needs its WebDriver on the PATH, and is skipped without it.
"""

import base64
import io
import os
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pypdf
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

import covey

pytestmark = pytest.mark.slow

FAULTS = Path(__file__).with_name("page_faults.js").read_text("utf-8")
PHONE, LAPTOP = (390, 844), (1280, 900)
PAPER = (850, 1200)  # as many letters across as A4 has, in the smaller type that is printed
QUESTION = "How likely are you to recommend our international delivery service to a colleague?"


def found(*programs):
    path = next(filter(None, map(shutil.which, programs)), None)
    if path is None:
        pytest.skip(f"{programs[0]} is not installed")
    return path


def chromium(dark):
    options = webdriver.ChromeOptions()
    options.binary_location = found("chromium", "chromium-browser", "google-chrome")
    options.enable_bidi = True
    offline = ["disable-quic", "disable-background-networking", "disable-component-update"]
    for flag in ["headless", "disable-gpu", "no-first-run", "disable-sync", *offline]:
        options.add_argument(f"--{flag}")
    options.add_argument(f"--blink-settings=preferredColorScheme={0 if dark else 1}")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # It does not start as root without this.
    return webdriver.Chrome(options, webdriver.ChromeService(found("chromedriver")))


def firefox(dark):
    options = webdriver.FirefoxOptions()
    options.binary_location = found("firefox", "firefox-esr")
    options.enable_bidi = True
    options.add_argument("--headless")
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0 if dark else 1)
    options.set_preference("network.captive-portal-service.enabled", False)
    options.set_preference("network.connectivity-service.enabled", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(found("geckodriver")))


class Browser:
    def __init__(self, driver, dark):
        self.driver = driver
        self.dark = dark

    def show(self, page, size):
        viewport = {"width": size[0], "height": size[1]}
        window = self.driver.current_window_handle
        self.driver.browsing_context.set_viewport(context=window, viewport=viewport)
        self.driver.get(page.as_uri())

    def find(self, selector):
        return self.driver.find_element(By.CSS_SELECTOR, selector)


@pytest.fixture(
    scope="module",
    params=[(start, dark) for start in (chromium, firefox) for dark in (False, True)],
    ids=lambda each: f"{each[0].__name__}-{'dark' if each[1] else 'light'}",
)
def browser(request):
    start, dark = request.param
    with start(dark) as driver:
        yield Browser(driver, dark)


def wide_table(rng, k):
    """It has long names, and figures of seven and eight digits."""
    kind = np.arange(40 * k) % k

    def measured(size):
        return size * (1 + rng.permutation(k)[kind] / k + rng.normal(0, 0.01, len(kind)))

    plans = ["Unlimited international roaming", "Pay-as-you-go", "Business"]
    return pl.DataFrame(
        {
            "store_name": [f"Wolverhampton Retail Park {number}" for number in range(len(kind))],
            "TOTAL_INTERNATIONAL_REVENUE_LAST_QUARTER": measured(9e6).round(),
            "OutstandingReceivablesBalance": measured(-4e6).round(),
            QUESTION: measured(4).round(1),
            "opened": np.datetime64("2001-01-01") + measured(3000).astype(int),
            "subscription_plan": np.array(plans)[kind % 3],
            "renewed_within_twelve_months": rng.random(len(kind)) < (kind + 1) / (k + 1),
            "lifetime_profit": measured(3e6).round(),
        }
    )


def texts(rng, k):
    syllables = ["ba", "ko", "mi", "ru", "te", "lo", "sa", "vi"]
    topics = [["".join(rng.choice(syllables, 5)) for _ in range(5)] for _ in range(k)]
    messages = [" ".join(rng.permutation(topics[row % k])[:4]) for row in range(15 * k)]
    return pl.DataFrame({"message": messages})


@pytest.fixture(scope="module")
def results():
    rng = np.random.default_rng(0)
    asked = {"compare": ["renewed*", "lifetime_profit"], "members": "store_name"}
    return {
        "long": covey.analyze(wide_table(rng, 6), 6, show_rows=True, **asked),
        "many": covey.analyze(wide_table(rng, 23), 23, report=False, **asked),
        "range": covey.analyze(wide_table(rng, 4), "3-5", **asked),
        "texts": covey.analyze(texts(rng, 22), 22, columns="message", show_rows=True, report=False),
    }


@pytest.fixture(scope="module")
def pages(results, tmp_path_factory):
    paths = {name: tmp_path_factory.mktemp(name) / "report.html" for name in results}
    for name, result in results.items():
        paths[name].write_text(result.to_html(), "utf-8")
    return paths


@pytest.mark.parametrize("size", [PHONE, PAPER, LAPTOP], ids=["phone", "paper", "laptop"])
@pytest.mark.parametrize("name", ["long", "many", "range", "texts"])
def test_every_word_can_be_read(browser, pages, name, size):
    browser.show(pages[name], size)
    seen = browser.driver.execute_script(FAULTS)
    assert not seen["faults"], "; ".join(seen["faults"])
    assert seen["words"] > 500
    assert (seen["paper"] < 0.05) if browser.dark else (seen["paper"] > 0.95)


def test_the_first_screen_has_the_answer_and_its_picture(browser, pages):
    browser.show(pages["range"], LAPTOP)
    for part in (".finding", ".trust", ".shares tbody tr", ".differences"):
        box = browser.find(part).rect
        assert 0 < box["y"] + box["height"] <= LAPTOP[1], part
    assert "ilhouette" not in browser.find("body").text


def test_a_link_to_a_theme_looks_like_one_and_opens_it(browser, pages):
    browser.show(pages["texts"], LAPTOP)
    link = browser.find("a[href='#theme-1']")
    assert "underline" in link.value_of_css_property("text-decoration-line")
    assert not browser.find("#theme-1").is_displayed()
    link.click()
    assert browser.find("#theme-1").is_displayed()


def printed(browser, page):
    """Return its text without spaces, which a PDF need not keep."""
    browser.show(page, LAPTOP)
    sheets = pypdf.PdfReader(io.BytesIO(base64.b64decode(browser.driver.print_page()))).pages
    return "".join("".join(sheet.extract_text() for sheet in sheets).split())


def can_print_folds(browser):
    return browser.driver.execute_script("return CSS.supports('selector(::details-content)')")


def test_only_a_browser_that_cannot_print_folds_says_so(browser, pages):
    says_so = "Openthisonthescreen" in printed(browser, pages["texts"])
    assert says_so != can_print_folds(browser)


def test_what_is_folded_away_is_printed(browser, results, pages):
    if not can_print_folds(browser):
        pytest.skip("This browser is too old to open folds for printing.")
    text = printed(browser, pages["texts"])
    for group in results["texts"].groups:
        assert group.keywords[-1].text in text
        assert group.central[0].cells["message"].replace(" ", "") in text
    text = printed(browser, pages["long"])
    for group in results["long"].groups:
        assert group.members[-1].replace(" ", "") in text
    assert "coveypredict" in text
