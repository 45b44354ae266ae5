// The events of a Chrome trace as PyTorch's profiler writes it, one at a time.
#pragma once

#include <functional>
#include <map>

#include "base/field.hpp"
#include "validation/import/source.hpp"

namespace warpline {

/// What record_shapes adds to an operator: an entry of each list for each argument.
struct OperatorInputs {
  std::vector<Counts> sizes;
  std::vector<std::string> types;
  std::vector<std::string> values;  ///< non-tensor arguments
  std::vector<Counts> strides;
  /// The tensors of the first list among the arguments. The profiler leaves out lists of over 30.
  std::vector<Counts> listed;
  /// Of an autograd function: the sizes of the gradient that its backward pass was given.
  Counts gradient;
};

/// The arguments of an NCCL kernel.
struct TracedCollective {
  std::string name;
  std::string type;
  Count elements = 0;  ///< the larger of input and output
  Count ranks = 0;
  Count rank = -1;  ///< this GPU's place in the group
  // Lists as the profiler writes them, such as "[0, 8, 16]". It cuts long ones short with "...".
  std::string members;
  std::string sent_splits;
  std::string received_splits;
};

struct TraceEvent {
  std::string phase;
  std::string category;
  std::string name;
  std::string process;
  std::string thread;
  double start_us = 0;
  std::optional<double> duration_us;
  Count correlation = -1;  ///< shared by a kernel and the call that launched it
  Count external_id = -1;  ///< shared by a kernel and its operator, in recent traces
  Count device = -1;
  Count stream = -1;
  Count sequence = -1;  ///< shared by an autograd function and its backward pass
  // Of a wait for a CUDA event.
  Count awaited_stream = -1;
  Count awaited_record = -1;  ///< the correlation of the call that recorded it
  Counts grid;
  Counts block;
  OperatorInputs inputs;
  TracedCollective collective;
};

/// Whether `head` starts such a trace.
bool is_trace(std::string_view head);

struct TraceSummary {
  std::map<Count, std::string> devices;  ///< their names, by number
  Count repairs = 0;                     ///< of its JSON
};

/// Throws InputError.
TraceSummary read_trace_events(Source& source, const std::function<void(const TraceEvent&)>& take);

}  // namespace warpline
