// Reads a profiler's file, whose format is detected from its content.
#pragma once

#include "validation/import/recording.hpp"
#include "validation/import/source.hpp"

namespace warpline {

/// Whether `head` starts a PyTorch trace, or Nsight Compute, Nsight Systems or nccl-tests output.
bool is_profile(std::string_view head);

/// Whether `head` starts a long text that is not a case table, so that results may come later.
bool is_long_log(std::string_view head);

/// `kind` gives the collective for an nccl-tests log that does not name it. `gpus`, unless 0, gives
/// that log's number of ranks. `with_step` also builds a PyTorch trace's step. Throws InputError,
/// including for a failed or empty profile.
Recording read_profile(Source& source, const std::string& kind = {}, Count gpus = 0,
                       bool with_step = false);

/// Reads a PyTorch trace. Groups come in the order of their first kernels. Throws InputError.
Recording read_torch_trace(Source& source, bool with_step = false);

}  // namespace warpline
