// The files that torch.save writes: a zip archive with a pickle, and a member for each storage.
#pragma once

#include "workloads/numerics/stored_array.hpp"
#include "workloads/routing/pickle.hpp"
#include "workloads/routing/zip_archive.hpp"

namespace warpline {

/// It refers to the archive that it is given. Every function throws InputError.
class TorchFile {
 public:
  /// The archive's data.pkl, or nothing if torch.save did not write it.
  static const ZipArchive::Member* pickle_in(const ZipArchive& archive);

  /// `pickle` is from pickle_in().
  TorchFile(const ZipArchive& archive, const ZipArchive::Member& pickle);

  /// The object that was saved.
  [[nodiscard]] const PickledValue& root() const { return pickle_.root(); }
  static bool is_tensor(const PickledValue& value);
  /// A dense tensor of any integer type, or of floats with 16 bits or more, checked.
  [[nodiscard]] StoredArray tensor(const PickledValue& value) const;

 private:
  const ZipArchive& archive_;
  std::string folder_;  ///< of all members, with its slash
  std::string pickle_bytes_;
  Pickle pickle_;
};

}  // namespace warpline
