#include "studies/models/model_study.hpp"

#include <mutex>

#include <fmt/core.h>

#include "models/interconnect.hpp"
#include "models/tensor_core.hpp"
#include "studies/wording.hpp"
#include "workloads/transformer/lower.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {

const Model& ModelCache::get(const std::string& reference) {
  std::shared_ptr<const Model>& model = models_[reference];
  if (model) return *model;
  if (!contains(model_shelf().names(), reference))
    return *(model = std::make_shared<const Model>(load_model(reference)));
  // A preset never changes, so a process loads it once.
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const Model>> presets;
  const std::scoped_lock lock(mutex);
  std::shared_ptr<const Model>& preset = presets[reference];
  if (!preset) preset = std::make_shared<const Model>(load_model(reference));
  return *(model = preset);
}

Sentences training_type_warnings(const Model& model, std::optional<DataType> dtype,
                                 const Platform& platform) {
  const std::optional<DataType> used = training_type(model, dtype, platform.gpu());
  if (used == dtype) return {};
  return {fmt::format(
      "{} is trained in {}, since {}; see --dtype", model.name, name(*used),
      supports(platform.gpu(), model.dtype) && !is_integer(model.dtype)
          ? fmt::format("its checkpoint has {} for weights alone", name(model.dtype))
          : fmt::format("{} cannot train in its {}", platform.name(), name(model.dtype)))};
}

Sentences warnings_of(const Model& model) {
  Sentences warnings = model.warnings;
  for (std::string& warning : warnings) warning.insert(0, model.name + ": ");
  return warnings;
}

std::string describe_gpus(Count gpus, const Platform& platform) {
  const Topology topology = topology_of(gpus, platform.gpu());
  const bool has_domains = topology.domains > 1 && topology.link != Resource::network;
  const std::string_view domains = topology.link == Resource::pcie ? "hosts" : "NVLink domains";
  return fmt::format("{} {}{}", gpus, file_label(platform.name()),
                     has_domains ? fmt::format(" in {} {}", topology.domains, domains) : "");
}

Cell cost_per_million_tokens(double price, Count gpus, double tokens_per_second) {
  constexpr double kSecondsInHour = 3600;
  if (price == 0) return {};
  return figure(price * real(gpus) / kSecondsInHour / tokens_per_second * kMega);
}

}  // namespace warpline
