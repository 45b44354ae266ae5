#include "workloads/kernels/gemm/tile_list.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

namespace warpline {
namespace {

GemmMapping mapping_of(const TileOption& option, const GemmMapping& request, DataType type,
                       Count largest_cluster) {
  const bool clusters = request.cluster_m + request.cluster_n == 0 &&
                        option.cluster_m * option.cluster_n <= largest_cluster;
  const auto depth = static_cast<Count>(real(option.depth) / format_of(type).element_bytes);
  return {.tile_m = or_else(request.tile_m, option.tile_m),
          .tile_n = or_else(request.tile_n, option.tile_n),
          .tile_k = or_else(request.tile_k, depth),
          .cluster_m = or_else(request.cluster_m, clusters ? option.cluster_m : 1),
          .cluster_n = or_else(request.cluster_n, clusters ? option.cluster_n : 1),
          .stages = or_else(request.stages, option.stages),
          .split_k = or_else(request.split_k, 1),
          .stream_k = request.stream_k};
}

TileList list_tiles(const GemmMapping& request, const GemmContext& context, Count m,
                    Count largest_cluster) {
  const Count n = context.shape.n;
  const auto in_range = [&](const TileOption& o) {
    return o.min_m <= m && m <= o.max_m && o.min_n <= n && n <= o.max_n;
  };
  const auto as_asked = [&](const TileOption& o) {
    return or_else(request.tile_m, o.tile_m) == o.tile_m &&
           or_else(request.tile_n, o.tile_n) == o.tile_n;
  };
  const auto has = [](const auto& types, DataType type) {
    return types.none() || types[static_cast<std::size_t>(type)];
  };
  const auto is_usable = [&](const TileOption& o) {
    const DataType type = context.shape.dtype;
    const bool on_cuda_cores = o.tile_m <= context.recipe.cuda_cores.max_rows;
    // A CUDA-core (GEMV) tile cannot serve a request for a larger tile_m, split-K, stream-K or
    // several stages.
    const bool suits = !on_cuda_cores || (request.tile_m <= o.tile_m && request.split_k <= 1 &&
                                          !request.stream_k && request.stages <= 1);
    return suits && has(o.types, type) &&
           has(o.weight_types, context.widened ? context.widened->type : type);
  };
  std::vector<GemmMapping> mappings;
  mappings.reserve(context.recipe.tiles.size());
  const auto take_all = [&](auto wanted) {
    for (const TileOption& option : context.recipe.tiles) {
      if (is_usable(option) && wanted(option))
        mappings.push_back(mapping_of(option, request, context.shape.dtype, largest_cluster));
    }
    return !mappings.empty();
  };
  // A tile that the user names takes its other settings from the library's kernel of that size.
  if (take_all([&](const TileOption& o) { return in_range(o) && as_asked(o); }) ||
      take_all(as_asked) || take_all(in_range) ||
      (request != GemmMapping{} && take_all([](const TileOption&) { return true; })))
    return TileList(std::move(mappings));
  throw InputError(
      fmt::format("impl '{}' has no tile for m '{}' and n '{}'", context.recipe.name, m, n));
}

}  // namespace

/// Cuts m or n into ranges, within each of which the same tiles apply.
class SizeRanges {
 public:
  SizeRanges(std::span<const TileOption> options, Count TileOption::*least,
             Count TileOption::*most) {
    for (const TileOption& option : options) {
      for (const Count end : {option.*least - 1, option.*most}) {
        if (end > 0 && real(end) < kMostElements && !contains(ends_, end)) ends_.push_back(end);
      }
    }
  }

  [[nodiscard]] std::size_t count() const { return ends_.size() + 1; }
  [[nodiscard]] std::size_t of(Count size) const {
    return as_size(std::ranges::count_if(ends_, [&](Count end) { return size > end; }));
  }

 private:
  std::vector<Count> ends_;
};

/// A recipe's lists for one type, when nothing is requested and the GPU can run every cluster.
struct TileTable {
  explicit TileTable(std::span<const TileOption> options)
      : m(options, &TileOption::min_m, &TileOption::max_m),
        n(options, &TileOption::min_n, &TileOption::max_n),
        lists(m.count() * n.count()) {
    for (const TileOption& option : options)
      largest_cluster = std::max(largest_cluster, option.cluster_m * option.cluster_n);
  }

  SizeRanges m;
  SizeRanges n;
  std::vector<Lazy<TileList>> lists;  ///< by the range of m, and then of n
  Count largest_cluster = 1;
};

TileList::TileList(std::vector<GemmMapping> mappings)
    : mappings_(std::move(mappings)), least_depth_(std::numeric_limits<double>::infinity()) {
  const auto column = [&](Count GemmMapping::*size) {
    std::vector<double> sizes(as_size(round_up(std::ssize(mappings_), kVectorWidth)), 1);
    std::ranges::transform(mappings_, sizes.begin(), real, size);
    return sizes;
  };
  m_ = column(&GemmMapping::tile_m);
  n_ = column(&GemmMapping::tile_n);
  k_ = column(&GemmMapping::tile_k);
  cluster_m_ = column(&GemmMapping::cluster_m);
  cluster_n_ = column(&GemmMapping::cluster_n);
  for (const GemmMapping& map : mappings_) {
    largest_area_ = std::max(largest_area_, real(map.tile_m * map.tile_n));
    least_depth_ = std::min(least_depth_, real(map.tile_k));
  }
}

void TileList::count_grouped_rows(const GemmShape& shape, bool of_clusters, double* rows) const {
  Count last_height = 0;  // counting is slow, and adjacent tiles often have the same height
  for (std::size_t i = 0; i < mappings_.size(); ++i) {
    const Count height = mappings_[i].tile_m * (of_clusters ? mappings_[i].cluster_m : 1);
    rows[i] = height == last_height ? rows[i - 1] : real(shape.row_tiles(height));
    last_height = height;
  }
  std::fill(rows + mappings_.size(), rows + padded_size(), 1);
}

const TileList& tiles_for(const GemmMapping& request, const GemmContext& context,
                          std::optional<TileList>& storage) {
  const GemmShape& shape = context.shape;
  const Count m = ceil_div(shape.rows, shape.products);
  const Count largest_cluster = std::min(context.machine.max_cluster, context.machine.sm_count);
  const auto make_list = [&] { return list_tiles(request, context, m, largest_cluster); };
  const TileTable& table = context.recipe.tables[static_cast<std::size_t>(shape.dtype)].get(
      [&] { return TileTable(context.recipe.tiles); });
  if (request != GemmMapping{} || context.widened || table.largest_cluster > largest_cluster)
    return storage.emplace(make_list());
  return table.lists[table.m.of(m) * table.n.count() + table.n.of(shape.n)].get(make_list);
}

}  // namespace warpline
