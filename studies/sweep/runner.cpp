#include "studies/sweep/runner.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "studies/kernel_notes.hpp"

namespace warpline {
namespace {

constexpr Count kChunkPoints = 2048;
constexpr Count kNotedRows = 8;

/// Each thread takes the next chunk of points, runs it, and waits for its turn to flush.
class Streamer {
 public:
  Streamer(const Grid& grid, const SweepRun& run, const std::function<ChunkWriter()>& make_writer)
      : grid_(grid), run_(run), make_writer_(make_writer), next_(run.first), flushed_(run.first) {}

  SweepOutcome stream() {
    {
      const Count chunks = ceil_div(run_.end - run_.first, kChunkPoints);
      std::vector<std::jthread> others;
      for (Count i = 1; i < std::min(run_.jobs, chunks); ++i) {
        others.emplace_back([this] {
          const InterruptCheck check(stopped_);
          work();
        });
      }
      work();
    }
    if (failure_) std::rethrow_exception(failure_);
    SweepOutcome outcome{failed_points_};
    std::set<std::string> seen;
    for (const auto& [row, notes] : notes_) {
      for (const std::string& note : notes) {
        if (seen.insert(gist_of(note)).second)
          outcome.notes.push_back(fmt::format("Row {}: {}", row + 1, note));
      }
    }
    return outcome;
  }

 private:
  void work() {
    try {
      GridCursor cursor(grid_);
      const ChunkWriter writer = make_writer_();
      for (Count first = 0; (first = next_.fetch_add(kChunkPoints)) < run_.end;) {
        const Count end = std::min(first + kChunkPoints, run_.end);
        for (Count point = first; point < end && !stopped_; ++point) {
          writer.add(cursor.evaluate(point), point);
          if (cursor.failed()) ++failed_points_;
          keep_notes(cursor, point - run_.first);
        }
        const std::unique_lock turn = wait_until_flushed(first);
        if (stopped_) return;
        writer.flush(end - run_.first);
        flushed_ = end;
        turn_.notify_all();
      }
      wait_until_flushed(run_.end);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!stopped_.exchange(true)) failure_ = std::current_exception();
      turn_.notify_all();
    }
  }

  /// Samples the notes, since they cost about as much as a point. The last rows cover the axes that
  /// change fastest, and evenly spaced rows cover the others.
  void keep_notes(const GridCursor& cursor, Count row) {
    const Count rows = run_.end - run_.first;
    if (row < rows - kNotedRows && row % ceil_div(rows, kNotedRows) != 0) return;
    Sentences notes = cursor.notes();
    const std::scoped_lock lock(mutex_);
    notes_[row] = std::move(notes);
  }

  /// The caller's thread can be interrupted while it waits for the others.
  std::unique_lock<std::mutex> wait_until_flushed(Count point) {
    std::unique_lock lock(mutex_);
    while (!turn_.wait_for(lock, InterruptCheck::kInterval,
                           [&] { return flushed_ == point || stopped_; }))
      InterruptCheck::poll();
    return lock;
  }

  const Grid& grid_;
  const SweepRun& run_;
  const std::function<ChunkWriter()>& make_writer_;
  std::atomic<Count> next_;
  std::atomic<Count> failed_points_ = 0;
  std::atomic<bool> stopped_ = false;
  std::mutex mutex_;
  std::condition_variable turn_;
  Count flushed_;
  std::exception_ptr failure_;
  std::map<Count, Sentences> notes_;  ///< by row
};

}  // namespace

SweepOutcome run_sweep(const Grid& grid, const SweepRun& run,
                       const std::function<ChunkWriter()>& make_writer) {
  return Streamer(grid, run, make_writer).stream();
}

}  // namespace warpline
