"""What the benchmark reports, never how fast."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from scipy.optimize import linear_sum_assignment
from scipy.special import expit, log_expit, softmax
from torch.nn import Conv2d
from torch.utils.flop_counter import FlopCounterMode

QUICK = ["bench", "matcher", "--seconds", 0]


def random_problem(seed, queries, counts):
    rng = np.random.default_rng(seed)
    batch, most = len(counts), max(counts)
    return {
        "logits": rng.normal(size=(batch, queries, 7)).astype(np.float32),
        "boxes": rng.uniform(0.05, 0.9, (batch, queries, 4)).astype(np.float32),
        "target_labels": rng.integers(0, 6, (batch, most)),
        "target_boxes": rng.uniform(0.05, 0.9, (batch, most, 4)).astype(np.float32),
        "target_counts": np.array(counts),
    }


def cost_in_float64(logits, boxes, labels, targets):
    a, b = boxes.astype(float)[:, None], targets.astype(float)[None]
    low, high = ([box[..., :2] + side * box[..., 2:] for box in (a, b)] for side in (-0.5, 0.5))
    shared = (np.minimum(*high) - np.maximum(*low)).clip(0).prod(-1)
    union = a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared
    hull = (np.maximum(*high) - np.minimum(*low)).prod(-1)
    return 5 * np.abs(a - b).sum(-1) - softmax(logits, -1)[:, labels] - 2 * (shared / union + union / hull - 1)


@pytest.mark.parametrize(("queries", "counts"), [(125, [20, 0, 61, 125, 3]), (12, [30, 12, 1]), (300, [100, 40])])
def test_every_variant_gives_scipys_indices(detr, tmp_path, queries, counts):
    problem = random_problem(0, queries, counts)
    save_file(problem, tmp_path / "problem.safetensors")
    expected = np.full((len(counts), max(counts)), -1)
    for image, count in enumerate(counts):
        targets = (problem[key][image, :count] for key in ["target_labels", "target_boxes"])
        cost = cost_in_float64(problem["logits"][image], problem["boxes"][image], *targets)
        rows, columns = linear_sum_assignment(cost)
        expected[image, columns] = rows

    rows = detr.json(*QUICK, "--problem", tmp_path / "problem.safetensors")["rows"]
    assert [row["variant"] for row in rows] == ["flat", "padded", "dlib", "fused"]
    assert [row["variant"] for row in rows if row.get("default")] == ["fused"]
    for row in rows:
        assert row["query_of_target"] == expected.tolist(), row["variant"]
        assert row["shape"] == rows[0]["shape"]


def test_the_masks_workload_gives_scipys_indices(detr, tmp_path):
    (made,) = detr.json(*QUICK, "--workload=masks", "--batch=1", "--variant=fused", "--save-problems", tmp_path)["rows"]
    problem = load_file(made["problem"])
    problem.pop("focal")
    save_file(problem, tmp_path / "softmax.safetensors")
    wanted, expected = problem["wanted_masks"][0].astype(float).T, []
    for logits, boxes, masks in zip(*(problem[key][:, 0] for key in ["logits", "boxes", "mask_logits"]), strict=True):
        cost = cost_in_float64(logits, boxes, problem["target_labels"][0], problem["target_boxes"][0])
        cost -= 5 * (log_expit(masks) @ wanted + log_expit(-masks) @ (1 - wanted)) / len(wanted)
        cost -= 5 * (2 * expit(masks) @ wanted + 1) / (expit(masks).sum(1, keepdims=True) + wanted.sum(0) + 1)
        expected.append([linear_sum_assignment(cost.T)[1].tolist()])
    rows = detr.json(*QUICK, "--problem", tmp_path / "softmax.safetensors")["rows"]
    assert {row["variant"]: row["query_of_target"] for row in rows} == dict.fromkeys(
        ["padded", "dlib", "fused"], expected
    )


def test_memory_is_within_the_cost_tensor_and_a_little_more(detr, tmp_path):
    batch, queries, targets = 8, 304, 100
    save_file(random_problem(1, queries, [targets] * batch), tmp_path / "problem.safetensors")
    rows = detr.json(*QUICK, "--problem", tmp_path / "problem.safetensors", "--device", "cpu")["rows"]
    peak = {row["variant"]: row["peak_bytes"] for row in rows}
    one_image = 4 * queries * targets
    assert one_image <= peak["fused"] <= one_image + 64 * batch * (queries + targets)
    assert batch * one_image < peak["padded"] < peak["flat"] / 4


def test_workloads_plots_and_saved_problems(detr, few_tables, tmp_path):
    options = ["--workload", "trained", "--model", "builtin", "--data", few_tables, "--batch", 1, "--batch", 2]
    rows = detr.json(*QUICK, "--workload", "tables", *options, "--plot", tmp_path, "--save-problems", tmp_path)["rows"]
    assert [(row["name"], row["shape"]["batch"]) for row in rows if row.get("default")] == [
        ("tables", 1),
        ("tables", 2),
        ("trained", 1),
        ("trained", 2),
    ]
    assert all(row[key] > 0 for row in rows for key in ["microseconds", "cost_microseconds", "solver_microseconds"])
    assert load_file(rows[0]["problem"])["logits"].shape == (1, 125, 7)
    assert len(ElementTree.parse(tmp_path / "matcher-tables.svg").findall(".//{*}polyline")) == 4
    assert "PR 606" in detr(*QUICK, "--workload", "tables", "--batch", 2, "--device", "cpu").stdout


@pytest.mark.parametrize(
    ("change", "part"),
    [
        (lambda problem: problem.pop("boxes"), '"boxes"'),
        (lambda problem: problem["target_counts"].fill(9), "count of 9"),
        (lambda problem: problem["logits"].fill(np.nan), "NaN"),
    ],
)
def test_a_bad_problem_file_is_named(detr, tmp_path, change, part):
    problem = random_problem(2, 5, [2, 3])
    change(problem)
    save_file(problem, tmp_path / "bad.safetensors")
    message = detr.error(*QUICK, "--problem", tmp_path / "bad.safetensors")
    assert "bad.safetensors" in message
    assert part in message


def test_every_kernel_is_set_against_atens_fastest_way(detr, tmp_path, monkeypatch):
    result = detr.json("bench", "kernels", "--headline", "--seconds", 0, "--device", "cpu")
    rows = {(row["name"], row["variant"]): row for row in result["rows"]}
    with monkeypatch.context() as patch:
        patch.setenv("DETR_KERNELS", "aten:none")
        kernels = re.search(r"some of matcher,([\w,]+)", detr.error(*QUICK, "--workload", "tables"))[1].split(",")
    assert {name for name, _ in rows} == set(kernels)
    for name in kernels:
        fused = rows[name, "fused"]
        assert fused["default"]
        assert fused["headline"]
        assert fused["shape"] == rows[name, "aten"]["shape"]
        fastest = min(row["microseconds"] for key, row in rows.items() if key[0] == name and key[1] != "fused")
        assert fused["speedup"] == pytest.approx(fastest / fused["microseconds"])
    assert ("sparse_linear", "aten_sparse") in rows
    # Beyond the products themselves, ATen's figure has MKL's buffers, which differ between processors.
    shape = rows["linear_max", "fused"]["shape"]
    products = 4 * shape["sets"] * shape["points"] * shape["out"]
    assert 5 * rows["linear_max", "fused"]["working_bytes"] < products <= rows["linear_max", "aten"]["working_bytes"]
    detr("bench", "kernels", "--kernel", "fused_mlp", "--seconds", 0, "--device", "cpu", "--plot", tmp_path)
    assert len(ElementTree.parse(tmp_path / "fused_mlp-rows.svg").findall(".//{*}polyline")) == 2


def test_a_steps_work_is_counted_as_pytorch_counts_it(detr):
    """More channels in the stem change only the convolutions, once the cells are left out."""
    step = ["bench", "step", "--config=table", "--batch=1", "--seconds=0", "--device=cpu", "--profile"]
    counted, expected = [], []
    for stem in [16, 32]:
        settings = [f"--set=model.{setting}" for setting in [f"stem_channels={stem}", "cell_channels=0", "width=32"]]
        (row,) = detr.json(*step, *settings, "--set=optimizer.muon_lr_scale=0")["rows"]
        assert row["share_of_peak"] > 0
        counted.append(1e9 * row["gflop"])
        middle = (stem + 64) // 2
        with FlopCounterMode(display=False) as counter:
            fine = Conv2d(stem, stem, 3, 1, 1)(Conv2d(1, stem, 6, 4, 1)(torch.zeros(1, 1, 208, 384)))
            maps = [Conv2d(middle, 64, 3, s, 1)(Conv2d(stem, middle, 3, s, 1)(fine)) for s in [(1, 2), (2, 1)]]
            (maps[0].sum() + maps[1].sum()).backward()
        expected.append(counter.get_total_flops())
    assert counted[1] - counted[0] == pytest.approx(expected[1] - expected[0])
