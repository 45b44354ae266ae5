// `warpline hw list` and `warpline hw show`.
#include <fmt/core.h>

#include "models/peaks.hpp"
#include "studies/commands.hpp"
#include "studies/options.hpp"

namespace warpline {
namespace {

Cell peak_tflops(const GpuSpec& gpu, DataType type) {
  const double peak = peak_flops(gpu, type);
  return peak > 0 ? Cell(Number{peak / kTera, 5}) : Cell();
}

Answer list_gpus(const Arguments& /*arguments*/, const Context& /*context*/) {
  Rows rows(
      words_of("name description sms clock_mhz bf16_tflops fp8_tflops fp4_tflops dram_gb "
               "dram_gb_per_s power_w"));
  for (const std::string_view name : gpu_shelf().names()) {
    const GpuFile file = load_gpu(name);
    const GpuSpec& gpu = file.spec;
    rows.add({name, file.description, gpu.sm.count, Number{gpu.clock.max / kMega},
              peak_tflops(gpu, DataType::bf16), peak_tflops(gpu, DataType::fp8),
              peak_tflops(gpu, DataType::nvfp4), Number{gpu.dram.size / kGiga},
              Number{gpu.dram.bandwidth / kGiga}, Number{gpu.power.limit}});
  }
  return {rows};
}

/// A row for each value. People get the unit in the value; scripts get it in a column of its own.
struct ValueRows {
  Rows for_people{{"key", "value", "status", "source"}};
  Rows for_scripts{{"key", "value", "unit", "status", "source", "meaning"}};

  void add(const FieldInfo& field, std::string_view key, const Value& value,
           std::string_view status, std::string_view source) {
    std::string text = field.format(value);
    for_people.add({key, text, status, source});
    if (!field.is_numeric())
      return for_scripts.add(
          {key, cell_of(field, value, text), Cell(), status, source, field.help});
    text = format_quantity(as_number(value), field.rule.unit, 12);
    const Names parts = split(text, ' ');
    for_scripts.add({key, Number{parse_quantity(parts[0], Dimension::none)},
                     parts.size() > 1 ? Cell(parts[1]) : Cell(), status, source, field.help});
  }
};

void add_peaks(ValueRows& rows, const GpuSpec& gpu) {
  const FieldInfo peak{"", "dense peak", Kind::quantity, {.unit = Dimension::flop_rate}};
  for (const DataType type : kEvery<DataType>) {
    if (peak_flops(gpu, type) == 0) continue;
    const double clock = type == DataType::fp32 ? gpu.clock.max : gpu.clock.datasheet;
    rows.add(peak, fmt::format("peak.{}", name(type)), peak_flops(gpu, type), "derived",
             fmt::format("dense, at {}", format_quantity(clock, Dimension::frequency)));
  }
}

Answer show_gpu(const Arguments& arguments, const Context& context) {
  Platform platform(arguments.all("gpu").front());
  apply_settings(platform, overrides_of(arguments));
  context.warn_of(check_hardware(platform));
  const bool recipes = arguments.flag("recipes");
  ValueRows rows;
  add_peaks(rows, platform.gpu());
  for (const Platform::Key& key : platform.keys()) {
    const Provenance* provenance = platform.provenance(key);
    if (key.owner > 0 && !recipes) continue;
    rows.add(*key.field, key.name, platform.get(key),
             provenance != nullptr ? name(provenance->status) : "default",
             provenance != nullptr ? provenance->source : "");
  }
  const std::string title = fmt::format("{}: {}{}", platform.name(), platform.file().description,
                                        platform.changes().empty() ? "" : ", with changed values");
  return {rows.for_scripts, [title, table = rows.for_people](const Rows&, Explanation& out) {
            out.title = out.heading = title;
            out.add("", table);
          }};
}

}  // namespace

Command hw_command() {
  const Command lister{"list", "The built-in GPUs", {"hw list"}, {}, list_gpus};
  Command shower{"show",
                 "A GPU's derived peaks, and every value with its status and source",
                 {"hw show b200", "hw show h100 --set sm.count=144 --format csv"}};
  add_hardware_options(shower);
  shower.options.front() = {"gpu", shower.options.front().help, "GPU", Arity::positional};
  shower.options.push_back({"recipes", "also the kernel recipes' constants", "", Arity::flag});
  shower.run = show_gpu;
  return {.name = "hw",
          .summary = "List GPUs, or show one",
          .examples = {"hw list", "hw show b200"},
          .children = {lister, shower},
          .has_page = false};
}

}  // namespace warpline
