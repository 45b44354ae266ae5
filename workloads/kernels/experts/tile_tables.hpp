// Reads the [[tiles]] tables of an experts recipe.
#pragma once

#include <string>
#include <vector>

#include "workloads/kernels/experts/recipe.hpp"

namespace warpline {

class ExpertTileTables {
 public:
  /// One table: every dtype with every weight_dtype and every tile_m.
  struct Table {
    std::vector<DataType> dtypes;
    std::vector<DataType> weight_dtypes;  ///< empty if the weights have the inputs' type
    Counts tile_m;
    ExpertTile common;
    std::string source;
    std::string name;  ///< its key, with its index
    std::string place;
  };

  /// Returns false if `key`, which is the entry's without its section, belongs to no table. Throws
  /// InputError.
  bool take(std::string_view key, const Entry& entry);

  /// The tiles of all tables so far, by rising m. Throws InputError.
  [[nodiscard]] std::vector<ExpertTile> tiles() const;

 private:
  std::vector<Table> tables_;
};

}  // namespace warpline
