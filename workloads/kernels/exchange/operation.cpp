#include <fmt/core.h>

#include "workloads/catalogue.hpp"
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

void lower_exchange_case(const Case& item, const Platform& platform, Lowered& lowered) {
  const Exchange& problem = kExchangeOf(item);
  check(problem);
  const auto& recipe =
      platform.recipe_named<ExchangeRecipe>(item.impl.empty() ? "deepep_ll" : item.impl);
  const Topology topology = topology_of(problem.gpus, platform.gpu());
  const double pairs = real(problem.tokens) * real(problem.topk);
  const bool random = problem.traffic.empty();
  const LinkLoad links =
      random ? random_links(pairs, topology) : busiest_links(problem.traffic, topology);
  add_exchange_kernel(lowered.kernels, problem, links, recipe, platform.gpu());
  const LinkLoad least = random ? even_links(pairs, topology) : links;
  const double message = problem.message_bytes();
  lowered.roofline = link_roofline(least, message, platform.gpu());
  lowered.memory_bytes = (links.sent + links.received) * message;
  lowered.impl = recipe.name;
  lowered.gpus = problem.gpus;
  lowered.dtype = problem.dtype;
  lowered.regime = name(problem.phase);
  lowered.plain = recipe.builtin && random && problem.gpus > 1 && topology.link == Resource::nvlink;
}

std::string describe_exchange(const Case& item) {
  const Exchange& problem = kExchangeOf(item);
  return fmt::format("{} of {} x {} {} over {}, top {} of {}", name(problem.phase),
                     problem.traffic.empty() ? std::to_string(problem.tokens) : "given traffic",
                     problem.hidden, name(problem.dtype), counted(problem.gpus, "GPU"),
                     problem.topk, problem.experts);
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
          .notes =
              [](const Case& item, const Lowered&, const Platform& platform) {
                return topology_notes(kExchangeOf(item).gpus, platform);
              },
          .category = always<Category::communication>};
}

}  // namespace warpline
