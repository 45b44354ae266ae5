// PyTorch's operators that move elements about: cat, gathers, scatters, pooling and upsampling.
#include <cmath>

#include "validation/import/torch_operators.hpp"
#include "workloads/kernels/tensor/operands.hpp"

namespace warpline::torch {
namespace {

/// The trace has no types for a list of tensors, but the kernel's name gives the element size.
std::string_view concat_type(const Call& call) {
  if (call.runs("opaquetype<1") || call.runs("<bool")) return "int8";
  if (call.runs("opaquetype<4") || call.runs("<float") || call.runs("<int")) return "fp32";
  return call.runs("opaquetype<8") || call.runs("<long") || call.runs("<double") ? "int64" : "bf16";
}

Facts concat_case(const Call& call) {
  const std::vector<Counts>& parts = call.inputs.listed;
  if (parts.empty()) return {};
  Counts dims = *std::ranges::max_element(parts, {}, &Counts::size);
  if (dims.empty()) return {};
  const std::size_t axis = axis_at(call, 1, dims.size()).value_or(0);
  double joined = 0;
  for (const Counts& part : parts) joined += part.size() == dims.size() ? real(part[axis]) : 0;
  dims[axis] = rounded(std::min(joined, kMostElements));
  Facts facts = tensor_facts(call, "concat", dims, std::string(concat_type(call)));
  facts.push_back({"access", call.runs("_vectorized") ? "vectorized"
                             : call.runs("_contig")   ? "unrolled"
                                                      : "strided"});
  return facts;
}

/// The moved elements as {indexed rows, contiguous elements in each row}.
Counts rows_and_run(const Counts& dims, std::size_t axis) {
  const auto part = [](std::span<const Count> sides) {
    return rounded(std::min(product_of(sides), 2 * kMostElements));
  };
  return {part(std::span(dims).first(axis + 1)), part(std::span(dims).subspan(axis + 1))};
}

Facts moving_facts(const Call& call, bool gathers, const Counts& moved, const Tensor& table,
                   const Tensor& indices) {
  const std::string index_text = indices && !indices.type.empty() ? "+" + indices.sized() : "";
  Facts facts = gathers ? tensor_facts(call, "gather", moved, table.sized() + index_text)
                        : tensor_facts(call, "scatter", moved, std::string(table.type) + index_text,
                                       table.sized());
  const bool loops = call.runs("largeindex") || call.runs("smallindex");
  const bool adds =
      has_any(call.name, {"add", "reduce", "backward"}) || call.runs("indexing_backward");
  facts.push_back({"access", call.runs("vectorized_") ? "vectorized"
                             : loops                  ? "unrolled"
                                                      : "strided"});
  facts.push_back({"functor", adds ? "add" : "copy"});
  return facts;
}

/// The index tensor as it is stored: an expanded dim (stride 0) has size 1.
Tensor stored(Tensor indices) {
  for (std::size_t dim = 0; dim < indices.rank(); ++dim) {
    if (indices.strides[dim] == 0) indices.sizes[dim] = 1;
  }
  return indices;
}

/// index_select, index_add and index_copy move whole slices. gather and scatter move one element
/// for each index.
Facts along_axis_case(const Call& call) {
  const Tensor table = call.tensor(0);
  const Tensor indices = call.tensor(2);
  if (!indices) return {};
  const bool takes_slices = call.stem().starts_with("index");
  Counts dims = takes_slices ? table.sizes : indices.sizes;
  const std::size_t axis = axis_at(call, 1, dims.size()).value_or(0);
  if (takes_slices) dims[axis] = rounded(indices.elements());
  return moving_facts(call, has_any(call.name, {"select", "gather"}), rows_and_run(dims, axis),
                      table, stored(indices));
}

/// The trace leaves out the indices of `x[i]`, so the elements are counted from the grid.
Facts subscript_case(const Call& call) {
  constexpr double kCtaElements = 512;
  const Tensor table = call.tensor(0);
  const TracedKernel& kernel = *call.kernels.front();
  const bool gathers = call.stem() == "index";
  const Count run = table.rank() > 1 ? table.sizes.back() : 1;
  double elements = gathers ? 0 : call.tensor(2).elements();
  if (elements <= 1 && call.launches == 1 && kernel.ctas() > 0)
    elements =
        call.runs("vectorized_") ? real(kernel.grid[0]) * real(run) : kernel.ctas() * kCtaElements;
  if (elements < 1 || elements > kMostElements) return {};
  const Count moved_run = std::min(run, rounded(elements));
  return moving_facts(call, gathers, {ceil_div(rounded(elements), moved_run), moved_run}, table,
                      {});
}

Facts embedding_gradient_case(const Call& call) {
  const Tensor gradient = call.tensor(0);
  const Counts rows = call.counts(2);
  const Count width = gradient.sizes.back();
  const Count tokens = rounded(gradient.elements()) / width;
  const Tensor table{{rows.empty() ? tokens : rows.front(), width}, {}, gradient.type};
  return moving_facts(call, false, {tokens, width}, table, call.tensor(1));
}

/// nll_loss picks one element of each row, and sums them in a single CTA.
Facts loss_case(const Call& call) {
  const bool is_backward = has(call.name, "backward");
  const Tensor table = call.tensor(is_backward ? 1 : 0);
  const Tensor targets = call.tensor(is_backward ? 2 : 1);
  const TracedKernel& kernel = *call.kernels.front();
  if (!table || !targets) return {};
  Facts facts = moving_facts(call, !is_backward, {rounded(targets.elements()), 1}, table, targets);
  if (kernel.ctas() > 0 && kernel.threads > 0) {
    facts.push_back(fact("cta_threads", kernel.threads));
    facts.push_back(fact("cta_elements", rounded(std::ceil(targets.elements() / kernel.ctas()))));
  }
  return facts;
}

Facts stencil_facts(const Call& call, const Counts& dims, double taps,
                    std::string_view more_read = {}, std::string_view more_written = {}) {
  const Tensor input = call.tensor(0);
  Facts facts = tensor_facts(call, "stencil", dims, input.sized().append(more_read),
                             std::string(input.type).append(more_written));
  facts.push_back(fact("taps", rounded(std::clamp(taps, 1.0, kLargestSide))));
  return facts;
}

/// The input's dims, with these in place of the last ones.
Counts with_image(Counts dims, const Counts& image) {
  if (image.empty() || image.size() > dims.size()) return {};
  std::ranges::copy(image, dims.end() - std::ssize(image));
  return dims;
}

/// Max pooling also writes the indices of its maxima, and its backward pass reads them.
Facts pooling_case(const Call& call) {
  const Tensor input = call.tensor(0);
  const bool is_maximum = has(call.name, "max");
  if (has(call.name, "backward")) {
    const Tensor indices{input.sizes, {}, "int64"};
    return stencil_facts(call, call.tensor(1).sizes, 1, is_maximum ? "+" + indices.sized() : "");
  }
  const std::size_t rank = has(call.name, "3d") ? 3 : 2;
  const auto along = [&](std::size_t place, std::size_t dim, Count usual) {
    const Counts stated = call.counts(place);
    return stated.empty() ? usual : stated[std::min(dim, stated.size() - 1)];
  };
  if (input.rank() < rank || call.counts(1).empty()) return {};
  const bool is_adaptive = has(call.name, "adaptive");
  Counts image;
  double taps = 1;
  for (std::size_t dim = 0; dim < rank; ++dim) {
    const Count side = input.sizes[input.rank() - rank + dim];
    const Count stated =
        std::max<Count>(along(1, dim, 1), 1);  // the output's side, or the window's
    const Count stride = std::max<Count>(along(2, dim, stated), 1);
    image.push_back(is_adaptive ? stated : (side + 2 * along(3, dim, 0) - stated) / stride + 1);
    taps *= real(is_adaptive ? ceil_div(side, stated) : stated);
  }
  return stencil_facts(call, with_image(input.sizes, image), taps, "", is_maximum ? "+int64" : "");
}

Facts upsampling_case(const Call& call) {
  const Tensor input = call.tensor(0);
  const Counts image = call.counts(1);
  const double side = has(call.name, "cubic") ? 4 : has(call.name, "linear") ? 2 : 1;
  const double taps = std::pow(side, real(std::ssize(image)));
  if (!has(call.name, "backward")) return stencil_facts(call, with_image(input.sizes, image), taps);
  const Counts dims = call.counts(2);
  return stencil_facts(call, dims, taps * input.elements() / std::max(1.0, product_of(dims)));
}

/// The amounts are in pairs, from the last dim.
Facts padding_case(const Call& call) {
  Counts dims = call.tensor(0).sizes;
  const Counts amounts = call.counts(1);
  for (std::size_t i = 0; i < amounts.size() && i / 2 < dims.size(); ++i)
    dims[dims.size() - 1 - i / 2] += amounts[i];
  return stencil_facts(call, dims, 1);
}

/// FSDP packs gradients for a reduce-scatter, and unpacks what it has gathered.
Facts packing_case(const Call& call) {
  const std::vector<Tensor> tensors = call.tensors();
  if (tensors.empty()) return {};
  Facts facts =
      tensor_facts(call, "fused", tensors.front().sizes, std::string(tensors.front().type));
  facts.push_back({"functor", "copy"});
  return facts;
}

}  // namespace

Facts indexing_case(const Call& call) {
  const std::string_view stem = call.stem();
  if (stem == "cat") return concat_case(call);
  if (stem == "_chunk_cat" || stem == "split_with_sizes_copy") return packing_case(call);
  if (!call.tensor(0) || call.tensor(0).type.empty()) return {};
  if (contains(Names{"index_select", "index_add", "index_copy", "gather"}, stem) ||
      stem.starts_with("scatter"))
    return along_axis_case(call);
  if (stem == "index" || has(stem, "index_put")) return subscript_case(call);
  if (stem == "embedding_dense_backward") return embedding_gradient_case(call);
  if (stem.starts_with("nll_loss")) return loss_case(call);
  if (has_any(stem, {"pool2d", "pool3d"})) return pooling_case(call);
  if (has(stem, "upsample")) return upsampling_case(call);
  if (has_any(stem, {"reflection_pad", "replication_pad"})) return padding_case(call);
  if (contains(Names{"roll", "tril", "triu"}, stem))
    return stencil_facts(call, call.tensor(0).sizes, 1);
  return {};
}

}  // namespace warpline::torch
