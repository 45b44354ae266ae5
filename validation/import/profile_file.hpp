// Reads a profiler's file, whose format is detected from its content.
#pragma once

#include "validation/import/recording.hpp"
#include "validation/import/source.hpp"

namespace warpline {

/// Whether `head` starts a PyTorch trace, or Nsight Compute, Nsight Systems or nccl-tests output.
bool is_profile(std::string_view head);

/// Whether `head` starts a long text that is not a case table, so that results may come later.
bool is_long_log(std::string_view head);

/// `kind` names the collective of an nccl-tests log that does not, and `gpus`, unless it is 0,
/// counts its ranks. `with_step` asks a trace for its step. Throws InputError, as it does for a
/// failed or empty profile.
Recording read_profile(Source& source, const std::string& kind = {}, Count gpus = 0,
                       bool with_step = false);

/// Reads a PyTorch trace. Groups come in the order of their first kernels. Throws InputError.
Recording read_torch_trace(Source& source, bool with_step = false);

}  // namespace warpline
