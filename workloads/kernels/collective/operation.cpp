#include "workloads/kernels/collective/operation.hpp"

#include <fmt/core.h>

#include "workloads/kernels/collective/norm.hpp"
#include "workloads/kernels/collective/tuner.hpp"

namespace warpline {
namespace {

constexpr auto kCollectiveOf = [](auto& item) -> auto& {
  return std::get<Collective>(item.problem);
};
constexpr Count kMostMeasuredGpus = 8;
/// vLLM and SGLang turn their own all-reduce off for more GPUs than this without NVLink.
constexpr Count kMostEngineGpusOnPcie = 2;

/// The fewest bytes that any algorithm sends. With in-switch reduction, an all-reduce sends each
/// byte once.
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

const CollectiveRecipe& named_collective_recipe(const Case& item, const Platform& platform) {
  return platform.recipe_named<CollectiveRecipe>(item.impl.empty() ? "nccl" : item.impl);
}

/// An engine falls back to NCCL when the buffer is too large for the engine's own kernel.
bool is_left_to_nccl(const Collective& problem, const CollectiveRecipe& recipe) {
  return recipe.nccl_from > 0 && real(problem.bytes) >= recipe.nccl_from &&
         !problem.mapping.algorithm;
}

/// The recipe whose kernel runs.
const CollectiveRecipe& collective_recipe(const Case& item, const Platform& platform) {
  const CollectiveRecipe& named = named_collective_recipe(item, platform);
  return is_left_to_nccl(kCollectiveOf(item), named)
             ? platform.recipe_named<CollectiveRecipe>("nccl")
             : named;
}

/// Only the engines' own kernels can end with the norm.
bool fuses_norm(const CollectiveMapping& mapping) {
  return mapping.algorithm == Algorithm::one_shot || mapping.algorithm == Algorithm::two_shot;
}

void lower_collective_case(const Case& item, const Platform& platform, KernelChoice& choice,
                           Lowered& lowered) {
  Collective problem = kCollectiveOf(item);
  const bool is_free = problem.mapping == CollectiveMapping{};
  if (const auto* chosen = std::get_if<CollectiveMapping>(&choice)) problem.mapping = *chosen;
  require_given("a collective", {{"gpus", problem.gpus}, {"bytes", problem.bytes}});
  check_norm(problem);
  const CollectiveRecipe& named = named_collective_recipe(item, platform);
  const CollectiveRecipe& recipe = collective_recipe(item, platform);
  if (problem.mapping.channels > platform.gpu().sm.count) {
    throw InputError(fmt::format("channels '{}' is more than sm.count, {}",
                                 problem.mapping.channels, platform.gpu().sm.count));
  }
  const CollectiveContext context{problem, recipe, platform.gpu()};
  CollectiveMapping mapping = choose_mapping(context, platform.machine());
  choice = mapping;
  add_collective_kernel(lowered.kernels, mapping, context);
  const bool has_norm = problem.norm_width > 0;
  if (has_norm) {
    add_norm_kernel(lowered.kernels, problem, fuses_norm(mapping),
                    platform.recipe_named<ElementwiseRecipe>("fused"), platform.gpu());
  }
  lowered.roofline = roofline_of(context);
  lowered.memory_bytes = (has_norm ? 4 : 2) * real(problem.bytes);
  lowered.impl = named.name;
  lowered.regime = name(problem.kind);
  lowered.plain = named.builtin && is_free && !has_norm && problem.gpus > 1 &&
                  problem.gpus <= kMostMeasuredGpus && context.topology.domains == 1 &&
                  context.topology.link == Resource::nvlink;
  mapping.domain = context.topology.local;
  lowered.mapping = mapping;
  lowered.gpus = problem.gpus;
}

/// Candidates for retuning. One large domain can be slower than several smaller ones, so every
/// domain size down to the unchanged GPU's is tried.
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
  return fmt::format("{} of {} over {}{}", name(problem.kind),
                     format_quantity(real(problem.bytes), Dimension::bytes, 4),
                     counted(problem.gpus, "GPU"),
                     problem.norm_width > 0 ? ", with residual and norm" : "");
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
  if (const auto& named = named_collective_recipe(item, platform);
      is_left_to_nccl(problem, named)) {
    notes.push_back(fmt::format("From {} up, an engine on this GPU calls NCCL.",
                                format_quantity(named.nccl_from, Dimension::bytes, 4)));
  }
  if (problem.norm_width > 0) {
    notes.push_back(fmt::format(
        "The residual and the norm {}. No measurement backs their time.",
        fuses_norm(mapping) ? "are fused into the all-reduce" : "are a kernel of their own"));
  }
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
