"""The pages, in headless Chromium."""

import json
import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import soundfile
from conftest import DEMO, command, needs, recipe

from diarkit import Result, Turn
from diarkit.audio.folders import audio_files
from diarkit.export.page import format_index, format_page
from diarkit.scoring.figures import Score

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


def point_at(browser, share, row):
    """Move to a share of the plot's width, in a speaker's row or, with -1, on the axis."""
    from selenium.webdriver import ActionChains

    canvas = browser.find_element("tag name", "canvas")
    width, height = canvas.size["width"], canvas.size["height"]
    x, y = 130 + share * (width - 130) - width / 2, 35 + 26 * row - height / 2
    return ActionChains(browser, duration=0).move_to_element_with_offset(canvas, round(x), round(y))


def test_it_draws_seeks_and_asks_for_nothing_else(browser, tmp_path, demo):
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
    point_at(browser, 0.5, row=-1).click().perform()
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


def test_the_slider_skips_nothing_of_ten_hours(browser, tmp_path):
    from selenium.webdriver import Keys

    Result("long", 36000, TURNS).write(tmp_path / "a.html")
    browser.get((tmp_path / "a.html").as_uri())
    slider = browser.find_element("id", "position")
    assert not slider.is_displayed()
    browser.execute_script("show(0, 7)")
    views = []
    for key in (Keys.HOME, Keys.RIGHT, Keys.RIGHT, Keys.END, Keys.LEFT, Keys.LEFT):
        slider.send_keys(key)
        views.append(browser.execute_script("return view.start"))
    assert (views[0], views[3]) == (0, 36000 - 7)
    assert all(0 < views[later] - views[earlier] <= 7 for earlier, later in ((0, 1), (1, 2), (4, 3), (5, 4)))


def test_the_index_leads_to_the_worst_recordings_errors(browser, tmp_path):
    (tmp_path / "audio").mkdir()
    for name in ("a", "<b>"):
        shutil.copy(DEMO, tmp_path / f"audio/{name}.opus")
    shutil.copy(DEMO.with_suffix(".rttm"), tmp_path / "audio/<b>.rttm")
    (tmp_path / "audio/a.rttm").write_text("SPEAKER a 1 0 55 <NA> <NA> one <NA> <NA>\n")
    assert "09_scoring/index.html" in recipe("--audio", tmp_path / "audio", "--exp", tmp_path / "exp").stderr
    browser.get((tmp_path / "exp/09_scoring/index.html").as_uri())
    links = browser.find_elements("tag name", "a")
    assert [link.text for link in links] == ["a", "<b>"]
    links[0].click()
    wait_for(browser, "document.querySelector('audio')?.duration > 55")
    errors = {
        lane["name"]: sum(span["end"] - span["start"] for span in lane["spans"])
        for lane in browser.execute_script("return lanes")
    }
    scores = json.loads((tmp_path / "exp/09_scoring/scores.json").read_text())["recordings"]["a"]
    assert (errors["missed"], errors["confusion"]) == pytest.approx(
        (scores["miss_time"], scores["confusion_time"]), abs=0.1
    )
    assert "is one in the reference" in browser.find_element("id", "partners").text
    assert f"confusion {scores['confusion']:.1f}" in browser.find_element("tag name", "body").text
    browser.find_element("link text", "All recordings").click()
    wait_for(browser, "document.title == 'Recordings, worst first'")


def test_the_index_explains_what_it_cannot_score():
    scores = {"silent": Score(), "failed": Score(speaker_time=9, miss_time=9, reference_speakers=1)}
    index = format_index(scores, {}, "no collar", ["<new>"])
    assert ">nan<" not in index and "&lt;new&gt;" in index
    assert all(remark in index for remark in ("no reference speech", "no turns were found", "it has no reference"))


TURNS = [Turn(1, 1.5, "a"), Turn(8, 14, "b"), Turn(16, 16.5, "a"), Turn(20, 26, "c")]
WORDS = [(1, 1.5, " Hello", "a"), (8, 9, " <b>Hi</b>", "b"), (11, 12, " there", "b"), (16, 16.5, " Yes", "a")]
WORDS += [(20, 21, " Bye", "c"), (21, 22, "-bye", "c")]


def write_talk(folder, demo):
    soundfile.write(folder / "talk.wav", demo[: 30 * 16000], 16000)
    page = format_page(Result("talk", 30, TURNS, audio=folder / "talk.wav"), folder, words=WORDS)
    (folder / "talk.html").write_text(page, encoding="utf-8")


def open_and_note_seeks(browser, address):
    browser.get(address)
    wait_for(browser, "audio.readyState > 0")
    browser.execute_script("audio.onseeking = () => (window.seeks ??= []).push(audio.currentTime)")


@pytest.fixture(params=["file", "http"])
def talk(request, browser, tmp_path, demo):
    """A page with words, opened from the disk or from a server that has no ranges."""
    write_talk(tmp_path, demo)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            folder = tmp_path.as_uri() if request.param == "file" else f"http://127.0.0.1:{server.server_port}"
            open_and_note_seeks(browser, f"{folder}/talk.html")
            yield
            browser.execute_script("savedState = state")  # so that the next test may leave
            browser.get("about:blank")
        finally:
            server.shutdown()


def wait_until_played_from(browser, time):
    starts = "Array.from({length: audio.played.length}, (_, index) => audio.played.start(index))"
    wait_for(browser, f"{starts}.some((start) => Math.abs(start - {time}) < 0.1)")


def test_a_turn_plays_from_its_start_and_a_word_from_its_own(browser, talk):
    point_at(browser, 24 / 30, row=2).click().perform()
    wait_until_played_from(browser, 20)
    assert browser.find_element("tag name", "canvas").get_attribute("title") == "c, 0:20 to 0:26"
    browser.find_element("xpath", "//span[.='there']").click()
    wait_until_played_from(browser, 11)
    assert browser.find_element("id", "passages").text.endswith("</b> there\n0:16 a Yes\n0:20 c Bye-bye")


def test_one_speaker_plays_alone(browser, talk):
    browser.find_element("css selector", "#speakers button").click()
    wait_for(browser, "audio.paused && audio.currentTime >= 16.5")
    assert {round(time) for time in browser.execute_script("return seeks")} == {1, 16}


def test_corrections_are_saved_and_read_back(browser, talk, tmp_path):
    from selenium.webdriver import Keys
    from selenium.webdriver.support.select import Select
    from selenium.webdriver.support.wait import WebDriverWait

    def rename(row, name):
        field = browser.find_elements("css selector", "#speakers input")[row]
        field.send_keys(Keys.CONTROL, "a", Keys.NULL, name, Keys.ENTER)

    def asks_before_leaving():
        return browser.execute_script("return !dispatchEvent(new Event('beforeunload', {cancelable: true}))")

    def save(button, name):
        browser.find_element("id", button).click()
        file = tmp_path / "saved" / name
        WebDriverWait(browser, 20, 0.05).until(lambda _: file.exists() and file.stat().st_size)
        return file

    browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": f"{tmp_path}/saved"})
    assert not asks_before_leaving()
    rename(0, "Zoë <i>")
    rename(2, "b")
    browser.find_element("xpath", "//span[.='Yes']").click()
    Select(browser.find_element("id", "owner")).select_by_visible_text("someone new")
    rename(1, "a mistake")
    browser.find_element("id", "undo").click()
    assert asks_before_leaving()

    saved = save("save-turns", "talk.rttm")
    assert not asks_before_leaving()
    names = ["Zoë <i>", "b", "speaker4", "b"]
    corrected = [turn._replace(speaker=name) for turn, name in zip(TURNS, names, strict=True)]
    Result("talk", 30, corrected).write(tmp_path / "expected.rttm")
    assert saved.read_bytes() == (tmp_path / "expected.rttm").read_bytes()
    table = command("score", "--ref", tmp_path / "expected.rttm", "--hyp", saved).stdout
    assert table.splitlines()[-1].split()[:2] == ["ALL", "0.00"]
    assert save("save-transcript", "talk.txt").read_text(encoding="utf-8") == (
        "[0:01] Zoë <i>: Hello\n\n[0:08] b: <b>Hi</b> there\n\n[0:16] speaker4: Yes\n\n[0:20] b: Bye-bye\n"
    )


def test_the_wheel_zooms_dragging_pans_and_keys_go_from_turn_to_turn(browser, tmp_path):
    from selenium.webdriver import ActionChains, Keys
    from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

    Result("talk", 30, TURNS).write(tmp_path / "a.html")
    browser.get((tmp_path / "a.html").as_uri())
    canvas = browser.find_element("tag name", "canvas")
    ActionChains(browser).scroll_from_origin(ScrollOrigin.from_element(canvas), 0, -200).perform()
    wait_for(browser, "view.length < 20")
    start = browser.execute_script("return view.start")
    point_at(browser, 0.5, row=0).click_and_hold().move_by_offset(-100, 0).release().perform()
    wait_for(browser, f"view.start > {start} + 0.5")
    canvas.send_keys(Keys.DOWN, Keys.DOWN, Keys.DOWN, Keys.UP)
    assert browser.find_element("id", "selected").text == "b, 0:08 to 0:14"
    browser.find_element("tag name", "summary").click()
    wait_for(browser, "document.querySelectorAll('#passages button').length == 4")


def test_audio_is_found_beside_the_page_or_chosen_and_checked(browser, tmp_path, demo):
    write_talk(tmp_path, demo)
    Result("talk", 30, TURNS, audio=tmp_path / "gone/talk.wav").write(tmp_path / "a.html")
    open_and_note_seeks(browser, (tmp_path / "a.html").as_uri())

    Result("talk", 30, TURNS, audio=tmp_path / "lost.wav").write(tmp_path / "b.html")
    browser.get((tmp_path / "b.html").as_uri())
    wait_for(browser, "byId('audio-notice').textContent.startsWith('lost.wav was not found')")
    soundfile.write(tmp_path / "other.wav", demo[: 5 * 16000], 16000)
    browser.find_element("id", "audio-file").send_keys(str(tmp_path / "other.wav"))
    wait_for(browser, "byId('audio-notice').textContent.startsWith('other.wav is 0:05 long')")
    browser.find_element("id", "audio-file").send_keys(str(tmp_path / "talk.wav"))
    wait_for(browser, "byId('no-audio').hidden")


@pytest.mark.parametrize(
    ("name", "kind", "codec"),
    [
        ("a.sph", "NIST", "PCM_16"),
        ("a.aiff", "AIFF", "PCM_16"),
        ("a.wav", "WAV", "GSM610"),
        ("a.wav", "WAV", "MS_ADPCM"),
    ],
)
def test_what_browsers_cannot_play_is_copied(browser, tmp_path, demo, name, kind, codec):
    soundfile.write(tmp_path / name, demo[: 10 * 16000 : 2], 8000, codec, format=kind)
    Result("a", 10, TURNS[:1], audio=tmp_path / name).write(tmp_path / "a.html")
    open_and_note_seeks(browser, (tmp_path / "a.html").as_uri())
    assert browser.execute_script("return audio.duration") == pytest.approx(10, abs=0.2)
    assert audio_files(tmp_path) == [tmp_path / name]


def test_the_recipes_pages_play_a_copy_too(browser, tmp_path, demo):
    (tmp_path / "audio/2024").mkdir(parents=True)
    soundfile.write(tmp_path / "audio/2024/a.sph", demo[: 10 * 16000], 16000, "PCM_16", format="NIST")
    Result("a", 10, TURNS[:1]).write(tmp_path / "audio/2024/a.rttm")
    for _ in ("as made", "as redrawn"):
        recipe("--audio", tmp_path / "audio", "--exp", tmp_path / "exp", "--format", "html")
        for page in ("html/2024/a.html", "09_scoring/pages/2024%2Fa.html"):
            open_and_note_seeks(browser, (tmp_path / "exp" / page).as_uri())
            assert browser.execute_script("return audio.duration") == pytest.approx(10, abs=0.2)
        (tmp_path / "exp/rttm").write_text("SPEAKER 2024/a 1 0 5 <NA> <NA> Ann <NA> <NA>\n")
    assert "Ann" in (tmp_path / "exp/html/2024/a.html").read_text()


def test_silence_after_the_last_word_is_not_taken_for_another_recording(browser, tmp_path, demo):
    write_talk(tmp_path, demo)
    Result("talk", 30, TURNS).write(tmp_path / "talk.rttm")
    (tmp_path / "talk.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello.\n")
    command("assign", tmp_path / "talk.srt", "--rttm", tmp_path / "talk.rttm", "-o", tmp_path / "a.html")
    open_and_note_seeks(browser, (tmp_path / "a.html").as_uri())
    assert not browser.find_element("id", "no-audio").is_displayed()


def test_both_pages_fit_a_phone(browser, tmp_path, demo):
    write_talk(tmp_path, demo)
    (tmp_path / "index.html").write_text(format_index({"long" * 30: Score()}, {}, "no collar"))
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    try:
        for name in ("talk.html", "index.html"):
            browser.get((tmp_path / name).as_uri())
            assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
