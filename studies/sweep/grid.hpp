// A sweep's points, in order: by GPU, then by each hardware axis, then by each parameter as given,
// the last changing fastest.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "studies/study.hpp"
#include "studies/sweep/axis.hpp"

namespace warpline {

/// A sweep as text; every value may be a list or a range.
struct SweepRequest {
  std::vector<std::string> gpus;
  std::vector<Assignment> settings;
  std::vector<Assignment> parameters;
};

class Grid {
 public:
  /// Throws InputError if no point could be read from the request.
  Grid(const StudyInfo& info, const SweepRequest& request);

  [[nodiscard]] Count size() const { return size_; }
  [[nodiscard]] Columns columns() const;
  /// The axes that vary, the slowest-changing first.
  [[nodiscard]] std::vector<SweptColumn> axes() const;
  /// The columns that people are shown: the inputs that were given, and the main results.
  [[nodiscard]] Columns headline() const;

 private:
  friend class GridCursor;

  struct Variable {
    Axis axis;
    const FieldInfo* field;
    std::size_t input;  ///< its place among the row's inputs
    std::optional<Platform::Key> key;
  };
  /// One GPU's points. Each GPU has its own axes, since a factor such as 2x depends on the GPU.
  struct Block {
    Platform platform;
    Count first_point = 0;
    std::vector<Variable> variables;
    std::vector<Platform::Key> keys;
  };

  void add_block(const std::string& gpu, const SweepRequest& request);

  const StudyInfo& info_;
  std::vector<Block> blocks_;
  Count size_ = 0;
};

/// Predicts points of a grid, changing only what differs from the last. One for each thread.
class GridCursor {
 public:
  explicit GridCursor(const Grid& grid);

  /// The point's row, which lasts until the next call. Throws MissingInput.
  const Cells& evaluate(Count point);
  [[nodiscard]] bool failed() const { return failed_; }
  /// The last point's notes. A lone kernel's are left out, since its row already shows what it ran.
  [[nodiscard]] Sentences notes() const {
    return failed_ || grid_.info_.is_kernel ? Sentences() : study_->notes();
  }

 private:
  void move_to(Count point);
  void set(std::size_t variable, Count index);

  const Grid& grid_;
  const Grid::Block* block_ = nullptr;
  std::optional<Platform> platform_;
  std::unique_ptr<Study> study_;
  StudyRow row_;
  Counts indices_;
  std::vector<std::string> refusals_;  ///< for each variable; empty if its value is taken
  bool failed_ = false;
};

}  // namespace warpline
