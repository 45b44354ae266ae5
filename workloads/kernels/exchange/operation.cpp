#include <fmt/core.h>

#include "workloads/catalogue.hpp"
#include "workloads/kernels/exchange/copies.hpp"
#include "workloads/kernels/exchange/kernel.hpp"

namespace warpline {
namespace {

constexpr auto kExchangeOf = [](auto& item) -> auto& { return std::get<Exchange>(item.problem); };

void check(const Exchange& problem) {
  require_given("an exchange", {{"gpus", problem.gpus},
                                {"tokens", problem.traffic.empty() ? problem.tokens : 1},
                                {"hidden", problem.hidden},
                                {"topk", problem.topk},
                                {"experts", problem.experts}});
  if (problem.topk > problem.experts) {
    throw InputError(
        fmt::format("topk '{}' is more than experts, {}", problem.topk, problem.experts));
  }
  if (!problem.traffic.empty() && std::ssize(problem.traffic) != problem.gpus * problem.gpus) {
    throw InputError(fmt::format("traffic lists {}, and gpus '{}' need {}",
                                 counted(std::ssize(problem.traffic), "count"), problem.gpus,
                                 problem.gpus * problem.gpus));
  }
}

void check_groups(const Exchange& problem) {
  if (problem.groups == 0 && problem.topk_groups == 0) return;
  require_given("an exchange with a group limit",
                {{"expert_groups", problem.groups}, {"topk_groups", problem.topk_groups}});
  if (problem.topk_groups > problem.groups) {
    throw InputError(fmt::format("topk_groups '{}' is more than expert_groups, {}",
                                 problem.topk_groups, problem.groups),
                     "topk_groups");
  }
  if (problem.topk * problem.groups > problem.experts * problem.topk_groups) {
    throw InputError(
        fmt::format("topk '{}' is more than the {} experts in {} of {} groups", problem.topk,
                    problem.experts * problem.topk_groups / problem.groups, problem.topk_groups,
                    problem.groups),
        "topk");
  }
}

void check_can_run(const Exchange& problem, const ExchangeRecipe& recipe, const GpuSpec& gpu) {
  if (problem.sms > gpu.sm.count) {
    throw InputError(fmt::format("sms '{}' is more than sm.count, {}", problem.sms, gpu.sm.count),
                     "sms");
  }
  if (recipe.design == ExchangeDesign::channels && problem.sms % 2 != 0) {
    throw InputError(fmt::format("sms '{}' must be even: impl '{}' takes two for each channel",
                                 problem.sms, recipe.name),
                     "sms");
  }
  if (problem.hook && recipe.design != ExchangeDesign::per_expert) {
    throw InputError(
        fmt::format("impl '{}' has no hook: its SMs move the tokens themselves", recipe.name),
        "hook");
  }
  const Topology topology = topology_of(problem.gpus, gpu);
  if (recipe.design == ExchangeDesign::one_sided && topology.domains > 1) {
    throw InputError(
        fmt::format("impl '{}' needs all GPUs in one {}.domain, which has {}, and gpus is '{}'",
                    recipe.name, topology.link == Resource::nvlink ? "nvlink" : "pcie",
                    domain_link_spec(gpu).domain, problem.gpus),
        "gpus");
  }
}

const ExchangeRecipe& exchange_recipe(const Case& item, const Platform& platform) {
  return platform.recipe_named<ExchangeRecipe>(item.impl.empty() ? "deepep_ll" : item.impl);
}

std::size_t add_exchange_kernels(Kernels& kernels, const ExchangeContext& context) {
  switch (context.recipe.design) {
    case ExchangeDesign::channels:
      return add_channel_kernels(kernels, context);
    case ExchangeDesign::one_sided:
      return add_one_sided_kernels(kernels, context);
    default:
      return add_per_expert_kernels(kernels, context);
  }
}

/// What no measurement covers in this use of the library's kernels; empty if all of it is covered.
std::string_view unmeasured_use(const Exchange& problem, const ExchangeRecipe& recipe,
                                const Topology& topology) {
  if (recipe.design == ExchangeDesign::one_sided) return "the one-sided kernels";
  if (recipe.design == ExchangeDesign::per_expert) {
    if (problem.hook) return "the hook";
    return problem.sms > 0 ? "a limit on this kernel's SMs" : "";
  }
  if (topology.domains > 1) return "these kernels between domains";
  if (problem.end_to_end) return "the kernels around the exchange";
  return problem.groups > 0 ? "a group limit" : "";
}

void lower_exchange_case(const Case& item, const Platform& platform, Lowered& lowered) {
  const Exchange& problem = kExchangeOf(item);
  const GpuSpec& gpu = platform.gpu();
  const ExchangeRecipe& recipe = exchange_recipe(item, platform);
  check(problem);
  check_groups(problem);
  check_can_run(problem, recipe, gpu);
  const Topology topology = topology_of(problem.gpus, gpu);
  const double picks = real(problem.tokens) * real(problem.topk);
  const bool random = problem.traffic.empty();
  const bool per_expert = recipe.design == ExchangeDesign::per_expert;
  const LinkLoad pairs =
      random ? random_links(picks, topology) : busiest_links(problem.traffic, topology);
  const LinkLoad messages = per_expert ? pairs : busiest_copies(problem, topology);
  lowered.main =
      add_exchange_kernels(lowered.kernels, {problem, recipe, gpu, pairs, messages, topology});
  LinkLoad least = messages;
  if (random) least = per_expert ? even_links(picks, topology) : even_copies(problem, topology);
  const double message = problem.message_bytes();
  lowered.roofline = link_roofline(least, message, gpu);
  lowered.memory_bytes = (messages.sent + messages.received) * message;
  lowered.impl = recipe.name;
  lowered.gpus = problem.gpus;
  lowered.dtype = problem.dtype;
  lowered.regime = name(problem.phase);
  lowered.plain = recipe.builtin && random && problem.gpus > 1 &&
                  topology.link == Resource::nvlink &&
                  unmeasured_use(problem, recipe, topology).empty();
}

std::vector<std::string> exchange_notes(const Case& item, const Lowered& /*lowered*/,
                                        const Platform& platform) {
  const Exchange& problem = kExchangeOf(item);
  std::vector<std::string> notes = topology_notes(problem.gpus, platform);
  const std::string_view use = unmeasured_use(problem, exchange_recipe(item, platform),
                                              topology_of(problem.gpus, platform.gpu()));
  if (!use.empty()) notes.push_back(fmt::format("No measurement backs {}.", use));
  return notes;
}

std::string describe_exchange(const Case& item) {
  const Exchange& problem = kExchangeOf(item);
  return fmt::format("{} of {} x {} {} over {}, top {} of {}", name(problem.phase),
                     problem.traffic.empty() ? std::to_string(problem.tokens) : "given traffic",
                     problem.hidden, name(problem.dtype), counted(problem.gpus, "GPU"),
                     problem.topk, problem.experts);
}

/// With the hook, the main "kernel" may be the network adapter's work, which has no threads.
std::string describe_exchange_grid(const Lowered& lowered, const Machine& machine) {
  if (lowered.kernels[lowered.main].footprint.threads > 0) return describe_grid(lowered, machine);
  Lowered sending = lowered;
  sending.main = 0;
  return describe_grid(sending, machine) + "; none while the network works";
}

/// The gradient of a dispatch is a combine, and the gradient of a combine is a dispatch.
Gradient exchange_gradient(const Case& item, DataType /*wide*/) {
  Gradient result{item};
  ExchangePhase& phase = kExchangeOf(*result.input).phase;
  phase = phase == ExchangePhase::dispatch ? ExchangePhase::combine : ExchangePhase::dispatch;
  return result;
}

}  // namespace

Operation exchange_operation() {
  return {.name = "exchange",
          .summary = "Predict the dispatch of tokens to their experts' GPUs, or the combine",
          .example =
              "--hw h100 --phase dispatch --gpus 16 --tokens 128 --hidden 7168 --topk 8 "
              "--experts 256 --dtype fp8_block",
          .blank = {Exchange{}},
          .parameters =
              with_common_parameters(Schema<Case>().nest("", kExchangeOf, Exchange::schema())),
          .prepare = prepare_impl<ExchangeRecipe>,
          .sizes =
              [](const Case& item) {
                const Exchange& problem = kExchangeOf(item);
                return Counts{problem.gpus, problem.tokens, problem.hidden, problem.topk};
              },
          .lower = lower_exchange_case,
          .describe_problem = describe_exchange,
          .describe_mapping = describe_exchange_grid,
          .notes = exchange_notes,
          .category = always<Category::communication>,
          .gradient = exchange_gradient};
}

}  // namespace warpline
