#include "validation/harness/plan.hpp"

#include <fmt/core.h>

#include "validation/cupti/roomy_tile.hpp"

namespace warpline {
namespace {

/// An operation that the harness has a kernel for.
struct Runnable {
  std::string_view op;
  std::string_view library;
  /// The parameters that the harness supports. Any other must have its default, or the case is
  /// skipped.
  std::string_view parameters;
};

constexpr auto kRunnable = std::to_array<Runnable>(
    {{"gemm", "cublas",
      "m n k dtype batch accumulate layout epilogue quantize_input packed_scales"},
     {"attention", "cudnn",
      "dtype kv_dtype batch q_len kv_len heads kv_heads head_dim v_head_dim causal window varlen "
      "pass rounds bits"},
     {"rng", "philox", "batch q_len kv_len heads causal window rounds bits"},
     {"quantize", "tiled",
      "dtype rows columns orientation square_blocks hadamard stochastic rounds part"},
     {"collective", "nccl", "kind gpus bytes"}});
constexpr std::string_view kRoomy = "roomy";
constexpr Count kFirstWithFp8 = 89;
constexpr Count kFirstWithMicroscales = 100;
constexpr Count kMostCopies = 1024;
constexpr Count kMostRecords = 50'000;  // half of what CUPTI's buffer on the device holds

using Reasons = std::initializer_list<std::pair<bool, std::string>>;

std::string first_of(Reasons reasons) {
  const auto* found = std::ranges::find(reasons, true, &Reasons::value_type::first);
  return found == reasons.end() ? "" : found->second;
}

/// The model has no constants for a type that the GPU's tensor cores lack.
std::pair<bool, std::string> missing_type(DataType type, const Card& card) {
  const Format& format = format_of(type);
  const Count needs = format.microscaled   ? kFirstWithMicroscales
                      : format.quantized() ? kFirstWithFp8
                                           : 0;
  return {card.capability < needs, fmt::format("this GPU has no {}", name(type))};
}

std::string reason_for(const Gemm& gemm, const Card& card) {
  const Format& format = format_of(gemm.dtype);
  const Count aligned = rounded(16 / format.element_bytes);
  return first_of(
      {{gemm.dtype == DataType::mxfp4 || gemm.dtype == DataType::fp8_block ||
            is_integer(gemm.dtype),
        fmt::format("the harness has no {} GEMM", name(gemm.dtype))},
       missing_type(gemm.dtype, card),
       {gemm.groups > 1 || !gemm.group_m.empty(), "the harness has no grouped GEMM"},
       {gemm.quantize_input && format.quantized(),
        "cuBLASLt takes a quantised input; time the cast as a quantize case"},
       {gemm.batch > 1 && format.quantized(), "the harness has no batches of quantised GEMMs"},
       {gemm.layout != GemmLayout::nt && format.quantized(),
        fmt::format("layout is '{}', and the harness's quantised GEMMs are nt", name(gemm.layout))},
       {gemm.epilogue == GemmEpilogue::swiglu || gemm.epilogue == GemmEpilogue::cast,
        fmt::format("epilogue is '{}', which the harness does not have", name(gemm.epilogue))},
       {format.quantized() && (gemm.k % aligned != 0 || gemm.n % 8 != 0),
        fmt::format("cuBLASLt needs k to be a multiple of {}, and n of 8", aligned)}});
}

std::string reason_for_roomy(const Gemm& gemm, const Card& card) {
  using namespace device::roomy;
  const Count depth = rounded(kLineBytes / format_of(gemm.dtype).element_bytes);
  return first_of(
      {{gemm.dtype != DataType::bf16 &&
            (gemm.dtype != DataType::fp8 || card.capability != kHopperCapability),
        fmt::format("dtype is '{}', and roomy has bf16, and fp8 on Hopper", name(gemm.dtype))},
       {gemm.batch > 1 || gemm.accumulate || gemm.layout != GemmLayout::nt ||
            gemm.epilogue != GemmEpilogue::none,
        "roomy takes no batch, accumulate, layout or epilogue"},
       {gemm.m % kTileRows != 0 || gemm.n % kTileColumns != 0 || gemm.k % depth != 0,
        fmt::format("roomy needs m to be a multiple of {}, n of {} and k of {}", kTileRows,
                    kTileColumns, depth)}});
}

std::string reason_for(const Attention& attention, const Card& /*card*/) {
  const AttentionShape shape(attention);
  return first_of(
      {{attention.dropout != AttentionDropout::none, "the harness's attention has no dropout"},
       {shape.write_kv, "the harness has no cache write"},
       {shape.source != shape.type || format_of(shape.type).element_bytes != kHalfBytes,
        "cuDNN's fused operation takes only bf16 and fp16"}});
}

std::string reason_for(const Rng& rng, const Card& /*card*/) {
  return first_of({{!contains(Counts{3, 5, 7, 10}, rng.philox.rounds),
                    "the mask kernel is built for 3, 5, 7 and 10 rounds"}});
}

std::string reason_for(const Quantize& cast, const Card& card) {
  return first_of({{cast.dtype == DataType::fp8_block || is_integer(cast.dtype),
                    fmt::format("the harness has no {} cast", name(cast.dtype))},
                   missing_type(cast.dtype, card),
                   {!cast.fused, "the harness's cast is fused"},
                   {cast.rows % kScaleTileRows != 0 || cast.columns % kScaleTileRows != 0,
                    "the harness's cast needs rows and columns that are multiples of 128"}});
}

std::string reason_for(const Collective& collective, const Card& card) {
  const Count step = 2 * (collective.kind == CollectiveKind::all_reduce ? 1 : collective.gpus);
  return first_of(
      {{collective.gpus > card.gpus,
        fmt::format("it needs {} GPUs, and this machine has {}", collective.gpus, card.gpus)},
       {collective.stride > 1, "the harness takes the first GPUs, with no stride"},
       {collective.bytes % step != 0, fmt::format("bytes must be a multiple of {}", step)}});
}

template <class Other>
std::string reason_for(const Other& /*problem*/, const Card& /*card*/) {
  return {};
}

/// The name of a mapping parameter, such as a tile size, that the case sets; empty if the case
/// leaves them all to the library.
std::string fixed_choice(const Case& item) {
  const Operation& operation = operation_of(item);
  for (const ChosenColumn& chosen : operation.chosen) {
    const auto* field = operation.parameters.find(chosen.field->name);
    if (field != nullptr && field->get(item) != field->get(operation.blank)) return field->name;
  }
  return {};
}

/// A skip reason if the case sets a parameter that the harness would ignore; otherwise empty.
std::string reason_for_parameters(const Case& item) {
  const Operation& operation = operation_of(item);
  const Names known =
      split(std::ranges::find(kRunnable, operation.name, &Runnable::op)->parameters, ' ');
  for (const auto& field : operation.parameters.fields()) {
    const bool is_common = field.name == "name" || field.name == "impl" ||
                           RunConditions::schema().find(field.name) != nullptr;
    if (is_common || contains(known, field.name) || field.get(item) == field.get(operation.blank))
      continue;
    return fmt::format("{} is '{}', which the harness cannot measure", field.name,
                       field.format(field.get(item)));
  }
  return {};
}

std::string reason_for_case(const Case& item, const Card& card) {
  const std::vector<Assignment> settings = harness_settings(item);
  if (settings.empty()) return fmt::format("the harness has no {} kernel", operation_of(item).name);
  const std::string& library = settings.front().text;
  if (!item.impl.empty() && canonical_name(item.impl) != library)
    return fmt::format("impl is '{}', and the harness runs {}", item.impl, library);
  if (const std::string fixed = fixed_choice(item); !fixed.empty())
    return fmt::format("{} is given, and {} makes its own choice", fixed, library);
  const std::string own =
      std::visit([&](const auto& problem) { return reason_for(problem, card); }, item.problem);
  const std::string roomy =
      is_roomy(item) ? reason_for_roomy(std::get<Gemm>(item.problem), card) : "";
  return !roomy.empty() ? roomy : !own.empty() ? own : reason_for_parameters(item);
}

void check_sizes(const Case& item) {
  operation_of(item).describe_problem(item);
  if (const auto* gemm = std::get_if<Gemm>(&item.problem)) static_cast<void>(GemmShape(*gemm));
  if (const auto* attention = std::get_if<Attention>(&item.problem))
    static_cast<void>(AttentionShape(*attention));
  if (const auto* cast = std::get_if<Quantize>(&item.problem)) cast->check();
  if (const auto* rng = std::get_if<Rng>(&item.problem))
    static_cast<void>(mask_elements(*rng, {.tile = 1}));
  if (const auto* collective = std::get_if<Collective>(&item.problem))
    require_given("a collective", {{"gpus", collective->gpus}, {"bytes", collective->bytes}});
}

}  // namespace

HarnessJob job_in(const Table& table, const TableRow& row) {
  return at_place(table.place(row), [&] {
    HarnessJob job{CaseReader({}).read_case(table, row), read_beside(table, row)};
    check_sizes(job.item);
    if (job.beside) at_place("beside", [&] { check_sizes(*job.beside); });
    return job;
  });
}

bool is_roomy(const Case& item) {
  return std::holds_alternative<Gemm>(item.problem) && canonical_name(item.impl) == kRoomy;
}

std::vector<Assignment> harness_settings(const Case& item) {
  const auto* runnable = std::ranges::find(kRunnable, operation_of(item).name, &Runnable::op);
  if (runnable == kRunnable.end()) return {};
  std::vector<Assignment> settings{
      {"impl", std::string(is_roomy(item) ? kRoomy : runnable->library)}};
  if (std::holds_alternative<Attention>(item.problem)) settings.push_back({"varlen", "false"});
  return settings;
}

std::string skip_reason(const HarnessJob& job, const Card& card) {
  const RunConditions& run = job.item.run;
  const auto spans_gpus = [](const Case& item) {
    return std::holds_alternative<Collective>(item.problem);
  };
  const std::string own = reason_for_case(job.item, card);
  const std::string other = job.beside ? reason_for_case(*job.beside, card) : "";
  return first_of(
      {{!own.empty(), own},
       {!other.empty(), "beside: " + other},
       {job.beside && (spans_gpus(job.item) || spans_gpus(*job.beside)),
        "the harness runs nothing beside a collective"},
       {job.beside && run.replay_copies > 0, "a pair runs on two streams, with replay_copies 0"},
       {run.graph_calls > 0 && (run.replay_copies == 0 || spans_gpus(job.item)),
        "graph_calls needs replay_copies, and an operation on one GPU"},
       {std::max(run.replay_copies, run.graph_calls) > kMostCopies ||
            run.replays * std::max<Count>(run.calls_in_graph(), 8) > kMostRecords,
        fmt::format("the harness takes up to {} replay_copies or graph_calls, and {} launches",
                    kMostCopies, kMostRecords)}});
}

}  // namespace warpline
