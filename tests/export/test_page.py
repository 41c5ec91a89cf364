"""The pages, in headless Chromium."""

import json
import os
import shutil

import pytest
import soundfile
from conftest import DEMO, command, needs, recipe

from diarkit import Result, Turn

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = [pytest.mark.browser, needs(CHROMIUM and DRIVER, "Chromium and its driver on PATH")]

# The share of the pixels across a row of the timeline that are dark.
INK = """const canvas = document.querySelector("canvas"), width = canvas.width - 130;
const row = canvas.getContext("2d").getImageData(130, 22 + 26 * arguments[0] + 21, width, 1).data;
return row.filter((value, index) => index % 4 == 1 && value < 180).length / width;"""


@pytest.fixture(scope="module")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    flags = "headless disable-gpu disable-quic no-first-run mute-audio "
    flags += "disable-background-networking disable-component-update disable-sync"
    for flag in flags.split() + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"performance": "ALL", "browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        driver.set_window_size(1200, 700)
        yield driver


def wait_for(browser, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    WebDriverWait(browser, 20, 0.05).until(lambda _: browser.execute_script(f"return {condition}"))


def test_it_draws_seeks_and_asks_for_nothing_else(browser, tmp_path, demo):
    from selenium.webdriver import ActionChains

    audio = tmp_path / "a #1 100% 说.wav"
    soundfile.write(audio, demo, 16000)
    command("diarize", audio, "--format", "html", "-o", tmp_path / "pages")
    browser.get_log("performance")
    page = next(tmp_path.glob("pages/*.html"))
    browser.get(page.as_uri())
    record = json.loads(command("diarize", audio, "--format", "json").stdout)
    for row, speaker in enumerate(record["speakers"]):
        assert browser.execute_script(INK, row) == pytest.approx(speaker["talk_time"] / record["duration"], abs=0.02)

    wait_for(browser, "document.querySelector('audio').readyState > 0")
    browser.execute_script(
        "const a = document.querySelector('audio'); a.onseeking = () => window.sought = a.currentTime"
    )
    canvas = browser.find_element("tag name", "canvas")
    ActionChains(browser).move_to_element_with_offset(canvas, 65, 0).click().perform()  # the middle of the plot
    wait_for(browser, "window.sought && !document.querySelector('audio').paused")
    assert browser.execute_script("return window.sought") == pytest.approx(record["duration"] / 2, abs=0.5)

    events = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}
    assert {url for url in urls if not url.startswith("data:")} == {page.as_uri(), audio.as_uri()}
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_markup_in_names_stays_text(browser, tmp_path):
    name = "</script></title><img src=x onerror=alert(1)><!--$body"
    Result(name, 9, [Turn(0, 9, name)]).write(tmp_path / "a.html")
    browser.get((tmp_path / "a.html").as_uri())
    assert browser.title == browser.find_element("css selector", "tbody th").text == name
    assert not browser.find_elements("tag name", "img") and browser.execute_script(INK, 0) > 0.99
    assert browser.find_element("id", "no-audio").is_displayed()


def test_ten_hours_can_be_zoomed_into(browser, tmp_path):
    turns = [Turn(start, start + 2, f"speaker{start % 4 // 2 + 1}") for start in range(0, 36000, 2)]
    Result("long", 36000, turns).write(tmp_path / "a.html")
    browser.get((tmp_path / "a.html").as_uri())
    assert browser.execute_script(INK, 0) > 0.99  # half-height bars all the way
    for _ in range(6):
        browser.find_element("id", "in").click()
    assert browser.execute_script(INK, 0) == pytest.approx(0.5, abs=0.06)


def test_the_index_leads_to_the_worst_recordings_errors(browser, tmp_path):
    (tmp_path / "audio").mkdir()
    for name in ("a", "<b>"):
        shutil.copy(DEMO, tmp_path / f"audio/{name}.opus")
    shutil.copy(DEMO.with_suffix(".rttm"), tmp_path / "audio/<b>.rttm")
    (tmp_path / "audio/a.rttm").write_text("SPEAKER a 1 0 55 <NA> <NA> one <NA> <NA>\n")
    recipe("--audio", tmp_path / "audio", "--exp", tmp_path / "exp")
    browser.get((tmp_path / "exp/09_scoring/index.html").as_uri())
    links = browser.find_elements("tag name", "a")
    assert [link.text for link in links] == ["a", "<b>"]
    links[0].click()
    wait_for(browser, "document.querySelector('audio')?.duration > 55")
    errors = {
        lane["name"]: sum(end - start for start, end in lane["spans"])
        for lane in browser.execute_script("return lanes")
    }
    scores = json.loads((tmp_path / "exp/09_scoring/scores.json").read_text())["recordings"]["a"]
    assert (errors["missed"], errors["confusion"]) == pytest.approx(
        (scores["miss_time"], scores["confusion_time"]), abs=0.1
    )
