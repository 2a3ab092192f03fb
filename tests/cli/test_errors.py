import pytest
from PIL import Image

COMMANDS = [
    "train",
    "eval",
    "predict",
    "data check",
    "data show",
    "data convert",
    "data synth",
    "bench matcher",
    "bench kernels",
    "bench eval",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_and_wrong_calls(detr, command):
    assert "--json" in detr(*command.split(), "--help").stdout
    assert "--nonsense" in detr.error(*command.split(), "--nonsense", status=2)


def test_a_missing_folder(detr, quick_train, tmp_path):
    assert "nowhere" in detr.error(*quick_train, "--data", tmp_path / "nowhere")
    assert "nowhere" in detr.error("predict", "--model", tmp_path / "nowhere", tmp_path)
    assert not (tmp_path / "run").exists()


def test_an_empty_folder(detr, quick_train, tmp_path):
    message = detr.error(*quick_train, "--data", tmp_path)
    assert "*.xml" in message
    assert "empty folder" in message


def test_broken_xml(detr, quick_train, tables):
    file = max((tables / "train").iterdir())
    lines = file.read_text().splitlines()
    lines[11] += "</oops>"
    file.write_text("\n".join(lines))
    assert f"{file}:12: not valid XML" in detr.error(*quick_train, "--data", tables)


def test_broken_json(detr, quick_train, tmp_path):
    (tmp_path / "broken.json").write_text('{"images": [],\n"categories": [,]}')
    assert "broken.json:2:" in detr.error(*quick_train, "--data", tmp_path / "broken.json")
    assert "broken.json:2:" in detr.error("train", "--config", tmp_path / "broken.json", "--data", ".", "--out", ".")


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: b"text", lambda data: data[: len(data) // 2]])
def test_an_undecodable_image(detr, quick_train, tables, damage):
    file = min((tables / "images").iterdir())
    file.write_bytes(damage(file.read_bytes()))
    assert f"{file}: cannot decode" in detr.error(*quick_train, "--data", tables)


def test_a_missing_image_and_one_of_another_size(detr, quick_train, tables):
    file = min((tables / "images").iterdir())
    Image.new("L", (33, 44)).save(file)
    assert f"{file}: the image is 33 x 44" in detr.error(*quick_train, "--data", tables)
    file.unlink()
    assert file.name in detr.error(*quick_train, "--data", tables)


def test_an_unknown_key_suggests_the_nearest(detr, quick_train, few_tables, tmp_path):
    message = detr.error(*quick_train, "--data", few_tables, "--set", "optimizer.lerning_rate=1")
    assert "optimizer.lerning_rate" in message
    assert "optimizer.learning_rate" in message
    (tmp_path / "mine.json").write_text('{"trian": {"epochs": 1}}')
    message = detr.error("train", "--config", tmp_path / "mine.json", "--data", few_tables, "--out", tmp_path / "run")
    assert all(part in message for part in ["mine.json", "trian", "train"])


def test_a_gpu_that_is_not_there(detr, few_tables):
    assert "--device cpu" in detr.error("predict", "--model", ".", few_tables, "--device", "cuda:99")
