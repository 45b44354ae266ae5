#include "workloads/transformer/quantization.hpp"

#include <regex>

#include <fmt/core.h>
#include <fnmatch.h>

namespace warpline {
namespace {

/// A type, or else the name of what was found.
struct Scheme {
  std::optional<DataType> type;
  std::string name;
};

Scheme modelopt_scheme(const std::string& algorithm) {
  if (algorithm.starts_with("fp8_pb")) return {DataType::fp8_block};
  if (algorithm.starts_with("fp8")) return {DataType::fp8};
  if (algorithm.starts_with("nvfp4")) return {DataType::nvfp4};
  if (algorithm == "mxfp8") return {DataType::mxfp8};
  if (algorithm == "mxfp4") return {DataType::mxfp4};
  return {.name = algorithm};
}

Scheme group_scheme(const Config& group) {
  const std::optional<Config> weights = group.child({"weights"});
  const std::optional<Config> inputs = group.child({"input_activations"});
  if (!weights) return {.name = "activation-only"};
  const Count bits = weights->count({"num_bits"}).value_or(0);
  const Count input_bits = inputs ? inputs->count({"num_bits"}).value_or(0) : 16;
  const std::string kind = weights->word({"type"});
  const Count block = weights->count({"group_size"}).value_or(0);
  if (kind == "float" && input_bits == bits) {
    if (bits == 8 && weights->word({"strategy"}) == "block") return {DataType::fp8_block};
    if (bits == 8)
      return {block == format_of(DataType::mxfp8).scale_block ? DataType::mxfp8 : DataType::fp8};
    if (bits == 4)
      return {block == format_of(DataType::mxfp4).scale_block ? DataType::mxfp4 : DataType::nvfp4};
  }
  return {.name = fmt::format("{} W{}A{}", kind, bits, input_bits)};
}

Scheme scheme_of(const Config& settings) {
  if (const std::string algorithm = settings.word({"quant_algo"}); !algorithm.empty()) {
    return modelopt_scheme(algorithm);
  }
  if (const std::optional<Config> groups = settings.child({"config_groups"})) {
    std::optional<Scheme> common;
    for (const std::string& key : groups->keys()) {
      const Scheme scheme = group_scheme(groups->child({key}).value_or(settings));
      if (common && common->type != scheme.type) return {.name = "several config_groups"};
      common = scheme;
    }
    if (common) return *common;
  }
  const std::string method = settings.word({"quant_method"});
  if (method == "fp8" || method == "fbgemm_fp8") {
    return {settings.has("weight_block_size") ? DataType::fp8_block : DataType::fp8};
  }
  if (method == "mxfp4" || method == "mxfp8") return modelopt_scheme(method);
  const bool names_cache = settings.has("kv_cache_quant_algo") || settings.has("kv_cache_scheme");
  if (method == "modelopt" || (names_cache && (method.empty() || method == "compressed-tensors")))
    return {};
  return {.name = method.empty() ? "unnamed" : method};
}

/// "fp8", another name, or nothing.
std::string cache_scheme(const Config& settings) {
  if (!settings.has("kv_cache_scheme")) return settings.word({"kv_cache_quant_algo"});
  try {
    const Config scheme = settings.child({"kv_cache_scheme"}).value_or(settings);
    return fmt::format("{}{}", scheme.word({"type"}) == "int" ? "int" : "fp",
                       scheme.count({"num_bits"}).value_or(0));
  } catch (const InputError&) {  // ModelOpt has also written it as a word
    return settings.word({"kv_cache_scheme"});
  }
}

/// Modules, by "re:" and an expression or by a glob for whole parts of a name.
class ModuleSet {
 public:
  /// A pattern that cannot be read is left out, with a warning.
  void add(const std::string& pattern, Model& model) {
    if (!pattern.starts_with("re:")) return globs_.push_back("*." + pattern + ".*");
    try {
      if (pattern.size() > kLongestExpression)
        throw std::regex_error(std::regex_constants::error_complexity);
      expressions_.emplace_back(pattern.substr(3));
    } catch (const std::regex_error&) {
      model.warnings.push_back(
          fmt::format("the pattern '{}' cannot be read, and is left out", pattern));
    }
  }
  [[nodiscard]] bool empty() const { return globs_.empty() && expressions_.empty(); }

  /// Whether it has any of a layer's modules, under any prefix that checkpoints give them.
  [[nodiscard]] bool has_any(const Names& modules, Count layer) const {
    for (const char* prefix : {"model", "language_model.model", "model.language_model"}) {
      for (const std::string_view module : modules) {
        if (!empty() && has(fmt::format("{}.layers.{}.{}", prefix, layer, module))) return true;
      }
    }
    return false;
  }

 private:
  static constexpr std::size_t kLongestExpression = 2000;

  [[nodiscard]] bool has(const std::string& name) const {
    const std::string padded = "." + name + ".";
    const auto fits = [&](const std::string& glob) {
      return ::fnmatch(glob.c_str(), padded.c_str(), 0) == 0;
    };
    const auto matches = [&](const std::regex& expression) {
      return std::regex_search(name, expression, std::regex_constants::match_continuous);
    };
    return std::ranges::any_of(globs_, fits) || std::ranges::any_of(expressions_, matches);
  }

  std::vector<std::string> globs_;
  std::vector<std::regex> expressions_;
};

class Exclusions {
 public:
  Exclusions(const Config& settings, Model& model) {
    for (const std::string_view key :
         {"ignore", "exclude_modules", "modules_to_not_convert", "ignored_layers"}) {
      for (const std::string& pattern : settings.texts({key})) ignored_.add(pattern, model);
    }
    const std::optional<Config> groups = settings.child({"config_groups"});
    if (!groups) return;
    for (const std::string& key : groups->keys()) {
      for (const std::string& pattern :
           groups->child({key}).value_or(settings).texts({"targets"})) {
        targets_.add(pattern == "Linear" ? "*" : pattern, model);
      }
    }
  }

  /// Whether a matrix, given by all of its names, is left unquantised.
  [[nodiscard]] bool has(const Names& modules, Count layer) const {
    return ignored_.has_any(modules, layer) ||
           (!targets_.empty() && !targets_.has_any(modules, layer));
  }

 private:
  ModuleSet ignored_;
  ModuleSet targets_;
};

/// What checkpoints call a part's largest matrix within a layer, and what they call another of it.
std::pair<Names, Names> modules_of(Part part, const Model& model) {
  switch (part) {
    case Part::qkv:
      if (model.is_latent())
        return {{model.q_latent_dim > 0 ? "self_attn.q_b_proj" : "self_attn.q_proj"},
                {"self_attn.kv_b_proj"}};
      return {{"self_attn.q_proj", "self_attn.qkv_proj"},
              {"self_attn.v_proj", "self_attn.qkv_proj"}};
    case Part::attention_out:
      return {{"self_attn.o_proj"}, {"self_attn.o_proj"}};
    case Part::ffn:
      return {{"mlp.up_proj", "mlp.gate_up_proj", "feed_forward.up_proj"},
              {"mlp.down_proj", "feed_forward.down_proj"}};
    case Part::experts:
      return {{"mlp.experts.0.up_proj", "feed_forward.experts.0.up_proj",
               "block_sparse_moe.experts.0.w1"},
              {"mlp.experts.0.down_proj", "feed_forward.experts.0.down_proj",
               "block_sparse_moe.experts.0.w2"}};
    default:
      return {{"mlp.shared_experts.up_proj", "mlp.shared_expert.up_proj",
               "feed_forward.shared_expert.up_proj"},
              {"mlp.shared_experts.down_proj", "mlp.shared_expert.down_proj",
               "feed_forward.shared_expert.down_proj"}};
  }
}

std::vector<Part> parts_of(const LayerKind& kind, const Model& model) {
  std::vector<Part> parts{Part::qkv, Part::attention_out,
                          kind.has_experts ? Part::experts : Part::ffn};
  if (kind.has_experts && model.shared_ffn > 0) parts.push_back(Part::shared_experts);
  return parts;
}

void read_exclusions(const Exclusions& excluded, Model& model) {
  Amounts<Part> present;
  Amounts<Part> left_out;
  Amounts<Part> mixed;
  for (Count layer = 0; layer < model.layers; ++layer) {
    const std::vector<Part> parts = parts_of(model.kind_of(layer), model);
    Amounts<Part> here;
    for (const Part part : parts) {
      const auto [largest, other] = modules_of(part, model);
      const bool is_left_out = excluded.has(largest, layer);
      here[part] = is_left_out ? 1 : 0;
      if (is_left_out != excluded.has(other, layer)) ++mixed[part];
    }
    if (here.sum() == real(std::ssize(parts))) {
      model.unquantized_layers.push_back(layer);
      continue;
    }
    left_out += here;
    for (const Part part : parts) ++present[part];
  }
  for (const Part part : kEvery<Part>) {
    const bool mostly = 2 * left_out[part] > present[part];
    if (mostly || part == Part::head) model.unquantized.push_back(part);
    if (mixed[part] > 0) {
      model.warnings.push_back(fmt::format(
          "the matrices of {} differ in type, and all take that of the largest", name(part)));
    }
    if (left_out[part] == 0 || left_out[part] == present[part]) continue;
    model.warnings.push_back(
        fmt::format("{} is unquantised in {} of {} layers, and is taken as {} in all", name(part),
                    left_out[part], present[part], mostly ? "that" : "quantised"));
  }
}

}  // namespace

void read_quantization(const Config& settings, Model& model) {
  if (const std::optional<Config> inner = settings.child({"quantization"})) {
    return read_quantization(*inner, model);
  }
  if (const std::string cache = cache_scheme(settings); cache == "fp8") {
    model.kv_dtype = DataType::fp8;
  } else if (!cache.empty() && cache != "none") {
    model.warnings.push_back(
        fmt::format("a cache in '{}' is not modelled, and is taken as 16-bit", cache));
  }
  const Scheme scheme = scheme_of(settings);
  model.unmodelled_quantization = scheme.name;
  if (!scheme.type) return;
  model.dtype = *scheme.type;
  read_exclusions(Exclusions(settings, model), model);
}

}  // namespace warpline
