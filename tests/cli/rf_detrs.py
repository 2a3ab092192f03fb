"""transformers' RF-DETR in its published sizes and in tiny ones, with random weights."""

import copy

import torch
import transformers
from hybrids import drawn_anew


def size(side, layers, **dino):
    backbone = {"model_type": "rf_detr_dinov2", "hidden_size": 384, "num_attention_heads": 6, "image_size": side}
    backbone |= {"patch_size": 16, "num_windows": 2, "out_indices": [3, 6, 9, 12]} | dino
    return side, {"backbone_config": backbone, "decoder_layers": layers, "decoder_n_points": 2, "dropout": 0.0}


def tiny(side, dino, **changes):
    small = {"hidden_size": 64, "num_attention_heads": 1, "num_hidden_layers": 4, "out_indices": [1, 3]}
    decoder = {"d_model": 32, "decoder_ffn_dim": 48, "num_queries": 20, "group_detr": 3, "c2f_num_blocks": 2}
    decoder |= {"decoder_self_attention_heads": 2, "decoder_cross_attention_heads": 4}
    return side, size(side, 2, **small | dino)[1] | decoder | changes


def segmenting(side, windows, layers, queries):
    return side, size(side, layers, patch_size=12, num_windows=windows)[1] | {"num_queries": queries}


# The side of the images, and the configuration.
SIZES = {
    "tiny": tiny(96, {}),
    # Its positions are resized, and its feed-forward layers are wide enough to be taken in slices.
    "resized": tiny(
        84,
        {"patch_size": 7, "num_windows": 3, "image_size": 119, "hidden_size": 192, "num_attention_heads": 3},
        decoder_ffn_dim=1100,
        layer_norm_eps=1e-3,
    ),
    # Its outermost tokens are too near the edge to propose anything.
    "fine": tiny(208, {"patch_size": 4, "num_windows": 1, "num_hidden_layers": 1, "out_indices": [1]}, num_queries=60),
    "n": size(384, 2),
    "s": size(512, 3),
    "m": size(576, 4),
    "b": size(560, 3, patch_size=14, num_windows=4, image_size=518, out_indices=[2, 5, 8, 11]),
    "l": size(704, 4),
    "seg-tiny": tiny(96, {}, intermediate_size=40),
    "seg-resized": tiny(84, {"patch_size": 7, "num_windows": 3, "image_size": 119}, mask_downsample_ratio=5),
    "seg-n": segmenting(312, 1, 4, 100),
    "seg-s": segmenting(384, 2, 4, 100),
    "seg-m": segmenting(432, 2, 5, 200),
    "seg-l": segmenting(504, 2, 5, 200),
    "seg-xl": segmenting(624, 2, 6, 300),
    "seg-2xl": segmenting(768, 2, 6, 300),
}


def config_of(name, classes=("cat", "dog", "table"), **changes):
    return transformers.RfDetrConfig(id2label=dict(enumerate(classes)), **copy.deepcopy(SIZES[name][1]) | changes)


def random_rf_detr(name, **changes):
    if not name.startswith("seg-"):
        return drawn_anew(transformers.RfDetrForObjectDetection(config_of(name, **changes)))
    model = drawn_anew(transformers.RfDetrForInstanceSegmentation(config_of(name, **changes)))
    model.query_features_proj.weight.data *= model.config.d_model**-0.5  # logits of a few, as a trained model has
    return model


def with_masks(labels, side=48):
    """Each is the ellipse within its box."""
    centres = (torch.arange(side) + 0.5) / side
    for label in labels:
        x, y, width, height = label["boxes"].T[..., None, None]
        label["masks"] = (((centres - x) / width) ** 2 + ((centres[:, None] - y) / height) ** 2 < 0.25).float()
    return labels


def saved_rf_detr(name, folder):
    model = random_rf_detr(name)
    model.save_pretrained(folder)
    side = SIZES[name][0]
    transformers.RfDetrImageProcessor(size={"height": side, "width": side}).save_pretrained(folder)
    return model
