#!/usr/bin/env python3
"""Writes workloads/transformer/hugging_face/families.json from the installed Transformers.

It needs Transformers and PyTorch, and builds each family on the meta device, so it downloads
nothing. Run it after the reader learns a new key, and then run family_oracle.py.

For each family, "defaults" has the default of every key that the reader's sources name. "code" has
what the family's code fixes: some of that is read from a built model, and the rest is in TRAITS.
"""

import dataclasses
import importlib
import itertools
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch  # type: ignore[import-not-found]
import transformers  # type: ignore[import-not-found]
from transformers import initialization
from transformers.models.auto import modeling_auto  # type: ignore[import-not-found]

Values = dict[str, Any]

READER = Path(__file__).resolve().parent.parent / "workloads/transformer"
TABLE = READER / "hugging_face/families.json"

ENCODERS = [
    "bert",
    "camembert",
    "data2vec-text",
    "distilbert",
    "electra",
    "ernie",
    "eurobert",
    "gte",
    "jina_embeddings_v3",
    "megatron-bert",
    "modernbert",
    "mpnet",
    "nomic_bert",
    "roberta",
    "roberta-prelayernorm",
    "roformer",
    "xlm-roberta",
    "xlm-roberta-xl",
    "bert-generation",
]

REFUSED = {
    "it has Mamba-1 layers": "mamba falcon_mamba jamba zamba",
    "its layers share one attention block": "zamba2",
    "it has experts in its attention": "jetmoe",
    "it has recurrent layers of another kind": "recurrent_gemma rwkv xlstm bailing_hybrid",
    "it has cross-attention layers": """blip_text_model evolla idefics kosmos_2_text_model
        kosmos_2_5_text_model mllama_text_model pix2struct_text_model t5gemma2_decoder trocr""",
    "it runs its layers more than once": "dory hrm_text inkling2_loop_text",
    "it has convolutions in its attention": "inkling_text inkling2_text zaya",
    "it has attention of another kind": """axk2 cpmant diffllama doge kolibri1_1 modernbert-decoder
        unlimited_ocr_text xlnet""",
    "its indexer pools its keys": "glm5_next_text qwen4_text qwen4_moe_text qwen4_exp_text",
    "it has two attentions in a layer, and zero-computation experts": "longcat_flash",
    "it has AltUp layers": "gemma3n_text",
    "it has experts for each modality": "ernie4_5_vl_moe_text",
    "it does not decode one text token after another": """blt diffusion_gemma_text git moshi
        kyutai_speech_to_text pi0 pi05 voxtral_realtime_text""",
}
ENCODER_DECODER = "it is an encoder and a decoder, with cross-attention layers"
OTHER_ENCODER = "it is an encoder with layers of another kind"
NO_LANGUAGE_MODEL = "it is not a language model"

# Types of checkpoints that bring their own code, and the families that have the same layers.
SAME_AS = {
    "kimi_k2": "deepseek_v3",
    "kimi_k3": "kimi_linear",
    "minimax_m3": "minimax_m3_vl_text",
    "mimo_v2": "mimo_v2_flash",
    "nemotron_nas": "nemotron-nas",
    "deci": "nemotron-nas",
}
# Families that only vLLM 0.35 knows. Their configs state every size.
OUTSIDE: dict[str, Values] = {
    "nemotron-nas": {"code": {"gated": True}},
    "qwen": {"code": {"gated": True, "width_counts_gate": True}},
}

# What a built model does not show, from each family's source. The draft layers are vLLM 0.35's.
TRAITS = {
    "has_one_part": "nemotron_h mamba2",
    "dense_is_shared": "granitemoehybrid",
    "derives_linear_sizes": "olmo_hybrid",
    "values_fill_hidden": "minicpm3",
    "ignores_head_dim": "deepseek_ocr2_text",
    "ignores_max_window_layers": "qwen3_moe",
    "slides_irregularly": "qwen2_moe smollm3",
    "rotates_windows_only": "afmoe cohere2 cohere2_moe exaone4 exaone_moe flint kolibri1",
    "unrotated_layers_lack_rope_dim": "mistral_large4_text",
    "draft_slides": "mimo_v2_flash mellum",
    "draft_is_dense": "mimo_v2_flash step3p5",
}
MORE_CODE: dict[str, Values] = {
    "mimo_v2_flash": {"window_kv_factor": 2},
    "granitemoehybrid": {"rope": False},
}
# Defaults that are not fields of the config's class.
MORE_DEFAULTS: dict[str, Values] = {
    "dbrx": {"kv_n_heads": 1, "ffn_hidden_size": 3584, "moe_num_experts": 4, "moe_top_k": 1},
    "dots3_note_text": {
        "sliding_window": 512,
        "swa_num_attention_heads": 64,
        "swa_kv_lora_rank": 1024,
        "swa_q_lora_rank": 1024,
        "swa_head_dim": 256,
        "swa_qk_nope_head_dim": 192,
        "swa_v_head_dim": 128,
    },
    "flint": {"mlp_only_layers": [0, 1]},
    "gemma4_text": {"global_head_dim": 512},
    "gemma4_unified_text": {"global_head_dim": 512},
    "hunyuan_v1_moe": {"n_shared_experts": 1},
    "hy_v4": {"index_topk_freq": 4},
    "hy_v4_vl_text": {"index_topk_freq": 4},
    "mimo_v2_flash": {"num_nextn_predict_layers": 1},
    "mistral_large4_text": {"no_rope_layer_interval": 4},
    "nemotron_h": {"hybrid_override_pattern": "ME*-"},
    "qwen3_next": {"num_nextn_predict_layers": 1},
}
# Without these, a family's default config does not build, or describes no model that can run.
TO_BUILD: dict[str, Values] = {
    "chameleon": {"vocabulary_map": {}},
    "cohere_compass_text": {
        "rope_parameters": {"full_attention": {"rope_type": "default", "rope_theta": 1e4}}
    },
    "dbrx": {"attn_config": {"rope_theta": 1e4}},
    "deepseek_ocr2_text": {
        "num_hidden_layers": 2,
        "mlp_layer_types": ["dense", "sparse"],
        "num_experts_per_tok": 2,
    },
    "deepseek_v2": {"num_experts_per_tok": 2},
    "dots1": {"n_routed_experts": 8, "n_shared_experts": 1, "num_experts_per_tok": 2},
    "glm4_moe": {"head_dim": 128},
    "glm4v_moe_text": {"head_dim": 128},
    "hunyuan_v1_dense": {"head_dim": 128},
    "hunyuan_v1_moe": {"head_dim": 128},
    "hunyuan_vl_text": {"head_dim": 128},
    "lfm2_moe": {"num_hidden_layers": 4, "layer_types": ["conv", "full_attention"] * 2},
    "ministral": {"head_dim": 128},
    "nemotron": {"num_key_value_heads": 8},
    "qwen3_omni_moe_text": {"head_dim": 128},
}

LETTERS = {
    "full_attention": "f",
    "sliding_attention": "s",
    "linear_attention": "l",
    "indexed_attention": "i",
    "conv": "c",
    "hybrid": "h",
    "compressed_sparse_attention": "p",
    "heavily_compressed_attention": "P",
}


def text_families() -> tuple[set[str], dict[str, str]]:
    """The types of language models, and the text model of each multimodal type."""
    names = {
        *modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
        *modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
        *modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
        *modeling_auto.MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES,
    }
    families, text_model_of = set(), {}
    for name in names:
        try:
            config = transformers.CONFIG_MAPPING[name]()
            text = config.get_text_config()
        except Exception:  # noqa: BLE001, S112 (no default config, or several text models)
            continue
        if text is config:
            families.add(name)
        elif name != "vision-encoder-decoder":
            families.add(text.model_type)
            text_model_of[name] = text.model_type
    return families, text_model_of


def build(name: str, config: Any) -> Any:
    with torch.device("meta"), initialization.no_init_weights():
        if name in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES and name not in ENCODERS:
            return transformers.AutoModelForCausalLM.from_config(config)
        if name in modeling_auto.MODEL_MAPPING_NAMES:
            return transformers.AutoModel.from_config(config)
        module = importlib.import_module(
            type(config).__module__.replace("configuration_", "modeling_")
        )
        return next(kind for key, kind in vars(module).items() if key.endswith("TextModel"))(config)


def layers_of(model: Any) -> list[Any]:
    lists = (part for part in model.modules() if isinstance(part, torch.nn.ModuleList))
    return list(next(part for part in lists if len(part) == model.config.num_hidden_layers))


def names_in(part: Any) -> str:
    return " ".join(
        name for name, _ in itertools.chain(part.named_modules(), part.named_parameters())
    )


def is_gated(layers: list[Any]) -> bool:
    """From the last feed-forward network, whose first matrices then have twice the weights."""
    for layer in reversed(layers):
        sizes = {name: weight.numel() for name, weight in layer.named_parameters()}
        downs = [
            name
            for name in sizes
            if re.search(r"(down_proj|w2|output_linear|mlp.Wo)(.weight)?$", name)
        ]
        for down in downs:
            parent = down.removesuffix(".weight").rpartition(".")[0]
            return bool(
                sum(size for name, size in sizes.items() if name.startswith(parent + "."))
                > 2.5 * sizes[down]
            )
    return False


def attention_traits(config: Any, layers: list[Any]) -> Iterator[tuple[str, Any]]:
    attentions: list[Any] = [getattr(layer, "self_attn", None) for layer in layers]
    attentions = [part for part in attentions if re.search("Attention|MLA", type(part).__name__)]
    attentions = [part for part in attentions if "conv1d" not in names_in(part)]
    if not attentions:
        return
    with_sinks = ["sinks" in names_in(part) for part in attentions]
    if any(with_sinks):
        yield "sinks", "all" if all(with_sinks) else "window"
    first = attentions[0]
    norm = next(
        (
            getattr(first, key)
            for key in ("q_norm", "q_layernorm", "query_layernorm", "qk_norm")
            if hasattr(first, key)
        ),
        None,
    )
    has_switch = hasattr(config, "use_qk_norm") or hasattr(config, "qk_layernorm")
    if norm is not None and not has_switch:
        yield "qk_norm", True
        weight = getattr(norm, "weight", None)
        if weight is not None and weight.numel() > 2 * first.head_dim:
            yield "qk_norm_spans_heads", True
    if (
        not hasattr(first, "o_proj")
        or hasattr(config, "use_attention_gate")
        or hasattr(config, "gating")
    ):
        return
    gate = getattr(first, "gate_proj", getattr(first, "g_proj", None))
    queries = getattr(first, "q_gate_proj", getattr(first, "q_proj", None))
    if gate is not None:
        yield "output_gate", "channel" if gate.out_features == first.o_proj.in_features else "head"
    elif queries is not None and queries.out_features == 2 * first.o_proj.in_features:
        yield "output_gate", "channel"


def built_traits(name: str) -> Iterator[tuple[str, Any]]:
    config = transformers.CONFIG_MAPPING[name](**TO_BUILD.get(name, {}))
    model = build(name, config)
    layers = layers_of(model)
    yield "gated", is_gated(layers)
    kinds = " ".join(type(part).__name__ for part in model.modules())
    if "Rotary" not in kinds and name not in ("codegen", "gptj", "roformer"):
        yield "rope", False
    if "shared_expert_gate" in names_in(layers[-1]):
        yield "shared_gate", True
    norms = [part for part in layers[-1].children() if "Norm" in type(part).__name__]
    if (
        len(norms) >= 4
        and not hasattr(config, "use_sandwich_norm")
        and not hasattr(config, "use_post_norm")
    ):
        yield "post_norms", True
    yield from attention_traits(config, layers)


def spell(first: str, cycle: str, last: str, count: int) -> str:
    return (first + cycle * count)[: count - len(last)] + last


def layer_pattern(name: str) -> Values:
    """The shortest "FIRST|CYCLE|LAST" that gives the default layer_types at several depths."""
    kind = transformers.CONFIG_MAPPING[name]
    by_keys = ("max_window_layers", "use_sliding_window", "attention_chunk_size")
    if name in ("nemotron_h", "gpt_neo") or any(hasattr(kind, key) for key in by_keys):
        return {"layers": "|fs|"} if name == "gpt_neo" else {}
    lists: list[Any] = [
        getattr(kind(num_hidden_layers=n), "layer_types", None) for n in (24, 25, 26, 27)
    ]
    if not lists[0]:
        return {}
    for from_last, last, first, cycle in itertools.product(
        (False, True), (0, 1), range(4), range(1, 7)
    ):
        words = [
            "".join(LETTERS[item] for item in (types[::-1] if from_last else types))
            for types in lists
        ]
        parts = words[0][:first], words[0][first : first + cycle], words[0][len(words[0]) - last :]
        if all(spell(*parts, len(word)) == word for word in words):
            return {"layers": "|".join(parts), **({"counts_from_last": True} if from_last else {})}
    raise ValueError(f"{name} has no pattern of layers")


def keys_read() -> set[str]:
    sources = [READER / "hugging_face.cpp", *READER.glob("hugging_face/*.cpp")]
    return {key for path in sources for key in re.findall(r'"(\w+)"', path.read_text())}


def defaults_of(name: str, read: set[str]) -> Values:
    kind = transformers.CONFIG_MAPPING[name]
    fields = {field.name: field.default for field in dataclasses.fields(kind)}
    fields.setdefault("tie_word_embeddings", getattr(kind, "tie_word_embeddings", None))
    values = {
        key: value
        for key, value in fields.items()
        if key in read
        and isinstance(value, int | float | str)
        and kind.attribute_map.get(key) not in fields
        and not re.search("^hidden_act|_hidden_act$|^activation_f|^chunk_size_feed|^is_enc", key)
        and (value or key in ("attention_k_eq_v", "enable_moe_block", "use_sliding_window"))
    }
    dense = (getattr(kind(), "mlp_layer_types", None) or []).count("dense")
    if dense and not {"first_k_dense_replace", "num_dense_blocks"} & values.keys():
        values["first_k_dense_replace"] = dense
    return values | MORE_DEFAULTS.get(name, {})


def facts_of(name: str, read: set[str]) -> Values:
    code = dict(built_traits(name)) | layer_pattern(name) | MORE_CODE.get(name, {})
    code |= {trait: True for trait, names in TRAITS.items() if name in names.split()}
    if name in ENCODERS:
        code["encoder"] = True
    return {"code": code, "defaults": defaults_of(name, read)}


def refusal_of(name: str, is_language_model: bool) -> str | None:
    for reason, names in REFUSED.items():
        if name in names.split():
            return reason
    if getattr(transformers.CONFIG_MAPPING[name], "is_encoder_decoder", False) is True:
        return ENCODER_DECODER
    if name in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and name not in ENCODERS:
        return OTHER_ENCODER
    return None if is_language_model else NO_LANGUAGE_MODEL


def section(title: str, entries: Values) -> str:
    lines = (
        f'"{key}":{json.dumps(entries[key], separators=(",", ":"))}' for key in sorted(entries)
    )
    return f'"{title}":{{\n' + ",\n".join(lines) + "}"


def main() -> None:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    read = keys_read()
    families, text_model_of = text_families()
    facts, refused = dict(OUTSIDE), dict[str, list[str]]()
    for name in sorted(
        set(transformers.CONFIG_MAPPING.keys()) - text_model_of.keys() - SAME_AS.keys()
    ):
        if reason := refusal_of(name, name in families):
            refused.setdefault(reason, []).append(name.lower())
        else:
            facts[name] = facts_of(name, read)
    source = f"Transformers {transformers.__version__}, by scripts/family_defaults.py"
    sections: dict[str, Values] = {
        "families": facts,
        "text_model_of": text_model_of,
        "same_as": SAME_AS,
        "refused": refused,
    }
    body = ",\n".join(section(title, entries) for title, entries in sections.items())
    TABLE.write_text(f'{{"source":"{source}",\n{body}}}\n')


if __name__ == "__main__":
    main()
