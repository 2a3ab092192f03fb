"""DETR's Hungarian matcher for PyTorch, on the CPU and CUDA."""

from detr_matcher._lists import HungarianMatcher
from detr_matcher._padded import Costs, Match, cost_matrix, linear_sum_assignment, match

__all__ = ["Costs", "HungarianMatcher", "Match", "cost_matrix", "linear_sum_assignment", "match"]
