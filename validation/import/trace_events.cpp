#include "validation/import/trace_events.hpp"

#include <cmath>
#include <istream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "validation/import/json_repair.hpp"

namespace warpline {
namespace {

constexpr int kDeepest = 64;
constexpr std::size_t kMostDevices = 1024;
constexpr std::size_t kLargestEvent = 16 * kMebibyte;

/// The repaired JSON as a stream for the parser. The parser holds a whole token in memory, so an
/// event's size is checked as its bytes arrive.
class Feed : public std::streambuf {
 public:
  explicit Feed(JsonRepair& source) : source_(source) {}

  void event_ended() { unended_ = 0; }
  [[nodiscard]] bool is_spent() const { return spent_; }

 private:
  int_type underflow() override {
    if (unended_ > kLargestEvent) throw InputError("an event is over the limit of 16 MiB");
    piece_ = source_.next();
    setg(piece_.data(), piece_.data(), piece_.data() + piece_.size());
    unended_ += piece_.size();
    spent_ = piece_.empty();
    return spent_ ? traits_type::eof() : traits_type::to_int_type(piece_.front());
  }

  JsonRepair& source_;
  std::string piece_;
  std::size_t unended_ = 0;
  bool spent_ = false;
};

Count whole(double number) {
  constexpr double kLargest = 9e18;
  return number >= 0 && number < kLargest ? static_cast<Count>(number) : -1;
}

/// Follows nlohmann::json's SAX interface. Depth 1 is inside the outermost bracket.
class EventReader {
 public:
  using Json = nlohmann::json;

  EventReader(Feed& feed, const std::function<void(const TraceEvent&)>& take)
      : feed_(feed), take_(take) {}

  bool null() { return text(""); }
  bool boolean(bool value) { return text(value ? "True" : "False"); }
  bool number_integer(Json::number_integer_t value) { return number(real(value)); }
  bool number_unsigned(Json::number_unsigned_t value) { return number(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*written*/) { return number(value); }
  bool string(std::string& value) { return text(value); }
  static bool binary(Json::binary_t& /*value*/) { return true; }

  bool key(std::string& name) {
    if (level() == 0) member_ = name;
    if (level() == 1) argument_ = canonical_name(name);
    if (depth_ == 1 && event_depth_ == 0) section_ = name;
    if (in_device()) member_ = name;
    return true;
  }

  bool start_object(std::size_t /*size*/) {
    descend();
    if (level() == 0) event_ = {};
    if (in_device()) device_ = {std::ssize(devices), ""};
    return true;
  }
  bool end_object() {
    if (level() == 0) take_(event_);
    if (in_device() && devices.size() < kMostDevices) devices.insert(device_);
    if (level() == 0 || (event_depth_ == 0 && depth_ <= 3)) feed_.event_ended();
    --depth_;
    return true;
  }
  bool start_array(std::size_t /*size*/) {
    descend();
    if (depth_ == 1 || (depth_ == 2 && section_ == "traceEvents")) {
      event_depth_ = depth_ + 1;
      has_events = true;
    }
    if (level() == 3 && is_argument("input_dims")) event_.inputs.sizes.emplace_back();
    return true;
  }
  bool end_array() {
    if (--depth_ == event_depth_ - 2) event_depth_ = 0;
    return true;
  }

  [[noreturn]] bool parse_error(std::size_t /*byte*/, const std::string& /*token*/,
                                const Json::exception& error) const {
    if (feed_.is_spent()) throw InputError("the trace is truncated: its JSON does not end");
    const std::string_view what = error.what();
    throw InputError(
        fmt::format("the trace is not valid JSON: {:.200}", what.substr(what.find(' ') + 1)));
  }

  std::map<Count, std::string> devices;
  bool has_events = false;

 private:
  void descend() {
    if (++depth_ > kDeepest)
      throw InputError(
          fmt::format("its JSON nests more than {} deep, which is the limit", kDeepest));
  }

  /// 0 among an event's members, 1 among its arguments, and below zero outside the events.
  [[nodiscard]] int level() const { return event_depth_ == 0 ? -1 : depth_ - event_depth_; }
  [[nodiscard]] bool in_device() const { return depth_ == 3 && section_ == "deviceProperties"; }
  [[nodiscard]] bool is_argument(std::string_view name) const {
    return argument_ == name && member_ == "args";
  }

  void member_text(std::string_view value) {
    if (member_ == "ph") event_.phase = value;
    if (member_ == "cat") event_.category = lowercase(value);
    if (member_ == "name") event_.name = value;
    if (member_ == "pid") event_.process = value;
    if (member_ == "tid") event_.thread = value;
    if (member_ == "ts") event_.start_us = parse_number(value).value_or(0);
    if (member_ == "dur") event_.duration_us = parse_number(value);
  }

  bool text(std::string_view value) {
    if (level() == 0) {
      member_text(value);
    } else if (level() == 1) {
      if (is_argument("collective_name")) event_.collective.name = value;
      if (is_argument("dtype")) event_.collective.type = value;
    } else if (level() == 2) {
      if (is_argument("input_type")) event_.inputs.types.emplace_back(value);
      if (is_argument("concrete_inputs")) event_.inputs.values.emplace_back(value);
    } else if (in_device() && member_ == "name") {
      device_.second = value;
    }
    return true;
  }

  bool number(double value) {
    if (level() == 0) {
      if (member_ == "ts") event_.start_us = value;
      if (member_ == "dur") event_.duration_us = value;
      if (member_ == "pid") event_.process = std::to_string(whole(std::abs(value)));
      if (member_ == "tid") event_.thread = std::to_string(whole(std::abs(value)));
    } else if (level() == 1) {
      argument_number(whole(value));
    } else if (level() == 2 && is_argument("grid") && event_.grid.size() < 3) {
      event_.grid.push_back(whole(value));
    } else if (level() == 3 && is_argument("input_dims") && !event_.inputs.sizes.empty()) {
      event_.inputs.sizes.back().push_back(whole(value));
    } else if (in_device() && member_ == "id") {
      device_.first = whole(value);
    }
    return true;
  }

  void argument_number(Count value) {
    if (is_argument("correlation")) event_.correlation = value;
    if (is_argument("external_id")) event_.external_id = value;
    if (is_argument("device")) event_.device = value;
    if (is_argument("group_size")) event_.collective.ranks = value;
    if (is_argument("in_msg_nelems") || is_argument("out_msg_nelems"))
      event_.collective.elements = std::max(event_.collective.elements, value);
  }

  Feed& feed_;
  const std::function<void(const TraceEvent&)>& take_;
  int depth_ = 0;
  int event_depth_ = 0;   ///< 0 outside the list of events
  std::string section_;   ///< the last top-level key
  std::string member_;    ///< the last key in an event
  std::string argument_;  ///< the last key in its arguments
  std::pair<Count, std::string> device_;
  TraceEvent event_;
};

}  // namespace

bool is_trace(std::string_view head) {
  if (head.starts_with("\xEF\xBB\xBF")) head.remove_prefix(3);
  head = trim(head);
  const auto has = [&](std::string_view key) { return head.find(key) != std::string_view::npos; };
  if (head.starts_with('[')) return trim(head.substr(1)).starts_with('{') && has("\"ph\"");
  return head.starts_with('{') &&
         (has("\"traceEvents\"") || has("\"schemaVersion\"") || has("\"deviceProperties\""));
}

TraceSummary read_trace_events(Source& source, const std::function<void(const TraceEvent&)>& take) {
  JsonRepair json(source);
  Feed feed(json);
  EventReader reader(feed, take);
  std::istream stream(&feed);
  nlohmann::json::sax_parse(stream, &reader);
  if (!reader.has_events) throw InputError("the trace has no list of traceEvents");
  return {reader.devices, json.repairs()};
}

}  // namespace warpline
