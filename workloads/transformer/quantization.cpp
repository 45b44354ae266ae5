// Works out each matrix's type. Model::dtype and the `unquantized` lists then describe as many as
// they can, and the rest become per-layer types.
#include "workloads/transformer/quantization.hpp"

#include <fmt/core.h>

#include "workloads/transformer/hugging_face/schemes.hpp"

namespace warpline {
namespace hugging_face {
namespace {

/// One matrix of one layer. Its type is not given if it stays in 16 bits.
struct StoredMatrix {
  Count layer = 0;
  Matrix matrix = Matrix::qkv;
  MatrixType type;
};

/// "fp8", another name, or nothing.
std::string cache_scheme(const Config& settings) {
  if (settings.is_set("kv_cache_quant_config")) return "fp8";  // Quark has no other
  if (!settings.is_object("kv_cache_scheme"))
    return settings.word({"kv_cache_scheme", "kv_cache_quant_algo"});
  const Config scheme = settings.child({"kv_cache_scheme"}).value();
  return fmt::format("{}{}", scheme.word({"type"}) == "int" ? "int" : "fp",
                     scheme.count({"num_bits"}).value_or(0));
}

/// DeepSeek-V4 says "fp8", and gives its routed experts' type apart.
void read_expert_type(const Config& settings, const std::string& outside, TypeRules& rules) {
  const std::string inside = settings.word({"moe_quant_algo", "expert_dtype", "store_dtype"});
  const std::string& type = inside.empty() ? outside : inside;
  if (type.empty() || type == "fp8" || rules.usual.stored() != DataType::fp8_block) return;
  if (type == "nvfp4") {
    rules.experts = {DataType::nvfp4};
  } else if (type == "fp4" || type == "mxfp4") {
    rules.experts = {DataType::bf16, DataType::mxfp4};
  } else {
    rules.unmodelled = "experts in " + type;
  }
}

MatrixType type_by(const TypeRules& rules, const Module& module, Matrix matrix) {
  if (rules.excluded.find(module)) return {};
  if (const std::optional<std::size_t> place = rules.picked.find(module))
    return rules.types[*place];
  // Kimi-K3's list of exclusions omits these, but engines have weight-only MXFP4 for experts alone.
  if (matrix == Matrix::expert_latent && rules.usual.weight_dtype == DataType::mxfp4) return {};
  return matrix == Matrix::experts ? rules.experts.value_or(rules.usual) : rules.usual;
}

std::vector<StoredMatrix> stored_matrices(const TypeRules& rules,
                                          const std::vector<LayerSpec>& layers, Model& model) {
  std::vector<std::string> patterns = rules.excluded.texts();
  patterns.insert(patterns.end(), rules.picked.texts().begin(), rules.picked.texts().end());
  const ModuleNames names(model, patterns);
  std::vector<StoredMatrix> all;
  for (Count index = 0; index <= model.layers; ++index) {
    // A checkpoint without a draft layer names none, so one that is added is like the last layer.
    const Count named = model.draft_layers > 0 ? index : std::min(index, model.layers - 1);
    for (const Matrix matrix : kEvery<Matrix>) {
      const std::vector<Module> members = names.of(layers[as_size(index)], named, matrix);
      if (members.empty()) continue;
      const MatrixType type = type_by(rules, members.front(), matrix);
      all.push_back({index, matrix, type});
      if (members.size() == 1 || type_by(rules, members.back(), matrix) == type) continue;
      const std::string warning = fmt::format(
          "the matrices of {} differ in type, and all take that of the first", name(matrix));
      if (!contains(model.warnings, warning)) model.warnings.push_back(warning);
    }
  }
  return all;
}

MatrixType head_type_by(const TypeRules& rules) {
  for (const std::string name : {"lm_head", "language_model.lm_head"}) {
    if (rules.excluded.find(name)) return {};
    // A pattern that fits any name does not name the head.
    const std::optional<std::size_t> place = rules.picked.find(name);
    if (place && rules.picked.find(std::string("other")) != place) return rules.types[*place];
  }
  return rules.head;
}

/// The quantised type that most weights are stored in. Rough sizes are enough to tell.
std::optional<DataType> commonest_type(const std::vector<StoredMatrix>& matrices,
                                       const std::vector<LayerSpec>& layers, const Model& model) {
  Amounts<DataType> columns;
  for (const auto& [index, matrix, type] : matrices) {
    const LayerSpec& layer = layers[as_size(index)];
    if (!type.is_given() || index == model.layers) continue;
    columns[type.stored()] += matrix == Matrix::experts ? 3 * real(model.experts * layer.expert_ffn)
                              : part_of(matrix) == Part::ffn ? 1.5 * real(layer.ffn)
                                                             : real(model.hidden);
  }
  if (columns.sum() == 0) return std::nullopt;
  return *std::ranges::max_element(kEvery<DataType>, {},
                                   [&](DataType type) { return columns[type]; });
}

/// Lists the layers that are all in 16 bits, and the parts that mostly are in the other layers.
void list_unquantized(const std::vector<StoredMatrix>& matrices, Model& model) {
  std::map<Count, bool> is_quantised;
  for (const StoredMatrix& stored : matrices) {
    if (stored.layer < model.layers) is_quantised[stored.layer] |= stored.type.is_given();
  }
  for (const auto& [layer, has_any] : is_quantised) {
    if (!has_any) model.unquantized_layers.push_back(layer);
  }
  Amounts<Part> wide_lead;
  for (const StoredMatrix& stored : matrices) {
    if (is_quantised[stored.layer])
      wide_lead[part_of(stored.matrix)] += stored.type.is_given() ? -1 : 1;
  }
  for (const Part part : kEvery<Part>) {
    if (wide_lead[part] > 0 || part == Part::head) model.unquantized.push_back(part);
  }
}

void set_types(const TypeRules& rules, Model& model) {
  std::vector<LayerSpec> layers = model.layer_list();
  const std::vector<StoredMatrix> matrices = stored_matrices(rules, layers, model);
  const std::optional<DataType> commonest = commonest_type(matrices, layers, model);
  model.head_type = head_type_by(rules);
  if (!commonest) {
    model.warnings.emplace_back(
        "its quantisation picks no matrix of its layers, so they are 16-bit");
    return;
  }
  model.dtype = *commonest;
  list_unquantized(matrices, model);
  if (model.head_type.is_given()) std::erase(model.unquantized, Part::head);
  for (const auto& [index, matrix, type] : matrices) {
    const LayerKind kind{.unquantized = contains(model.unquantized_layers, index)};
    const MatrixType implied = matrix_type(model.type_of(part_of(matrix), kind), model.wide_type());
    const MatrixType own = type.is_given() ? type : MatrixType{model.wide_type()};
    if (own != implied) layers[as_size(index)].type_of(matrix) = own;
  }
  model.set_layers(std::move(layers));
}

}  // namespace
}  // namespace hugging_face

void read_cache_type(const Config& settings, Model& model) {
  const std::string cache =
      hugging_face::cache_scheme(settings.child({"quantization"}).value_or(settings));
  if (cache == "fp8") {
    model.kv_dtype = DataType::fp8;
  } else if (!cache.empty() && cache != "none") {
    model.warnings.push_back(
        fmt::format("a cache in '{}' is not modelled, and is taken as 16-bit", cache));
  }
}

void read_quantization(const Config& settings, const std::string& expert_dtype, Model& model) {
  read_cache_type(settings, model);
  const Config inner = settings.child({"quantization"}).value_or(settings);
  hugging_face::TypeRules rules = hugging_face::read_type_rules(inner, model);
  hugging_face::read_expert_type(inner, expert_dtype, rules);
  model.unmodelled_quantization = rules.unmodelled;
  const bool has_types = rules.usual.is_given() || rules.experts || !rules.picked.empty();
  if (has_types && rules.unmodelled.empty()) hugging_face::set_types(rules, model);
}

void read_quantization(const Config& settings, Model& model) {
  read_quantization(settings, "", model);
}

}  // namespace warpline
