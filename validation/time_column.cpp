#include "validation/time_column.hpp"

#include <fmt/core.h>

#include "validation/measurements.hpp"

namespace warpline {
namespace {

bool has_word(std::string_view column, const Names& wanted) {
  const Names words = split(column.substr(0, column.find('/')), '_');
  return std::ranges::find_first_of(words, wanted) != words.end();
}

/// True for total_time_ms, and false for total_time_per_call_ms.
bool names_a_total(std::string_view column) {
  return has_word(column, {"total", "tot", "sum", "cumulative", "accumulated"}) &&
         !has_word(column, {"per", "avg", "average", "mean", "median"});
}

/// Columns such as latency_ms. In a table with a `limiter` column, time_us is a prediction, so it
/// does not count.
Names other_time_columns(const Table& table) {
  Names stems{"measured", "latency", "duration", "elapsed", "runtime",
              "avg",      "average", "mean",     "median",  "total"};
  if (!table.find("limiter")) stems.emplace_back("time");
  const Names of_other_things{"predicted", "std",   "stddev",  "stdev", "var",   "variance",
                              "warmup",    "setup", "compile", "build", "start", "end"};
  Names found;
  for (const std::string_view column : table.columns) {
    if (!time_unit_of(column).empty() && !is_setting(column) && has_word(column, stems) &&
        !has_word(column, of_other_things))
      found.push_back(column);
  }
  if (!std::ranges::all_of(found, names_a_total)) std::erase_if(found, names_a_total);
  return found;
}

/// Columns such as iters and num_calls.
Names call_count_columns(const Table& table) {
  const Names counts{"iters",       "iter",        "iterations", "niter",   "niters",
                     "calls",       "ncalls",      "count",      "repeat",  "repeats",
                     "reps",        "repetitions", "runs",       "loops",   "trials",
                     "invocations", "instances",   "launches",   "samples", "steps"};
  Names found;
  for (const std::string_view column : table.columns) {
    Names words = split(column, '_');
    std::erase_if(words, [](std::string_view word) {
      return contains(Names{"", "n", "num", "number", "no", "of", "total", "timed"}, word);
    });
    const auto is_count = [&](std::string_view word) { return contains(counts, word); };
    if (words == Names{"call", "count"} || words == Names{"iteration", "count"} ||
        (!words.empty() && std::ranges::all_of(words, is_count)))
      found.push_back(column);
  }
  return found;
}

TimeColumn with_calls(const Table& table, std::string_view time) {
  const Names counts = call_count_columns(table);
  if (names_a_total(time) && counts.size() == 1) return {time, counts.front()};
  if (names_a_total(time) && counts.size() > 1) {
    throw InputError(fmt::format("{}: {} is a total; keep the one of {} that counts its calls",
                                 table.source, time, join(counts)));
  }
  const bool is_of_one_call =
      has_word(time, {"per", "avg", "average", "mean", "median", "latency"});
  if (!names_a_total(time) && (counts.empty() || is_of_one_call)) return {time};
  return {.name = time,
          .doubt = fmt::format(
              "{}: {} is taken as the time of one call; if it is a total, {}", table.source, time,
              counts.empty()
                  ? "give its calls in a column iters"
                  : fmt::format("name it total_{} to divide it by {}", time, counts.front()))};
}

}  // namespace

std::string_view time_unit_of(std::string_view column) {
  static const std::vector<Names> units{{"ns", "nsec", "nanoseconds"},
                                        {"us", "usec", "microseconds"},
                                        {"ms", "msec", "milliseconds"},
                                        {"s", "sec", "seconds"}};
  for (const Names& spellings : units) {
    if (contains(spellings, column.substr(column.find_last_of("_/") + 1))) return spellings.front();
  }
  return {};
}

TimeColumn time_column(const Table& table) {
  Names present = measured_columns();
  std::erase_if(present, [&](std::string_view column) { return !table.find(column); });
  if (present.size() == 1) return {present.front()};
  if (present.empty() && table.find(kRateColumn)) return {kRateColumn};
  if (present.empty()) present = other_time_columns(table);
  if (present.size() == 1) return with_calls(table, present.front());
  if (!present.empty())
    throw InputError(fmt::format("{}: keep one of the columns {}", table.source, join(present)));
  throw InputError(table.source +
                   ": there is no measured_us column, nor another whose name gives a time and its "
                   "unit, as latency_ms does");
}

}  // namespace warpline
