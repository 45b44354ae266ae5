#include "hw/gpu_file.hpp"

#include <algorithm>

namespace warpline {

std::span<const EmbeddedFile> builtin_gpu_files();

const Shelf& gpu_shelf() {
  static const Shelf shelf("GPU", builtin_gpu_files());
  return shelf;
}

Value parse_gpu_setting(const FieldInfo& field, std::string_view text, const Value& current,
                        const GpuSpec& gpu) {
  if (field.rule.unit != Dimension::flop_per_cycle || dimension_of(text) != Dimension::flop_rate) {
    return parse_setting(field, text, current);
  }
  const double peak = parse_quantity(text, Dimension::flop_rate);
  return field.from_number(peak / (real(gpu.sm.count) * gpu.clock.datasheet), text);
}

void check_consistent(const GpuSpec& gpu) {
  if (gpu.tensor.instruction == MmaKind::tcgen05 && gpu.tmem.bandwidth == 0) {
    throw InputError("tmem.bandwidth must be above zero on a GPU with tcgen05, not '0'");
  }
}

GpuFile load_gpu(std::string_view reference) {
  std::vector<Layer> chain = gpu_shelf().load(reference);
  GpuFile gpu{.builtin = chain.back().builtin};
  for (Layer& layer : chain) {
    std::stable_partition(layer.entries.begin(), layer.entries.end(),
                          [](const Entry& entry) { return entry.key != kSetLast; });
    if (!layer.description.empty()) gpu.description = layer.description;
    for (const Entry& entry : layer.entries) {
      if (entry.key.starts_with("recipes.")) {
        gpu.recipe_entries.push_back(entry);
        continue;
      }
      at_place(entry.place, [&] {
        const auto& field = GpuSpec::schema().at(entry.key);
        const std::string text = entry.joined(kListSeparator);
        field.set(gpu.spec, parse_gpu_setting(field, text, field.get(gpu.spec), gpu.spec));
      });
      record(gpu.provenances, entry.key, entry.provenance);
    }
  }
  at_place(reference, [&] {
    check_complete(GpuSpec::schema(), gpu.spec);
    check_consistent(gpu.spec);
  });
  for (; !chain.empty() && gpu.builtin_ancestor.empty(); chain.pop_back()) {
    gpu.lineage.push_back(chain.back().name);
    if (chain.back().builtin) gpu.builtin_ancestor = chain.back().name;
  }
  return gpu;
}

}  // namespace warpline
