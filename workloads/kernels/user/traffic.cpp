#include "workloads/kernels/user/traffic.hpp"

#include <cmath>

#include "models/sm.hpp"

namespace warpline {

KernelTraffic::KernelTraffic(const KernelDescription& description, const LaunchedGrid& grid,
                             const Calculator& values, const GpuSpec& gpu)
    : grid_(grid), values_(values), gpu_(gpu), ctas_(real(grid.ctas())) {
  constexpr std::size_t kUsualTransfers = 8;
  transfers_.reserve(kUsualTransfers);
  flows_.reserve(2 * description.tensors.size() + kUsualTransfers);
  for (const TensorFormulas& tensor : description.tensors) {
    for (const bool is_store : {false, true}) flows_.push_back({&tensor, is_store});
  }
}

void KernelTraffic::add(const Transfer& transfer) {
  const TransferFormulas& formulas = *transfer.formulas;
  const double bytes = transfer.bytes * transfer.trips;
  if (bytes == 0) return;
  if (!formulas.tensor)
    flows_.push_back({.is_store = formulas.is_store, .hit = values_.within(formulas.hit, 0, 1)});
  const std::size_t flow =
      formulas.tensor ? 2 * *formulas.tensor + (formulas.is_store ? 1 : 0) : flows_.size() - 1;
  flows_[flow].asked += bytes;
  transfers_.emplace_back(transfer, flow);
  if (formulas.is_store || bytes <= most_loaded_) return;
  most_loaded_ = bytes;
  loop_trips_ = transfer.trips;
}

double KernelTraffic::sharers_of(Sharing sharing) const {
  const std::array sharers{1.0, real(grid_.columns), real(grid_.rows),
                           real(grid_.rows * grid_.columns), ctas_};
  return sharers.at(static_cast<std::size_t>(sharing));
}

/// A CTA that asks for more than its panel reads the panel again, unless the tensor is tiled.
void KernelTraffic::measure(Flow& flow) const {
  flow.sharers = sharers_of(flow.sharing());
  flow.moved = flow.panel = flow.asked;
  if (flow.tensor != nullptr && flow.tensor->bytes.is_given()) {
    flow.panel = values_.within(flow.tensor->bytes, 0, kLargestAmount) * flow.sharers / ctas_;
    if (values_.holds(flow.tensor->tiled)) flow.moved = std::min(flow.asked, flow.panel);
  }
  flow.distinct = std::min(flow.panel / flow.sharers, flow.moved) * ctas_ * (1 - flow.hit);
}

/// One CTA's bytes of the tensors that are read with that sharing. Sharing::none also counts all
/// writes.
double KernelTraffic::panel_bytes(Sharing sharing) const {
  double bytes = 0;
  for (const Flow& flow : flows_) {
    if ((flow.is_store ? Sharing::none : flow.sharing()) == sharing)
      bytes += std::min(flow.panel, flow.moved);
  }
  return bytes;
}

/// CTAs start together and then walk apart at random, as a GEMM's do. `edge` counts the rows of
/// clusters that lie past a tensor's edge.
PanelGrid KernelTraffic::drifting(PanelGrid grid, double edge) const {
  constexpr double kStatedTrips = 64;  // `drift` is that of a loop this long
  grid.drift =
      grid_.drift * (1 + gpu_.l2.edge_cost * edge) *
      std::sqrt((ctas_ / real(grid_.wave) - 1) * kStatedTrips / std::max(loop_trips_, 1.0));
  return grid;
}

/// The grid is counted in clusters, which share their loads and so move together.
double KernelTraffic::reread_panels() const {
  const double tall = real(grid_.cluster_rows);
  const double wide = real(grid_.cluster_columns);
  PanelGrid grid{.rows = real(grid_.rows) / tall,
                 .columns = real(grid_.columns) / wide,
                 .row_bytes = panel_bytes(Sharing::row) * tall,
                 .column_bytes = panel_bytes(Sharing::column) * wide,
                 .tile_bytes = panel_bytes(Sharing::none) * tall * wide,
                 .band = grid_.band / tall,
                 .wave = std::max(1.0, real(grid_.wave) / (tall * wide))};
  if (grid.row_bytes + grid.column_bytes == 0) return 0;
  double past_edge = 0;
  for (const Flow& flow : flows_) {
    if (flow.sharing() == Sharing::row && flow.asked > 0)
      past_edge = std::max(past_edge, 1 - flow.moved / flow.asked);
  }
  grid = drifting(grid, grid.rows * past_edge);
  if (grid_.band == 0) {
    grid.band = grid.rows;
  } else if (grid_.rows >= grid_.columns) {  // a wave moves along the grid's shorter side
    std::swap(grid.rows, grid.columns);
    std::swap(grid.row_bytes, grid.column_bytes);
    grid.band = grid_.band / wide;
  }
  return real(grid_.batches) * reread_bytes(grid, gpu_.l2);
}

/// Data that a whole batch, or the whole grid, shares is modelled as the panel of one tall column
/// of tiles.
double KernelTraffic::reread_whole(Sharing sharing) const {
  const double sharers = sharers_of(sharing);
  const PanelGrid grid{.rows = sharers,
                       .columns = 1,
                       .column_bytes = panel_bytes(sharing),
                       .tile_bytes = panel_bytes(Sharing::none),
                       .band = sharers,
                       .wave = real(grid_.wave)};
  return grid.column_bytes == 0 ? 0 : ctas_ / sharers * reread_bytes(drifting(grid, 0), gpu_.l2);
}

/// Divides DRAM traffic among the reads with either sharing, in proportion to their bytes.
void KernelTraffic::spread(double bytes, Sharing one, Sharing other) {
  if (bytes <= 0) return;
  const double all = panel_bytes(one) + (other == one ? 0 : panel_bytes(other));
  for (Flow& flow : flows_) {
    if (!flow.is_store && (flow.sharing() == one || flow.sharing() == other))
      flow.dram += bytes * std::min(flow.panel, flow.moved) / all;
  }
}

void KernelTraffic::add_misses() {
  const double wave = real(grid_.wave);
  double wave_bytes = 0;  // that pass between a CTA's two reads of one byte
  for (const Flow& flow : flows_)
    wave_bytes += std::min(flow.distinct, wave * std::min(flow.panel, flow.moved));
  for (Flow& flow : flows_) {
    if (flow.asked == 0) continue;
    const bool is_warm = flow.tensor != nullptr && values_.holds(flow.tensor->warm);
    flow.first_miss = cold_ * (is_warm ? miss_ratio(operand_bytes(), gpu_.l2) : 1);
    const double again =
        std::max(0.0, flow.moved - flow.panel) * ctas_ / std::min(flow.sharers, wave);
    flow.dram = flow.distinct * flow.first_miss + again * miss_ratio(wave_bytes, gpu_.l2);
  }
  if (grid_.wave == grid_.ctas()) return;  // one wave moves as one
  spread(reread_panels(), Sharing::row, Sharing::column);
  for (const Sharing sharing : {Sharing::batch, Sharing::all})
    spread(reread_whole(sharing), sharing, sharing);
}

void KernelTraffic::charge(const Transfer& transfer, const Flow& flow) const {
  const TransferFormulas& formulas = *transfer.formulas;
  Demand& work = transfer.step->work;
  const double share = transfer.bytes / flow.asked;  // of the flow, in each trip
  const double strided = flow.tensor == nullptr ? 0 : values_.within(flow.tensor->strided, 0, 1);
  const double dram = flow.dram / ctas_ * (1 + (gpu_.dram.strided_cost - 1) * strided);
  const bool by_engine = formulas.via == Carrier::tma && gpu_.has_tma();
  const double split = values_.within(formulas.split, 1, real(gpu_.sm.max_cluster));
  const double own_bytes = transfer.bytes / split;
  if (!by_engine)
    work += demand_of({.other = own_bytes / values_.within(formulas.width, 1, kLargestAmount)});
  if (formulas.via != Carrier::registers)
    work[Resource::smem] += own_bytes * (formulas.is_store ? 1 : gpu_.smem.fill_share);
  if (formulas.is_store) {
    Traffic written = writes(flow.moved, 0, gpu_.l2);
    written.dram = dram;
    return add_traffic(work, written, share);
  }

  // One copy serves all of a cluster's CTAs that want the same bytes.
  const double cluster = real(grid_.cluster_rows * grid_.cluster_columns);
  const std::array in_cluster{1.0, real(grid_.cluster_columns), real(grid_.cluster_rows), cluster,
                              cluster};
  double served = by_engine ? in_cluster.at(static_cast<std::size_t>(flow.sharing())) : 1;
  if (formulas.multicast.is_given()) served = values_.within(formulas.multicast, 1, cluster);
  served = std::max(served, split);
  const double unshared = std::max(flow.moved / flow.sharers, flow.distinct / ctas_);
  const double edge = (flow.asked - flow.moved) * gpu_.l2.edge_cost;
  add_traffic(work,
              {.port = flow.moved / split,
               .l2 = after_coalescing(flow.moved / served, unshared, gpu_.l2) + edge / served,
               .dram = dram},
              share);
}

void KernelTraffic::charge(Count replay_copies) {
  for (Flow& flow : flows_) {
    if (flow.asked == 0) continue;
    measure(flow);
    (flow.is_store ? written_bytes_ : read_bytes_) += flow.distinct;
  }
  // The copies in a benchmark's CUDA graph each have their own inputs, but share one output buffer.
  const double own_bytes = read_bytes_ + written_bytes_ / real(std::max<Count>(replay_copies, 1));
  cold_ = own_bytes > 0 ? cold_share(own_bytes, replay_copies, gpu_.l2) : 0;
  add_misses();

  // A step asks for all of its loads at once, and waits for the slowest.
  double miss = -1;
  bool is_copied = false;
  for (std::size_t i = 0; i < transfers_.size(); ++i) {
    const Transfer& transfer = transfers_[i].first;
    const Flow& flow = flows_[transfers_[i].second];
    charge(transfer, flow);
    if (!flow.is_store) {
      const bool is_own = flow.sharers == 1 && flow.moved > 0;
      miss = std::max(miss, is_own ? flow.dram / (flow.moved * ctas_) : flow.first_miss);
      is_copied = is_copied || transfer.formulas->via != Carrier::registers;
    }
    if (i + 1 < transfers_.size() && transfers_[i + 1].first.step == transfer.step) continue;
    if (miss >= 0) transfer.step->chain += load_latency(std::min(miss, 1.0)) * transfer.waits;
    if (is_copied) transfer.step->chain[Wait::async_copy] += transfer.waits;
    miss = -1;
    is_copied = false;
  }
}

}  // namespace warpline
