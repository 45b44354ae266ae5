// Files that may hold cases, measurements or a profile.
#pragma once

#include <fstream>

#include "studies/command.hpp"
#include "validation/import/source.hpp"
#include "validation/measurements.hpp"

namespace warpline {

/// --cases and --kernel, which attach cases to a profile's kernels.
void add_attach_options(Command& command);
/// A flag for each parameter of any kernel.
void add_kernel_options(Command& command);
/// The files that `validate` and `calibrate` read, and all of the flags above.
void add_measurement_options(Command& command, std::string help);

/// A file, or standard input for "-". Throws InputErrors that name it.
class CaseInput {
 public:
  /// `taken` has already been read from standard input.
  CaseInput(const std::string& path, const Context& context, std::string taken = {});

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] bool is_profile() const;
  /// Whether it is what `import` or the injection library wrote.
  [[nodiscard]] bool is_recording() const;
  [[nodiscard]] bool is_json_lines() const;
  std::string text();
  /// Reads the file as a profile, attaches any cases, and prints the warnings.
  Table profile(const Arguments& arguments);
  /// profile() if the file is a profile, and otherwise the file's own rows.
  Table rows(const Arguments& arguments);
  /// rows(), plus warnings about missing or doubtful counters. Use it for rows to be predicted.
  Table table(const Arguments& arguments);
  /// table(). If the file is a PyTorch trace, this also stores its step in the context.
  Table table_with_step(const Arguments& arguments);

 private:
  void attach(Table& table, const Arguments& arguments) const;

  const Context& context_;
  std::string name_;
  std::ifstream file_;
  std::optional<Source> source_;
  bool wants_step_ = false;
};

/// The flags that apply to every row of the table. Flags that only described a profile's kernels
/// are left out. Throws InputError if a profile's device is not a built-in GPU and there is no
/// --hw.
Overrides overrides_for(const Table& table, const Arguments& arguments);

/// Reads the files, and every CSV of a known operation in the folders, and prints the warnings.
/// With no path, it gives the published figures. Throws InputError if no row is left.
std::vector<Measurement> load_measurements(const std::vector<std::string>& paths,
                                           const Arguments& arguments, const Context& context);

}  // namespace warpline
