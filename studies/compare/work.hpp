// A kernel or a whole study, in a form that any thread can run on any hardware.
#pragma once

#include "studies/study.hpp"

namespace warpline::comparison {

struct Work {
  const StudyInfo* op = nullptr;
  BoundCase bound;                                        ///< a study uses only its platform
  std::vector<std::pair<std::size_t, Value>> parameters;  ///< a study's non-default ones, by index
};

/// One call of a kernel, or one step of a study. The time and energy are those of `predict`.
struct Run {
  std::string error;   ///< why it cannot run; the other members are then empty
  std::string misfit;  ///< a message, if it was timed although it exceeds the GPU's memory
  double seconds = 0;
  double joules = 0;
  /// The time that is billed, summed over its GPUs. For a server, this is per output token.
  double gpu_seconds = 0;
  Count gpus = 0;
  Count running = 0;          ///< requests that a server holds at once; 0 for other work
  Amounts<Limiter> limiters;  ///< seconds
  bool validated = false;
  std::string impl;
  std::string_view family;  ///< of a kernel, as its accuracy is recorded
  Sentences warnings;
};

/// Throws an InputError that gives the row's place.
Work read_work(CaseReader& reader, const Table& table, const TableRow& row);

/// The problem, in a few words.
std::string describe(const Work& work);

Run run_on(const Platform& platform, const Work& work);

/// The notes that the work's own command would give. It must be able to run.
Sentences notes_of(const Work& work);

}  // namespace warpline::comparison
