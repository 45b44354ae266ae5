#include "workloads/transformer/hugging_face/schemes.hpp"

#include <fmt/core.h>

namespace warpline::hugging_face {
namespace {

constexpr Count kWideBits = 16;
constexpr Count kUsualGroup = 128;  // of AWQ, GPTQ and ModelOpt's INT4
constexpr MatrixType kWeightOnlyMxfp4{DataType::bf16, DataType::mxfp4};

/// The numbers of a matrix's weights, or of its inputs.
struct Numbers {
  bool is_float = false;
  Count bits = kWideBits;
  Count group = 0;  ///< along k that share a scale; 0 for a whole row
  bool in_blocks = false;
  bool zero_points = false;
};

std::optional<DataType> data_type_of(const Numbers& numbers) {
  const bool is_microscaled = numbers.group == format_of(DataType::mxfp8).scale_block;
  if (numbers.bits == kWideBits) return DataType::bf16;
  if (numbers.bits == 4 && !numbers.is_float) return DataType::int4;
  if (numbers.bits == 4) return is_microscaled ? DataType::mxfp4 : DataType::nvfp4;
  if (numbers.bits != 8) return std::nullopt;
  if (!numbers.is_float) return DataType::int8;
  return is_microscaled ? DataType::mxfp8 : numbers.in_blocks ? DataType::fp8_block : DataType::fp8;
}

/// -1 stands for a whole row.
Count group_in(const Config& settings, Count usual) {
  const Count group = settings.count({"group_size", "q_group_size"}).value_or(usual);
  if (group >= -1 && real(group) <= kLargestSide) return std::max<Count>(group, 0);
  throw InputError(fmt::format("group_size must be a number of weights, or -1, not '{}'", group),
                   "group_size");
}

class RuleReader {
 public:
  RuleReader(const Config& settings, Model& model) : settings_(settings), model_(model) {}

  TypeRules read() {
    for (const std::string_view key :
         {"ignore", "exclude_modules", "modules_to_not_convert", "ignored_layers", "exclude"}) {
      for (const std::string& pattern : settings_.texts({key}))
        rules_.excluded.add(pattern, 0, model_);
    }
    const std::string method = settings_.word({"quant_method"});
    const bool is_mixed = settings_.word({"quant_algo"}) == "mixed_precision";
    if (settings_.has("quant_algo") && (!is_mixed || settings_.has("quantized_layers"))) {
      read_modelopt();
    } else if (settings_.is_set("config_groups")) {
      read_compressed_tensors();
    } else if (is_mixed) {
      throw InputError("quant_algo is MIXED_PRECISION, and quantized_layers is missing",
                       "quant_algo");
    } else {
      read_method(method);
    }
    return std::move(rules_);
  }

 private:
  MatrixType unmodelled(const std::string& name) {
    if (rules_.unmodelled.empty()) rules_.unmodelled = name;
    return {};
  }

  MatrixType type_of(const Numbers& weights, const Numbers& inputs = {}) {
    const std::optional<DataType> stored = data_type_of(weights);
    const bool is_alike = weights.bits == inputs.bits && weights.is_float == inputs.is_float;
    const std::optional<DataType> multiplied = is_alike ? stored : data_type_of(inputs);
    if (!stored || !multiplied || multiplied == DataType::int4 || inputs.bits < weights.bits) {
      return unmodelled(
          fmt::format("{} W{}A{}", weights.is_float ? "float" : "int", weights.bits, inputs.bits));
    }
    if (stored == DataType::bf16) return {};
    if (is_alike) return {stored};
    if (!is_integer(*stored)) return {multiplied, stored};
    return {multiplied, stored, weights.group, weights.zero_points};
  }

  void pick(const std::string& pattern, const MatrixType& type) {
    if (rules_.types.empty() || rules_.types.back() != type) rules_.types.push_back(type);
    rules_.picked.add(pattern, rules_.types.size() - 1, model_);
  }

  void read_method(const std::string& method) {
    const bool names_cache =
        settings_.has("kv_cache_quant_algo") || settings_.has("kv_cache_scheme");
    if (method == "fp8" || method == "fbgemm_fp8") {
      read_fp8();
    } else if (method == "w4afp8") {  // SGLang's, for DeepSeek
      rules_.usual = {DataType::fp8_block};
      rules_.experts = {DataType::fp8, DataType::int4, group_in(settings_, kUsualGroup)};
    } else if (method == "mxfp4" || method == "gpt_oss_mxfp4") {
      rules_.experts = kWeightOnlyMxfp4;
    } else if (method == "mxfp8") {
      rules_.usual = {DataType::mxfp8};
    } else if (contains(Names{"awq", "gptq", "auto-round", "auto_round", "intel/auto-round"},
                        method)) {
      read_integers(method == "awq");
    } else if (method == "quark") {
      read_quark();
    } else if (method != "modelopt" &&
               !(names_cache && (method.empty() || method == "compressed-tensors"))) {
      unmodelled(method.empty() ? "unnamed" : method);
    }
  }

  void read_fp8() {
    const Counts block = settings_.counts({"weight_block_size"});
    const Count side = format_of(DataType::fp8_block).scale_block;
    const bool is_microscaled = block == Counts{1, format_of(DataType::mxfp8).scale_block};
    rules_.usual = {block.empty()    ? DataType::fp8
                    : is_microscaled ? DataType::mxfp8
                                     : DataType::fp8_block};
    if (!block.empty() && !is_microscaled && block != Counts{side, side}) {
      model_.warnings.push_back(fmt::format("weight_block_size {} is taken as [{},{}]",
                                            settings_.quoted("weight_block_size"), side, side));
    }
  }

  MatrixType modelopt_type(const Config& settings, const std::string& algorithm) {
    const auto is = [&](const Names& starts) {
      return std::ranges::any_of(starts, [&](auto start) { return algorithm.starts_with(start); });
    };
    const auto has = [&](std::string_view part) {
      return algorithm.find(part) != std::string::npos;
    };
    if (algorithm.empty() || algorithm == "none") return {};
    if (is({"fp8"})) return {is({"fp8_pb", "fp8_block"}) ? DataType::fp8_block : DataType::fp8};
    if (is({"nvfp4"})) return {DataType::nvfp4};
    if (is({"mxfp4", "mxfp8"})) return {has("4") ? DataType::mxfp4 : DataType::mxfp8};
    if (is({"w8a8", "int8"})) return {DataType::int8};
    if (!is({"w4a16", "w4a8", "w8a16", "int4"})) return unmodelled(algorithm);
    const DataType inputs = !is({"w4a8"})  ? DataType::bf16
                            : has("mxfp8") ? DataType::mxfp8
                                           : DataType::fp8;
    if (has("fp4")) return {inputs, has("nvfp4") ? DataType::nvfp4 : DataType::mxfp4};
    const bool has_groups = has("awq") || has("gptq");
    return {inputs, is({"w8"}) ? DataType::int8 : DataType::int4,
            group_in(settings, has_groups ? kUsualGroup : 0), settings.is_set("has_zero_point")};
  }

  void read_modelopt() {
    const std::string algorithm = settings_.word({"quant_algo"});
    if (algorithm != "mixed_precision") {
      rules_.usual = modelopt_type(settings_, algorithm);
      return;
    }
    const Config modules = settings_.child({"quantized_layers"}).value();
    for (const std::string& name : modules.keys()) {
      const Config own = modules.child({name}).value();
      pick(name, modelopt_type(own, own.word({"quant_algo"})));
    }
  }

  static Numbers compressed_numbers(const std::optional<Config>& arguments) {
    if (!arguments) return {};
    return {arguments->word({"type"}) == "float", arguments->count({"num_bits"}).value_or(8),
            group_in(*arguments, 0), arguments->word({"strategy"}) == "block",
            !arguments->flag({"symmetric"}).value_or(true)};
  }

  /// A module takes the group that names it before one that targets its class.
  void read_compressed_tensors() {
    const Config groups = settings_.child({"config_groups"}).value();
    for (const std::string& key : groups.keys()) {
      const Config group = groups.child({key}).value();
      const Numbers weights = compressed_numbers(group.child({"weights"}));
      const std::optional<Config> stated = group.child({"input_activations"});
      Numbers inputs = compressed_numbers(stated);
      if (stated && !stated->has("type")) inputs.is_float = weights.is_float;
      const MatrixType type = type_of(weights, inputs);
      const std::vector<std::string> targets = group.texts({"targets"});
      if (targets.empty()) rules_.usual = type;
      for (const std::string& target : targets) {
        if (target == "Linear") {
          rules_.usual = type;
        } else if (contains(Names{"FusedMoE", "RoutedExperts"}, target)) {
          rules_.experts = type;
        } else {
          pick(target, type);
        }
      }
    }
  }

  /// The keys of AWQ, GPTQ and AutoRound, over those of the whole checkpoint.
  static Numbers integer_numbers(const Config& settings, Numbers numbers) {
    numbers.bits = std::min(settings.count({"bits", "w_bit"}).value_or(numbers.bits), kWideBits);
    numbers.group = group_in(settings, numbers.group);
    numbers.zero_points = settings.flag({"zero_point"})
                              .value_or(!settings.flag({"sym"}).value_or(!numbers.zero_points));
    if (settings.has("data_type"))
      numbers.is_float = !settings.word({"data_type"}).starts_with("int");
    return numbers;
  }

  void read_integers(bool has_zero_points) {
    const Numbers weights =
        integer_numbers(settings_, {false, 4, kUsualGroup, false, has_zero_points});
    const Numbers inputs{weights.is_float,
                         std::min(settings_.count({"act_bits"}).value_or(kWideBits), kWideBits)};
    const auto own_type = [&](const Config& own) {
      const Numbers numbers = integer_numbers(own, weights);
      return numbers.bits == kWideBits ? MatrixType() : type_of(numbers, inputs);
    };
    rules_.usual = type_of(weights, inputs);
    if (settings_.is_set("lm_head")) rules_.head = rules_.usual;
    if (const std::optional<Config> rules = settings_.child({"dynamic"})) {
      for (const std::string& rule : rules->keys()) {
        const std::string pattern = "re:" + rule.substr(rule.find(':') == 1 ? 2 : 0);
        rule.starts_with("-:") ? rules_.excluded.add(pattern, 0, model_)
                               : pick(pattern, own_type(rules->child({rule}).value()));
      }
    }
    if (const std::optional<Config> rules = settings_.child({"extra_config"})) {
      for (const std::string& name : rules->keys()) {
        const bool is_expression = name.find_first_of("*\\[($") != std::string::npos;
        pick(is_expression ? "re:.*" + name : name, own_type(rules->child({name}).value()));
      }
    }
    const std::vector<std::string> only = settings_.nested_texts({"modules_in_block_to_quantize"});
    for (const std::string& name : only) pick(name, rules_.usual);
    if (!only.empty()) rules_.usual = {};
  }

  static Numbers quark_numbers(const Config& settings, std::string_view key) {
    if (settings.is_list(key)) return {.bits = 0};  // it is quantised in two stages
    const std::optional<Config> tensor = settings.child({key});
    const std::string type = tensor ? tensor->word({"dtype"}) : "";
    const std::size_t digits = type.find_first_of("123456789");
    if (digits == std::string::npos || type.ends_with("16")) return {};
    return {type.starts_with("fp"), type[digits] - '0', group_in(*tensor, 0),
            tensor->word({"qscheme"}) == "per_block", !tensor->flag({"symmetric"}).value_or(true)};
  }

  void read_quark() {
    const auto quark_type = [&](const Config& settings) {
      return type_of(quark_numbers(settings, "weight"), quark_numbers(settings, "input_tensors"));
    };
    const std::optional<Config> usual = settings_.child({"global_quant_config"});
    if (!usual) throw InputError("global_quant_config is missing", "quant_method");
    rules_.usual = quark_type(*usual);
    if (const std::optional<Config> modules = settings_.child({"layer_quant_config"})) {
      for (const std::string& glob : modules->keys())
        pick(glob, quark_type(modules->child({glob}).value()));
    }
  }

  const Config& settings_;
  Model& model_;
  TypeRules rules_;
};

}  // namespace

TypeRules read_type_rules(const Config& settings, Model& model) {
  return RuleReader(settings, model).read();
}

}  // namespace warpline::hugging_face
