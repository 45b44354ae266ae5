#include "workloads/kernels/tensor/recipe.hpp"

namespace warpline {

const Schema<TensorRecipe>& TensorRecipe::schema() {
  using R = TensorRecipe;
  constexpr Rule kInstructions = between(0, 1e4);
  static const auto schema = [&] {
    auto fields =
        Schema<R>()
            .add("threads", &R::threads, "threads in a CTA of an elementwise kernel",
                 between(32, 1024))
            .add("vector", &R::vector, "elements for each thread of a vectorised kernel",
                 between(1, 1024))
            .add("thread_instructions", &R::thread_instructions,
                 "instructions to start and end a thread", kInstructions)
            .add("access_instructions", &R::access_instructions,
                 "instructions to address, move and convert one element", kInstructions)
            .add("cast_instructions", &R::cast_instructions,
                 "more, where the element's type is found at run time", kInstructions)
            .add("stride_instructions", &R::stride_instructions,
                 "instructions to divide an index by one dim, with a prepared divisor",
                 kInstructions)
            .add("division_instructions", &R::division_instructions,
                 "the same, with a plain division", kInstructions)
            .add("instruction_delay", &R::instruction_delay,
                 "delay between two instructions of a warp", kCycles)
            .add("cta_delay", &R::cta_delay,
                 "delay from a CTA's last store to the next one's start", kCycles)
            .add("reduction", &R::reduction, "delay of a sum over a CTA", kCycles)
            .add("load_ratio", &R::load_ratio,
                 "a CTA's wait for its loads, relative to one load on an idle GPU", between(1, 10));
    for (const Functor functor : kEvery<Functor>) {
      fields.add({{"instructions." + std::string(warpline::name(functor)),
                   "instructions for an element", Kind::quantity, kInstructions},
                  [functor](R& recipe, const Value& value) {
                    recipe.instructions[functor] = as_number(value);
                  },
                  [functor](const R& recipe) { return Value(recipe.instructions[functor]); }});
    }
    return fields;
  }();
  return schema;
}

}  // namespace warpline
