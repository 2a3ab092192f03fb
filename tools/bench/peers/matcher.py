"""Times `detr bench matcher`'s problems with the Python peers, on the same device and threads."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from matplotlib.figure import Figure
from safetensors.torch import load_file, save_file
from scipy.optimize import linear_sum_assignment
from torch.nn.functional import softplus

Row = dict[str, Any]
Pairs = list[tuple[Any, Any]]  # for each image, its matched queries and their targets

WHOLE_PEER = "PyTorch + SciPy"
GROUPS = 13  # of RF-DETR's queries

# Each figure is the median of this many turns, ours and the peers' alternating, so that a busy spell on the
# machine cannot fall on one side only.
TURNS = 3
SECONDS_A_TURN = 0.1


class Problem:
    def __init__(self, file: Path, device: str) -> None:
        tensors = load_file(file, device=device)
        self.logits, self.boxes = (tensors[key].view(-1, *tensors[key].shape[-3:]) for key in ("logits", "boxes"))
        self.labels, self.target_boxes = tensors["target_labels"], tensors["target_boxes"]
        self.counts: list[int] = tensors["target_counts"].tolist() * len(self.logits)
        self.focal = "focal" in tensors and bool(tensors["focal"].any())
        self.masks, self.wanted_masks = tensors.get("mask_logits"), tensors.get("wanted_masks")
        self.cost = self.padded_cost()
        self.matrices = [cost[:, :count] for cost, count in zip(self.cost.cpu().numpy(), self.counts, strict=True)]

    def padded_cost(self) -> torch.Tensor:
        """[layers * batch, queries, max targets] by PR 606's method, but for all layers at once."""
        found, wanted = self.boxes[..., None, :], self.target_boxes[:, None]
        found_low, found_high = found[..., :2] - found[..., 2:] / 2, found[..., :2] + found[..., 2:] / 2
        wanted_low, wanted_high = wanted[..., :2] - wanted[..., 2:] / 2, wanted[..., :2] + wanted[..., 2:] / 2
        shared = area((torch.minimum(found_high, wanted_high) - torch.maximum(found_low, wanted_low)).clamp(min=0))
        hull = area(torch.maximum(found_high, wanted_high) - torch.minimum(found_low, wanted_low))
        union = area(found[..., 2:]) + area(wanted[..., 2:]) - shared
        giou = shared / union - (hull - union) / hull
        labels = self.labels[:, None].expand(giou.shape)
        if self.focal:
            score = self.logits.gather(-1, labels).sigmoid()
            label_cost = 1.5 * score**2 * (1 - score).log() - 0.5 * (1 - score) ** 2 * score.log()
        else:
            label_cost = -self.logits.softmax(-1).gather(-1, labels)
        cost: torch.Tensor = 5 * torch.cdist(self.boxes, self.target_boxes, p=1) + label_cost - 2 * giou
        if self.masks is not None and self.wanted_masks is not None:
            inside, chances = self.wanted_masks.mT, self.masks.sigmoid()
            entropy = (softplus(self.masks).sum(-1, True) - self.masks @ inside) / inside.shape[1]
            cost += 5 * (entropy + 1 - (2 * chances @ inside + 1) / (chances.sum(-1, True) + inside.sum(1, True) + 1))
        return cost.flatten(0, 1)

    def in_transformers_form(self) -> tuple[list[Row], list[Row]]:
        """Each layer's outputs, with the groups' queries side by side, and each image's targets."""
        outputs = {"logits": self.logits, "pred_boxes": self.boxes, "pred_masks": self.masks}
        targets = {"class_labels": self.labels, "boxes": self.target_boxes, "masks": self.wanted_masks}
        joined = {
            key: x.unflatten(0, (-1, GROUPS)).transpose(1, 2).flatten(2, 3)
            for key, x in outputs.items()
            if x is not None
        }
        return (
            [{key: x[i] for key, x in joined.items()} for i in range(len(self.logits) // GROUPS)],
            [
                {key: x[i, :count] for key, x in targets.items() if x is not None}
                for i, count in enumerate(self.counts[: len(self.labels)])
            ],
        )

    def check_groups(self, name: str, layers: list[Pairs]) -> None:
        queries = self.logits.shape[2]
        pairs = [
            (chosen[chosen // queries == group] % queries, wanted[chosen // queries == group])
            for layer in layers
            for group in range(GROUPS)
            for chosen, wanted in layer
        ]
        self.check(name, pairs)

    def match_in_pytorch(self) -> Pairs:
        costs = self.padded_cost().cpu().numpy()
        pairs = [linear_sum_assignment(cost[:, :count]) for cost, count in zip(costs, self.counts, strict=True)]
        return [(torch.from_numpy(queries), torch.from_numpy(targets)) for queries, targets in pairs]

    def check(self, name: str, pairs: Pairs) -> None:
        for matrix, (queries, targets) in zip(self.matrices, pairs, strict=True):
            best = matrix[linear_sum_assignment(matrix)].sum(dtype=float)
            total = matrix[np.asarray(queries), np.asarray(targets)].sum(dtype=float)
            if len(set(np.asarray(queries))) != min(matrix.shape) or abs(total - best) > 1e-5 * min(matrix.shape):
                sys.exit(f"error: {name} found a total cost of {total}, and SciPy {best}")


def area(sides: torch.Tensor) -> torch.Tensor:
    return sides[..., 0] * sides[..., 1]


def solver_peers(problem: Problem, pool: ThreadPoolExecutor, gpu_peers: bool) -> dict[str, list[Callable[[], Any]]]:
    """Each peer's ways to solve, all checked. The matrices are prepared, untimed, as each likes them."""
    wide = [np.ascontiguousarray(matrix.T, dtype=float) for matrix in problem.matrices]
    solvers: dict[str, list[Callable[[Any], Any]]] = {"SciPy": [linear_sum_assignment]}
    if not gpu_peers:
        import lap

        solvers["lapx"] = [partial(solve, extend_cost=True, return_cost=False) for solve in (lap.lapjvx, lap.lapjvs)]

    def solve_all(mapper: Callable[..., Any], solve: Callable[[Any], Any]) -> Pairs:
        return list(mapper(solve, wide))

    peers: dict[str, list[Callable[[], Any]]] = {}
    for name, ways in solvers.items():
        peers[name] = [partial(solve_all, mapper, solve) for solve in ways for mapper in (map, pool.map)]
        for way in peers[name]:
            problem.check(name, [(queries, targets) for targets, queries in way()])

    if gpu_peers and len(set(problem.counts)) == 1:  # it has no counts
        from torch_linear_assignment import batch_linear_assignment

        layouts = [problem.cost.contiguous(), problem.cost.mT.contiguous()]
        problem.check("torch-hungarian", pairs_of(batch_linear_assignment(layouts[1]).cpu().numpy()))
        peers["torch-hungarian"] = [partial(batch_linear_assignment, cost) for cost in layouts]
    return peers


def pairs_of(query_of_target: Any) -> Pairs:
    return [(queries[queries >= 0], np.flatnonzero(queries >= 0)) for queries in query_of_target]


def microseconds_of(call: Callable[[], Any], on_gpu: bool) -> float:
    samples: list[float] = []
    end = time.perf_counter() + SECONDS_A_TURN
    while not samples or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        if on_gpu:
            torch.cuda.synchronize()
        samples.append(time.perf_counter() - start)
    return 1e6 * statistics.median(samples)


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.pool = ThreadPoolExecutor(options.threads)

    def detr(self, *arguments: object) -> list[Row]:
        command = [self.options.detr, "bench", "matcher", "--json", *arguments]
        command += ["--device", self.options.device, "--threads", self.options.threads]
        result = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
        if result.returncode != 0:
            sys.exit(result.stderr)
        rows: list[Row] = json.loads(result.stdout)["rows"]
        return rows

    def ours(self, file: Path) -> Row:
        return self.detr("--problem", file, "--variant", "fused", "--seconds", SECONDS_A_TURN)[0]

    def compare(self, file: Path) -> Row:
        problem = Problem(file, self.options.device)
        problem.check(WHOLE_PEER, problem.match_in_pytorch())
        peers = {WHOLE_PEER: [problem.match_in_pytorch], **solver_peers(problem, self.pool, self.options.gpu_peers)}
        turns: list[dict[str, float]] = []
        for _ in range(TURNS):
            ours = self.ours(file)
            problem.check("detr", pairs_of(np.array(ours["query_of_target"]).reshape(len(problem.counts), -1)))
            turns.append({"whole": ours["microseconds"], "solver": ours["solver_microseconds"]})
            for name, ways in peers.items():
                turns[-1][name] = min(microseconds_of(way, problem.cost.is_cuda) for way in ways)
        times = {name: statistics.median(turn[name] for turn in turns) for name in turns[0]}
        return {"name": file.stem.partition("-")[0], "shape": ours["shape"], "microseconds": times}

    def growth(self, file: Path) -> str:
        """The same images ten times over. A busy machine swamps the difference, so this takes each size's best."""
        tenfold = self.options.out / "tenfold.safetensors"
        save_file({name: torch.cat([tensor] * 10) for name, tensor in load_file(file).items()}, tenfold)
        turns = [
            [self.ours(size)["microseconds"] for size in (file, tenfold)] for _ in range(self.options.growth_turns)
        ]
        small, large = map(min, zip(*turns, strict=True))
        tenfold.unlink()
        return f"Ten times the batch of {file.stem} takes {large / small:.1f} times the time."

    def beside_transformers(self, file: Path) -> str:
        """Its matcher takes one layer a call. With masks it is handed their samples, as ours is, and draws none."""
        from transformers.loss import loss_lw_detr, loss_rf_detr

        problem = Problem(file, self.options.device)
        layers, targets = problem.in_transformers_form()
        matcher = (
            loss_lw_detr.LwDetrHungarianMatcher(2, 5, 2)
            if problem.masks is None
            else loss_rf_detr.RfDetrHungarianMatcher(2, 5, 2, sys.maxsize, 5, 5)
        )

        def theirs() -> list[Pairs]:
            return [matcher(layer, targets, GROUPS) for layer in layers]

        with mock.patch.object(loss_rf_detr, "sample_point", lambda samples, *_, **__: samples):
            problem.check_groups("transformers", theirs())
            on_gpu = problem.cost.is_cuda
            turns = [(self.ours(file)["microseconds"], microseconds_of(theirs, on_gpu)) for _ in range(TURNS)]
        ours, peer = map(statistics.median, zip(*turns, strict=True))
        return f"For {file.stem} we take {ours:,.0f}, and transformers' matcher {peer:,.0f} ({peer / ours:.1f}x)."


def table(rows: list[Row]) -> str:
    peers = list(dict.fromkeys(name for row in rows for name in row["microseconds"]))[3:]
    lines = [["workload", "batch", "queries", "ours", WHOLE_PEER, "our solver", *peers]]
    lines.append(["---"] + ["---:"] * (len(lines[0]) - 1))
    for row in rows:
        times = row["microseconds"]
        cells = [row["name"], str(row["shape"]["batch"]), str(row["shape"]["queries"])]
        for ours, theirs in [(times["whole"], [WHOLE_PEER]), (times["solver"], peers)]:
            cells.append(f"{ours:,.1f}")
            cells += [f"{times[name]:,.0f} ({times[name] / ours:.1f}x)" if name in times else "-" for name in theirs]
        lines.append(cells)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def plot(rows: list[Row], file: Path) -> None:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    for axes, workload in zip(figure.subplots(1, 2), ["tables", "trained"], strict=True):
        chosen = [row for row in rows if row["name"] == workload]
        for name in chosen[0]["microseconds"] if chosen else []:
            points = [(row["shape"]["batch"], row["microseconds"].get(name, np.nan)) for row in chosen]
            label = {"whole": "ours", "solver": "our solver"}.get(name, name)
            axes.loglog(*zip(*points, strict=True), "o-" if name in ("whole", WHOLE_PEER) else "o--", label=label)
            axes.legend()
        axes.set(title=f"{workload} (dashed: the solver alone)", xlabel="batch", ylabel="microseconds")
    figure.savefig(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detr", type=Path, required=True, help="the program")
    parser.add_argument("--problems", type=Path, required=True, help="the folder of --save-problems")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the table, the JSON and the plot")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--growth-turns", type=int, default=9, help="how often to time ten times the batch")
    parser.add_argument("--gpu-peers", action="store_true", help="time torch-hungarian in place of lapx")
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    files = sorted(options.problems.glob("*.safetensors"))
    if not files:
        sys.exit(f"error: {options.problems} holds no problems. Run `detr bench matcher --save-problems` first.")

    bench = Bench(options)
    rows = []
    for file in files:
        print(f"peers: {file.stem}", file=sys.stderr)
        rows.append(bench.compare(file))
    rows.sort(key=lambda row: (row["name"], row["shape"]["batch"], row["shape"]["queries"]))
    growth = [bench.growth(file) for file in files if file.stem in ("tables-8x125", "tables-64x125")]
    grouped = [bench.beside_transformers(file) for file in files if file.stem.startswith(("rfdetr", "masks"))]

    heading = f"Microseconds on {options.device} with {options.threads} threads; PyTorch {torch.__version__}."
    report = "\n\n".join([heading, table(rows), *growth, *grouped]) + "\n"
    (options.out / "matcher-peers.md").write_text(report)
    (options.out / "matcher-peers.json").write_text(json.dumps({"rows": rows}, indent=1))
    plot(rows, options.out / "matcher-peers.png")
    print(report)


if __name__ == "__main__":
    main()
