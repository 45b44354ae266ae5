#include "studies/serving/request_trace.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>
#include <ctime>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/json.hpp"
#include "base/table.hpp"
#include "base/table_file.hpp"

namespace warpline {
namespace {

using Spellings = std::span<const std::string_view>;
constexpr auto kTimeNames = std::to_array<std::string_view>(
    {"timestamp", "arrival", "arrived_at", "time", "timestamp_ms", "timestamp_s"});
constexpr auto kInputNames = std::to_array<std::string_view>(
    {"contexttokens", "context_tokens", "input_length", "input_len", "input_tokens",
     "prompt_tokens", "request_tokens", "num_prefill_tokens"});
constexpr auto kOutputNames = std::to_array<std::string_view>(
    {"generatedtokens", "generated_tokens", "output_length", "output_len", "output_tokens",
     "completion_tokens", "response_tokens", "num_decode_tokens"});

/// Parses a date such as "2023-11-16 18:15:46.68" into seconds since 1970. A T and a time zone are
/// optional. Dates such as 01/02/2024 are refused, since the day and the month are ambiguous.
std::optional<long double> seconds_of_date(const std::string& text) {
  using namespace std::chrono;
  constexpr int kFirstYear = 1900;
  std::tm time{};
  const char* rest = nullptr;
  for (const char* format : {"%Y-%m-%d %T", "%Y-%m-%dT%T", "%Y/%m/%d %T", "%d.%m.%Y %T"}) {
    if (rest == nullptr) rest = ::strptime(text.c_str(), format, &time);
  }
  const year_month_day date = year(kFirstYear + time.tm_year) / (time.tm_mon + 1) / time.tm_mday;
  if (rest == nullptr || time.tm_year < 0 || !date.ok()) return std::nullopt;
  double fraction = 0;
  const char* end = text.data() + text.size();
  if (*rest == '.') rest = std::from_chars(rest, end, fraction, std::chars_format::fixed).ptr;
  if (rest != end && trim(rest) != "UTC" && ::strptime(rest, "%z", &time) != end)
    return std::nullopt;
  const seconds whole = sys_days(date).time_since_epoch() + hours(time.tm_hour) +
                        minutes(time.tm_min) + seconds(time.tm_sec - time.tm_gmtoff);
  return static_cast<long double>(whole.count()) + fraction;
}

class TraceBuilder {
 public:
  struct Field {
    std::string_view name;
    std::string text;
  };

  /// A plain number is in units of `time_unit` seconds, unless the field's name ends in _ms or _s.
  void add(const Field& time, double time_unit, const Field& input, const Field& output,
           Count line) {
    const long double seconds = seconds_of(time, time_unit);
    const bool is_date = !parse_number(time.text);
    if (requests_.empty()) {
      origin_ = seconds;
      has_dates_ = is_date;
    } else if (is_date != has_dates_) {
      throw InputError(fmt::format("{} is '{:.60}', and the first row's is a {}", time.name,
                                   time.text, has_dates_ ? "date" : "number"));
    }
    requests_.push_back({.arrival = static_cast<double>(seconds - origin_),
                         .input = tokens_of(input),
                         .output = tokens_of(output),
                         .line = line});
  }
  [[nodiscard]] ClientRequest& last() { return requests_.back(); }

  std::vector<ClientRequest> finish(const std::string& path) {
    if (requests_.empty()) throw InputError(path + ": there are no requests in it", "requests");
    std::ranges::stable_sort(requests_, {}, &ClientRequest::arrival);
    const double first = requests_.front().arrival;
    for (ClientRequest& request : requests_) request.arrival -= first;
    return std::move(requests_);
  }

 private:
  static void refuse_epoch_in_other_unit(const Field& time, double number, double unit) {
    constexpr double kYear2017 = 1.5e9;  // seconds since 1970
    constexpr double kYear2049 = 2.5e9;
    const bool is_in_seconds = unit == 1;
    const double otherwise = is_in_seconds ? number * 1e-3 : number;
    if (otherwise < kYear2017 || otherwise > kYear2049) return;
    throw InputError(fmt::format(
        "{} is '{}', which looks like {} since 1970; name it timestamp_ms or timestamp_s to state "
        "its unit",
        time.name, time.text, is_in_seconds ? "milliseconds" : "seconds"));
  }

  static long double seconds_of(const Field& time, double unit) {
    constexpr double kLatest = 1e15;
    const bool names_unit = time.name.ends_with("_ms") || time.name.ends_with("_s");
    if (names_unit) unit = time.name.ends_with("_ms") ? 1e-3 : 1;
    if (const auto number = parse_number(time.text); number && std::abs(*number) < kLatest) {
      if (!names_unit) refuse_epoch_in_other_unit(time, *number, unit);
      return static_cast<long double>(*number) * unit;
    }
    if (const auto date = seconds_of_date(time.text)) return *date;
    throw InputError(
        fmt::format("{} must be a number, or a date such as 2023-11-16 18:15:46.68, not '{:.60}'",
                    time.name, time.text));
  }

  static Count tokens_of(const Field& field) {
    const FieldInfo tokens{std::string(field.name), "", Kind::count,
                           between(1, kMostRequestTokens)};
    return std::get<Count>(tokens.parse(field.text));
  }

  std::vector<ClientRequest> requests_;
  long double origin_ = 0;  ///< the first row's time, in seconds
  bool has_dates_ = false;
};

[[noreturn]] void refuse_missing(Spellings names) {
  throw InputError(fmt::format("it has none of {}", join(Names(names.begin(), names.end()))));
}

Names trace_columns() {
  Names known;
  for (const Spellings names :
       {Spellings(kTimeNames), Spellings(kInputNames), Spellings(kOutputNames)})
    known.insert(known.end(), names.begin(), names.end());
  return known;
}

/// Enforces kMostRequests by counting lines, which is far quicker than parsing them. A CSV's header
/// does not count.
void check_request_count(std::string_view text, const std::string& path) {
  const bool is_json = text.starts_with('{');
  if (std::ranges::count(text, '\n') + (is_json ? 1 : 0) <= kMostRequests) return;
  throw InputError(
      fmt::format("{}: it has over {} lines of requests, which is the limit; give a part of it",
                  path, kMostRequests));
}

/// A time that is a plain number is in seconds.
void read_csv_trace(std::string_view text, const std::string& path, TraceBuilder& trace) {
  const Table table = parse_table(text, path, trace_columns());
  const auto column = [&](Spellings names) {
    const auto found = std::ranges::find_first_of(table.columns, names);
    if (found == table.columns.end()) at_place(path, [&] { refuse_missing(names); });
    return as_size(found - table.columns.begin());
  };
  const std::size_t time = column(kTimeNames);
  const std::size_t input = column(kInputNames);
  const std::size_t output = column(kOutputNames);
  for (const TableRow& row : table.rows) {
    at_row(table, row, [&] {
      trace.add({table.columns[time], table.plain_number(row.cells[time], false)}, 1,
                {table.titles[input], table.plain_number(row.cells[input], true)},
                {table.titles[output], table.plain_number(row.cells[output], true)},
                static_cast<Count>(row.line));
    });
  }
}

/// A time that is a plain number is in milliseconds, as in Mooncake's traces.
void read_json_request(std::string_view line, Count number, TraceBuilder& trace) {
  const std::vector<JsonMember> members = parse_json_object(line);
  const auto field = [&](Spellings names) -> TraceBuilder::Field {
    const auto found = std::ranges::find_first_of(members, names, {}, &JsonMember::name);
    if (found == members.end()) refuse_missing(names);
    return {found->name, found->text};
  };
  trace.add(field(kTimeNames), 1e-3, field(kInputNames), field(kOutputNames), number);
  const auto hashes = std::ranges::find(members, "hash_ids", &JsonMember::name);
  if (hashes == members.end() || hashes->text.empty()) return;
  ClientRequest& request = trace.last();
  std::string list = hashes->json;
  std::erase_if(list, [](char letter) { return letter == '[' || letter == ']' || letter == '"'; });
  for (const std::string_view hash : split(list, ',')) {
    std::uint64_t bits = 0;  // any text will do as a hash
    for (const char letter : hash) bits = mix_bits(bits + static_cast<unsigned char>(letter));
    request.hashes.push_back(static_cast<Count>(bits));
  }
  if (const Count blocks = ceil_div(request.input, kHashedTokens);
      std::ssize(request.hashes) > blocks) {
    throw InputError(
        fmt::format("hash_ids has {} hashes, and a prompt of {} tokens has {} blocks of {}",
                    request.hashes.size(), request.input, blocks, kHashedTokens));
  }
}

}  // namespace

std::vector<ClientRequest> read_request_trace(const std::string& path) {
  require_header(path, trace_columns());
  const std::string text = read_text(path);
  check_request_count(trim(text), path);
  TraceBuilder trace;
  if (!trim(text).starts_with('{')) {
    read_csv_trace(text, path, trace);
    return trace.finish(path);
  }
  for (Count number = 1; const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty())
      at_place(fmt::format("{}, line {}", path, number),
               [&] { read_json_request(line, number, trace); });
    ++number;
  }
  return trace.finish(path);
}

}  // namespace warpline
