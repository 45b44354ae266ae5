// Fits a GPU's constants to measurements.
#pragma once

#include "validation/least_squares.hpp"
#include "validation/scoring.hpp"

namespace warpline {

struct FittedConstant {
  Platform::Key key;
  double before = 0;
  double after = 0;
  bool at_bound = false;
};

struct Calibration {
  /// The constants that affect at least one measurement.
  std::vector<FittedConstant> constants;
  /// The overrides that the measurements' platform was given.
  std::vector<Platform::Change> settings;
  std::vector<std::string> untouched;
  /// Sets of constants that the measurements do not pin down one by one.
  std::vector<std::vector<std::string>> inseparable;
  ErrorSummary fitted_before;
  ErrorSummary fitted_after;
  ErrorSummary held_out_before;
  ErrorSummary held_out_after;
};

/// Fits the named keys or, with no names, every key that has a `fit` range. A key with no range may
/// move by a factor of four either way. All rows must be on one platform; held-out shapes take no
/// part in the fit. Throws InputError.
Calibration calibrate(std::span<const Measurement> rows, std::span<const std::string> names);

/// The keys that `names` lists. "PREFIX*" stands for every key with that prefix and a `fit` range.
/// An empty list stands for every key with a `fit` range. Throws InputError.
std::vector<Platform::Key> keys_to_fit(const Platform& platform,
                                       std::span<const std::string> names);

/// The keys that are fitted. Assigning a key also sets it in the recipes that inherit it, unless
/// those recipes' keys are fitted separately.
class Unknowns {
 public:
  Unknowns(const std::vector<Platform::Key>& keys, const Platform& platform);
  void assign(Platform& platform, std::size_t unknown, const Value& value) const;

 private:
  std::vector<std::vector<Platform::Key>> moved_;
};

/// Adds a fit's outcome to `result`. The fit's unknowns are the logarithms of `keys`, and
/// `platform` holds their values from before the fit.
void add_fitted(Calibration& result, std::span<const Platform::Key> keys, const FitProblem& problem,
                const FitResult& fit, const Platform& platform);

/// Adds the key's logarithm as an unknown, bounded by the key's fit range. Throws InputError unless
/// the range is above zero.
void add_unknown(FitProblem& problem, const Platform& platform, const Platform::Key& key);

/// A hardware file that inherits from `parent` and holds the settings and the fitted constants.
/// `source` names the measurements.
std::string calibrated_file(const Calibration& calibration, std::string_view parent,
                            std::string_view source);

}  // namespace warpline
