#include "studies/numerics/scores.hpp"

#include <filesystem>

#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "base/workers.hpp"
#include "models/tensor_core.hpp"
#include "workloads/catalogue.hpp"
#include "workloads/numerics/npy.hpp"

namespace warpline {
namespace {

constexpr Count kUsualSide = 4096;
/// The emulated GEMM folds each operand's rows into this many.
constexpr Count kSampleRows = 128;

std::vector<ProductRecipe> recipes_for(const std::vector<DataType>& wanted) {
  using enum DataType;
  std::vector<ProductRecipe> recipes;
  for (const DataType type :
       wanted.empty() ? std::vector{bf16, fp8, fp8_block, mxfp8, mxfp4, nvfp4} : wanted) {
    if (format_of(type).element_bytes > kHalfBytes)
      throw InputError(fmt::format(
          "dtype '{}' is not emulated; numerics takes types of 16 bits or fewer", name(type)));
    const std::string plain(name(type));
    recipes.push_back({plain, {type}, {type, format_of(type).weight_scale_rows > 1}});
    if (type != nvfp4 && (type != mxfp4 || wanted.empty())) continue;
    const Quantizer square{.type = type, .square_blocks = true};
    const Quantizer mixed{.type = type, .hadamard = true};
    recipes.insert(recipes.end(),
                   {{plain + "+2d", square, square},
                    {plain + "+hadamard", mixed, mixed},
                    {plain + "+stochastic", {.type = type, .stochastic = true}, {type}},
                    {plain + " forward", {type}, square},
                    {plain + " dgrad", {.type = type, .stochastic = true}, square},
                    {plain + " wgrad", {type, false, true, true}, mixed}});
  }
  return recipes;
}

std::optional<Distribution> distribution_named(std::string_view parameter,
                                               const std::string& text) {
  std::error_code ignored;
  if (is_path(text) || std::filesystem::exists(text, ignored)) return std::nullopt;
  const FieldInfo field{std::string(parameter), "", Kind::choice, {}, &choices_of(Distribution{})};
  return static_cast<Distribution>(std::get<Count>(field.parse(text)));
}

void agree(Count& side, std::string_view parameter, Count found, const std::string& file) {
  if (or_else(side, found) != found)
    throw InputError(fmt::format("{} is '{}', and {} has {}", parameter, side, file, found));
  side = found;
}

class NumericsScorer {
 public:
  NumericsScorer(const NumericsRequest& request, const Platform& platform)
      : request_(request),
        platform_(platform),
        result_{request.rows, request.columns, request.features} {}

  NumericsStudy run() {
    const std::vector<ProductRecipe> recipes = recipes_for(request_.dtype);
    load_operands();
    result_.scores.resize(recipes.size());
    Workers{usual_threads()}.run(recipes.size(),
                                 [&](std::size_t i) { result_.scores[i] = score(recipes[i]); });
    return std::move(result_);
  }

 private:
  /// A file fixes its operand's sizes. Random weights need only the rows that the emulated GEMM
  /// uses.
  void load_operands() {
    const auto seeded_tensor = distribution_named("tensor", request_.tensor);
    const auto seeded_weights = distribution_named("weights", request_.weights);
    const auto read = [&](const std::string& path, Count& rows, std::string_view rows_name) {
      Tensor tensor = read_npy(path);
      agree(rows, rows_name, tensor.rows, path);
      agree(result_.columns, "columns", tensor.columns, path);
      result_.nans += tensor.nans;
      result_.infinities += tensor.infinities;
      if (std::ranges::count(tensor.values, 0.0F) < std::ssize(tensor.values)) return tensor;
      throw InputError(
          fmt::format("{}: it has no finite value but zero ({} NaN, {} infinite), and so no signal",
                      path, tensor.nans, tensor.infinities));
    };
    if (!seeded_tensor) tensor_ = read(request_.tensor, result_.rows, "rows");
    if (!seeded_weights) weights_ = read(request_.weights, result_.features, "features");
    for (Count* side : {&result_.rows, &result_.columns, &result_.features})
      *side = or_else(*side, kUsualSide);
    const auto seeded = [&](Count rows, Distribution distribution, Count use) {
      return random_tensor(rows, result_.columns, distribution, request_.freedom, request_.seed,
                           use);
    };
    if (seeded_tensor) tensor_ = seeded(result_.rows, *seeded_tensor, 1);
    if (seeded_weights)
      weights_ = seeded(std::min(result_.features, kSampleRows), *seeded_weights, 2);
  }

  void add_cast(OperationGraph& graph, Count rows, const Quantizer& quantizer) const {
    if (!format_of(quantizer.type).quantized()) return;
    graph.push_back(
        {"cast",
         {Quantize{rows, result_.columns, quantizer.type, Orientation::rows,
                   quantizer.square_blocks, quantizer.hadamard, quantizer.stochastic}}});
  }

  [[nodiscard]] RecipeScore score(const ProductRecipe& recipe) const {
    const Emulated left = emulate(*tensor_, recipe.tensor, kSampleRows, request_.seed);
    const Emulated right = emulate(*weights_, recipe.weights, kSampleRows, request_.seed + 1);
    RecipeScore score{recipe, left.distortion, left.underflow, left.saturation,
                      product_distortion(left.sample, right.sample, sampled(*tensor_, kSampleRows),
                                         sampled(*weights_, kSampleRows))};
    if (!supports(platform_.gpu(), recipe.tensor.type)) return score;
    OperationGraph graph;
    add_cast(graph, result_.rows, recipe.tensor);
    add_cast(graph, result_.features, recipe.weights);
    graph.push_back({"gemm",
                     {Gemm{result_.rows, result_.features, result_.columns, recipe.tensor.type}, "",
                      "cublas"}});
    // Each is timed as a lone kernel on an idle GPU.
    Plan plan{.conditions = {}};
    for (const Node& node : graph) plan.segments.push_back({{node}});
    score.cost = schedule(plan, platform_);
    score.quantize_seconds = score.cost.categories[Category::quantize];
    score.gemm_seconds = score.cost.categories[Category::gemm];
    return score;
  }

  const NumericsRequest& request_;
  const Platform& platform_;
  NumericsStudy result_;
  std::optional<Tensor> tensor_;
  std::optional<Tensor> weights_;
};

}  // namespace

const Schema<NumericsRequest>& NumericsRequest::schema() {
  using N = NumericsRequest;
  constexpr Rule kSide = automatic(between(1, kMostTensorElements));
  static const auto schema =
      Schema<N>()
          .add("tensor", &N::tensor,
               "the activations or gradients: gaussian, heavy_tailed or a .npy file")
          .add("weights", &N::weights, "the weights: gaussian, heavy_tailed or a .npy file")
          .add("rows", &N::rows, "rows of the tensor (default a file's, or 4096)", kSide)
          .add("columns", &N::columns,
               "columns of both operands, along which the blocks run and the GEMM sums", kSide)
          .add("features", &N::features, "rows of the weights", kSide)
          .add("freedom", &N::freedom,
               "degrees of freedom of heavy_tailed's t distribution; fewer give heavier tails",
               between(1, 100))
          .add("seed", &N::seed, "seed of the tensors and of stochastic rounding", between(0, 9e15))
          .add("dtype", &N::dtype, "only these types of 16 bits or fewer, as mxfp4,nvfp4",
               automatic());
  return schema;
}

NumericsStudy study_numerics(const NumericsRequest& request, const Platform& platform) {
  return NumericsScorer(request, platform).run();
}

}  // namespace warpline
