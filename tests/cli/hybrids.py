"""transformers' RT-DETR and D-FINE in their published sizes and in tiny ones, with random weights."""

import copy

import torch
import transformers

# Stem, inner widths, widths, blocks, layers.
HGNETS = {
    "tiny": ([8, 16], [8, 16, 16, 16], [16, 32, 48, 64], [1, 1, 2, 1], 2),
    "b0": ([16, 16], [16, 32, 64, 128], [64, 256, 512, 1024], [1, 1, 2, 1], 3),
    "b2": ([24, 32], [32, 64, 128, 256], [96, 384, 768, 1536], [1, 1, 3, 1], 4),
    "b4": ([32, 48], [48, 96, 192, 384], [128, 512, 1024, 2048], [1, 1, 3, 1], 6),
    "b5": ([32, 64], [64, 128, 256, 512], [128, 512, 1024, 2048], [1, 2, 5, 2], 6),
}


def resnet(depths, layer_type, widths):
    backbone = {"model_type": "rt_detr_resnet", "depths": depths, "layer_type": layer_type, "hidden_sizes": widths}
    stem = {"embedding_size": min(widths[0], 64), "out_indices": [2, 3, 4]}
    return {"backbone_config": backbone | stem, "encoder_in_channels": widths[1:]}


def hgnet(size, levels=3):
    stem, inner, widths, blocks, layers = HGNETS[size]
    backbone = {"model_type": "hgnet_v2", "stem_channels": [3, *stem], "stage_in_channels": [stem[1], *widths[:3]]}
    backbone |= {"stage_mid_channels": inner, "stage_out_channels": widths, "hidden_sizes": widths}
    backbone |= {"stage_num_blocks": blocks, "stage_numb_of_layers": [layers] * 4, "out_indices": [2, 3, 4][-levels:]}
    backbone["use_learnable_affine_block"] = size not in ("b4", "b5")
    scales = {"num_feature_levels": levels, "encode_proj_layers": [levels - 1], "feat_strides": [8, 16, 32][-levels:]}
    return {
        "backbone_config": backbone,
        "encoder_in_channels": widths[-levels:],
        "decoder_n_points": [3, 6, 3],
    } | scales


def encoder(width, feed_forward, levels=3):
    return {"encoder_hidden_dim": width, "encoder_ffn_dim": feed_forward, "decoder_in_channels": [width] * levels}


BASIC, WIDE = [64, 128, 256, 512], [256, 512, 1024, 2048]
TINY = encoder(32, 48) | {"d_model": 32, "decoder_ffn_dim": 48, "decoder_layers": 3, "num_queries": 30}
TINY |= {"encoder_attention_heads": 2, "decoder_attention_heads": 2, "num_denoising": 12}
NANO = {"d_model": 128, "decoder_ffn_dim": 512, "decoder_n_points": [6, 6], "hidden_expansion": 0.34, "depth_mult": 0.5}

SIZES = {
    "rtdetr-tiny": resnet([1, 1, 2, 1], "basic", [16, 16, 32, 64]) | TINY | {"hidden_expansion": 0.5},
    "rtdetr-bottlenecks": resnet([1, 2, 1, 1], "bottleneck", [32, 48, 64, 96]) | TINY,
    "rtdetr-r18": resnet([2, 2, 2, 2], "basic", BASIC) | {"hidden_expansion": 0.5, "decoder_layers": 3},
    "rtdetr-r34": resnet([3, 4, 6, 3], "basic", BASIC) | {"hidden_expansion": 0.5, "decoder_layers": 4},
    "rtdetr-r50": resnet([3, 4, 6, 3], "bottleneck", WIDE),
    "rtdetr-r101": resnet([3, 4, 23, 3], "bottleneck", WIDE) | encoder(384, 2048),
    "dfine-tiny": hgnet("tiny") | TINY | {"hidden_expansion": 0.7, "depth_mult": 0.34},
    "dfine-n": hgnet("b0", 2) | encoder(128, 512, 2) | NANO | {"decoder_layers": 3},
    "dfine-s": hgnet("b0") | {"hidden_expansion": 0.5, "depth_mult": 0.34, "decoder_layers": 3},
    "dfine-m": hgnet("b2") | {"depth_mult": 0.67, "decoder_layers": 4},
    "dfine-l": hgnet("b4"),
    "dfine-x": hgnet("b5") | encoder(384, 2048) | {"reg_scale": 8.0},
}


# As in a trained model, these change little. Otherwise each layer would multiply the rounding errors of the one before.
GAINS = [("sampling_offsets", 0.05), ("bbox", 0.3), ("o_proj", 0.3), ("output_proj", 0.3), ("mlp", 0.5)]


def random_model(size, model_type=None, names=("cat", "dog", "table"), **changes):
    model_type = model_type or ("d_fine" if size.startswith("dfine") else "rt_detr_v2")
    settings = copy.deepcopy(SIZES[size]) | changes
    config = transformers.AutoConfig.for_model(model_type, id2label=dict(enumerate(names)), **settings)
    return drawn_anew(transformers.AutoModelForObjectDetection.from_config(config))


def drawn_anew(model):
    """Fresh heads are zero, and fresh norms all alike: either would hide a fault."""
    generator = torch.Generator().manual_seed(0)
    for name, tensor in model.state_dict().items():
        if not tensor.is_floating_point() or name.endswith(("points_scale", ".up", ".reg_scale")):
            continue
        noise = 2 * torch.rand(tensor.shape, generator=generator) - 1
        if tensor.dim() > 1:
            tensor.copy_(
                noise * (3 / tensor[0].numel()) ** 0.5 * next((gain for part, gain in GAINS if part in name), 1)
            )
        elif name.endswith(("weight", "running_var", "scale")):
            tensor.copy_(1 + noise / 4)
        else:
            tensor.copy_(noise / 10 + (tensor if "sampling_offsets" in name else 0) - 2 * ("class_embed" in name))
    return model


def saved(model, folder, side=160, **processing):
    model.save_pretrained(folder)
    transformers.RTDetrImageProcessor(**{"size": {"height": side, "width": side}} | processing).save_pretrained(folder)
    return folder


def random_labels(counts, classes=3):
    generator = torch.Generator().manual_seed(1)
    return [
        {
            "class_labels": torch.randint(classes, (count,), generator=generator),
            "boxes": torch.rand(count, 4, generator=generator) * 0.4 + torch.tensor([0.3, 0.3, 0.05, 0.05]),
        }
        for count in counts
    ]
