// What the readers of profilers' text have in common.
#pragma once

#include "validation/import/recording.hpp"

namespace warpline {

/// How sure a parser is that the file is in its format.
enum class Claim : std::uint8_t {
  none,
  messages,  ///< it has seen its tool's messages
  table,     ///< it has also seen the results' header
};

/// Parses a file a line at a time, and skips lines that are not in its format. Throws InputError.
class LineParser {
 public:
  LineParser() = default;
  LineParser(const LineParser&) = delete;
  LineParser& operator=(const LineParser&) = delete;
  virtual ~LineParser() = default;

  virtual void take(std::string_view line) = 0;
  /// Throws an InputError that says why, if there is no result.
  virtual Recording finish() = 0;
  [[nodiscard]] Claim claim() const { return claim_; }

 protected:
  void raise_claim(Claim claim) { claim_ = std::max(claim_, claim); }

 private:
  Claim claim_ = Claim::none;
};

std::unique_ptr<LineParser> nsight_compute_parser();
std::unique_ptr<LineParser> nsight_systems_parser();
/// See read_profile() for the arguments.
std::unique_ptr<LineParser> nccl_tests_parser(std::string kind, Count gpus);

/// The line without a terminal's colour codes. `storage` holds the result if there were any.
std::string_view without_colours(std::string_view line, std::string& storage);

/// Replaces no-break and other Unicode spaces, as web pages and editors leave, with plain ones.
std::string with_plain_spaces(std::string_view line);

/// The line as a table with no rows, under the separator that gives it the most columns.
Table header_in(std::string_view line);

/// Parses a number from 0 to 10^18. Errors call the column `what`. If `whole`, "20,830" is 20830.
double number_in(const Table& header, std::string_view what, std::string_view cell, bool whole);

/// The seconds in "ns", "nsec" or "nsecond", and so on up to "s"; nothing for another word.
std::optional<double> seconds_in(std::string_view unit);

}  // namespace warpline
