#include "workloads/kernels/gemm/problem.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "workloads/kernels/gemm/epilogue.hpp"

namespace warpline {
namespace {

/// Rows in one batch, and the groups that have some.
std::pair<Count, Count> rows_and_groups(const Gemm& gemm) {
  if (gemm.group_m.empty()) return {gemm.m, std::min(gemm.m, gemm.groups)};
  const Count rows = std::accumulate(gemm.group_m.begin(), gemm.group_m.end(), Count{0});
  const Count listed = std::ssize(gemm.group_m);
  if (rows == 0) throw InputError("group_m must give some group a row, and all are '0'");
  if (gemm.m != 0 && gemm.m != rows) {
    throw InputError(fmt::format("m is '{}', and group_m adds up to {}", gemm.m, rows));
  }
  if (gemm.groups != 1 && gemm.groups != listed) {
    throw InputError(fmt::format("groups is '{}', and group_m lists {}", gemm.groups, listed));
  }
  return {rows, listed - std::ranges::count(gemm.group_m, 0)};
}

}  // namespace

const Schema<GemmMapping>& GemmMapping::schema() {
  constexpr Rule kTile = automatic(between(1, 4096));
  constexpr Rule kFew = automatic(between(1, 64));
  static const auto schema =
      Schema<GemmMapping>()
          .add("tile_m", &GemmMapping::tile_m, "rows of one CTA's tile", kTile)
          .add("tile_n", &GemmMapping::tile_n, "columns of one CTA's tile", kTile)
          .add("tile_k", &GemmMapping::tile_k, "depth of one pipeline stage", kTile)
          .add("cluster_m", &GemmMapping::cluster_m, "CTAs of a cluster along m", kFew)
          .add("cluster_n", &GemmMapping::cluster_n, "CTAs of a cluster along n", kFew)
          .add("stages", &GemmMapping::stages, "pipeline stages in shared memory", kFew)
          .add("split_k", &GemmMapping::split_k, "parts of k, summed by a second kernel",
               automatic(between(1, 1024)));
  return schema;
}

const Choices& choices_of(GemmLayout /*tag*/) {
  static const Choices choices{{"nt", "nn", "tn"}};
  return choices;
}

const Choices& choices_of(GemmEpilogue /*tag*/) {
  static const Choices choices{
      {"none", "bias", "relu", "gelu", "bias_relu", "bias_gelu", "swiglu", "cast"}};
  return choices;
}

const Schema<Gemm>& Gemm::schema() {
  static const auto schema =
      Schema<Gemm>()
          .add("dtype", &Gemm::dtype,
               "type of A and of the products; of W too, unless weight_dtype is given")
          .add("m", &Gemm::m, "rows of A and C (tokens), over all groups", required(kLength))
          .add("n", &Gemm::n, "columns of C (output features)", required(kLength))
          .add("k", &Gemm::k, "depth of the sum (input features)", required(kLength))
          .add("quantize_input", &Gemm::quantize_input, "first cast A from bf16 to dtype")
          .add("packed_scales", &Gemm::packed_scales,
               "the weight scales were laid out ahead, as an engine does at load")
          .add("accumulate", &Gemm::accumulate, "add to an FP32 C, as for a weight gradient")
          .add("batch", &Gemm::batch, "equal GEMMs, each with its own A and W", kLength)
          .add("groups", &Gemm::groups, "weight matrices that share the m rows evenly", kLength)
          .add("group_m", &Gemm::group_m, "each group's rows, as in 512+40+7, in place of m",
               automatic(between(0, kLargestSide)))
          .nest("", &Gemm::mapping, GemmMapping::schema())
          .add("layout", &Gemm::layout,
               "nt for a forward pass, nn for its input's gradient, tn for its weights'")
          .add("epilogue", &Gemm::epilogue, "what is done to the sums before they are stored")
          .add("weight_dtype", &Gemm::weight_dtype, "how the weights are stored (default dtype)",
               {.optional = true})
          .add("weight_group", &Gemm::weight_group,
               "integer weights along k that share a scale (default a whole row)",
               automatic(kLength))
          .add("zero_points", &Gemm::zero_points, "each such group has a zero point too, as in AWQ")
          .add("alignment", &Gemm::alignment,
               "elements to which all rows are padded or aligned, as in CUTLASS's align8 (default "
               "packed rows)",
               automatic(between(1, 4096)))
          .nest("", &Gemm::mapping,
                Schema<GemmMapping>().add("stream_k", &GemmMapping::stream_k,
                                          "share all tiles' steps along k evenly among the SMs"));
  return schema;
}

GemmShape::GemmShape(const Gemm& gemm) : n(gemm.n), k(gemm.k), dtype(gemm.dtype), gemm_(&gemm) {
  const auto [batch_rows, groups] = rows_and_groups(gemm);
  if (std::min({batch_rows, n, k}) <= 0)
    require_given("a gemm", {{"m", batch_rows}, {"n", n}, {"k", k}});
  const double largest = real(gemm.batch) * std::max(real(batch_rows) * real(std::max(n, k)),
                                                     real(groups) * real(n) * real(k));
  if (largest > kMostElements) {
    throw InputError(fmt::format(
        "m '{}', n '{}', k '{}' and batch '{}' overflow: a matrix may have 2^48 elements at most",
        batch_rows, n, k, gemm.batch));
  }
  products = gemm.batch * groups;
  rows = gemm.batch * batch_rows;
}

Count GemmShape::grouped_row_tiles(Count tile_m) const {
  Count tiles = 0;
  for (const Count group_rows : gemm_->group_m) tiles += ceil_div(group_rows, tile_m);
  if (gemm_->group_m.empty()) {
    const Count each = gemm_->m / gemm_->groups;
    const Count larger = gemm_->m % gemm_->groups;
    tiles = larger * ceil_div(each + 1, tile_m) + (gemm_->groups - larger) * ceil_div(each, tile_m);
  }
  return gemm_->batch * tiles;
}

double GemmShape::input_bytes() const {
  const Format& format = format_of(dtype);
  const Count scale_rows = format.microscaled ? kScaleTileRows * row_tiles(kScaleTileRows) : rows;
  return real(rows) * real(k) * format.element_bytes + scale_bytes(format, scale_rows, k);
}

double GemmShape::weight_bytes() const {
  if (const auto stored = gemm_->weight_dtype; stored && stored != dtype) {
    return real(products) * real(n) *
           stored_row_bytes(*stored, k, gemm_->weight_group, gemm_->zero_points);
  }
  const Format& format = format_of(dtype);
  const double scales = scale_bytes(format, ceil_div(n, format.weight_scale_rows), k);
  return real(products) * (real(n) * real(k) * format.element_bytes + scales);
}

double GemmShape::result_bytes() const {
  return real(rows) * real(n) * stored_bytes_per_sum(gemm_->epilogue, dtype);
}

}  // namespace warpline
