#include "hw/gpu_file.hpp"

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "hw/contradictions.hpp"

namespace warpline {

std::span<const EmbeddedFile> builtin_gpu_files();

namespace {

/// The names that drivers and other tools report, where they are not the file's.
constexpr auto kProducts = std::to_array<Alias>({
    {"gh200_96gb", "gh200"},
    {"gh200_120gb", "gh200"},  // 120 and 480 GB are the CPU's memory
    {"gh200_480gb", "gh200"},
    {"h20_96gb", "h20"},
    {"l40s_48gb", "l40s"},
    {"rtx_pro_6000_server", "rtx_pro_6000"},
    {"rtx_pro_6000_blackwell_server_edition", "rtx_pro_6000"},
});

constexpr auto kOtherProducts = std::to_array<std::string_view>(
    {"a10", "a10g", "a100x", "a1000", "b30", "gh200_hbm3e", "h20_hbm3e", "l40", "l40g", "rtx_4090d",
     "rtx_4090_d", "rtx_5090d", "rtx_5090_d", "rtx_pro_6000d"});

bool has_key(const Layer& layer, std::string_view key) {
  return std::ranges::find(layer.entries, key, &Entry::key) != layer.entries.end();
}

bool describes_real_gpu(const Layer& layer) {
  return layer.builtin || std::ranges::any_of(layer.entries, [](const Entry& entry) {
           return entry.provenance.status == Status::fitted ||
                  entry.provenance.status == Status::measured;
         });
}

void apply_layer(Layer& layer, GpuFile& gpu) {
  std::stable_partition(layer.entries.begin(), layer.entries.end(),
                        [](const Entry& entry) { return entry.key != kSetLast; });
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

/// Derives each shared rate's total from its per-SM rate, or the reverse. A total is exact for the
/// file that gives it, and scales with sm.count and clock.max in files that inherit from that one.
/// `total_known` is false until earlier files have given both of those; until then a total stays
/// fixed.
void settle_shared_rates(const Layer& layer, bool total_known, GpuFile& gpu) {
  if (sm_cycles_per_second(gpu.spec) == 0) return;
  for (const SharedRate& rate : kSharedRates) {
    const bool total_given = has_key(layer, rate.total_key) ||
                             (!total_known && gpu.provenances.contains(rate.total_key));
    (total_given ? rate.derive_sm_rate : rate.derive_total)(gpu.spec);
    if (total_given || has_key(layer, rate.sm_key))
      record_derived(gpu.provenances, rate, total_given);
  }
}

}  // namespace

const Shelf& gpu_shelf() {
  static const Shelf shelf("GPU", builtin_gpu_files(), {kProducts, kOtherProducts});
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

void record_derived(Provenances& provenances, const SharedRate& rate, bool total_given) {
  const Status status = provenances[std::string(total_given ? rate.total_key : rate.sm_key)].status;
  Provenance derived{
      .status = status,
      .source = total_given ? "from " + std::string(rate.total_key) : std::string(rate.derivation),
      .derived = true};
  // Only the rate for each SM keeps a fit range, so that a fit never moves both.
  if (total_given) return record(provenances, std::string(rate.sm_key), std::move(derived));
  provenances[std::string(rate.total_key)] = std::move(derived);
}

GpuFile load_gpu(std::string_view reference) {
  std::vector<Layer> chain = gpu_shelf().load(reference);
  GpuFile gpu{.builtin = chain.back().builtin};
  const Layer* parent = nullptr;
  for (Layer& layer : chain) {
    if (!layer.description.empty()) {
      gpu.description = layer.description;
    } else if (!layer.builtin && parent != nullptr) {
      gpu.description = "derived from " + parent->name;
    }
    parent = &layer;
    const bool total_known = sm_cycles_per_second(gpu.spec) > 0;
    apply_layer(layer, gpu);
    settle_shared_rates(layer, total_known, gpu);
    if (describes_real_gpu(layer)) gpu.base = gpu.spec;
  }
  if (gpu.spec.nvlink.bandwidth == 0)  // a GPU without NVLink need not give a domain
    gpu.spec.nvlink.domain = std::max<Count>(gpu.spec.nvlink.domain, 1);
  if (gpu.base &&
      (describes_real_gpu(chain.back()) || first_missing(GpuSpec::schema(), *gpu.base) != nullptr ||
       gpu.base->tensor.instruction != gpu.spec.tensor.instruction))
    gpu.base.reset();
  at_place(reference, [&] {
    check_complete(GpuSpec::schema(), gpu.spec);
    check_consistent(gpu.spec);
  });
  if (!gpu.builtin) InputLog::note_warnings(std::string(reference), warnings_about(gpu.spec));
  for (; !chain.empty() && gpu.builtin_ancestor.empty(); chain.pop_back()) {
    gpu.lineage.push_back(chain.back().name);
    if (chain.back().builtin) gpu.builtin_ancestor = chain.back().name;
  }
  return gpu;
}

}  // namespace warpline
