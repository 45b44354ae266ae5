#include "workloads/kernels/rng/philox.hpp"

#include <fmt/core.h>

namespace warpline {

namespace {

constexpr double kCallBits = 128;
constexpr double kWordBits = 32;

}  // namespace

void Philox::check() const {
  if (bits == 8 || bits == 16 || bits == 32) return;
  throw InputError(fmt::format("bits must be 8, 16 or 32, not '{}'", bits));
}

const Schema<Philox>& Philox::schema() {
  static const auto schema =
      Schema<Philox>()
          .add("rounds", &Philox::rounds, "rounds of Philox4x32", between(1, 1000))
          .add("bits", &Philox::bits, "random bits spent on an element: 8, 16 or 32",
               between(1, 1000));
  return schema;
}

Instructions RngRecipe::generate(const Philox& philox) const {
  const double calls = real(philox.bits) / kCallBits;
  const double rounds = real(philox.rounds);
  return {.alu = calls * std::max(0.0, rounds * xors - hoisted_xors),
          .wide_imul = calls * std::max(0.0, rounds * multiplies - hoisted_multiplies)};
}

Instructions RngRecipe::draw(const Philox& philox) const {
  Instructions mix = generate(philox);
  mix.alu += (philox.bits == 8    ? extract_8
              : philox.bits == 16 ? extract_16
                                  : 0) +
             keep_instructions;
  return mix;
}

Instructions RngRecipe::mask(const Philox& philox) const {
  Instructions mix = draw(philox);
  mix.alu += pack_instructions + word_alu / kWordBits;
  mix.wide_imul += word_multiplies / kWordBits;
  mix.other += word_other / kWordBits;
  return mix;
}

const Schema<RngRecipe>& RngRecipe::schema() {
  using R = RngRecipe;
  constexpr Rule kInstructions = between(0, 1e4);
  static const auto schema =
      Schema<R>()
          .add("threads", &R::threads, "threads in a CTA", between(32, 1024))
          .add("thread_registers", &R::thread_registers, "registers of a thread", between(1, 1024))
          .add("words", &R::words, "32-bit words of the mask that a thread makes", between(1, 1e6))
          .add("tile", &R::tile, "side of the squares of scores that a mask skips or keeps whole",
               between(1, 4096))
          .add("multiplies", &R::multiplies, "32 x 32 to 64-bit multiplies in a round",
               kInstructions)
          .add("xors", &R::xors, "three-way XORs in a round", kInstructions)
          .add("hoisted_multiplies", &R::hoisted_multiplies,
               "multiplies per call that are hoisted out of the loop", kInstructions)
          .add("hoisted_xors", &R::hoisted_xors, "XORs hoisted per call", kInstructions)
          .add("keep_instructions", &R::keep_instructions,
               "instructions to keep or drop an element", kInstructions)
          .add("pack_instructions", &R::pack_instructions, "instructions to pack a mask bit",
               kInstructions)
          .add("extract_16", &R::extract_16, "instructions to extract a 16-bit sample",
               kInstructions)
          .add("extract_8", &R::extract_8, "instructions to extract an 8-bit sample", kInstructions)
          .add("word_multiplies", &R::word_multiplies, "multiplies per mask word", kInstructions)
          .add("word_alu", &R::word_alu, "ALU instructions per mask word", kInstructions)
          .add("word_other", &R::word_other, "store, branch and uniform instructions per mask word",
               kInstructions)
          .add("fused_registers", &R::fused_registers,
               "softmax thread's registers that fused dropout takes", between(0, 1024))
          .add("apply_instructions", &R::apply_instructions,
               "instructions to apply a stored mask bit to a score", kInstructions);
  return schema;
}

}  // namespace warpline
