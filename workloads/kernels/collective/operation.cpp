#include "workloads/kernels/collective/operation.hpp"

#include <fmt/core.h>

#include "workloads/kernels/collective/tuner.hpp"

namespace warpline {
namespace {

constexpr auto kCollectiveOf = [](auto& item) -> auto& {
  return std::get<Collective>(item.problem);
};
constexpr Count kMostMeasuredGpus = 8;
/// vLLM and SGLang turn their own all-reduce off for more GPUs than this without NVLink.
constexpr Count kMostEngineGpusOnPcie = 2;

/// The least that any algorithm sends. With the switch's help an all-reduce sends each byte once.
Roofline roofline_of(const CollectiveContext& context) {
  const Topology& topology = context.topology;
  const double bytes = real(context.problem.bytes);
  const CollectiveKind kind = context.problem.kind;
  if (kind == CollectiveKind::all_to_all)
    return link_roofline(even_links(1, topology), bytes, context.gpu);
  const double passes = kind == CollectiveKind::all_reduce ? 2 : 1;
  const double within = passes * (1 - 1 / real(topology.local));
  return link_roofline(
      {.nvlink = context.gpu.nvlink.switch_share > 0 ? std::min(within, 1.0) : within,
       .network = passes * (1 - 1 / real(topology.domains)) / real(topology.local),
       .remote = passes * (1 - 1 / real(topology.gpus))},
      bytes, context.gpu);
}

const CollectiveRecipe& collective_recipe(const Case& item, const Platform& platform) {
  return platform.recipe_named<CollectiveRecipe>(item.impl.empty() ? "nccl" : item.impl);
}

void lower_collective_case(const Case& item, const Platform& platform, KernelChoice& choice,
                           Lowered& lowered) {
  Collective problem = kCollectiveOf(item);
  const bool is_free = problem.mapping == CollectiveMapping{};
  if (const auto* chosen = std::get_if<CollectiveMapping>(&choice)) problem.mapping = *chosen;
  require_given("a collective", {{"gpus", problem.gpus}, {"bytes", problem.bytes}});
  const CollectiveRecipe& recipe = collective_recipe(item, platform);
  if (problem.mapping.channels > platform.gpu().sm.count) {
    throw InputError(fmt::format("channels '{}' is more than sm.count, {}",
                                 problem.mapping.channels, platform.gpu().sm.count));
  }
  const CollectiveContext context{problem, recipe, platform.gpu()};
  CollectiveMapping mapping = choose_mapping(context, platform.machine());
  choice = mapping;
  add_collective_kernel(lowered.kernels, mapping, context);
  lowered.roofline = roofline_of(context);
  lowered.memory_bytes = 2 * real(problem.bytes);
  lowered.impl = recipe.name;
  lowered.regime = name(problem.kind);
  lowered.plain = recipe.builtin && is_free && problem.gpus > 1 &&
                  problem.gpus <= kMostMeasuredGpus && context.topology.domains == 1 &&
                  context.topology.link == Resource::nvlink;
  mapping.domain = context.topology.local;
  lowered.mapping = mapping;
  lowered.gpus = problem.gpus;
}

/// A path through a large domain can be slower than one through several smaller ones, so every
/// size down to the base GPU's is a rival.
std::vector<KernelChoice> collective_rivals(const Case& item, const Platform& platform,
                                            const KernelChoice& /*current*/, bool /*wide*/) {
  Collective problem = kCollectiveOf(item);
  const GpuSpec& gpu = platform.gpu();
  const Count least =
      layout_of(problem, platform.base() != nullptr ? platform.base()->spec : gpu).local;
  std::vector<KernelChoice> rivals;
  do {
    const CollectiveContext context{problem, collective_recipe(item, platform), gpu};
    for (const CollectiveMapping& mapping : offered_mappings(context)) rivals.emplace_back(mapping);
    problem.mapping.domain = context.topology.local - 1;
  } while (problem.mapping.domain > least);
  return rivals;
}

std::string describe_collective(const Case& item) {
  const Collective& problem = kCollectiveOf(item);
  return fmt::format("{} of {} over {}", name(problem.kind),
                     format_quantity(real(problem.bytes), Dimension::bytes, 4),
                     counted(problem.gpus, "GPU"));
}

std::string describe_collective_mapping(const Lowered& lowered, const Machine& /*machine*/) {
  const auto& mapping = std::get<CollectiveMapping>(lowered.mapping);
  return fmt::format("{}, protocol {}, {}", name(*mapping.algorithm), name(*mapping.protocol),
                     counted(mapping.channels, "channel"));
}

std::vector<std::string> collective_notes(const Case& item, const Lowered& lowered,
                                          const Platform& platform) {
  const Collective& problem = kCollectiveOf(item);
  const auto& mapping = std::get<CollectiveMapping>(lowered.mapping);
  std::vector<std::string> notes = topology_notes(problem.gpus * problem.stride, platform);
  if (mapping.domain < layout_of(problem, platform.gpu()).local) {
    notes.push_back(fmt::format(
        "It runs as if a domain had {}, with the network between those, which is faster here.",
        counted(mapping.domain, "GPU")));
  }
  if (mapping.algorithm == Algorithm::tree && mapping.domain > 2) {
    notes.push_back(fmt::format(
        "The tree passes through a domain's {} GPUs one after another, so a larger domain adds "
        "latency.",
        mapping.domain));
  }
  return notes;
}

}  // namespace

Case as_engine_runs(const Collective& problem, const Platform& platform) {
  Case library{problem};
  const Topology topology = topology_of(problem.gpus, platform.gpu(), problem.stride);
  if (problem.kind == CollectiveKind::all_to_all || topology.domains > 1 ||
      (topology.link == Resource::pcie && problem.gpus > kMostEngineGpusOnPcie))
    return library;
  Case own{problem, "", "low_latency"};
  return predict(own, platform).estimate.seconds < predict(library, platform).estimate.seconds
             ? own
             : library;
}

Operation collective_operation() {
  return {.name = "collective",
          .summary = "Predict an all-reduce, all-gather, reduce-scatter or all-to-all",
          .example = "--hw h100 --kind all_reduce --gpus 8 --bytes 64MiB",
          .blank = {Collective{}},
          .parameters =
              with_common_parameters(Schema<Case>().nest("", kCollectiveOf, Collective::schema())),
          .chosen = chosen_columns<CollectiveMapping>(),
          .prepare = prepare_impl<CollectiveRecipe>,
          .sizes =
              [](const Case& item) {
                const Collective& problem = kCollectiveOf(item);
                return Counts{static_cast<Count>(problem.kind), problem.gpus, problem.bytes};
              },
          .lower = lower_as_library<lower_collective_case>,
          .describe_problem = describe_collective,
          .describe_mapping = describe_collective_mapping,
          .notes = collective_notes,
          .category = always<Category::communication>,
          .tuner = {lower_collective_case, collective_rivals}};
}

}  // namespace warpline
