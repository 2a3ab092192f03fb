"""The matcher, the losses and deformable attention, for PyTorch's trainers. They work under autocast and torch.compile.

Importing this module registers their kernels as torch.ops.detr_cpp. Shapes: L layers, B images, Q queries, C logits, T
the most targets in an image. Boxes are (cx, cy, w, h).
"""

from detr_cpp._matcher import HungarianMatcher, Targets, pad_targets  # first, since it says what to install

# isort: split
from detr_cpp._criterion import Losses, set_loss
from detr_cpp._deformable import deformable_attention
from detr_cpp._mask_matcher import MaskMatcher
from detr_cpp._padded import Costs, Match, cost_matrix, linear_sum_assignment, mask_costs, match

__all__ = [
    "Costs",
    "HungarianMatcher",
    "Losses",
    "MaskMatcher",
    "Match",
    "Targets",
    "cost_matrix",
    "deformable_attention",
    "linear_sum_assignment",
    "mask_costs",
    "match",
    "pad_targets",
    "set_loss",
]
