"""Writes the fuzzer's seeds with PyTorch itself."""

import argparse
from collections import OrderedDict
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

seeds = Path(__file__).parent / "seeds"
seeds.mkdir(exist_ok=True)
values = torch.arange(12.0).view(3, 4)
state = OrderedDict(a=values, view=values.t()[1:], half=torch.nn.Parameter(values.half()), count=torch.tensor(7))
wrapped = {"model": state, "args": argparse.Namespace(dilation=True, nheads=4, lr=0.1), "best": np.float64(0.5)}
torch.save(wrapped, seeds / "zip.pth")
torch.save(wrapped, seeds / "old.pth", _use_new_zipfile_serialization=False)
torch.save(state, seeds / "protocol4.pth", pickle_protocol=4)
save_file({"a": values, "b": torch.tensor(7), "none": torch.zeros(0, 2)}, seeds / "plain.safetensors")
