#include "models/widening.hpp"

namespace warpline {
namespace {

/// A paired 16-bit subtraction or multiply takes one slot of the FMA pipe for two weights.
constexpr double kPairedSlot = 0.5;

constexpr bool is_half(DataType type) { return type == DataType::bf16 || type == DataType::fp16; }

/// The instructions that unpack one weight, without scaling, as counted in Marlin's and
/// TensorRT-LLM's sources. An integer is placed in the mantissa of a constant, which is then
/// subtracted.
Instructions unpack_to_half(DataType stored, DataType inputs) {
  const bool fp16 = inputs == DataType::fp16;
  if (stored == DataType::int4) {
    // For 8 weights, four LOP3. FP16's mantissa holds two nibbles, so it needs 1 shift, not 3.
    return {.fma = kPairedSlot, .alu = (fp16 ? 5.0 : 7.0) / 8};
  }
  if (stored == DataType::int8) {
    // For 4 weights, two PRMT. BF16's mantissa is too short for a byte, so it goes through FP32:
    // four PRMT, four subtractions, and two PRMT to pack (assumed).
    return fp16 ? Instructions{.fma = kPairedSlot, .alu = 2.0 / 4}
                : Instructions{.fma = 1, .alu = 6.0 / 4};
  }
  // For 4 weights, seven AND, shift and OR instructions move the signs and the other bits. The
  // exponent's bias is folded into the scale. Counted for MXFP4, and assumed for FP8.
  return {.alu = 7.0 / 4};
}

/// These counts are assumed. Two masks and a shift turn 8 weights into INT8. For FP8, PRMT reads
/// lookup tables that already include the scale.
Instructions unpack_to_byte(DataType inputs) {
  return {.alu = inputs == DataType::int8 ? 3.0 / 8 : 1};
}

}  // namespace

bool can_widen(DataType stored, DataType inputs) {
  if (!format_of(stored).quantized()) return false;
  if (is_half(inputs)) return true;
  if (inputs == DataType::int8) return stored == DataType::int4;
  return format_of(inputs).element_bytes == 1 &&
         (stored == DataType::int4 || stored == DataType::mxfp4);
}

bool multiplies_as_stored(DataType stored, DataType inputs, const TensorSpec& tensor) {
  return stored == inputs || (tensor.block_scales && stored == DataType::mxfp4 &&
                              (inputs == DataType::mxfp8 || inputs == DataType::fp8));
}

Instructions widening_instructions(const StoredWeights& weights, DataType inputs) {
  if (!is_half(inputs)) return unpack_to_byte(inputs);
  Instructions mix = unpack_to_half(weights.type, inputs);
  // A zero point is free: it joins the constant that is subtracted anyway.
  const bool has_groups =
      is_integer(weights.type) ? weights.group > 0 : format_of(weights.type).scale_block > 0;
  if (has_groups) mix.fma += kPairedSlot;
  return mix;
}

}  // namespace warpline
