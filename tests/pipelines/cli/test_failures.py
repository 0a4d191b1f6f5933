"""A full disk, a read-only folder and Ctrl-C each give a message, and lose nothing."""

import ctypes
import errno
import resource
import signal
import subprocess
import time
from functools import partial

import pytest
from builders import ENVIRONMENT, contents, run

import diffcrnn
from diffcrnn.pipelines.cli.failures import failures_as_messages

SMALL = ("--set", "sample_rate=8000", "--workers", "2", "--count", "60", "--set", "mix.scene_seconds=60")


def test_a_full_disk_and_then_ctrl_c_lose_nothing(clips, tmp_path):
    command = ["diffcrnn", "mix", clips, tmp_path / "out", *SMALL]
    options = {"env": ENVIRONMENT, "stderr": subprocess.PIPE, "text": True}

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_300_000, 2_300_000))

    full = subprocess.run([*command, "--set", "mix.scene_seconds=200"], preexec_fn=little_room, **options)
    assert (full.returncode, "free some space" in full.stderr, "Traceback" in full.stderr) == (2, True, False)
    command[3] = tmp_path / "stopped"
    heeds_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job passes on that it does not
    with subprocess.Popen(command, preexec_fn=heeds_ctrl_c, **options) as process:
        while not list(tmp_path.glob("stopped/audio/*")):
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(signal.SIGINT)
        message = process.communicate()[1]
    assert (process.returncode, "Interrupted" in message, "Traceback" in message) == (130, True, False)
    run(*command)
    run(*command[:3], tmp_path / "whole", *command[4:])
    assert contents(tmp_path / "stopped") == contents(tmp_path / "whole")
    assert diffcrnn.verify(tmp_path / "stopped") == []


def test_a_read_only_folder_is_named_and_left_as_it_was(clips, tmp_path):
    def bound_by_permissions():  # root is not, until it drops CAP_DAC_OVERRIDE
        ctypes.CDLL(None).prctl(24, 1)

    (folder := tmp_path / "locked").mkdir(0o555)
    for command in (["mix", clips, folder / "out", *SMALL], ["init", folder]):
        options = {"env": ENVIRONMENT, "capture_output": True, "text": True, "preexec_fn": bound_by_permissions}
        done = subprocess.run(["diffcrnn", *command], **options)
        assert (done.returncode, "locked" in done.stderr, "Traceback" in done.stderr) == (2, True, False)
        assert "Permission denied" in done.stderr
    assert not list(folder.iterdir())


@pytest.mark.parametrize(("number", "remedy"), [(errno.EROFS, "another folder"), (errno.ENOSPC, "free some space")])
def test_the_systems_refusals_get_a_remedy(number, remedy, capsys):
    with pytest.raises(SystemExit, match="2"), failures_as_messages():
        raise OSError(number, "Refused", "some/file")
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("error: some/file: Refused; ")
    assert remedy in line
