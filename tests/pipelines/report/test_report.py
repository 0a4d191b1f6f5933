"""The report in a browser, and its size."""

import json
import re
import shutil
import subprocess
import sys

import pytest
from builders import TINY, write_clips, write_text

import diffcrnn
from diffcrnn.pipelines.project import graph, running
from diffcrnn.pipelines.report import advice, page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = "<img src=x onerror=\"document.title='run'\"> $x_{ " + "w" * 120

# The report allows no script, so a page around it looks in. Every sound is decoded and every picture measured.
PROBE = """<iframe src="report.html" style="width: %dpx; height: 800px; border: 0"></iframe><pre></pre><script>
onload = async () => {
  const page = frames[0].document, sounds = [...page.querySelectorAll("audio")];
  const decode = async (sound) => {
    const bytes = Uint8Array.from(atob(sound.src.split(",")[1]), (letter) => letter.charCodeAt(0));
    return (await new OfflineAudioContext(1, 1, 32000).decodeAudioData(bytes.buffer)).duration;
  };
  console.log("FOUND" + JSON.stringify({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    pictures: [...page.images].map((image) => image.naturalWidth),
    seconds: await Promise.all(sounds.map(decode)),
    title: page.title,
    names: [...page.querySelectorAll("h3")].map((name) => name.textContent),
  }) + "END");
};
</script>"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    labels = ["low", *(f"class {number}" for number in range(page.CLASSES_SHOWN + 1))]
    settings = TINY | {"data.rename": {"low": MARKUP}, "split.scenes": 12, "split.scene_seconds": 10, "train.steps": 1}
    diffcrnn.init(folder / "project", train=write_clips(folder / "clips", 4, labels), settings=settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder / "project")
        for stage in ("prepare", *graph.STAGES):
            running.run_stage(stage)
    return folder / "project"


def test_its_size_has_a_bound(project):
    text = (project / "report.html").read_text()
    sounds = text.count("<audio")
    largest = [max(map(len, re.findall(f'"data:{kind}[^"]*"', text))) for kind in ("audio", "image/jpeg")]
    assert sounds <= 2 * page.CLASSES_SHOWN + page.WORST_SHOWN + 2 * page.SCENES_SHOWN
    # The largest are of 10 s excerpts. At most, there are the worst errors and four clips of 2.5 s for each class.
    assert len(text) + (page.WORST_SHOWN + 2 * page.CLASSES_SHOWN) * sum(largest) < 20e6


@pytest.mark.skipif(not CHROMIUM or sys.platform != "linux", reason="Chromium is not installed")
@pytest.mark.parametrize("width", [360, 1280])
def test_it_fits_shows_and_plays_in_chromium(project, tmp_path, width):
    probe = write_text(project / "probe.html", PROBE % width)
    offline = ("--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND")
    options = ("--headless", "--no-sandbox", "--allow-file-access-from-files", "--enable-logging=stderr", *offline)
    command = [CHROMIUM, *options, f"--user-data-dir={tmp_path}", probe.as_uri()]
    with subprocess.Popen(["timeout", "90", *command], stderr=subprocess.PIPE, text=True) as browser:
        line = next((line for line in browser.stderr if "FOUND{" in line), "")
        browser.terminate()
    found = json.loads(re.search("FOUND(.*)END", line)[1])
    assert (found["overflow"], found["title"]) == (0, "diffcrnn report")
    assert MARKUP in found["names"]
    assert min(found["pictures"]) > 0
    assert len(found["seconds"]) == len(found["pictures"]) - 2  # the two charts; one step makes no validation curve
    assert min(found["seconds"]) > 0.5


def test_it_counts_recordings_on_each_side_and_shows_no_empty_interval(project):
    text = (project / "report.html").read_text()
    assert "<tr><th>class 3</th><td>2</td><td>1</td><td>1</td>" in text
    assert "0.00 to 0.00" not in text
    assert "Label more recordings of" in text


def test_what_the_corpus_and_generated_audio_were_worth():
    assert list(advice.worth({"everything": 0.09, "no corpus": 0.1, "no generated audio": 0.075})) == [
        "The corpus lowered the validation loss by 10% in a short trial.",
        "Generated audio raised the validation loss by 20% in a short trial.",
    ]
