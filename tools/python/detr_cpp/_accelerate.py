"""The one call that puts our operations into a model of transformers."""

from typing import TypeVar

Model = TypeVar("Model")


def accelerate(model: Model) -> Model:
    """Gives a DETR, Table Transformer, RT-DETR, D-FINE or RF-DETR our matcher, losses and sampling, in place.

    Its weights, outputs and loss stay the same. `loss_dict` then has each kind of term once, summed over the layers.
    The first batch also goes through the model's own loss, and raises an Error if ours differs.
    """
    from detr_cpp._transformers import put_into

    put_into(model)
    return model
