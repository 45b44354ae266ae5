#include "workloads/kernels/attention/softmax.hpp"

#include "models/memory.hpp"
#include "models/sm.hpp"

namespace warpline {
namespace {

// An emulated exponential (FlashAttention-4, softmax.py): a clamp and the exponent's shift and add
// on the ALU, and three additions and a cubic on the FMA pipe.
constexpr double kEmulationAlu = 2.5;
constexpr double kEmulationFma = 6;
constexpr double kTmemBytesPerInstruction = 128;  // of a thread, as tcgen05.ld.32x32b.x32 moves

}  // namespace

Demand through_smem(double bytes) {
  Demand work = demand_of({.other = bytes / kVectorBytes});
  work[Resource::smem] = bytes;
  return work;
}

Demand Softmax::arithmetic(double operations) const {
  return demand_of(recipe_.packed_math ? Instructions{.fma_pairs = operations / 2}
                                       : Instructions{.fma = operations});
}

Demand Softmax::through_tmem(double bytes) const {
  if (!plan_.in_tmem()) return {};
  Demand work = demand_of({.other = bytes / kTmemBytesPerInstruction});
  work[Resource::tmem] = bytes;
  return work;
}

Demand Softmax::fetch(double masked) const {
  return through_tmem(plan_.scores * kFloatBytes) +
         demand_of({.alu = plan_.scores * masked * recipe_.mask_instructions});
}

Demand Softmax::bookkeeping() const {
  return demand_of({.other = plan_.scores * recipe_.score_instructions});
}

Demand Softmax::row_maxima() const {
  return demand_of({.alu = plan_.scores / (recipe_.packed_math ? 2 : 1)});
}

Demand Softmax::exponentials() const {
  const double emulated = plan_.scores * plan_.variant.emulated_exp;
  return demand_of({.alu = emulated * kEmulationAlu, .sfu = plan_.scores - emulated}) +
         arithmetic(plan_.scores + emulated * kEmulationFma) + hand_over(plan_.variant.p_in);
}

Demand Softmax::per_score(double operations) const { return arithmetic(plan_.scores * operations); }

Demand Softmax::hand_over(Storage place) const {
  // One instruction rounds two scores; 8-bit pairs take another to be packed into a register.
  const Demand rounding =
      demand_of({.alu = plan_.scores * (element_bytes_ < kHalfBytes ? 0.75 : 0.5)});
  const double bytes = plan_.scores * element_bytes_;
  if (place == Storage::registers) return rounding;
  return rounding + (place == Storage::smem ? through_smem(bytes) : through_tmem(bytes));
}

Demand Softmax::rescale() const {
  return arithmetic(plan_.outputs) + through_tmem(2 * plan_.outputs * kFloatBytes);
}

Demand Softmax::drain() const {
  return through_tmem(plan_.outputs * kFloatBytes) + arithmetic(plan_.outputs) +
         demand_of({.alu = plan_.outputs / 2}) + through_smem(plan_.outputs * kHalfBytes);
}

Demand Softmax::spill(const L2Spec& l2) const {
  const double bytes = plan_.spilled_bytes;  // shared memory leaves L1 no room, so spills go to L2
  return demand_of({.other = 2 * bytes / kRegisterBytes}) + demand_of(writes(bytes, 0, l2)) +
         demand_of(Traffic{bytes, bytes, 0});
}

}  // namespace warpline
