#!/usr/bin/env python3
"""Compares `warpline model` with the models that Transformers builds from the same configs.

Usage: family_oracle.py WARPLINE [FAMILY...]

It needs what family_defaults.py needs. For each family that the reader accepts, it builds on the
meta device the default config, a small one that omits every key it can, and the small one with
each size changed in turn. The small one is also read as Transformers saves it. Parameters, the
cache of a token and the number of windowed layers must agree, or warpline must refuse the config.
"""

import collections
import csv
import io
import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from typing import Any

import family_defaults
import transformers  # type: ignore[import-not-found]
from family_defaults import Values

TOLERANCE = 0.005
SMALL = {"num_hidden_layers": 7, "vocab_size": 1000}
# Weights that warpline does not count: biases, norms, positions, other modalities and task heads.
UNCOUNTED = re.compile(
    r"bias|norm.weight|A_log|posit|wpe|token_type|task_type|pooler|embed_tokens_extend|vqmodel"
    r"|^lm_head\.dense|^cls\.|^generator"
)
# Changed alone, these give a model that cannot run, or one that differs from its makers' own code.
UNFIT_KEYS = {
    "helium": ("hidden_size", "num_attention_heads", "head_dim"),
    "mpt": ("expansion_ratio",),
}

MIXED = ["linear_attention", "full_attention"] * 3 + ["linear_attention"]
WINDOWS = ["sliding_attention", "full_attention"] * 3 + ["full_attention"]
# What a family's released checkpoints have and its default config lacks, in their spelling.
FEATURES: dict[str, list[Values]] = {
    "bamba": [{"attn_layer_indices": [1, 5]}],
    "cohere2_moe": [{"first_k_dense_replace": 2, "prefix_dense_intermediate_size": 512}],
    "deepseek_v4": [{"compress_ratios": [128, 128, 4, 0, 4, 128, 4, 0], "o_groups": 16}],
    "falcon": [
        {
            "new_decoder_architecture": True,
            "hidden_size": 512,
            "num_attention_heads": 8,
            "num_kv_heads": 2,
        }
    ],
    "falcon_h1": [{"mamba_d_ssm": None, "mamba_n_groups": 2, "head_dim": 64}],
    "gemma4_text": [
        {"layer_types": WINDOWS, "num_kv_shared_layers": 3, "use_double_wide_mlp": True},
        {"attention_k_eq_v": True, "num_global_key_value_heads": 2, "global_head_dim": 384},
        {"num_global_key_value_heads": 2},
        {
            "enable_moe_block": True,
            "num_experts": 8,
            "top_k_experts": 2,
            "moe_intermediate_size": 64,
        },
    ],
    "glm_moe_dsa": [
        {"index_topk_freq": 4, "index_skip_topk_offset": 3},
        {"index_topk_pattern": "FFSFSSF"},
    ],
    "granitemoehybrid": [
        {"layer_types": ["mamba"] * 6 + ["attention"], "position_embedding_type": "nope"},
        {"layer_types": MIXED, "num_local_experts": 0, "num_experts_per_tok": 0},
    ],
    "kimi_linear": [
        {
            "linear_attn_config": {
                "kda_layers": [1, 2, 3, 5, 6],
                "full_attn_layers": [4, 7],
                "num_heads": 8,
                "head_dim": 64,
            },
            "num_experts": 16,
        }
    ],
    "laguna": [
        {
            "layer_types": WINDOWS,
            "num_attention_heads_per_layer": [64, 48] * 3 + [48],
            "gating": "per-element",
        }
    ],
    "lfm2": [{"full_attn_idxs": [2, 5], "block_ff_dim": 6656}],
    "llama4_text": [{"interleave_moe_layer_step": 2}, {"no_rope_layers": []}],
    "minimax": [{"layer_types": ["full_attention"] * 7}],
    "minimax_m3_vl_text": [
        {
            "moe_layer_freq": [0, 0, 1, 1, 1, 1, 1],
            "sparse_attention_config": {"sparse_attention_freq": [0, 0, 1, 1, 1, 1, 1]},
        }
    ],
    "mistral": [{"sliding_window": None, "head_dim": 64}],
    "nemotron_h": [{"moe_latent_size": 512, "num_nextn_predict_layers": 1}],
    "qwen2": [{"use_sliding_window": True, "max_window_layers": 3}],
    "qwen3_moe": [{"use_sliding_window": True, "max_window_layers": 3, "mlp_only_layers": [1]}],
    "qwen3_next": [{"full_attention_interval": 2, "decoder_sparse_step": 2}],
    "step3p5": [
        {
            "num_nextn_predict_layers": 2,
            "layer_types": [*WINDOWS, "sliding_attention", "sliding_attention"],
            "sliding_window": 512,
            "moe_layers_enum": "2,3,4,5,6",
            "num_attention_groups": 4,
            "moe_num_experts": 16,
            "moe_top_k": 2,
            "attention_other_setting": {
                "attention_type": "sliding_attention",
                "num_attention_heads": 96,
            },
        }
    ],
}


def parameters_of(model: Any) -> int:
    model.tie_weights()
    weights = dict(model.named_parameters())
    count = sum(
        w.numel() for name, w in weights.items() if w.ndim > 1 and not UNCOUNTED.search(name)
    )
    has_head = model.get_output_embeddings() is not None
    if not has_head and not getattr(model.config, "tie_word_embeddings", False):
        count += model.get_input_embeddings().weight.numel()
    return int(count)


def cached_elements(attention: Any) -> int:
    """What one token adds to the cache of a layer, from the shapes of its matrices."""
    shapes = {name.removesuffix(".weight"): w.shape for name, w in attention.named_parameters()}
    index_key = next(
        (shapes[key][0] for key in ("indexer.wk", "indexer.k_proj") if key in shapes), 0
    )
    if "kv_a_proj_with_mqa" in shapes:
        return int(shapes["kv_a_proj_with_mqa"][0] + index_key)
    if "k_proj" in shapes:
        return int(shapes["k_proj"][0] + shapes.get("v_proj", shapes["k_proj"])[0] + index_key)
    if "qkv_proj" in shapes and "o_proj" in shapes:
        return int(shapes["qkv_proj"][0] - shapes["o_proj"][1])
    if "q_proj" in shapes:  # it reads another layer's cache
        return 0
    raise LookupError


def cache_bytes_of(model: Any) -> int | None:
    """None for the families whose matrices have other names."""
    parts = [part for layer in family_defaults.layers_of(model) for part in layer.children()]
    attentions = [
        part
        for part in parts
        if re.search("Attention$|MLA$", type(part).__name__) and not hasattr(part, "conv1d")
    ]
    try:
        return 2 * sum(cached_elements(part) for part in attentions)
    except LookupError:
        return None


def windowed_layers_of(config: Any) -> int:
    if getattr(config, "sliding_window", 1) is None and not hasattr(config, "attention_chunk_size"):
        return 0
    types, _ = transformers.cache_utils.get_layer_types_and_kwargs(config)
    types = getattr(config, "layer_types", None) or getattr(config, "attention_layers", types)
    return sum(bool(re.search("sliding|chunked|compressed|local", kind)) for kind in types)


def variants(name: str, defaults: Values) -> Iterator[Values]:
    needed = family_defaults.TO_BUILD.get(name, {})
    aliases = transformers.CONFIG_MAPPING[name].attribute_map
    small = {aliases.get(key, key): value for key, value in SMALL.items()} | needed
    if name == "nemotron_h":
        small["hybrid_override_pattern"] = "M-*EM*E"
    if name == "gpt_neo":
        small["attention_types"] = [[["global", "local"], 3], [["global"], 1]]
    yield needed
    yield small
    for changes in FEATURES.get(name, []):
        yield small | changes
    fields = transformers.CONFIG_MAPPING[name].__dataclass_fields__
    for key, field in fields.items():
        value = defaults.get(key, field.default)
        if (
            key in small
            or key not in READ_KEYS
            or key in transformers.PreTrainedConfig.__annotations__
        ):
            continue
        if aliases.get(key) in fields or key in UNFIT_KEYS.get(name, ()):
            continue
        if isinstance(value, bool):
            yield small | {key: not value}
        elif isinstance(value, int):
            yield small | {key: 2 * value if value else 2}
            yield small | {key: None}
        elif value is None and re.search("size$|dim$|rank$|heads$|window$", key):
            yield small | {key: 2 if key.endswith("heads") else 192}


def disagreement(program: str, values: Values, model: Any) -> str | None:
    """Empty if they agree, and None if warpline refuses the config."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(values, file)
        file.flush()
        command = [program, "model", file.name, "--format", "csv"]
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
    if answer.returncode == 2:
        print("refused" + answer.stderr.partition(".json")[2].strip()[:150], end=": ")
        return None
    row = next(csv.DictReader(io.StringIO(answer.stdout)))
    expected = {"parameters": parameters_of(model)}
    if row["encoder"] == "false":
        expected["kv_bytes_per_token"] = cache_bytes_of(model) or int(row["kv_bytes_per_token"])
        global_layers = len(row["global_layers"].split("+")) if row["global_layers"] else 0
        row["windowed"] = str(int(row["layers"]) - global_layers if row["window"] != "0" else 0)
        expected["windowed"] = windowed_layers_of(model.config)
    faults = [
        f"{key} {row[key]} for {value}"
        for key, value in expected.items()
        if abs(float(row[key]) - value) > TOLERANCE * value
    ]
    return "; ".join([*faults, *answer.stderr.splitlines()])


def check(program: str, name: str, defaults: Values, counts: collections.Counter[str]) -> None:
    for number, changes in enumerate(variants(name, defaults)):
        try:
            config = transformers.CONFIG_MAPPING[name](**json.loads(json.dumps(changes)))
            model = family_defaults.build(name, config)
        except Exception:  # noqa: BLE001 (each family raises what it likes)
            counts["rejected by Transformers"] += 1
            continue
        spellings = [{"model_type": name} | changes]
        if number < 2 + len(FEATURES.get(name, [])):
            spellings.append(json.loads(config.to_json_string()))
        for values in spellings:
            fault = disagreement(program, values, model)
            counts["refused" if fault is None else "wrong" if fault else "right"] += 1
            if fault != "":
                print(
                    name,
                    "saved" if values is not spellings[0] else "",
                    {key: changes[key] for key in changes.keys() - SMALL.keys()},
                    fault or "",
                    flush=True,
                )


READ_KEYS = family_defaults.keys_read()


def main() -> int:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    families = json.loads(family_defaults.TABLE.read_text())["families"]
    counts = collections.Counter[str]()
    for name in sys.argv[2:] or sorted(families.keys() - family_defaults.OUTSIDE.keys()):
        check(sys.argv[1], name, families[name]["defaults"], counts)
    print(dict(counts))
    return 1 if counts["wrong"] else 0


if __name__ == "__main__":
    sys.exit(main())
