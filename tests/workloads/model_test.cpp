// Presets, model files and Hugging Face configs.
#include <gmock/gmock.h>

#include "base/file.hpp"
#include "tests/support/configs.hpp"
#include "workloads/transformer/census.hpp"

namespace warpline {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A config of 4 layers, 64 wide, with 8 heads and 100 tokens, and these further members.
Model config(const std::string& members, const std::string& beside = "") {
  const Scratch scratch;
  if (!beside.empty()) static_cast<void>(scratch.write("hf_quant_config.json", beside));
  return load_model(scratch.write(
      "config.json", R"({"num_hidden_layers": 4, "hidden_size": 64, "num_attention_heads": 8,
                         "vocab_size": 100, "intermediate_size": 256)" +
                         members + "}"));
}

constexpr std::string_view kExperts =
    R"(, "num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 32)";

Model mixture(const std::string& members) { return config(std::string(kExperts) + members); }

TEST_F(SharedConfigs, GiveTheExpectedAnswers) {
  const std::string expected = read_text(path("files/EXPECTED.tsv"));
  int checked = 0;
  for (const std::string_view line : split(expected, '\n')) {
    const Names cells = split(line, '\t');
    if (!cells.front().starts_with("configs/")) continue;
    ++checked;
    const Model model = load_model(path("files/") + std::string(cells[0]));
    if (cells[1] == "hybrid layers") {
      EXPECT_GT(census_of(model).fixed_state_bytes, 0) << line;
      continue;
    }
    EXPECT_EQ(
        cells[1].starts_with("parameters") ? model.parameters() : real(model.kv_bytes_per_token()),
        parse_number(cells[2]))
        << line;
  }
  EXPECT_GE(checked, 24);
}

TEST_F(SharedConfigs, OfTodaysModelsGiveTheExpectedSizes) {
  const std::string expected = read_text(path("files/new_configs/EXPECTED.tsv"));
  const Names lines = split(trim(expected), '\n');
  ASSERT_GE(lines.size(), 13);
  for (const std::string_view line : std::span(lines).subspan(1)) {
    const Names cells = split(line, '\t');
    const Model model = load_model(path("files/new_configs/") + std::string(cells[0]));
    const Census census = census_of(model);
    EXPECT_THAT((std::vector{census.parameters, census.active_parameters,
                             census.growing_bytes_per_token, census.fixed_state_bytes}),
                ElementsAre(parse_number(cells[1]), parse_number(cells[2]), parse_number(cells[3]),
                            parse_number(cells[4])))
        << cells[0];
    EXPECT_THAT(model.warnings, IsEmpty()) << cells[0];
  }
}

TEST_F(SharedConfigs, OfTheServingRunsOpenWithoutAWarning) {
  for (const auto& folder : std::filesystem::directory_iterator(path("serving/models"))) {
    const Model model = load_model(folder.path().string());
    EXPECT_THAT(model.warnings, IsEmpty()) << folder.path();
    EXPECT_EQ(model.unmodelled_quantization, "") << folder.path();
  }
}

/// Whether a key of a layer means anything for its kinds of mixer and feed-forward part.
bool bears_on(const LayerSpec& layer, std::string_view key) {
  const bool is_delta_rule = layer.mixer == MixerKind::gated_delta || layer.mixer == MixerKind::kda;
  if (key.starts_with("linear_")) return is_delta_rule;
  if (key == "output_gate") return !is_delta_rule;
  if (key.starts_with("types.indexer")) return layer.index.topk > 0;
  return layer.feed_forward == FeedForwardKind::experts ||
         (key.find("expert") == std::string_view::npos && !key.starts_with("shared_"));
}

TEST_F(SharedConfigs, AgreeWithThePresets) {
  for (const auto& [preset, folder] :
       {std::pair("llama3-8b", "files/configs/Meta-Llama-3.1-8B"),
        {"llama3-70b", "files/configs/Meta-Llama-3.1-70B"},
        {"mixtral-8x7b", "files/configs/Mixtral-8x7B-v0.1"},
        {"qwen3-30b-a3b", "files/configs/Qwen3-30B-A3B"},
        {"qwen3-235b-a22b", "files/configs/Qwen3-235B-A22B"},
        {"deepseek-v3", "files/configs/DeepSeek-V3"},
        {"gpt-oss-120b", "files/configs/gpt-oss-120b"},
        {"deepseek-v3.2", "files/new_configs/DeepSeek-V3.2"},
        {"deepseek-v4-flash", "files/new_configs/DeepSeek-V4-Flash"},
        {"glm-5.2", "files/new_configs/GLM-5.2"},
        {"qwen3.5-27b", "files/new_configs/Qwen3.5-27B"},
        {"qwen3.5-397b-a17b", "serving/models/Qwen3.5-397B-A17B"},
        {"kimi-k3", "files/new_configs/Kimi-K3"},
        {"nemotron-3-super", "files/new_configs/Nemotron-3-Super-120B-A12B-FP8"},
        {"minimax-m2.7", "files/new_configs/MiniMax-M2.7"},
        {"gemma-4-26b-a4b", "files/new_configs/gemma-4-26B-A4B"}}) {
    const Model ours = load_model(preset);
    const Model stock = load_model(path(folder));
    for (const auto& field : Model::schema().fields())
      ASSERT_TRUE(field.get(ours) == field.get(stock)) << preset << " " << field.name;
    for (Count index = 0; index < stock.layers + std::min<Count>(stock.draft_layers, 1); ++index) {
      const LayerSpec own = ours.spec_of(ours.kind_of(index));
      const LayerSpec read = stock.spec_of(stock.kind_of(index));
      for (const auto& field : LayerSpec::schema().fields()) {
        ASSERT_TRUE(!bears_on(read, field.name) || field.get(own) == field.get(read))
            << preset << " layer " << index << " " << field.name;
      }
    }
    EXPECT_EQ(census_of(ours).weight_bytes, census_of(stock).weight_bytes) << preset;
  }
}

TEST_F(SharedConfigs, KeepTheModulesThatTheyLeaveUnquantised) {
  const Model deepseek = load_model(path("files/configs/DeepSeek-V3.1-NVFP4"));
  EXPECT_EQ(deepseek.dtype, DataType::nvfp4);
  EXPECT_EQ(deepseek.kv_dtype, DataType::fp8);
  EXPECT_THAT(deepseek.unquantized, ElementsAre(Part::qkv, Part::head));
  EXPECT_THAT(load_model(path("files/configs/gpt-oss-120b")).unquantized,
              ElementsAre(Part::qkv, Part::attention_out, Part::head));
}

TEST(Models, PresetsHaveTheSizesThatTheirNamesSay) {
  const auto billions = [](std::string_view name) { return load_model(name).parameters() / kGiga; };
  EXPECT_NEAR(billions("gpt3-175b"), 175, 1);
  EXPECT_NEAR(billions("llama2-70b"), 69, 0.1);
  EXPECT_NEAR(billions("Llama3_405B"), 405, 1);
  EXPECT_NEAR(load_model("qwen3-235b-a22b").active_parameters() / kGiga, 22, 0.3);
  EXPECT_NEAR(load_model("deepseek-v3").active_parameters() / kGiga, 37.5, 0.1);
}

TEST(Models, CountWeightsAsWorkedByHand) {
  const double dense_layer = 4 * 64 * 64 + 3 * 64 * 256;
  EXPECT_EQ(config("").parameters(), 2 * 6400 + 4 * dense_layer);
  EXPECT_EQ(config(R"(, "tie_word_embeddings": true, "num_experts": null)").parameters(),
            6400 + 4 * dense_layer);
  EXPECT_EQ(config(R"(, "hidden_act": "relu2")").parameters(),
            2 * 6400 + 4 * (dense_layer - 64 * 256));
  EXPECT_EQ(config(R"(, "head_dim": 16, "num_key_value_heads": 2)").kv_bytes_per_token(),
            4 * 2 * 32 * 2);
  const Model shared = mixture(R"(, "shared_expert_intermediate_size": 48)");
  EXPECT_EQ(shared.active_parameters(),
            2 * 6400 + 4 * (4 * 64 * 64 + 3 * 64 * (2 * 32 + 48) + 64 * 8));
  // MLA with no compressed query: q, the latent with its rotated part, its expansion, and out.
  const Model latent = config(R"(, "kv_lora_rank": 16, "q_lora_rank": null, "qk_nope_head_dim": 8,
                                 "qk_rope_head_dim": 4, "v_head_dim": 8)");
  EXPECT_EQ(latent.parameters(),
            2 * 6400 + 4 * (64 * 8 * 12 + 64 * 20 + 16 * 8 * 16 + 64 * 64 + 3 * 64 * 256));
  EXPECT_EQ(latent.kv_bytes_per_token(), 4 * 20 * 2);
}

TEST(Configs, NotEveryLayerHasExperts) {
  EXPECT_THAT(mixture(R"(, "first_k_dense_replace": 1, "moe_layer_freq": 2)").dense_layers,
              ElementsAre(0, 1, 3));
  EXPECT_THAT(mixture(R"(, "moe_layer_freq": [0, 1, 1, 0])").dense_layers, ElementsAre(0, 3));
  EXPECT_THAT(mixture(R"(, "decoder_sparse_step": 2)").dense_layers, ElementsAre(0, 2));
  EXPECT_THAT(mixture(R"(, "interleave_moe_layer_step": 2)").dense_layers, ElementsAre(0, 2));
  EXPECT_THAT(mixture(R"(, "mlp_only_layers": [3])").dense_layers, ElementsAre(3));
}

TEST(Configs, WindowsHoldOnlyWhereTheyAreUsed) {
  EXPECT_EQ(config(R"(, "sliding_window": 32)").layers_like({.local = true}), 4);
  EXPECT_EQ(config(R"(, "sliding_window": 32, "use_sliding_window": false)").window, 0);
  EXPECT_THAT(
      config(R"(, "sliding_window": 32, "use_sliding_window": true, "max_window_layers": 3)")
          .global_layers,
      ElementsAre(0, 1, 2));
  EXPECT_THAT(config(R"(, "sliding_window": 32, "sliding_window_pattern": 2)").global_layers,
              ElementsAre(1, 3));
  EXPECT_THAT(config(R"(, "attention_chunk_size": 32)").global_layers, ElementsAre(3));
}

TEST(Configs, QuantisationMayBeMixed) {
  const Model tensors = mixture(R"(, "quantization_config": {"quant_method": "compressed-tensors",
      "ignore": ["lm_head", "re:.*self_attn.*", "re:.*layers\\.0\\..*", "re:.*mlp.gate$"], "config_groups": {"a": {
      "weights": {"num_bits": 4, "type": "float", "group_size": 16}, "input_activations": {"num_bits": 4}}}})");
  EXPECT_EQ(tensors.dtype, DataType::nvfp4);
  EXPECT_THAT(tensors.unquantized, ElementsAre(Part::qkv, Part::attention_out, Part::head));
  EXPECT_THAT(tensors.unquantized_layers, ElementsAre(0));

  const Model beside = config(
      "",
      R"({"quantization": {"quant_algo": "FP8", "exclude_modules": ["model.layers.1.mlp*", "mlp.gate"]}})");
  EXPECT_EQ(beside.type_of(Part::ffn, {}), DataType::fp8);
  EXPECT_EQ(beside.layer_list()[1].type_of(Matrix::ffn_up).dtype, DataType::bf16);
  EXPECT_FALSE(beside.layer_list()[2].type_of(Matrix::ffn_up).is_given());
  EXPECT_EQ(config(R"(, "quantization_config": {"quant_method": "aqlm"})").unmodelled_quantization,
            "aqlm");
}

TEST(Configs, TargetsAndPythonsExpressionsPickTheQuantisedModules) {
  const auto with = [](const std::string& targets, const std::string& ignore) {
    return config(
        R"(, "quantization_config": {"kv_cache_scheme": {"num_bits": 8, "type": "int"}, "ignore": [)" +
        ignore + R"(], "config_groups": {"a": {"targets": [)" + targets +
        R"(], "weights": {"num_bits": 8, "type": "float"}, "input_activations": {"num_bits": 8}}}})");
  };
  EXPECT_THAT(with(R"("re:.*mlp.*")", "").unquantized,
              ElementsAre(Part::qkv, Part::attention_out, Part::head));
  EXPECT_THAT(
      with(R"("Linear")", R"("re:language_model\\.model\\.layers\\.[\\d]+\\.(?!self_attn).*")")
          .unquantized,
      ElementsAre(Part::ffn, Part::head));
  EXPECT_EQ(
      with(R"("Linear")", R"("re:.*down_proj")").layer_list()[0].type_of(Matrix::ffn_down).dtype,
      DataType::bf16);
  EXPECT_THAT(with(R"("Linear")", R"("re:.*k_proj")").warnings,
              ElementsAre(HasSubstr("'int8'"), HasSubstr("matrices of qkv differ")));
}

TEST(Configs, AFamilyFillsInWhatItLeavesUnsaid) {
  EXPECT_EQ(config(R"(, "model_type": "qwen3", "num_key_value_heads": 2)").head_dim, 128);
  EXPECT_THAT(config(R"(, "hidden_act": "xielu")").warnings, ElementsAre(HasSubstr("'xielu'")));
  EXPECT_TRUE(config(R"(, "model_type": "llama", "hidden_act": "gelu")").gated);
  EXPECT_THAT(config(R"(, "model_type": "gpt_oss", "sliding_window": 8)").global_layers,
              ElementsAre(1, 3));
  EXPECT_EQ(config(R"(, "model_type": "qwen3_next")").layer_list()[0].mixer,
            MixerKind::gated_delta);
}

TEST(Configs, TakeWhatPythonWrites) {
  EXPECT_THAT(
      config(R"(, "limit": [-Infinity, NaN], "note": "Infinity \" NaN", "head_dim": 8.0)").warnings,
      IsEmpty());
}

TEST(Configs, AreRefusedWithTheCause) {
  const auto refusal = [](const std::string& members) {
    return error_of([&] { config(members); });
  };
  EXPECT_THAT(refusal(","), AllOf(HasSubstr("config.json"), HasSubstr("line 2")));
  EXPECT_THAT(refusal(R"(, "num_key_value_heads": 3)"),
              HasSubstr("not a multiple of num_key_value_heads '3'"));
  EXPECT_THAT(refusal(R"(, "head_dim": "wide")"), HasSubstr("head_dim must be a whole number"));
  EXPECT_THAT(refusal(R"(, "head_dim": -8)"), HasSubstr("head_dim must be above zero"));
  EXPECT_THAT(refusal(R"(, "num_experts": 8)"), HasSubstr("num_experts_per_tok is missing"));
  EXPECT_THAT(refusal(R"(, "layer_types": ["full_attention"])"), HasSubstr("lists 1 layers"));
  EXPECT_THAT(refusal(R"(, "layer_types": ["conv", "conv", "conv", "conv"])"),
              HasSubstr("has conv layers"));
  EXPECT_THAT(refusal(R"(, "index_topk": 2048)"), HasSubstr("sparse (indexed) attention"));
  EXPECT_THAT(error_of([] { load_model("lama3-70b"); }), HasSubstr("did you mean 'llama3-70b'"));
}

TEST(ModelFiles, InheritAndAreChecked) {
  const Model model = load_model(in_root("examples/models/small_mixture.toml"));
  EXPECT_EQ(model.hidden, 8192);
  EXPECT_EQ(model.usual_layer(), 1);
  EXPECT_EQ(model.layers_like({.has_experts = true, .local = true}), 3);
  const Scratch scratch;
  const auto refusal = [&](const std::string& text) {
    return error_of(
        [&] { load_model(scratch.write("m.toml", "inherits = 'llama3-8b'\n" + text)); });
  };
  EXPECT_THAT(refusal("hiden = 8"), AllOf(HasSubstr("line 2"), HasSubstr("'hidden'")));
  EXPECT_THAT(refusal("topk = 2"), HasSubstr("experts is missing"));
  EXPECT_THAT(refusal("window = 8\nglobal_layers = [32]"), HasSubstr("layers run from 0 to 31"));
}

Model model_file(const std::string& text) { return load_model(Scratch().write("m.toml", text)); }

TEST(ModelFiles, GiveLayersTheirOwnKeys) {
  const Model model = model_file(R"(
      layers = 4
      hidden = 1024
      vocab = 1000
      heads = 8
      ffn = 2048
      draft_layers = 1
      sinks = true
      types.ffn_down = { dtype = "bf16", weight_dtype = "int4", weight_group = 64 }
      [[group]]
      layers = [1, 2]
      heads = 4
      head_dim = 64
      [[group]]
      layers = [2]
      feed_forward = "none"
      [draft]
      window = 16)");
  const std::vector<LayerSpec> layers = model.layer_list();
  EXPECT_TRUE(std::ranges::all_of(layers, &LayerSpec::sinks));
  EXPECT_EQ(layers[3].type_of(Matrix::ffn_down).weight_group, 64);
  EXPECT_EQ(layers[4].window, 16);
  // The KV heads and the values' width follow each layer's own sizes.
  EXPECT_EQ(model.parameters(), kToyEmbeddings + 3 * kToyFfn + 2 * 4 * 1024 * (1024 + 256));
  EXPECT_EQ(model.kv_bytes_per_token(), 2 * 2 * 2 * (1024 + 256));
}

TEST(ModelFiles, InheritGroups) {
  const Model shorter = model_file("inherits = 'qwen3.5-27b'\nlayers = 8");
  EXPECT_EQ(shorter.kv_bytes_per_token(), 2 * 4 * 512 * 2);
  EXPECT_EQ(shorter.layer_list().back().mixer, MixerKind::attention);
  const Model wide = model_file("inherits = 'gpt-oss-120b'\ndtype = 'bf16'");
  EXPECT_EQ(census_of(wide).weight_bytes, 2 * wide.parameters());
}

TEST(ModelFiles, AFaultInAGroupHasItsLine) {
  const auto refusal = [](const std::string& text) {
    return error_of([&] { model_file("inherits = 'llama3-8b'\n" + text); });
  };
  const std::string group = "[[group]]\nlayers = [3]\n";
  EXPECT_THAT(refusal(group + "kv_heads = 5"),
              HasSubstr("line 4: in layer 3, heads '32' is not a multiple of kv_heads '5'"));
  EXPECT_THAT(refusal(group + "mixer = 'kda'"),
              HasSubstr("line 3: in layer 3, linear_heads is missing"));
  EXPECT_THAT(refusal(group + "windw = 8"), AllOf(HasSubstr("line 4"), HasSubstr("'window'")));
  EXPECT_THAT(refusal("[[group]]\nlayers = [32]\nwindow = 8"),
              HasSubstr("line 3: layers has '32', and layers run from 0 to 31"));
  EXPECT_THAT(refusal("[[group]]\nwindow = 8"),
              HasSubstr("line 3: this group has no list of layers"));
  EXPECT_THAT(refusal("[group]\nlayers = [1]"), HasSubstr("double brackets"));
  EXPECT_THAT(refusal("[draft]\nwindow = 8"), HasSubstr("line 3: draft_layers is missing"));
  EXPECT_THAT(refusal("sink = true"), AllOf(HasSubstr("line 2"), HasSubstr("'sinks'")));
}

/// The key of the error that loading this file throws.
std::string key_at_fault(const std::string& name, const std::string& text) {
  try {
    load_model(Scratch().write(name, text));
  } catch (const InputError& error) {
    return error.key();
  }
  return "no error";
}

TEST(ModelFiles, AnErrorCarriesTheKeyAtFault) {
  EXPECT_EQ(key_at_fault("config.json", R"({"n_layer": "many"})"), "n_layer");
  EXPECT_EQ(key_at_fault("config.json", R"({"n_layer": -1})"), "n_layer");
  EXPECT_EQ(key_at_fault("config.json", R"({"n_layer": 2})"), "hidden_size");
  EXPECT_EQ(key_at_fault("config.json", "{"), "");
  EXPECT_EQ(key_at_fault("m.toml", "inherits = 'llama3-8b'\nhidden = 'wide'"), "hidden");
  EXPECT_EQ(key_at_fault("m.toml", "inherits = 'llama3-8b'\ntopk = 2"), "experts");
}

TEST(ModelFiles, AConflictPointsAtWhicheverOfItsKeysTheFileSets) {
  const Scratch scratch;
  for (const std::string line : {"heads = 12", "kv_heads = 3"}) {
    const std::string path = scratch.write("m.toml", "inherits = 'llama3-8b'\n" + line);
    EXPECT_THAT(error_of([&] { load_model(path); }), HasSubstr("line 2: heads '"));
  }
}

}  // namespace
}  // namespace warpline
