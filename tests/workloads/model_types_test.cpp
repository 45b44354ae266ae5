// The type of each matrix of a quantised checkpoint.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/configs.hpp"
#include "workloads/transformer/census.hpp"

namespace warpline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr double kToyLinear = 4 * (kToyAttention + kToyFfn);
constexpr double kToyRouters = 4 * 8 * 1024;
constexpr std::string_view kEightExperts = R"("num_local_experts": 8, "num_experts_per_tok": 2)";

Model quantised(std::string_view settings, std::string_view members = R"("use_cache": true)") {
  return toy_config(fmt::format(R"({}, "quantization_config": {{{}}})", members, settings));
}

/// The bytes of all but the 16-bit embeddings.
double layer_bytes(const Model& model) {
  return census_of(model).weight_bytes - 2 * kToyEmbeddings;
}

/// What a matrix is stored in, whether the layer or the model says so.
DataType stored_type(const Model& model, Count layer, Matrix matrix, Part part) {
  const LayerKind kind = model.kind_of(layer);
  const MatrixType own = model.spec_of(kind).type_of(matrix);
  return own.is_given() ? own.stored() : model.type_of(part, kind);
}

MatrixType own_type(const Model& model, Matrix matrix) {
  return model.layer_list()[0].type_of(matrix);
}

std::string one_group(std::string_view weights, std::string_view inputs) {
  return fmt::format(R"("quant_method": "compressed-tensors", "config_groups": {{"group_0":
      {{"targets": ["Linear"], "weights": {}, "input_activations": {}}}}})",
                     weights, inputs);
}

TEST(CheckpointTypes, IntegerWeightsHaveScalesAndPerhapsZeroPoints) {
  EXPECT_DOUBLE_EQ(layer_bytes(quantised(R"("quant_method": "awq", "bits": 4, "group_size": 128)")),
                   kToyLinear * (0.5 + 2.5 / 128));
  EXPECT_DOUBLE_EQ(layer_bytes(quantised(
                       one_group(R"({"num_bits": 4, "type": "int", "group_size": 32})", "null"))),
                   kToyLinear * (0.5 + 2.0 / 32));
  EXPECT_EQ(
      own_type(quantised(R"("quant_method": "gptq", "bits": 8, "group_size": -1, "sym": false)"),
               Matrix::qkv),
      (MatrixType{DataType::bf16, DataType::int8, 0, true}));
  EXPECT_THAT(error_of([] { quantised(R"("quant_method": "gptq", "group_size": -4)"); }),
              HasSubstr("line 3: group_size must be"));
  EXPECT_EQ(quantised(R"("quant_method": "gptq", "bits": 3)").unmodelled_quantization, "int W3A16");
}

TEST(CheckpointTypes, InputsHaveATypeOfTheirOwn) {
  const std::string int8 = R"({"num_bits": 8, "type": "int"})";
  const std::string fp8 = R"({"num_bits": 8, "type": "float"})";
  const Model products = quantised(one_group(int8, int8));
  EXPECT_EQ(products.dtype, DataType::int8);
  EXPECT_TRUE(products.groups.empty());
  EXPECT_NEAR(layer_bytes(products), kToyLinear, 0.005 * kToyLinear);
  EXPECT_EQ(own_type(quantised(one_group(fp8, "null")), Matrix::qkv),
            (MatrixType{DataType::bf16, DataType::fp8}));
  const Model mixed =
      quantised(one_group(R"({"num_bits": 4, "type": "int", "group_size": 128})", fp8));
  EXPECT_EQ(own_type(mixed, Matrix::ffn_up), (MatrixType{DataType::fp8, DataType::int4, 128}));
  EXPECT_DOUBLE_EQ(layer_bytes(mixed), kToyLinear * (0.5 + 2.0 / 128));
}

TEST(CheckpointTypes, ModelOptNamesEachAlgorithm) {
  for (const auto& [algorithm, inputs, weights] :
       {std::tuple("FP8_PER_CHANNEL_PER_TOKEN", DataType::fp8, DataType::fp8),
        {"FP8_PB_WO", DataType::fp8_block, DataType::fp8_block},
        {"MXFP8", DataType::mxfp8, DataType::mxfp8},
        {"NVFP4_AWQ", DataType::nvfp4, DataType::nvfp4},
        {"W4A16_NVFP4", DataType::bf16, DataType::nvfp4},
        {"W4A8_AWQ", DataType::fp8, DataType::int4},
        {"W4A8_MXFP4_MXFP8", DataType::mxfp8, DataType::mxfp4},
        {"W8A8_SQ_PER_CHANNEL", DataType::int8, DataType::int8}}) {
    const Model model =
        toy_config("", fmt::format(R"({{"quantization": {{"quant_algo": "{}"}}}})", algorithm));
    EXPECT_EQ(model.dtype, weights) << algorithm;
    EXPECT_EQ(own_type(model, Matrix::qkv).dtype.value_or(model.dtype), inputs) << algorithm;
    EXPECT_LT(layer_bytes(model), 1.04 * kToyLinear) << algorithm;
  }
}

TEST(CheckpointTypes, MayDifferFromPartToPart) {
  std::string modules;
  for (int layer = 0; layer < 4; ++layer) {
    for (const char letter : {'q', 'k', 'v', 'o'})
      modules += fmt::format(R"("model.layers.{}.self_attn.{}_proj": {{"quant_algo": "FP8"}}, )",
                             layer, letter);
    for (int expert = 0; expert < 8; ++expert)
      modules += fmt::format(R"("model.layers.{}.mlp.experts.{}": {{"quant_algo": "NVFP4"}}, )",
                             layer, expert);
  }
  const Model modelopt =
      toy_config(std::string(kEightExperts),
                 R"({"quantization": {"quant_algo": "MIXED_PRECISION", "quantized_layers": {)" +
                     modules + R"("x": {}}}})");
  const Model groups = quantised(R"("quant_method": "compressed-tensors", "config_groups": {
      "a": {"targets": ["Linear"], "weights": {"num_bits": 4, "type": "float", "group_size": 16},
            "input_activations": {"num_bits": 4, "type": "float"}},
      "b": {"targets": ["re:.*self_attn.*"], "weights": {"num_bits": 8, "type": "float"},
            "input_activations": {"num_bits": 8, "type": "float"}}})",
                                 kEightExperts);
  const double bytes = 4 * kToyAttention + 32 * kToyFfn * 9 / 16 + 2 * kToyRouters;
  for (const Model& model : {modelopt, groups}) {
    EXPECT_EQ(model.dtype, DataType::nvfp4);
    EXPECT_EQ(own_type(model, Matrix::qkv).dtype, DataType::fp8);
    EXPECT_NEAR(layer_bytes(model), bytes, 0.001 * bytes);
  }
}

TEST(CheckpointTypes, Mxfp4IsForRoutedExpertsAloneWithWideInputs) {
  const Model model = quantised(R"("quant_method": "mxfp4")", kEightExperts);
  EXPECT_EQ(own_type(model, Matrix::experts), (MatrixType{DataType::bf16, DataType::mxfp4}));
  EXPECT_DOUBLE_EQ(layer_bytes(model),
                   8 * kToyAttention + 32 * kToyFfn * 17 / 32 + 2 * kToyRouters);
  const Model v4 = quantised(R"("quant_method": "fp8", "weight_block_size": [128, 128])",
                             std::string(kEightExperts) + R"(, "expert_dtype": "fp4")");
  EXPECT_EQ(own_type(v4, Matrix::experts), own_type(model, Matrix::experts));
  EXPECT_EQ(own_type(v4, Matrix::qkv).dtype, DataType::fp8_block);
}

TEST(CheckpointTypes, RulesOverrideOrSkipModules) {
  const Model gptq = quantised(R"("quant_method": "gptq", "bits": 4, "lm_head": true, "dynamic":
      {"-:.*attn.*": {}, "+:model\\.layers\\.[12]\\..*": {"bits": 8}})");
  const Model rounded = quantised(R"("quant_method": "auto-round", "bits": 4, "extra_config":
      {".*self_attn.*": {"bits": 16, "data_type": "fp"}, "model.layers.1.mlp.up_proj": {"bits": 8},
       "lm_head": {"bits": 4}})");
  for (const Model& model : {gptq, rounded}) {
    EXPECT_EQ(stored_type(model, 1, Matrix::qkv, Part::qkv), DataType::bf16);
    EXPECT_EQ(stored_type(model, 1, Matrix::ffn_up, Part::ffn), DataType::int8);
    EXPECT_EQ(stored_type(model, 3, Matrix::ffn_up, Part::ffn), DataType::int4);
    EXPECT_EQ(model.head_type.stored(), DataType::int4);
  }
  EXPECT_THAT(quantised(R"("quant_method": "gptq", "modules_in_block_to_quantize":
      [["mlp.up_proj", "mlp.gate_proj"], ["mlp.down_proj"]])")
                  .unquantized,
              ElementsAre(Part::qkv, Part::attention_out, Part::head));
  const Model quark = quantised(R"("quant_method": "quark", "exclude": ["model.layers.1.*"],
      "global_quant_config": {"weight": {"dtype": "fp4", "group_size": 32}, "input_tensors": {"dtype": "fp4"}},
      "layer_quant_config": {"*self_attn*": {"weight": {"dtype": "fp8_e4m3"}, "input_tensors": {"dtype": "fp8_e4m3"}}})");
  EXPECT_EQ(quark.dtype, DataType::mxfp4);
  EXPECT_EQ(own_type(quark, Matrix::qkv).dtype, DataType::fp8);
  EXPECT_THAT(quark.unquantized_layers, ElementsAre(1));
}

TEST(CheckpointTypes, ExclusionsUseEachFamilysNames) {
  const auto is_excluded = [](std::string_view family, std::string_view module, Count layer,
                              Matrix matrix, Part part) {
    const auto type_without = [&](std::string_view excluded) {
      return stored_type(
          quantised(fmt::format(R"("quant_method": "fp8", "ignored_layers": ["{}"])", excluded),
                    fmt::format(R"("model_type": {})", family)),
          layer, matrix, part);
    };
    return type_without(module) == DataType::bf16 && type_without("gate") == DataType::fp8;
  };
  EXPECT_TRUE(
      is_excluded(R"("nemotron_h")", "backbone.layers.0.mixer.in_proj", 0, Matrix::qkv, Part::qkv));
  EXPECT_TRUE(is_excluded(R"("nemotron_h")", "backbone.layers.1.mixer.shared_experts.down_proj", 1,
                          Matrix::shared_down, Part::shared_experts));
  EXPECT_TRUE(is_excluded(R"("qwen3_next")", "model.layers.2.linear_attn.in_proj_qkvz", 2,
                          Matrix::qkv, Part::qkv));
  EXPECT_TRUE(is_excluded(R"("qwen3_next")", "mtp.layers.0.self_attn*", 4, Matrix::attention_out,
                          Part::attention_out));
  EXPECT_TRUE(is_excluded(R"("qwen3_5_text")", "model.language_model.layers.1.linear_attn.out_proj",
                          1, Matrix::attention_out, Part::attention_out));
  EXPECT_TRUE(is_excluded(R"("mixtral")", "re:.*block_sparse_moe.experts.*w[123]", 1,
                          Matrix::experts, Part::experts));
  EXPECT_TRUE(is_excluded(R"("llama4_text")",
                          "language_model.model.layers.3.feed_forward.shared_expert*", 3,
                          Matrix::shared_up, Part::shared_experts));
  EXPECT_TRUE(is_excluded(R"("deepseek_v32")", "model.layers.0.self_attn.indexer*", 0,
                          Matrix::indexer, Part::qkv));
  EXPECT_TRUE(is_excluded(R"("deepseek_v4", "num_key_value_heads": 1)", "layers.2.attn.wq_b", 2,
                          Matrix::q_up, Part::qkv));
  EXPECT_TRUE(is_excluded(
      R"("gemma4_text", "enable_moe_block": true, "num_experts": 4, "top_k_experts": 2)",
      "model.language_model.layers.0.mlp*", 0, Matrix::shared_up, Part::shared_experts));
  EXPECT_FALSE(is_excluded(R"("llama")", "vision_model.model.layers.0.self_attn.q_proj", 0,
                           Matrix::qkv, Part::qkv));
  EXPECT_FALSE(is_excluded(R"("llama", "num_hidden_layers": 12)", "model.layers.1.mlp", 11,
                           Matrix::ffn_up, Part::ffn));
}

TEST(CheckpointTypes, AnExpressionThatWouldBacktrackIsMatchedAllTheSame) {
  EXPECT_THAT(
      quantised(R"("quant_method": "fp8", "ignore": ["re:(.*)*(.*)*(.*)*o_proj"])").unquantized,
      ElementsAre(Part::attention_out, Part::head));
}

TEST(CheckpointTypes, TheConfigWinsOverModelOptsFileWhichStillGivesTheCache) {
  const Model model =
      toy_config(R"("quantization_config": {"quant_method": "awq"})",
                 R"({"quantization": {"quant_algo": "NVFP4", "kv_cache_quant_algo": "FP8"}})");
  EXPECT_EQ(model.dtype, DataType::int4);
  EXPECT_EQ(model.kv_dtype, DataType::fp8);
}

TEST_F(SharedConfigs, ThatMixTypesGiveEachMatrixItsOwn) {
  const Model qwen = load_model(path("files/new_configs/Qwen3.6-35B-A3B-NVFP4"));
  const MatrixType weight_only{DataType::bf16, DataType::nvfp4};
  EXPECT_EQ(own_type(qwen, Matrix::qkv).dtype, DataType::fp8);
  EXPECT_EQ(own_type(qwen, Matrix::experts), weight_only);
  EXPECT_EQ(qwen.head_type, weight_only);
  EXPECT_EQ(qwen.kv_dtype, DataType::fp8);
  EXPECT_EQ(stored_type(qwen, qwen.layers, Matrix::experts, Part::experts), DataType::bf16);
  const Model kimi = load_model(path("files/new_configs/Kimi-K3"));
  EXPECT_EQ(stored_type(kimi, 1, Matrix::expert_latent, Part::shared_experts), DataType::bf16);
}

}  // namespace
}  // namespace warpline
