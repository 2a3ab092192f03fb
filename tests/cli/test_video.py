"""Videos in `predict`. ffprobe says what a file holds."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import detr_cpp
import numpy as np
import pytest
from PIL import Image
from plain_tables import draw_plain_table

PREDICT = ["predict", "--model", "builtin"]
UNEVEN = ["-vf", "select='not(between(n,2,7))'", "-fps_mode", "passthrough"]


@pytest.fixture(autouse=True)
def ffmpeg_on_the_path(detr, monkeypatch):
    """The build's environment has one."""
    environment = (Path(detr.program).parents[1] / "environment").read_text().split()[1]
    monkeypatch.setenv("PATH", f"{environment}/bin:{os.environ['PATH']}")


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True, stdin=subprocess.DEVNULL)


def probe(file):
    entries = "frame=pts_time:stream=width,height,duration"
    command = ["ffprobe", "-v", "error", "-select_streams", "v", "-show_entries", entries, "-of", "json", file]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return [float(frame["pts_time"]) for frame in found["frames"]], found["streams"][0]


def pattern(file, seconds=0.4, *options):
    ffmpeg("-f", "lavfi", "-i", f"testsrc=s=96x64:r=25:d={seconds}", *options, file)
    return file


@pytest.fixture
def table(tmp_path):
    """Both of its sides are odd."""
    draw_plain_table(tmp_path / "table.png", 1, 4, 3)
    with Image.open(tmp_path / "table.png") as image:
        image.convert("RGB").crop((0, 0, (image.width - 1) | 1, (image.height - 1) | 1)).save(tmp_path / "table.png")
    return tmp_path / "table.png"


def test_frames_have_their_true_times_and_an_images_boxes_and_are_drawn(detr, table, tmp_path):
    video = tmp_path / "uneven.mkv"
    ffmpeg("-loop", 1, "-t", 0.4, "-i", table, *UNEVEN, "-c:v", "png", video)
    result = detr.json(*PREDICT, video, table, "--draw", tmp_path / "drawn")
    still, *frames = result["images"]
    assert result["videos"] == [{"file": str(video), "frames": 4, "complete": True}]
    assert [frame.pop("frame") for frame in frames] == [0, 1, 2, 3]
    assert [frame.pop("time") for frame in frames] == probe(video)[0] == [0, 0.04, 0.32, 0.36]
    for frame in frames:
        assert (frame["width"], frame["height"]) == (still["width"], still["height"])
        boxes = [[found["bbox"] for found in one["detections"]] for one in (frame, still)]
        assert len(boxes[0]) > 5
        np.testing.assert_allclose(*boxes, atol=0.01)

    times, stream = probe(tmp_path / "drawn/uneven.mp4")
    assert times == probe(video)[0]
    assert float(stream["duration"]) >= 0.36
    assert (stream["width"], stream["height"]) == (still["width"] + 1, still["height"] + 1)
    ffmpeg("-i", tmp_path / "drawn/uneven.mp4", "-frames:v", 1, tmp_path / "first.png")
    assert (np.ptp(np.array(Image.open(tmp_path / "first.png")).astype(int), axis=2) > 60).mean() > 0.01


def test_a_turned_video_is_read_upright(detr, table, tmp_path):
    ffmpeg("-i", table, "-vf", "transpose=clock", "-c:v", "png", tmp_path / "side.mov")
    ffmpeg("-display_rotation", 90, "-i", tmp_path / "side.mov", "-c", "copy", tmp_path / "phone.mov")
    still, frame = detr.json(*PREDICT, table, tmp_path / "phone.mov")["images"]
    assert [found["label"] for found in frame["detections"]] == [found["label"] for found in still["detections"]]
    np.testing.assert_allclose(*([found["bbox"] for found in one["detections"]] for one in (frame, still)), atol=0.01)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", ["-movflags", "faststart"]), ("a.mkv", []), ("a.avi", [])])
def test_a_cut_video_fails_and_leaves_no_drawing(detr, table, tmp_path, name, options):
    video = pattern(tmp_path / name, 1, "-c:v", "mjpeg", *options)
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    result = detr(*PREDICT, video, table, "--json", "--draw", tmp_path / "drawn", status=1)
    assert f"error: {video}: cannot read the video to its end" in result.stderr
    assert [video["complete"] for video in json.loads(result.stdout)["videos"]] == [False]
    assert os.listdir(tmp_path / "drawn") == ["table.png"]


def test_only_the_named_local_file_is_read(detr, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["-i.mp4", "pipe:0.mp4", "concat:a.mp4|b%d.mp4"]
    video = pattern(tmp_path / "a.mp4", 0.04)
    for name in names:
        shutil.copy(video, name)
    result = json.loads(detr(*PREDICT, "--json", "--", *names).stdout)
    assert [(video["file"], video["frames"]) for video in result["videos"]] == [(name, 1) for name in names]
    assert "Only local files" in detr.error(*PREDICT, "file:a.mp4")
    Path("list.mp4").write_text("ffconcat version 1.0\nfile a.mp4\n")
    assert "list.mp4: cannot read the video" in detr.error(*PREDICT, "list.mp4")


def test_a_folders_videos_are_read_and_only_unchanged_drawings_are_replaced(detr, tmp_path):
    original = pattern(tmp_path / "a.mp4", 0.04).read_bytes()

    def draw():
        assert len(detr.json(*PREDICT, tmp_path, "--draw", tmp_path)["videos"]) == 1
        return sorted(os.listdir(tmp_path))

    assert draw() == draw() == ["a-2.mp4", "a.mp4"]
    with (tmp_path / "a-2.mp4").open("r+b") as file:
        file.seek(60)
        file.write(b"edit")
    assert draw() == ["a-2.mp4", "a-3.mp4", "a.mp4"]
    assert (tmp_path / "a.mp4").read_bytes() == original
    assert (
        "a.mp4: --save-labels takes no video"
        in detr(*PREDICT, tmp_path, "--save-labels", tmp_path / "x", status=1).stderr
    )


def test_without_ffmpeg_the_error_says_what_to_install(detr, tmp_path, monkeypatch):
    (tmp_path / "a.mp4").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install ffmpeg" in detr.error(*PREDICT, tmp_path / "a.mp4")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_call_leaves_no_ffmpeg_and_no_video(detr, tmp_path, how):
    command = detr.command(*PREDICT, pattern(tmp_path / "a.avi", 60), "--json", "--draw", tmp_path / "drawn")
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as process:
        printed = b""
        while b'"frame":2,' not in printed:
            printed += (more := process.stdout.read(4096))
            assert more
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        process.send_signal(how)
        printed += process.stdout.read()
    assert len(children) == 2
    deadline = time.monotonic() + 60
    while any(map(is_running, children)):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    assert not list((tmp_path / "drawn").glob("*.mp4"))
    if how == signal.SIGINT:
        assert (process.returncode, os.listdir(tmp_path / "drawn")) == (130, [])
        result = json.loads(printed)
        assert [(video["frames"], video["complete"]) for video in result["videos"]] == [(len(result["images"]), False)]


def test_python_gives_the_same(table, tmp_path):
    ffmpeg("-loop", 1, "-t", 0.4, "-i", table, *UNEVEN, "-c:v", "png", tmp_path / "a.mkv")
    detector = detr_cpp.Detector()
    frames = detector.predict_video(tmp_path / "a.mkv")
    assert [time for time, _ in frames] == [0, 0.04, 0.32, 0.36]
    np.testing.assert_allclose(frames[-1][1].boxes, detector.predict(table).boxes, atol=0.01)
    with pytest.raises(detr_cpp.Error, match="no such file"):
        detector.predict_video(tmp_path / "b.mkv")
