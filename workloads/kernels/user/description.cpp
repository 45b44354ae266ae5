#include "workloads/kernels/user/description.hpp"

#include <cmath>
#include <filesystem>

#include <fmt/core.h>

#include "workloads/kernels/user/section.hpp"
#include "workloads/kernels/user/sizes.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostKernelEntries = 4096;
constexpr std::size_t kLongestKernelLine = 8192;

/// The TOML library recurses once for each part of a dotted key, so the lines' length is checked
/// first.
std::vector<Entry> kernel_entries(std::string_view text, const std::string& path) {
  if (text.size() > kLongestKernelFile) throw InputError(path + ": it is over the limit of 1 MiB");
  for (std::size_t number = 1; const std::string_view line : split(text, '\n')) {
    if (line.size() > kLongestKernelLine) {
      throw InputError(fmt::format(
          "{}, line {}: it has {} characters; a line may have {} at most, and an expression {}",
          path, number, line.size(), kLongestKernelLine, kLongestExpression));
    }
    ++number;
  }
  std::vector<Entry> entries = parse_document(text, path);
  if (entries.size() <= kMostKernelEntries) return entries;
  throw InputError(fmt::format("{}: a kernel may have {} values at most, and this has {}", path,
                               kMostKernelEntries, entries.size()));
}

template <class Item>
Names names_of(const std::vector<Item>& items) {
  Names names;
  for (const Item& item : items) {
    if (!item.name.empty()) names.emplace_back(item.name);
  }
  return names;
}

class DescriptionReader {
 public:
  explicit DescriptionReader(KernelDescription& kernel) : kernel_(kernel) {}

  void read(const TomlSection& root) {
    root.allow_only({"name", "description", "sizes", "constants", "derived", "launch", "roles",
                     "tensors", "phase"});
    if (const TomlSection* name = root.find("name")) kernel_.title = name->text();
    read_constants(root.members("constants"));
    for (const TomlSection& size : root.members("sizes")) read_named(size, true);
    for (const TomlSection& value : root.members("derived")) read_named(value, false);
    for (const TomlSection& role : root.members("roles")) read_role(role);
    for (const TomlSection& tensor : root.members("tensors")) read_tensor(tensor);
    read_launch(root);
    for (const TomlSection& phase : root.tables("phase")) read_phase(phase);
    if (kernel_.phases.empty()) root.refuse("a kernel needs a [[phase]] with a [[phase.step]]");
  }

 private:
  struct FormulaKey {
    std::string_view key;
    Formula* formula;
    bool is_required = false;
  };

  Formula formula_of(const TomlSection& value, std::string_view text) {
    const std::string place = fmt::format("{}: {}", value.place, value.name);
    const auto resolve = [this](std::string_view name) { return slot_of(name); };
    return {at_place(place, [&] { return Expression(text, resolve); }), std::string(trim(text)),
            place};
  }

  /// A name with a dot is a GpuValue, and gets its slot when it is first used.
  std::size_t slot_of(std::string_view name) {
    std::vector<std::string>& names = kernel_.names;
    const auto slot = as_size(std::ranges::find(names, name) - names.begin());
    if (slot < names.size()) return slot;
    if (!contains(name, '.'))
      throw InputError(unknown("size", name, Names(names.begin(), names.end())));
    kernel_.gpu_values.emplace_back(names.emplace_back(name), slot);
    return slot;
  }

  /// Reads a table's formulas. It may also have the `others`, which the caller reads.
  void read_formulas(const TomlSection& table, std::initializer_list<FormulaKey> keys,
                     Names others = {}) {
    for (const FormulaKey& key : keys) others.push_back(key.key);
    table.allow_only(others);
    for (const auto& [key, formula, is_required] : keys) {
      if (const TomlSection* value = table.find(key)) {
        *formula = formula_of(*value, value->text());
      } else if (is_required) {
        table.refuse(fmt::format("{} is missing", key));
      } else {
        formula->place = fmt::format("{}: {}", table.place, key);
      }
    }
  }

  std::size_t declare(const TomlSection& value) {
    constexpr std::size_t kLongestName = 64;
    const std::string& name = value.name;
    const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
    const auto is_plain = [&](char c) {
      return is_letter(c) || c == '_' || (c >= '0' && c <= '9');
    };
    if (name.empty() || name.size() > kLongestName || !is_letter(name.front()) ||
        !std::ranges::all_of(name, is_plain)) {
      value.refuse(
          fmt::format("'{}' is no name: use a letter, and then up to {} letters, digits or _", name,
                      kLongestName - 1));
    }
    if (Expression::is_built_in(name) || contains(kernel_.names, name))
      value.refuse(fmt::format("the name '{}' is already in use", name));
    kernel_.names.push_back(name);
    return kernel_.names.size() - 1;
  }

  /// Constants under [constants.wgmma] and the like apply only to GPUs of that family.
  void read_constants(std::span<const TomlSection> constants) {
    const Names& families = choices_of(MmaKind{}).names;
    for (const TomlSection& constant : constants) {
      for (std::size_t family = 0; family < families.size(); ++family) {
        if (constant.entry != nullptr) read_constant(constant, family);
      }
    }
    for (const TomlSection& table : constants) {
      if (table.entry != nullptr) continue;
      const auto family = std::ranges::find(families, table.name);
      if (family == families.end())
        table.refuse(table.name + " needs a value, unless it is one of " + join(families));
      for (const TomlSection& constant : table.children)
        read_constant(constant, as_size(family - families.begin()));
    }
  }

  void read_constant(const TomlSection& value, std::size_t family) {
    auto& constants = kernel_.constants;
    const std::string& text = value.text();
    auto found = std::ranges::find(constants, value.name, &KernelConstant::name);
    if (found == constants.end())
      found = constants.insert(found, {value.name, declare(value), dimension_of(text)});
    Entry entry = *value.entry;
    entry.key = value.name;
    const FieldInfo field{value.name, "", Kind::quantity, {.unit = found->unit}};
    at_place(value.place, [&] {
      for (const std::string& end : entry.provenance.fit) std::ignore = field.parse(end);
      found->on_family.at(family).emplace(entry, as_number(field.parse(text)));
    });
  }

  void read_named(const TomlSection& value, bool is_size) {
    if (is_size && is_reserved_size(value.name)) {
      value.refuse(fmt::format(
          "a size cannot be called '{}', since an option or a column has that name", value.name));
    }
    NamedFormula named{value.name, 0, formula_of(value, value.text()), is_size};
    named.slot = declare(value);
    const std::string text = lowercase(named.formula.text);
    const double number = named.formula.expression.number().value_or(0);
    if (Expression::is_built_in(text)) {
      named.kind = text == "true" || text == "false" ? Kind::flag : Kind::choice;
    } else if (value.entry->is_float || number != std::floor(number)) {
      named.kind = Kind::quantity;
    }
    kernel_.named.push_back(std::move(named));
  }

  RoleFormulas& add_role(const TomlSection& at, const std::string& name) {
    if (kernel_.roles.size() == kMostRoles) {
      at.refuse(fmt::format(
          "a kernel may have {} roles at most, counting the steps with none as one", kMostRoles));
    }
    return kernel_.roles.emplace_back(RoleFormulas{name});
  }

  void read_role(const TomlSection& table) {
    RoleFormulas& role = add_role(table, table.name);
    read_formulas(
        table, {{"warps", &role.warps}, {"registers", &role.registers}, {"groups", &role.groups}});
  }

  void read_tensor(const TomlSection& table) {
    TensorFormulas& tensor = kernel_.tensors.emplace_back(TensorFormulas{table.name});
    read_formulas(table,
                  {{"bytes", &tensor.bytes},
                   {"tiled", &tensor.tiled},
                   {"strided", &tensor.strided},
                   {"warm", &tensor.warm}},
                  {"shared"});
    if (const TomlSection* shared = table.find("shared"))
      tensor.shared =
          static_cast<Sharing>(shared->choice({"none", "row", "column", "batch", "all"}));
  }

  void read_sides(const TomlSection* value, std::span<Formula> sides) {
    if (value == nullptr) return;
    for (std::size_t i = 0; const std::string& text : value->items(sides.size()))
      sides[i++] = formula_of(*value, text);
  }

  void read_launch(const TomlSection& root) {
    const TomlSection* table = root.find("launch");
    if (table == nullptr) root.refuse("a kernel needs a [launch] table, with its grid and threads");
    LaunchFormulas& launch = kernel_.launch;
    const bool roles_give_threads =
        std::ranges::any_of(kernel_.roles, &Formula::is_given, &RoleFormulas::warps);
    read_formulas(*table,
                  {{"threads", &launch.threads, !roles_give_threads},
                   {"registers", &launch.registers},
                   {"smem", &launch.smem},
                   {"tmem", &launch.tmem},
                   {"persistent", &launch.persistent},
                   {"ctas_per_sm", &launch.ctas_per_sm},
                   {"sms", &launch.sms},
                   {"band", &launch.band},
                   {"drift", &launch.drift},
                   {"hidden_launch", &launch.hidden_launch},
                   {"flop", &launch.flop}},
                  {"grid", "cluster"});
    if (table->find("grid") == nullptr) table->refuse("grid is missing");
    read_sides(table->find("grid"), launch.grid);
    launch.cluster.front().place = table->place + ": cluster";
    read_sides(table->find("cluster"), launch.cluster);
  }

  void read_phase(const TomlSection& table) {
    auto& phases = kernel_.phases;
    if (phases.size() == kMostPhases)
      table.refuse(fmt::format("a kernel may have {} phases at most", kMostPhases));
    PhaseFormulas phase{fmt::format("phase {}", phases.size() + 1)};
    read_formulas(table,
                  {{"when", &phase.when},
                   {"trips", &phase.trips},
                   {"longest_trips", &phase.longest_trips},
                   {"sorted_run", &phase.sorted_run}},
                  {"name", "cadence", "step"});
    if (const TomlSection* name = table.find("name")) phase.name = name->text();
    if (const TomlSection* cadence = table.find("cadence")) {
      phase.cadence =
          static_cast<Cadence>(cadence->choice({"every_wave", "once", "trailing", "between"}));
      if (phase.cadence > Cadence::once &&
          (phases.empty() || phases.back().cadence != Cadence::every_wave))
        cadence->refuse("a trailing or between phase must follow one that runs in every wave");
    }
    for (const TomlSection& step : table.tables("step")) phase.steps.push_back(read_step(step));
    if (phase.steps.empty()) table.refuse(fmt::format("'{}' has no [[phase.step]]", phase.name));
    phases.push_back(std::move(phase));
  }

  std::size_t role_of(const TomlSection& step) {
    if (const TomlSection* role = step.find("role")) return role->choice(names_of(kernel_.roles));
    if (kernel_.roles.empty() || !kernel_.roles.back().name.empty()) add_role(step, "");
    return kernel_.roles.size() - 1;
  }

  StepFormulas read_step(const TomlSection& table) {
    StepFormulas step;
    read_formulas(table,
                  {{"when", &step.when},
                   {"times", &step.times},
                   {"stages", &step.stages},
                   {"in_flight", &step.in_flight},
                   {"exclusive", &step.exclusive},
                   {"in_order", &step.in_order},
                   {"smem", &step.smem},
                   {"tmem", &step.tmem}},
                  {"role", "mma", "load", "store", "instructions", "wait"});
    step.role = role_of(table);
    for (const TomlSection& mma : table.tables("mma")) step.mmas.push_back(read_mma(mma));
    const Carrier usual = step.stages.is_given() ? Carrier::tma : Carrier::registers;
    for (const TomlSection& load : table.tables("load"))
      step.transfers.push_back(read_transfer(load, {.via = usual}));
    for (const TomlSection& store : table.tables("store"))
      step.transfers.push_back(read_transfer(store, {.is_store = true}));
    if (const TomlSection* mix = table.find("instructions")) {
      auto& [fma, fma_pairs, alu, imul, wide_imul, sfu, other] = step.instructions;
      read_formulas(*mix, {{"fma", &fma},
                           {"fma_pairs", &fma_pairs},
                           {"alu", &alu},
                           {"imul", &imul},
                           {"wide_imul", &wide_imul},
                           {"sfu", &sfu},
                           {"other", &other}});
    }
    if (const TomlSection* wait = table.find("wait")) {
      auto& [cycles, mma, copy, l2, dram] = step.wait;
      read_formulas(
          *wait,
          {{"cycles", &cycles}, {"mma", &mma}, {"copy", &copy}, {"l2", &l2}, {"dram", &dram}});
    }
    return step;
  }

  MmaFormulas read_mma(const TomlSection& table) {
    MmaFormulas mma{.dtype = {static_cast<double>(DataType::bf16)}};
    read_formulas(table, {{"m", &mma.m, true},
                          {"n", &mma.n, true},
                          {"k", &mma.k, true},
                          {"dtype", &mma.dtype},
                          {"count", &mma.count},
                          {"sync", &mma.sync},
                          {"pair", &mma.pair},
                          {"a_in_smem", &mma.a_in_smem},
                          {"reads_smem", &mma.reads_smem}});
    return mma;
  }

  TransferFormulas read_transfer(const TomlSection& table, TransferFormulas transfer) {
    const FormulaKey bytes{"bytes", &transfer.bytes, true};
    const FormulaKey width{"width", &transfer.width};
    const FormulaKey hit{"hit", &transfer.hit};
    if (transfer.is_store) {
      read_formulas(table, {bytes, width, hit}, {"tensor", "via"});
    } else {
      read_formulas(
          table,
          {bytes, width, hit, {"multicast", &transfer.multicast}, {"split", &transfer.split}},
          {"tensor", "via"});
    }
    if (const TomlSection* via = table.find("via"))
      transfer.via = static_cast<Carrier>(via->choice({"registers", "copy", "tma"}));
    if (const TomlSection* tensor = table.find("tensor")) {
      transfer.tensor = tensor->choice(names_of(kernel_.tensors));
      if (transfer.hit.is_given())
        tensor->refuse("a tensor's hits in L2 are worked out, so give either tensor or hit");
    }
    return transfer;
  }

  KernelDescription& kernel_;
};

}  // namespace

KernelDescription::KernelDescription(std::string toml, std::string source)
    : text(std::move(toml)), path(std::move(source)), title(std::filesystem::path(path).stem()) {
  const std::vector<Entry> entries = kernel_entries(text, path);
  DescriptionReader(*this).read(TomlSection::of(entries, path));
}

const NamedFormula* KernelDescription::size(std::string_view name) const {
  const auto found = std::ranges::find(named, name, &NamedFormula::name);
  return found != named.end() && found->is_size ? &*found : nullptr;
}

Names KernelDescription::size_names() const {
  Names sizes;
  for (const NamedFormula& each : named) {
    if (each.is_size) sizes.emplace_back(each.name);
  }
  return sizes;
}

}  // namespace warpline
