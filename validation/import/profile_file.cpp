#include "validation/import/profile_file.hpp"

#include <sstream>

#include <fmt/core.h>

#include "validation/import/line_parser.hpp"
#include "validation/import/trace_events.hpp"

namespace warpline {
namespace {

using Parsers = std::array<std::unique_ptr<LineParser>, 3>;

Parsers all_parsers(const std::string& kind, Count gpus) {
  return {nsight_compute_parser(), nsight_systems_parser(), nccl_tests_parser(kind, gpus)};
}

LineParser& surest(const Parsers& parsers) {
  return **std::ranges::max_element(parsers, {},
                                    [](const auto& parser) { return parser->claim(); });
}

/// Rejects Nsight's binary reports, which only Nsight reads, and says how to export them.
void refuse_binary(std::string_view head) {
  if (head.starts_with("NVR") && contains(head, '\0'))
    throw InputError(
        "this is Nsight Compute's own report; export it with ncu --import FILE --csv --page raw");
  if (head.starts_with("NVIDIA Tegra Profiler Report") || head.starts_with("SQLite format 3"))
    throw InputError(
        "this is Nsight Systems' own report; export it with nsys stats --report cuda_gpu_trace "
        "--format csv FILE");
}

}  // namespace

bool is_profile(std::string_view head) {
  if (is_trace(head)) return true;
  refuse_binary(head);
  std::istringstream stream{std::string(head)};
  Source start(stream);
  LineReader lines(start);
  const Parsers parsers = all_parsers("", 0);
  while (const auto line = lines.next()) {
    for (const auto& parser : parsers) parser->take(*line);
    if (surest(parsers).claim() != Claim::none) return true;
  }
  return false;
}

bool is_long_log(std::string_view head) {
  if (head.size() < kMebibyte || contains(head, '\0')) return false;
  const Names known = case_columns();
  const auto is_known = [&](const std::string& column) {
    return contains(known, column) || column.starts_with("measured_");
  };
  for (std::size_t line = 0; line < kLastHeaderLine && !head.empty(); ++line) {
    const std::size_t end = std::min(head.find_first_of("\r\n"), head.size());
    if (std::ranges::any_of(header_in(head.substr(0, end)).columns, is_known)) return false;
    head.remove_prefix(std::min(end + (head.substr(end).starts_with("\r\n") ? 2 : 1), head.size()));
  }
  return true;
}

Recording read_profile(Source& source, const std::string& kind, Count gpus, bool with_step) {
  if (source.head().empty()) throw InputError("the file is empty");
  if (is_trace(source.head())) return with_other_gpus_named(read_torch_trace(source, with_step));
  refuse_binary(source.head());
  const bool lacks_header = is_long_log(source.head());
  LineReader lines(source);
  const Parsers parsers = all_parsers(kind, gpus);
  constexpr std::size_t kLongestPreamble = 32 * kMebibyte;
  std::size_t bytes = 0;
  while (const auto line = lines.next()) {
    bytes += line->size() + 1;
    if (bytes > kLongestPreamble && surest(parsers).claim() == Claim::none) break;
    try {
      if (LineParser& owner = surest(parsers); owner.claim() == Claim::table) {
        owner.take(*line);
      } else {
        for (const auto& parser : parsers) parser->take(*line);
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("line {}: {}", lines.number(), error.what()));
    }
  }
  if (LineParser& owner = surest(parsers); owner.claim() != Claim::none)
    return with_other_gpus_named(owner.finish());
  throw InputError(
      fmt::format("this {}is no profile of a known kind: a PyTorch trace, Nsight Compute's CSV, "
                  "Nsight Systems' stats or an nccl-tests log",
                  lacks_header ? "has no header of cases, and " : ""));
}

}  // namespace warpline
