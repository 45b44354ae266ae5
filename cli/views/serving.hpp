// What the answers of `moe` and `serve` share.
#pragma once

#include "cli/views/rows.hpp"
#include "studies/models/deployed_model.hpp"

namespace warpline {

inline constexpr std::string_view kServeEvidence =
    "Measured error: on published tensor-parallel runs, TPOT is within a median 8% for Llama 70B "
    "and about 30% too long for DeepSeek-R1, and TTFT is 30 to 65% too short (docs/serving.md). No "
    "measurement backs another layout, or Mamba layers.\n";

inline constexpr std::string_view kMoeEvidence =
    "Measured error: none for a whole step. GEMMs, attention, experts, NCCL in one domain and the "
    "exchange on H100 are measured alone; the kernels that pick replicas are not.\n";

/// A column in ms for each StepPart, and its cells.
void add_part_columns(Columns& columns);
void add_part_cells(Cells& cells, const Amounts<StepPart>& parts);

/// Empty where no tokens travel.
Cell dispatch_cell(std::optional<Dispatch> dispatch);

/// Such as "16 b200 in 2 NVLink domains".
std::string describe_gpus(Count gpus, const Platform& platform);
/// Such as "tp 1, dp 16, ep 16".
std::string describe_layout(const Deployment& deployment, const Model& model);

}  // namespace warpline
