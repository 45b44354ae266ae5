#include "workloads/traced_choice.hpp"

namespace warpline {
namespace {

bool has_same_instructions(const Platform& platform, std::string_view gpu) {
  return !gpu_shelf().builtin_name(gpu).empty() &&
         shared_platform(gpu)->gpu().tensor.instruction == platform.gpu().tensor.instruction;
}

bool can_predict(const BoundCase& bound) {
  try {
    predict(bound);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void choose_again_if_needed(BoundCase& bound, std::string_view chosen_on,
                            const Overrides& overrides) {
  Case& item = bound.item;
  const Operation& operation = operation_of(item);
  // An attention library is the program's own choice, and stays wherever it runs.
  const bool is_attention = std::holds_alternative<Attention>(item.problem);
  if ((is_attention || has_same_instructions(*bound.platform, chosen_on)) && can_predict(bound))
    return;
  const auto is_flag = [&](std::string_view name) {
    return std::ranges::find(overrides.parameters, name, &Assignment::name) !=
           overrides.parameters.end();
  };
  if (!is_flag("impl") && is_attention) item.impl.clear();
  if (!is_flag("impl") && item.impl == "cublas_sm80") item.impl = "cublas";
  for (const std::string_view name : GemmMapping::schema().names()) {
    const Field<Case>* field = operation.parameters.find(name);
    if (field != nullptr && !is_flag(name)) field->set(item, field->get(operation.blank));
  }
}

}  // namespace warpline
