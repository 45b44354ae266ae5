#include "workloads/kernels/attention/cta_plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/core.h>

#include "models/sm.hpp"
#include "workloads/kernels/attention/tiled_kernel.hpp"

namespace warpline {
namespace {

constexpr Count kWarpgroupWarps = kWarpgroupThreads / kWarpThreads;
constexpr Count kRegisterStep = 8;  // granularity of setmaxnreg and of the allocator
// Registers that a warp role needs besides its working ones, as in FlashAttention-3 and 4.
constexpr Count kAddressRegisters = 8;  // of a producer that copies, transposes or issues MMAs
constexpr Count kChunkRegisters = 32;   // of a thread that moves tensor memory's columns in chunks

void require(bool holds, std::string_view otherwise) {
  if (!holds) throw InputError(std::string(otherwise));
}

void check_structure(const AttentionVariant& variant, const GpuSpec& gpu) {
  const MmaKind kind = gpu.tensor.instruction;
  const bool tmem = variant.accumulators == Storage::tmem;
  const bool async = variant.async_mma;
  require(variant.accumulators != Storage::smem,
          "accumulators must be registers or tmem, not 'smem'");
  require(!async || kind != MmaKind::mma_sync,
          "async_mma is 'true', and this GPU has only mma.sync");
  require(!variant.tma || gpu.has_tma(), "tma is 'true', and this GPU has no such engine");
  require(!tmem || kind == MmaKind::tcgen05,
          "accumulators is 'tmem', and this GPU has no tensor memory");
  require(tmem || !async || kind == MmaKind::wgmma,
          "accumulators is 'registers', which on this GPU needs async_mma to be false");
  require(!tmem || (async && variant.producer),
          "accumulators is 'tmem', which needs async_mma, and a producer to issue it");
  require(tmem || variant.p_in != Storage::tmem,
          "p_in is 'tmem', which needs the accumulators there");
  require(!tmem || variant.p_in != Storage::registers,
          "p_in is 'registers', and tcgen05 reads only shared and tensor memory");
  require(tmem || !variant.correction_warps,
          "correction_warps is 'true', and they can reach only accumulators in tmem");
  require(variant.correction_warps || !variant.overlap_correction,
          "overlap_correction is 'true', which needs correction_warps");
  require(tmem || variant.early_p == 0, "early_p is above 0, which needs the accumulators in tmem");
  require(async || !variant.overlap_softmax, "overlap_softmax is 'true', which needs async_mma");
  require(variant.cta_group == 1 || variant.tma, "cta_group is '2', which needs tma");
  require(
      !variant.swap_operands || variant.p_in == Storage::smem,
      "swap_operands is 'true', which makes P the second operand, and so needs p_in to be smem");
}

class CtaPlanner {
 public:
  CtaPlanner(const AttentionVariant& variant, const AttentionContext& context)
      : shape_(context.shape),
        recipe_(context.recipe),
        gpu_(context.gpu),
        plan_{variant, variant.async_mma ? gpu_.tensor : sync_view(gpu_.tensor)},
        variant_(plan_.variant),
        tile_(real(variant.tile_m) * real(variant.tile_n)) {}

  AttentionPlan plan() {
    plan_.head_dim = round_up(shape_.head_dim, variant_.head_step);
    plan_.v_head_dim = round_up(shape_.v_head_dim, variant_.head_step);
    plan_.paired = plan_.in_tmem() && variant_.cta_group == 2;
    plan_.transposes_v =
        shape_.math_type() == DataType::fp8 && plan_.tensor.instruction == MmaKind::wgmma;
    place_warps();
    split_registers();
    fill_shared_memory();
    if (plan_.in_tmem()) fill_tensor_memory();
    return plan_;
  }

 private:
  [[noreturn]] void refuse(std::string_view what, double need, Count have,
                           std::string_view holder) const {
    throw InputError(fmt::format("tile_m '{}' by tile_n '{}' needs {:.0f} {}, and {} has {}",
                                 variant_.tile_m, variant_.tile_n, std::ceil(need), what, holder,
                                 have));
  }

  /// Divides the score tile among the warps, along the side that forms the MMA's rows.
  void place_warps() {
    const bool along_keys = shape_.backward() || variant_.swap_operands;
    const Count side = along_keys ? variant_.tile_n : variant_.tile_m;
    const Count unit = variant_.async_mma ? kWarpgroupWarps : 1;
    const Count blocks = ceil_div(side, plan_.tensor.shape_m);
    if (variant_.softmax_warps == 0) variant_.softmax_warps = blocks * unit;
    const Count warps = variant_.softmax_warps;
    if (warps % unit != 0) {
      throw InputError(fmt::format("softmax_warps must be whole warpgroups of 4, not '{}'", warps));
    }
    if (!shape_.backward() && blocks * unit % warps != 0 && warps % (blocks * unit) != 0) {
      throw InputError(
          fmt::format("softmax_warps '{}' cannot share the tile's {} rows evenly", warps, side));
    }
    // Tensor memory lets several threads share a row, and backward has no rows to keep together.
    const bool any_layout = plan_.in_tmem() || shape_.backward();
    plan_.score_warps = any_layout ? warps : std::min(warps, blocks * unit);
    plan_.groups = std::min(blocks, ceil_div(plan_.score_warps, kWarpgroupWarps));
    require(plan_.score_warps == warps || variant_.p_in == Storage::smem,
            "softmax_warps is more than the tile's rows can use; warps that share rows need p_in "
            "to be smem");
    require(variant_.softmax == SoftmaxSchedule::serial || variant_.producer,
            "softmax is 'ping_pong', which needs a producer: warps that load for each other run in "
            "step");
    // Ping-pong needs two groups.
    if (plan_.groups == 1) variant_.softmax = SoftmaxSchedule::serial;

    const double padding = any_layout ? 1 : real(blocks * plan_.tensor.shape_m) / real(side);
    plan_.scores = tile_ * padding;
    plan_.outputs = shape_.backward() ? real(variant_.tile_n * (plan_.head_dim + plan_.v_head_dim))
                    : along_keys      ? real(variant_.tile_m * plan_.v_head_dim *
                                             (variant_.async_mma ? plan_.groups : plan_.score_warps))
                                      : real(variant_.tile_m * plan_.v_head_dim) * padding;
  }

  /// Registers that a softmax thread cannot do without.
  [[nodiscard]] double tile_registers() const {
    const double scores = plan_.scores / real(plan_.score_warps * kWarpThreads);
    const double outputs = plan_.outputs / real(variant_.softmax_warps * kWarpThreads);
    if (shape_.backward()) return plan_.in_tmem() ? scores : 2 * scores + outputs;
    if (plan_.in_tmem()) return scores;
    const bool keeps_p = variant_.overlap_softmax && variant_.p_in == Storage::registers;
    return scores + outputs + (keeps_p ? scores * shape_.math_bytes() / kRegisterBytes : 0);
  }

  /// Sets a role's registers per thread to `need` if they are unset, and counts any shortfall as
  /// spilled. Returns the registers of all the role's threads.
  Count allot(Count& registers, double need, Count threads, std::string_view name) {
    if (threads == 0) return registers = 0;
    if (registers == 0) registers = round_up(static_cast<Count>(need), kRegisterStep);
    if (registers > gpu_.sm.thread_registers) {
      throw InputError(fmt::format("{} is '{}', and a thread may have {} registers", name,
                                   registers, gpu_.sm.thread_registers));
    }
    plan_.spilled_bytes += std::max(0.0, need - real(registers)) * real(threads) * kRegisterBytes;
    plan_.footprint.threads += threads;
    return round_up(registers, kRegisterStep) * threads;
  }

  void split_registers() {
    const Count working = recipe_.working_registers;
    const bool busy_producer = !variant_.tma || plan_.transposes_v || plan_.in_tmem();
    Count& total = plan_.footprint.registers;
    total +=
        allot(variant_.producer_registers, real(working + (busy_producer ? kAddressRegisters : 0)),
              variant_.producer ? kWarpgroupThreads : 0, "producer_registers");
    total += allot(variant_.correction_registers, real(working + kChunkRegisters),
                   variant_.correction_warps ? kWarpgroupThreads : 0, "correction_registers");

    const Count threads = variant_.softmax_warps * kWarpThreads;
    const double tiles = tile_registers();
    // An emulated exponential keeps its integer part while the polynomial is worked out.
    const double emulating =
        variant_.emulated_exp * plan_.scores / real(plan_.score_warps * kWarpThreads);
    const bool rescales = plan_.in_tmem() && !variant_.correction_warps;
    const double need = tiles + emulating +
                        real(working + shape_.dropout.registers + (rescales ? kChunkRegisters : 0));
    if (variant_.softmax_registers == 0) {
      const Count left = std::max<Count>(gpu_.sm.registers - total, 0) / threads;
      const Count wanted = round_up(static_cast<Count>(std::ceil(need)), kRegisterStep);
      variant_.softmax_registers =
          std::min({variant_.producer ? left : wanted, left / kRegisterStep * kRegisterStep,
                    gpu_.sm.thread_registers});
    }
    if (tiles > real(variant_.softmax_registers))
      refuse("registers for its tiles", tiles, variant_.softmax_registers, "a softmax thread");
    total += allot(variant_.softmax_registers, need, threads, "softmax_registers");
    if (total > gpu_.sm.registers) {
      throw InputError(
          fmt::format("softmax_registers '{}', correction_registers '{}' and producer_registers "
                      "'{}' come to {} "
                      "registers, and an SM has {}",
                      variant_.softmax_registers, variant_.correction_registers,
                      variant_.producer_registers, total, gpu_.sm.registers));
    }
    if (plan_.footprint.threads > gpu_.sm.max_threads)
      refuse("threads", real(plan_.footprint.threads), gpu_.sm.max_threads, "an SM");
  }

  /// Shared memory besides the stages. The output is staged where the inputs were.
  [[nodiscard]] double resident_bytes() const {
    const double element = shape_.math_bytes();
    const double p_bytes = variant_.p_in == Storage::smem ? plan_.scores * element : 0;
    if (!shape_.backward()) {
      const double transposed = plan_.transposes_v ? real(variant_.tile_n * plan_.v_head_dim) : 0;
      return real(variant_.tile_m * plan_.head_dim) * element + p_bytes + transposed;
    }
    const double dq_bytes = real(variant_.tile_m * plan_.head_dim) * kFloatBytes;
    return (plan_.outputs + plan_.scores) * element + p_bytes +
           (variant_.tma ? std::min(dq_bytes, kPieceBytes) : 0);
  }

  void fill_shared_memory() {
    const Count streamed = shape_.backward() ? variant_.tile_m : variant_.tile_n;
    const bool shares_v = shape_.latent() && !recipe_.reloads_mla_values;
    plan_.stage_bytes = real(streamed * (plan_.head_dim + (shares_v ? 0 : plan_.v_head_dim))) *
                        shape_.element_bytes() / (plan_.paired ? 2 : 1);
    const double resident = resident_bytes() + real(gpu_.smem.reserved);
    if (variant_.stages == 0) {  // as many pieces as fit, and at least two for double buffering
      const double piece = piece_bytes(plan_.stage_bytes);
      const double pieces = std::floor((real(gpu_.smem.size) - resident) / piece);
      variant_.stages = std::max(pieces, 2.0) * piece / plan_.stage_bytes;
    }
    const double bytes = resident + variant_.stages * plan_.stage_bytes;
    if (bytes > real(gpu_.smem.size) + 0.5) {
      refuse(fmt::format("bytes of shared memory with stages '{:.3g}'", variant_.stages), bytes,
             gpu_.smem.size, "an SM");
    }
    plan_.footprint.smem_bytes = rounded(bytes);
  }

  /// P and dS overwrite the scores that they come from, and dQ does too.
  void fill_tensor_memory() {
    const double buffers = shape_.backward() || variant_.overlap_softmax ? 2 : 1;
    const double bytes = (buffers * plan_.scores + plan_.outputs) * kFloatBytes;
    if (bytes > real(gpu_.tmem.size))
      refuse("bytes of tensor memory", bytes, gpu_.tmem.size, "an SM");
    const auto allocated = static_cast<Count>(std::bit_ceil(static_cast<std::uint64_t>(bytes)));
    plan_.footprint.tmem_bytes = std::min(allocated, gpu_.tmem.size);
  }

  const AttentionShape& shape_;
  const AttentionRecipe& recipe_;
  const GpuSpec& gpu_;
  AttentionPlan plan_;
  AttentionVariant& variant_;
  double tile_;
};

}  // namespace

AttentionPlan plan_attention(const AttentionVariant& variant, const AttentionContext& context) {
  check_structure(variant, context.gpu);
  return CtaPlanner(variant, context).plan();
}

}  // namespace warpline
