#include "validation/calibration.hpp"

#include <cmath>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "validation/least_squares.hpp"
#include "workloads/tuning.hpp"

namespace warpline {
namespace {

constexpr std::string_view kOwnConstants = "recipes.kernel.";
constexpr double kDefaultReach = 4;
constexpr int kExactDigits = 15;
constexpr int kDigits = 4;  // finer than any measurement, and stable from one machine to the next

/// The keys that begin with `start` and have a fit range.
std::vector<Platform::Key> fittable_keys(const Platform& platform, std::string_view start) {
  std::vector<Platform::Key> keys = platform.keys();
  std::erase_if(keys, [&](const Platform::Key& key) {
    const Provenance* provenance = platform.provenance(key);
    return provenance == nullptr || provenance->fit.empty() || key.field->kind != Kind::quantity ||
           !key.name.starts_with(start);
  });
  if (!keys.empty()) return keys;
  throw InputError(start.empty() ? "no constant has a fit range; name some with --fit"
                                 : fmt::format("fit: no key like '{}*' has a fit range", start));
}

/// Logarithms of predicted over measured time.
Numbers log_ratios(const std::vector<const Measurement*>& rows, const Platform& platform) {
  Numbers ratios;
  ratios.reserve(rows.size());
  for (const Measurement* row : rows) {
    const double seconds =
        at_place(row->place, [&] { return predict_on(platform, *row).estimate.seconds; });
    ratios.push_back(std::log(seconds / row->seconds));
  }
  return ratios;
}

ErrorSummary error_of(const std::vector<const Measurement*>& rows, const Platform& platform) {
  Numbers errors = log_ratios(rows, platform);
  for (double& error : errors) error = std::expm1(error);
  return summarise(errors);
}

/// Gives each kernel family the same total weight, however many rows it has. A family with very few
/// rows is mostly noise, so it gets less.
Numbers family_weights(const std::vector<const Measurement*>& rows, const Platform& platform) {
  constexpr double kFewRows = 200;
  using Family = std::tuple<std::string_view, std::string_view, std::string_view>;
  std::vector<Family> families;
  std::map<Family, double> counts;
  for (const Measurement* row : rows) {
    const Lowered lowered =
        at_place(row->place, [&] { return predict_on(platform, *row).lowered; });
    ++counts[families.emplace_back(operation_of(row->item).name, lowered.impl, lowered.regime)];
  }
  Numbers weights;
  for (const Family& family : families) weights.push_back(1 / std::max(counts[family], kFewRows));
  return weights;
}

/// The keys that take their value from `key` once the fitted file is loaded: the same constant of
/// each built-in recipe that inherits it unchanged.
std::vector<Platform::Key> heirs_of(const Platform::Key& key, const Platform& platform) {
  std::vector<Platform::Key> heirs;
  const Provenance* own = platform.provenance(key);
  if (key.owner == 0 || own == nullptr) return heirs;
  const Names parts = split(key.name, '.');  // recipes.KIND.NAME.KEY
  const Shelf& shelf = recipe_family(parts[1]).shelf;
  for (const Platform::Key& other : platform.keys()) {
    const Provenance* theirs = platform.provenance(other);
    if (other.field != key.field || other.owner == key.owner || theirs == nullptr ||
        theirs->source != own->source || platform.get(other) != platform.get(key))
      continue;
    const std::string_view recipe = split(other.name, '.')[2];
    if (shelf.builtin_name(recipe).empty()) continue;
    const std::vector<Layer> chain = shelf.load(recipe, name(platform.gpu().tensor.instruction));
    if (std::ranges::find(chain, parts[2], &Layer::name) != chain.end()) heirs.push_back(other);
  }
  return heirs;
}

/// Measurements of user-written kernels say little about the GPU. If all rows are of such kernels,
/// only the constants in their kernel files are fitted.
bool fits_only_own_constants(std::span<const Measurement> rows, const Platform& platform) {
  const auto is_own = [](const Measurement& row) {
    return std::holds_alternative<UserKernel>(row.item.problem);
  };
  return std::ranges::all_of(rows, is_own) &&
         std::ranges::any_of(platform.keys(), [&](const Platform::Key& key) {
           const Provenance* given = platform.provenance(key);
           return key.name.starts_with(kOwnConstants) && given != nullptr && !given->fit.empty();
         });
}

/// The platform that all rows share, with every recipe that they name loaded.
Platform common_platform(std::span<const Measurement> rows) {
  Platform platform = *rows.front().platform;
  for (const Measurement& row : rows) {
    if (row.platform != rows.front().platform && !platform.is_like(*row.platform)) {
      throw InputError(fmt::format(
          "{}: this row's hardware ('{}') is not the first row's ('{}'); calibrate fits one GPU at "
          "a time, which --hw picks",
          row.place, row.platform->name(), platform.name()));
    }
    operation_of(row.item).prepare(row.item, platform);
  }
  return platform;
}

std::string written(const Platform::Key& key, double value) {
  return format_quantity(value, key.field->rule.unit, kDigits);
}

std::vector<Platform::Key> keys_for_rows(std::span<const Measurement> rows, const Platform& start,
                                         std::span<const std::string> names) {
  if (names.empty() && fits_only_own_constants(rows, start))
    return fittable_keys(start, kOwnConstants);
  return keys_to_fit(start, names);
}

}  // namespace

std::vector<Platform::Key> keys_to_fit(const Platform& platform,
                                       std::span<const std::string> names) {
  if (names.empty()) return fittable_keys(platform, "");
  std::vector<Platform::Key> keys;
  const auto add = [&](const Platform::Key& key) {
    if (key.field->kind != Kind::quantity) {
      throw InputError(
          fmt::format("fit: '{}' is a count or a choice, and cannot be fitted", key.name));
    }
    if (std::ranges::find(keys, key.name, &Platform::Key::name) == keys.end()) keys.push_back(key);
  };
  for (const std::string_view name : names) {
    if (name.ends_with('*')) {
      std::ranges::for_each(fittable_keys(platform, name.substr(0, name.size() - 1)), add);
    } else {
      add(at_place("fit", [&] { return platform.key(name); }));
    }
  }
  return keys;
}

Unknowns::Unknowns(const std::vector<Platform::Key>& keys, const Platform& platform) {
  for (const Platform::Key& key : keys) {
    std::vector<Platform::Key>& moved = moved_.emplace_back(heirs_of(key, platform));
    std::erase_if(moved, [&](const Platform::Key& heir) {
      return std::ranges::find(keys, heir.name, &Platform::Key::name) != keys.end();
    });
    moved.push_back(key);
  }
}

void Unknowns::assign(Platform& platform, std::size_t unknown, const Value& value) const {
  for (const Platform::Key& key : moved_[unknown]) platform.set(key, value);
}

void add_fitted(Calibration& result, std::span<const Platform::Key> keys, const FitProblem& problem,
                const FitResult& fit, const Platform& platform) {
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const double log = fit.solution[i];
    if (contains(fit.idle, i)) {
      result.untouched.push_back(keys[i].name);
    } else {
      result.constants.push_back({keys[i], as_number(platform.get(keys[i])), std::exp(log),
                                  log <= problem.lower[i] || log >= problem.upper[i]});
    }
  }
  for (const auto& members : fit.inseparable) {
    auto& set = result.inseparable.emplace_back();
    for (const std::size_t i : members) set.push_back(keys[i].name);
  }
}

void add_unknown(FitProblem& problem, const Platform& platform, const Platform::Key& key) {
  const double value = as_number(platform.get(key));
  double lower = std::max(value / kDefaultReach, key.field->rule.min);
  double upper = std::min(value * kDefaultReach, key.field->rule.max);
  if (const Provenance* given = platform.provenance(key); given && !given->fit.empty()) {
    lower = as_number(platform.parse(key, given->fit[0]));
    upper = as_number(platform.parse(key, given->fit[1]));
    // A changed GPU may stand outside the range that it inherits.
    if (value > upper) upper = std::min(value * kDefaultReach, key.field->rule.max);
    if (value < lower && value > 0) lower = std::max(value / kDefaultReach, key.field->rule.min);
  }
  if (lower <= 0 || upper < lower) {
    throw InputError(fmt::format("'{}' needs a fit range above zero, from low to high", key.name));
  }
  problem.start.push_back(std::log(std::clamp(value, lower, upper)));
  problem.lower.push_back(std::log(lower));
  problem.upper.push_back(std::log(upper));
}

Calibration calibrate(std::span<const Measurement> rows, std::span<const std::string> names) {
  const Platform start = common_platform(rows);
  std::vector<const Measurement*> fitted;
  std::vector<const Measurement*> held_out;
  for (const Measurement& row : rows) (is_held_out(row.item) ? held_out : fitted).push_back(&row);
  if (fitted.empty()) throw InputError("every shape is a held-out one; measure more shapes");

  const std::vector<Platform::Key> keys = keys_for_rows(rows, start, names);
  FitProblem problem;
  for (const Platform::Key& key : keys) add_unknown(problem, start, key);
  const Platform measured = with_library_tuning(start);  // the rows ran on a real GPU
  const Unknowns unknowns(keys, start);
  problem.weights = family_weights(fitted, measured);
  problem.residuals = [&](const Numbers& logs) {
    Platform trial = measured;
    for (std::size_t i = 0; i < keys.size(); ++i) unknowns.assign(trial, i, std::exp(logs[i]));
    return log_ratios(fitted, trial);
  };
  const FitResult fit = fit_least_squares(problem);

  Calibration result{.settings = start.changes()};
  Platform after = measured;
  const auto is_measured = [&](std::size_t owner) {  // false for a recipe that no row uses
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (keys[i].owner == owner && !contains(fit.idle, i)) return true;
    }
    return false;
  };
  add_fitted(result, keys, problem, fit, start);
  std::erase_if(result.untouched, [&](const std::string& name) {
    return names.empty() && !is_measured(start.key(name).owner);
  });
  // The errors after the fit are those of the values as the file will hold them.
  auto constant = result.constants.begin();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (contains(fit.idle, i)) continue;
    unknowns.assign(after, i, keys[i].field->parse(written(keys[i], constant->after)));
    (constant++)->after = as_number(after.get(keys[i]));
  }
  result.fitted_before = error_of(fitted, measured);
  result.fitted_after = error_of(fitted, after);
  result.held_out_before = error_of(held_out, measured);
  result.held_out_after = error_of(held_out, after);
  return result;
}

std::string calibrated_file(const Calibration& calibration, std::string_view parent,
                            std::string_view source) {
  std::string text = fmt::format("# Written by warpline calibrate.\nformat = {}\ninherits = {}\n\n",
                                 kFormatVersion, toml_string(parent));
  for (const Platform::Change& setting : calibration.settings) {
    const Platform::Key& key = setting.key;
    const auto refitted = [&](const FittedConstant& c) { return c.key.name == key.name; };
    if (std::ranges::any_of(calibration.constants, refitted)) continue;
    const std::string value =
        key.field->is_numeric()
            ? format_quantity(as_number(setting.after), key.field->rule.unit, kExactDigits)
            : key.field->format(setting.after);
    text += fmt::format("{} = {}\n", key.name, toml_string(value));
  }
  const std::string quoted_source =
      toml_string(fmt::format("{}, {}", source, counted(calibration.fitted_after.rows, "row")));
  for (const FittedConstant& constant : calibration.constants) {
    const std::string value = written(constant.key, constant.after);
    text +=
        fmt::format("{} = {{ value = {}, status = \"fitted\", source = {} }}\n", constant.key.name,
                    parse_number(value) ? value : toml_string(value), quoted_source);
  }
  return text;
}

}  // namespace warpline
