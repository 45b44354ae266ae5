// What is read from a Hugging Face config, what a family adds, and what is refused.
#include <gmock/gmock.h>

#include "tests/support/configs.hpp"
#include "workloads/transformer/census.hpp"
#include "workloads/transformer/lower.hpp"

namespace warpline {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr double kToyDense = 4 * (kToyAttention + kToyFfn) + kToyEmbeddings;
constexpr double kNarrowExpert = 3 * 1024 * 512;

template <class Member>
auto each_layer(const Model& model, Member member) {
  std::vector<std::decay_t<std::invoke_result_t<Member, LayerSpec>>> values;
  for (const LayerSpec& layer : model.layer_list()) values.push_back(std::invoke(member, layer));
  values.pop_back();
  return values;
}

std::string toy_refusal(const std::string& members) {
  return error_of([&] { toy_config(members); });
}

TEST(ConfigKeys, GiveWindowedLayersTheirOwnSizes) {
  const Model mimo = toy_config(
      R"("sliding_window": 128, "hybrid_layer_pattern": [0, 1, 1, 0], "swa_num_key_value_heads": 4,
         "add_swa_attention_sink_bias": true)");
  EXPECT_EQ(mimo.parameters(), 38'748'160);
  EXPECT_EQ(mimo.kv_bytes_per_token(), 6144);
  EXPECT_THAT(each_layer(mimo, &LayerSpec::sinks), ElementsAre(false, true, true, false));

  const Model step = toy_config(
      R"("sliding_window": 64, "use_head_wise_attn_gate": true, "num_nextn_predict_layers": 1,
         "layer_types": ["full_attention", "sliding_attention", "sliding_attention",
                         "full_attention", "sliding_attention"],
         "attention_other_setting": {"attention_type": "sliding_attention", "num_attention_heads": 12})");
  EXPECT_EQ(step.parameters(), kToyDense + 2 * 2 * 1024 * 4 * 128 + 1024 * (8 + 12 + 12 + 8));
  EXPECT_EQ(step.layer_list().back().window, 64);
  EXPECT_EQ(step.layer_list().back().heads, 12);
}

TEST(ConfigKeys, SayWhichLayersHaveExperts) {
  const std::string experts = R"("num_experts": 8, "num_experts_per_tok": 2, )";
  EXPECT_EQ(toy_config(experts + R"("moe_intermediate_size": 512, "moe_layers_enum": "2,3",
                                    "share_expert_dim": 512)")
                .parameters(),
            53'444'608);
  EXPECT_EQ(toy_config(experts + R"("intermediate_size": 512, "dense_intermediate_size": 4096,
                                    "first_k_dense_replace": 2)")
                .parameters(),
            62'881'792);
  for (const char* key : {R"("mlp_layer_types": ["dense", "sparse", "sparse", "sparse"])",
                          R"("num_dense_layers": 1)", R"("moe_layer_start_index": 1)"}) {
    EXPECT_EQ(toy_config(experts + R"("moe_intermediate_size": 512, )" + key).parameters(),
              kToyDense + 3 * (8 * kNarrowExpert + 8 * 1024 - kToyFfn))
        << key;
  }
}

TEST(ConfigKeys, GiveBlockSparseAttentionItsIndexer) {
  const Model model = toy_config(R"("sparse_attention_config": {"use_sparse_attention": true,
      "sparse_block_size": 128, "sparse_topk_blocks": 16, "sparse_attention_freq": [0, 1, 1, 1],
      "sparse_index_dim": 128, "sparse_num_index_heads": 2})");
  EXPECT_EQ(model.layer_list()[0].index.topk, 0);
  EXPECT_EQ(model.layer_list()[1].index, (Indexer{16L * 128, 2, 128, 128}));
  EXPECT_EQ(model.parameters(), kToyDense + 3 * 1024 * 3 * 128);
}

TEST(ConfigKeys, ShareAnIndexerInThreeSpellings) {
  for (const char* key : {R"("indexer_types": ["full", "full", "shared", "full"])",
                          R"("index_topk_pattern": "FFSF")", R"("index_topk_freq": 2)"}) {
    const Model model = toy_config(std::string(R"("model_type": "glm_moe_dsa", )") + key);
    EXPECT_THAT(each_layer(model, [](const LayerSpec& layer) { return layer.index.shared; }),
                ElementsAre(false, false, true, false))
        << key;
    EXPECT_EQ(model.kv_bytes_per_token(), (4 * 576 + 3 * 128) * 2);
  }
}

TEST(ConfigKeys, DescribeNemotronsLayersInEitherSpelling) {
  const std::string sizes = R"("model_type": "nemotron_h", "mamba_num_heads": 32, "n_groups": 4,
      "moe_latent_size": null, "n_routed_experts": 8, "moe_intermediate_size": 7688, )";
  for (
      const char* key :
      {R"("hybrid_override_pattern": "M-*-")",
       R"("num_hidden_layers": null, "layers_block_type": ["linear_attention", "mlp", "full_attention", "mlp"])",
       R"("layers_block_type": ["mamba", "mlp", "attention", "mlp"])"}) {
    const Model model = toy_config(sizes + key);
    EXPECT_EQ(model.parameters(), 20'443'136) << key;
    EXPECT_EQ(model.kv_bytes_per_token(), 1024);
    EXPECT_EQ(model.experts, 0);
    EXPECT_THAT(model.warnings, IsEmpty());
  }
}

TEST(ConfigKeys, DescribeOtherHybrids) {
  const std::string mamba = R"("mamba_n_heads": 32, "mamba_d_state": 64, )";
  // In, the convolution and out, of 2048 channels and one group.
  const double mixer = 1024 * (2 * 2048 + 128 + 32) + 4 * (2048 + 128) + 2048 * 1024;
  EXPECT_EQ(toy_config(mamba + R"("model_type": "falcon_h1", "mamba_d_ssm": null)").parameters(),
            kToyDense + 4 * mixer);
  const Model granite = toy_config(mamba + R"("model_type": "granitemoehybrid",
      "num_local_experts": 0, "shared_intermediate_size": 512,
      "layer_types": ["mamba", "mamba", "attention", "mamba"])");
  EXPECT_EQ(granite.parameters(), 3 * mixer + kToyAttention + 4 * kNarrowExpert + kToyEmbeddings);
  EXPECT_FALSE(granite.rope);

  // Two thirds of 2048, rounded up to a multiple of 256, is 1536.
  const Model lfm2 = toy_config(R"("model_type": "lfm2", "full_attn_idxs": [0])");
  EXPECT_EQ(lfm2.parameters(), kToyAttention + 3 * (4 * 1024 * 1024 + 3 * 1024) +
                                   4 * 3 * 1024 * 1536 + kToyEmbeddings / 2);
  const Model kimi = toy_config(R"("model_type": "kimi_linear", "linear_attn_config":
      {"kda_layers": [1, 2, 4], "full_attn_layers": [3], "num_heads": 4, "head_dim": 64})");
  EXPECT_EQ(census_of(kimi).fixed_state_bytes, 3 * (4 * 64 * 64 * 4 + 3 * 256 * 3 * 2));
  EXPECT_EQ(kimi.layer_list()[2].mixer, MixerKind::latent_attention);
  EXPECT_TRUE(kimi.layer_list()[0].linear.low_rank_gate);
}

TEST(ConfigKeys, GiveSmallGemmasSharedCachesAndLayerInputs) {
  const std::string gemma = R"("model_type": "gemma4_text", "num_kv_shared_layers": 2,
      "use_double_wide_mlp": true, "hidden_size_per_layer_input": 16,
      "vocab_size_per_layer_input": 500, "layer_types":
      ["sliding_attention", "full_attention", "sliding_attention", "full_attention"], )";
  for (const char* key :
       {R"("global_head_dim": 256)",
        R"("per_layer_config": {"1": {"head_dim": 256}, "3": {"head_dim": 256}})"}) {
    const Model model = toy_config(gemma + key);
    const double attention = 1024 * (128 + 256) * (2 * 2 * 8 + 2 * 2);
    const double inputs = 4 * 16 * (500 + 3 * 1024);
    EXPECT_EQ(model.parameters(), attention + 6 * kToyFfn + inputs + kToyEmbeddings / 2) << key;
    EXPECT_EQ(census_of(model).growing_bytes_per_token, 2 * 2 * 256 * 2);
    EXPECT_TRUE(model.layer_list()[0].post_norms);
  }
}

TEST(ConfigKeys, GiveEachBlockOfNemotronNasItsSizes) {
  const auto with_last = [](const std::string& block) {
    return R"("model_type": "nemotron-nas", "intermediate_size": null, "block_configs": [
        {"attention": {"n_heads_in_group": 4}, "ffn": {"ffn_mult": 3}},
        {"attention": {"no_op": true}, "ffn": {"ffn_mult": 0.7}},
        {"attention": {"no_op": true}, "ffn": {"no_op": true, "ffn_mult": null}},
        )" +
           block + "]";
  };
  EXPECT_EQ(
      toy_config(with_last(R"({"attention": {"n_heads_in_group": 8}, "ffn": {"no_op": true}})"))
          .parameters(),
      2 * kToyAttention - 1024 * 256 + kToyFfn + kNarrowExpert + kToyEmbeddings);
  EXPECT_THAT(toy_refusal(with_last(R"({"attention": {"replace_with_linear": true}})")),
              HasSubstr("line 7: block_configs[3]: replace_with_linear is true"));
}

TEST_F(SharedConfigs, GiveTheDraftLayerItsKind) {
  const auto draft = [](const char* name) {
    return load_model(path("files/new_configs/") + name).layer_list().back();
  };
  EXPECT_EQ(draft("Qwen3.5-27B").mixer, MixerKind::attention);
  EXPECT_EQ(draft("Qwen3.5-27B").output_gate, OutputGate::channel);
  EXPECT_EQ(draft("Nemotron-3-Super-120B-A12B-FP8").expert_latent, 1024);
  EXPECT_EQ(draft("DeepSeek-V4-Flash").mixer, MixerKind::compressed_attention);
  EXPECT_EQ(draft("DeepSeek-V4-Flash").compression, 0);
  EXPECT_EQ(draft("GLM-5.2").index, (Indexer{2048, 32}));
  EXPECT_EQ(draft("MiMo-V2-Flash").window, 128);
  EXPECT_EQ(draft("MiMo-V2-Flash").feed_forward, FeedForwardKind::dense);
}

TEST(ConfigFamilies, AnEncoderHasNoCacheAndNoDecodeStep) {
  const Model bert = config_of(R"({"model_type": "bert"})");
  EXPECT_TRUE(bert.encoder);
  EXPECT_FALSE(bert.rope);
  EXPECT_EQ(bert.kv_bytes_per_token(), 0);
  EXPECT_EQ(bert.parameters(), 768.0 * (30522 + 12 * 12 * 768));
  EXPECT_THAT(error_of([&] {
                lower_model(bert, {.batch = {.decoding = {1, 1, 9}}});
              }),
              HasSubstr("encoder"));
  EXPECT_FALSE(config_of(R"({"model_type": "bert", "is_decoder": true})").encoder);
  EXPECT_TRUE(toy_config(R"("architectures": ["NewForMaskedLM"])").encoder);
}

Model of_family(const std::string& family, const std::string& members = "") {
  return config_of(R"({"num_hidden_layers": 12, "model_type": ")" + family + '"' + members + "}");
}

TEST(ConfigFamilies, GiveOmittedKeysTheirDefaultsAndNullOnesNone) {
  EXPECT_EQ(of_family("gemma2").kv_heads, 4);
  EXPECT_EQ(of_family("qwen3_moe").kv_heads, 4);
  EXPECT_EQ(of_family("glm4").kv_heads, 2);
  EXPECT_EQ(of_family("glm4", R"(, "num_key_value_heads": null)").kv_heads, 32);
  EXPECT_EQ(of_family("mistral", R"(, "sliding_window": null)").window, 0);
  EXPECT_EQ(of_family("deepseek_v3").q_latent_dim, 1536);
  EXPECT_EQ(of_family("deepseek_v3", R"(, "q_lora_rank": null)").q_latent_dim, 0);
  EXPECT_THAT(of_family("glm4_moe_lite").dense_layers, ElementsAre(0));
  EXPECT_EQ(config_of(R"({"model_type": "gemma3", "text_config": {}})").vocab, 262208);
}

TEST(ConfigFamilies, HaveTheirOwnWindows) {
  for (const auto& [family, window, every] : {std::tuple("gpt_oss", 128, 2),
                                              {"gemma2", 4096, 2},
                                              {"cohere2", 4096, 4},
                                              {"olmo3", 4096, 4},
                                              {"gemma3_text", 4096, 6},
                                              {"mistral", 4096, 13}}) {
    Counts global;
    for (Count layer = every - 1; layer < 12; layer += every) global.push_back(layer);
    EXPECT_EQ(of_family(family).window, window) << family;
    EXPECT_EQ(of_family(family).global_layers, global) << family;
  }
  EXPECT_THAT(of_family("cwm").global_layers, ElementsAre(0, 4, 8));
  EXPECT_THAT(of_family("exaone4", R"(, "sliding_window_pattern": "LLLLG")").global_layers,
              ElementsAre(4, 9));
  EXPECT_EQ(of_family("qwen3", R"(, "sliding_window": 64)").window, 0);
}

TEST(ConfigFamilies, FixWhatNoKeySays) {
  EXPECT_TRUE(of_family("exaone4").qk_norm);
  EXPECT_TRUE(of_family("olmo3").layer_list()[0].qk_norm_spans_heads);
  EXPECT_EQ(toy_config(R"("model_type": "vaultgemma", "hidden_activation": "gelu_pytorch_tanh")")
                .parameters(),
            36'675'584);
  EXPECT_FALSE(of_family("apertus").gated);
  EXPECT_FALSE(of_family("cohere2").layer_list()[3].rope);
  EXPECT_TRUE(of_family("gpt_oss").layer_list()[1].sinks);
  EXPECT_TRUE(of_family("qwen2_moe").layer_list()[0].shared_gate);
}

TEST(ConfigFamilies, AreRefusedByNameIfTheirLayersAreNotModelled) {
  for (const auto& [family, cause] : {std::pair("jetmoe", "experts in its attention"),
                                      {"jamba", "Mamba-1"},
                                      {"minimax", "lightning attention"},
                                      {"t5", "cross-attention"},
                                      {"vit", "not a language model"}}) {
    EXPECT_THAT(error_of([name = family] { of_family(name); }), HasSubstr(cause));
  }
}

TEST(UnknownConfigs, OpenWithAWarningIfNoKeyChangesTheirLayers) {
  for (
      const char* key :
      {R"("attn_type_list": [1, 1, 1, 1])", R"("index_topk": 0)", R"("zero_expert_num": 0)",
       R"("cross_attention_layers": [])", R"("moe_latent_size": null)", R"("linear_bias": true)",
       R"("num_kv_shared_layers": 0)", R"("global_head_dim": 128)", R"("attn_output_gate": false)",
       R"("layer_group_size": 1)", R"("new_mixer_layers": [0, 0, 0, 0])", R"("gating": false)",
       R"("full_attention_interval": 1, "linear_key_head_dim": 64)",
       R"("sparse_attention_config": {"use_sparse_attention": false, "sparse_block_size": 64})",
       R"("num_experts": 0, "moe_intermediate_size": 64, "n_shared_experts": 1)",
       R"("attention_dropout": 0.1, "layer_norm_eps": 1e-5, "image_token_index": 7, "brand": "x")"}) {
    const Model model = toy_config(std::string(R"("model_type": "toy", )") + key);
    EXPECT_EQ(model.parameters(), kToyDense) << key;
    EXPECT_THAT(model.warnings, ElementsAre(HasSubstr("model_type 'toy' is not known"))) << key;
  }
}

TEST(UnknownConfigs, AreRefusedForAKeyThatChangesTheirLayers) {
  for (const auto& [key, value] :
       {std::pair("attn_type_list", "[1, 0, 1, 1]"),
        {"cross_attention_layers", "[0]"},
        {"zero_expert_num", "4"},
        {"mamba_d_state", "16"},
        {"n_experts", "8"},
        {"q_lora_rank", "64"},
        {"index_topk", "64"},
        {"indexer_budget", "64"},
        {"layer_group_size", "2"},
        {"num_loops", "2"},
        {"engram_layers", "[1, 2]"},
        {"sparse_config", R"({"topk": 4})"},
        {"linear_attn_config", R"({"num_heads": 4})"},
        {"word_embed_proj_dim", "512"},
        {"layer_types", R"(["full_attention", "retention", "retention", "retention"])"}}) {
    EXPECT_THAT(toy_refusal(std::string(R"("model_type": "toy", ")") + key + R"(": )" + value),
                AllOf(HasSubstr("line 3"), HasSubstr(key)));
  }
  EXPECT_THAT(toy_config(R"("model_type": "llama", "engram_layers": [1, 2])").warnings,
              ElementsAre(HasSubstr("engram_layers")));
  EXPECT_THAT(toy_refusal(R"("per_layer_config": {"2": {"skip": ["mlp"]}})"),
              HasSubstr("layer 2 its own skip"));
}

TEST(ConfigErrors, NameTheConfigsOwnKeysAndItsLine) {
  EXPECT_THAT(toy_refusal(R"("n_routed_experts": 4, "moe_top_k": 6)"),
              HasSubstr("line 3: moe_top_k '6' is more than n_routed_experts '4'"));
  EXPECT_THAT(
      toy_refusal(R"("model_type": "qwen3_next", "linear_num_value_heads": 24)"),
      HasSubstr("line 3: linear_num_value_heads '24' is not a multiple of linear_num_key_heads "
                "'16'; the config leaves linear_num_key_heads to the default of qwen3_next"));
  EXPECT_THAT(error_of([] {
                config_of(R"({"vision_config": {"hidden_size": 8}, "model_type": "llava",
                              "text_config": {"hidden_size": -8}})");
              }),
              HasSubstr("line 2: hidden_size must be above zero"));
}

TEST(ConfigErrors, ABadSplitNamesTheConfigsKey) {
  const auto refusal = [](const std::string& members, Count tp) {
    const Model model = toy_config(R"("num_attention_heads": 24, )" + members);
    return error_of([&] { lower_model(model, {{.tp = tp}, {.decoding = {1, 1, 9}}}); });
  };
  EXPECT_THAT(refusal(R"("num_key_value_heads": 3)", 2), HasSubstr("num_key_value_heads, 3"));
  EXPECT_THAT(refusal(R"("model_type": "qwen3_5_text", "linear_num_key_heads": 2)", 4),
              HasSubstr("linear_num_key_heads, 2"));
  EXPECT_THAT(refusal(R"("model_type": "nemotron_h", "n_groups": 8, "mamba_num_heads": 24)", 3),
              HasSubstr("n_groups, 8"));
  EXPECT_THAT(refusal(R"("model_type": "deepseek_v4", "num_key_value_heads": 1)", 3),
              HasSubstr("o_groups, 8"));
}

TEST(ConfigErrors, AFileOverTheLimitIsRefusedByItsSize) {
  const Scratch scratch;
  const std::string path = scratch.write("config.json", "{");
  std::filesystem::resize_file(path, std::uintmax_t{1} << 31U);
  EXPECT_THAT(error_of([&] { load_model(path); }), HasSubstr("over the limit of 64 MiB"));
}

}  // namespace
}  // namespace warpline
