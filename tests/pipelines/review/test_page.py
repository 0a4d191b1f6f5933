"""The server's guards, and the page in headless Chromium."""

import io
import json
import shutil
import threading
from http.client import HTTPConnection

import numpy as np
import pytest
import soundfile
from builders import RATE, tone, write
from matplotlib.image import imread
from trained import scene, trained_model
from typer.testing import CliRunner

from diffcrnn.corpus.check import read_checked
from diffcrnn.detect.detector import Detector
from diffcrnn.pipelines.cli import main
from diffcrnn.pipelines.commands.review import review
from diffcrnn.pipelines.review import excerpts
from diffcrnn.pipelines.review.server import ReviewServer

CHROMIUM, DRIVER = shutil.which("chromium") or shutil.which("google-chrome"), shutil.which("chromedriver")
MARKUP = "<img src=x onerror=\"document.title='run'\">" + "w" * 80


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = shutil.copytree(trained_model(tmp_path_factory.getbasetemp()), tmp_path_factory.mktemp("page") / "model")
    config = folder / "config.json"
    config.write_text(config.read_text().replace('"low"', json.dumps(MARKUP)))
    return folder


@pytest.fixture
def server(model, tmp_path):
    for number in range(5):
        write(tmp_path / f"field/<b>{number}.wav", scene(6, (2, "low"), (3.3, "high"), seed=number))
    session = review(Detector.load(model), tmp_path / "field", tmp_path / "out", choose="confident", classes=[MARKUP])
    with session, ReviewServer(session) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def ask(server, path, body=None, **headers):
    connection = HTTPConnection(*server.server_address)
    connection.request("GET" if body is None else "POST", path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read()


def test_the_server_gives_out_only_its_own_audio_and_only_for_the_token(server):
    home = f"/{server.token}/"
    number = server.review.questions()[0].number
    skip = json.dumps({"do": "skip", "number": number})
    assert server.server_address[0] == "127.0.0.1"
    assert [ask(server, path)[0] for path in ("/", "/state", "/wrong/state", f"/wrong/sound/{number}")] == [403] * 4
    assert ask(server, "/wrong/state", skip)[0] == ask(server, home + "state", skip, Host="other.invalid")[0] == 403
    for path in ("../out/events.tsv", "sound/../server.py", "server.py", "sound/-1", "sound/99999"):
        assert ask(server, home + path)[0] in (404, 409)
    for body in ("{", '{"do": "shout"}', '{"do": "answer", "number": 0, "events": [[NaN, 1, "a"]]}', '{"do": "skip"}'):
        assert ask(server, home + "state", body)[0] in (400, 409)
    assert ask(server, home + "state", "", **{"Content-Length": "9999999"})[0] == 400
    assert not server.review.folder.answers
    sound = soundfile.info(io.BytesIO(ask(server, f"{home}sound/{number}")[1]))
    assert sound.duration == pytest.approx(np.ptp(server.review.question(number).view), abs=1e-3)
    assert ask(server, home + "state", skip)[0] == 200


@pytest.mark.parametrize("rate", [4000, 16000, 250_000])
def test_the_frequency_axis_is_true(rate):
    for height, hertz in excerpts.frequency_ticks(rate)[-2:]:
        picture = imread(io.BytesIO(excerpts.picture(tone(hertz, 0.3, 2 * rate), 2 * rate, rate)))
        brightness = picture[::-1, picture.shape[1] // 2, :3].sum(axis=1)
        brightest = np.flatnonzero(brightness >= 0.99 * brightness.max()).mean() + 0.5
        assert brightest / len(picture) == pytest.approx(height, abs=0.015)


def test_the_command_prints_its_address_and_sums_up(model, tmp_path, monkeypatch):
    def answer_one(server):
        question = server.review.questions()[0]
        server.review.answer(question.number, [question.candidate])
        raise KeyboardInterrupt

    monkeypatch.setattr(ReviewServer, "serve_forever", answer_one)
    paths = [model, write(tmp_path / "a.wav", scene(3, (1, "high")), RATE), "-o", tmp_path / "out"]
    done = CliRunner().invoke(main.app, ["review", *map(str, paths), "--choose", "random", "--no-browser"])
    assert (done.exit_code, done.stdout[:17]) == (0, "http://127.0.0.1:")
    assert "Precision of high: 1.00 (0.03 to 1.00; 1 of 1)" in done.stderr


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not (CHROMIUM and DRIVER):
        pytest.skip("Chromium and its driver are not installed")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    for option in (
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--user-data-dir={tmp_path_factory.mktemp('chromium')}",
    ):
        options.add_argument(option)
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as driver:
        yield driver


class Page:
    def __init__(self, browser, server, width):
        self.browser, self.review = browser, server.review
        size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.get(server.url)
        self.wait_for(0)

    def __getitem__(self, selector):
        return self.browser.find_element("css selector", selector)

    def actions(self):
        from selenium.webdriver import ActionChains

        return ActionChains(self.browser, duration=0)

    def until(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.browser, 60, 0.05).until(lambda _: condition())

    def wait_for(self, answers):
        """Until the page shows that number of answers, and is ready for the next."""

        def is_ready():
            counted = sum(int(word) for word in self["#counts"].text.split() if word.isdigit())
            return (
                counted == answers and self["#picture"].get_property("naturalWidth") and self["#confirm"].is_enabled()
            )

        self.until(is_ready)

    def press(self, keys, answers):
        self.actions().send_keys(keys).perform()
        self.wait_for(answers)
        return self.review.folder.answers[-1]


def test_keys_and_drags_become_labels(browser, server, tmp_path):
    page, question = Page(browser, server, 1280), server.review.questions()[0]
    assert page.press("y", 1).events == (question.candidate,)
    requests = browser.execute_script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
    assert all(request.startswith(server.url) for request in requests)
    assert (page.press("n", 2).verdict, page.press("s", 3).verdict, page.press("u", 2).verdict) == (
        "rejected",
        "skipped",
        "rejected",
    )
    relabelled = page.press("1y", 3)
    assert relabelled.events == (relabelled.candidate._replace(label="high"),)

    question, width = server.review.questions()[0], page["#plot"].size["width"]
    length, middle = np.ptp(question.view), np.mean(question.view)
    page.actions().drag_and_drop_by_offset(page[".edge[data-edge=offset]"], width // 10, 0).perform()
    page.actions().move_to_element_with_offset(page["#plot"], -0.4 * width, 0).click_and_hold().move_by_offset(
        width // 10, 0
    ).release().perform()
    dragged, drawn = page.press("ccat\ny", 4).events
    assert dragged == (
        question.candidate.onset,
        pytest.approx(question.candidate.offset + length / 10, abs=0.02),
        MARKUP,
    )
    assert drawn[:2] == pytest.approx((middle - 0.4 * length, middle - 0.3 * length), abs=0.02)

    page.actions().send_keys("wy").perform()
    page.until(lambda: "3 confirmed" in page["#counts"].text)
    whole = server.review.folder.answers[-1]
    assert ([event.label for event in whole.events], whole.complete_for) == ([MARKUP, "high"], ("high", MARKUP, "cat"))
    labels = sorted(label for recording in read_checked(tmp_path / "out") for label in recording.labels)
    assert labels == [MARKUP] * 3 + ["cat", "high", "high"]


@pytest.mark.parametrize("width", [340, 1280])
def test_it_fits_plays_and_keeps_names_as_text(browser, server, width):
    page = Page(browser, server, width)
    assert browser.execute_script("return document.documentElement.scrollWidth") <= width
    assert (page["#label"].text, page["#facts"].text[:3], browser.title) == (MARKUP, "<b>", "diffcrnn review")
    assert ("kHz" in page["#hertz"].text, " s" in page["#seconds"].text) == (True, True)
    page["#play"].click()  # which stops the sound instead, where a browser has played it unasked
    page["#play-box"].click()
    page.until(lambda: page["#playhead"].is_displayed())
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []
