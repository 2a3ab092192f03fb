"""Loads the kernels into torch, and decides which devices run them. Import it before torch: it says what to install."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from detr_cpp._errors import Error

_NEEDS = "detr_cpp's matcher, losses and operations need torch 2.10 or later"
try:
    import torch
except ModuleNotFoundError as error:
    if error.name != "torch":
        raise
    raise ModuleNotFoundError(f"{_NEEDS}, and it is not installed.\nRun: pip install torch", name="torch") from None
if tuple(int(number) for number in torch.__version__.split(".")[:2]) < (2, 10):
    raise ImportError(f"{_NEEDS}, and found {torch.__version__}.\nRun: pip install --upgrade torch")

torch.ops.load_library(str(Path(__file__).with_name("libdetr_operations.so")))
kernels: Any = torch.ops.detr_cpp

Function = TypeVar("Function", bound=Callable[..., Any])

_OURS = "detr_cpp: "


def call(operation: Any, *arguments: object) -> Any:
    """Makes an Error of a kernel's complaint, which is a ValueError in torch 2.10 and a RuntimeError in 2.16."""
    try:
        return operation(*arguments)
    except (RuntimeError, ValueError) as error:
        if str(error).startswith(_OURS):
            raise Error(str(error).removeprefix(_OURS) + ".") from None
        raise


def untraced(function: Function) -> Function:
    """For a function that depends on the data so much that torch.compile would start again for each batch."""
    chosen: Function = torch.compiler.disable(function) if torch.compiler.is_dynamo_compiling() else function
    return chosen


def self_tested(agrees_with_cpu: Callable[[torch.device], bool], otherwise: str) -> Callable[[torch.device], bool]:
    """Gives a function that says whether a device is to run some kernels. It tries each device once."""
    verdicts: dict[torch.device, bool] = {}

    def fault_of(device: torch.device) -> str:
        try:
            return "" if agrees_with_cpu(device) else "its kernels disagree with the CPU's"
        except NotImplementedError:
            return "this build has no kernels for it"
        except RuntimeError as error:
            return str(error)

    def passes(device: torch.device) -> bool:
        if device not in verdicts:
            fault = fault_of(device)
            verdicts[device] = not fault
            if fault:
                warnings.warn(f"detr_cpp: on {device}, {otherwise}, because {fault}.", stacklevel=1)
        return verdicts[device]

    constant: Callable[[torch.device], bool] = torch.compiler.assume_constant_result(passes)
    return constant


def register_gradients(name: str, differentiable: int) -> None:
    """The operation's first arguments have gradients, and its last is no tensor.

    NAME_backward gives those gradients, from the result's and then the same arguments.
    """
    backward = getattr(kernels, f"{name}_backward").default

    def keep(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
        *tensors, ctx.settings = inputs
        ctx.save_for_backward(*tensors)

    def gradients(ctx: Any, grad: torch.Tensor) -> tuple[Any, ...]:
        tensors = ctx.saved_tensors
        return *backward(grad, *tensors, ctx.settings), *[None] * (len(tensors) + 1 - differentiable)

    def refuse(*_: object) -> None:
        raise RuntimeError(f"detr_cpp's {name} has no second derivative.")

    torch.library.register_autograd(f"detr_cpp::{name}", gradients, setup_context=keep)
    torch.library.register_autograd(backward, refuse)
    torch.library.register_fake(backward, lambda _, *given: tuple(x.new_empty(x.shape) for x in given[:differentiable]))
