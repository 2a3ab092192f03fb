"""Input of odd proportions, under a cap of 2 GB."""

import json
import resource
import shutil
import subprocess

import pytest
from noise import noise_image


def capped(detr, *arguments, status=0):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

    result = subprocess.run(
        detr.command(*arguments, "--threads", 2),
        preexec_fn=cap,
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert result.returncode == status, result.stderr
    assert "memory" not in result.stderr
    assert "OpenCV" not in result.stderr
    return result


@pytest.mark.parametrize("size", [(100_000, 40), (1_000_000, 1), (1, 1_000_000), (1, 1)])
def test_a_sliver_of_an_image(detr, small_tatr, tmp_path, size):
    noise_image(size).save(tmp_path / "a.png")
    result = capped(detr, "extract", tmp_path / "a.png", "--json")
    assert len(json.loads(result.stdout)["tables"]) == 1
    result = capped(detr, "predict", "--model", small_tatr, tmp_path / "a.png", "--json")
    assert json.loads(result.stdout)["images"][0]["width"] == size[0]


def test_a_model_with_too_many_classes(detr, small_tatr, few_tables, tmp_path):
    card = shutil.copytree(small_tatr / "model", tmp_path / "model") / "config.json"
    classes = [{"id": i, "name": str(i)} for i in range(500_000)]
    card.write_text(json.dumps(json.loads(card.read_text()) | {"classes": classes}))
    assert "config.json" in capped(detr, "predict", "--model", card.parent, few_tables / "images", status=1).stderr
