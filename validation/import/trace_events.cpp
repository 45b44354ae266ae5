#include "validation/import/trace_events.hpp"

#include <cmath>
#include <istream>
#include <unordered_map>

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

/// The members of an event, and then those of its arguments, that are read.
enum class TraceKey : std::uint8_t {
  other,
  phase,
  category,
  name,
  process,
  thread,
  start,
  duration,
  arguments,
  sizes,
  strides,
  types,
  values,
  grid,
  block,
  correlation,
  external_id,
  device,
  stream,
  sequence,
  awaited_stream,
  awaited_record,
  collective,
  collective_type,
  elements,
  ranks,
  rank,
  members,
  sent_splits,
  received_splits,
};

TraceKey member_named(std::string_view name) {
  if (name == "ph") return TraceKey::phase;
  if (name == "cat") return TraceKey::category;
  if (name == "name") return TraceKey::name;
  if (name == "pid") return TraceKey::process;
  if (name == "tid") return TraceKey::thread;
  if (name == "ts") return TraceKey::start;
  if (name == "dur") return TraceKey::duration;
  return name == "args" ? TraceKey::arguments : TraceKey::other;
}

/// Names are canonicalised, since their capitalisation differs between profiler releases.
TraceKey argument_named(std::string_view name) {
  static const std::map<std::string, TraceKey> keys{
      {"input_dims", TraceKey::sizes},
      {"input_strides", TraceKey::strides},
      {"input_type", TraceKey::types},
      {"concrete_inputs", TraceKey::values},
      {"grid", TraceKey::grid},
      {"block", TraceKey::block},
      {"correlation", TraceKey::correlation},
      {"external_id", TraceKey::external_id},
      {"device", TraceKey::device},
      {"stream", TraceKey::stream},
      {"sequence_number", TraceKey::sequence},
      {"wait_on_stream", TraceKey::awaited_stream},
      {"wait_on_cuda_event_record_corr_id", TraceKey::awaited_record},
      {"collective_name", TraceKey::collective},
      {"dtype", TraceKey::collective_type},
      {"in_msg_nelems", TraceKey::elements},
      {"out_msg_nelems", TraceKey::elements},
      {"group_size", TraceKey::ranks},
      {"rank", TraceKey::rank},
      {"process_group_ranks", TraceKey::members},
      {"in_split_size", TraceKey::sent_splits},
      {"out_split_size", TraceKey::received_splits}};
  const auto found = keys.find(canonical_name(name));
  return found == keys.end() ? TraceKey::other : found->second;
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
    if (level() == 0) {
      member_ = member_named(name);
      argument_ = TraceKey::other;
    }
    if (level() == 1 && member_ == TraceKey::arguments) argument_ = argument_of(name);
    if (depth_ == 1 && event_depth_ == 0) section_ = name;
    if (in_device()) property_ = name;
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
    OperatorInputs& inputs = event_.inputs;
    if (level() == 3 && argument_ == TraceKey::sizes) inputs.sizes.emplace_back();
    if (level() == 3 && argument_ == TraceKey::strides) inputs.strides.emplace_back();
    if (is_in_first_list()) inputs.listed.emplace_back();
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
  [[nodiscard]] bool is_in_first_list() const {
    return level() == 4 && argument_ == TraceKey::sizes && event_.inputs.sizes.size() == 1;
  }

  /// Every event has the same few keys, so each spelling is looked up once.
  TraceKey argument_of(const std::string& name) {
    constexpr std::size_t kMostSpellings = 4096;
    constexpr std::size_t kLongestKey = 64;
    if (name.size() > kLongestKey) return TraceKey::other;
    if (const auto found = spellings_.find(name); found != spellings_.end()) return found->second;
    const TraceKey key = argument_named(name);
    if (spellings_.size() < kMostSpellings) spellings_.emplace(name, key);
    return key;
  }

  void member_text(std::string_view value) {
    if (member_ == TraceKey::phase) event_.phase = value;
    if (member_ == TraceKey::category) event_.category = lowercase(value);
    if (member_ == TraceKey::name) event_.name = value;
    if (member_ == TraceKey::process) event_.process = value;
    if (member_ == TraceKey::thread) event_.thread = value;
    if (member_ == TraceKey::start) member_number(parse_number(value).value_or(0));
    if (member_ == TraceKey::duration) event_.duration_us = parse_number(value);
  }

  void argument_text(std::string_view value) {
    TracedCollective& collective = event_.collective;
    if (argument_ == TraceKey::collective) collective.name = value;
    if (argument_ == TraceKey::collective_type) collective.type = value;
    if (argument_ == TraceKey::members) collective.members = value;
    if (argument_ == TraceKey::sent_splits) collective.sent_splits = value;
    if (argument_ == TraceKey::received_splits) collective.received_splits = value;
  }

  bool text(std::string_view value) {
    if (level() == 0) {
      member_text(value);
    } else if (level() == 1) {
      argument_text(value);
    } else if (level() == 2) {
      if (argument_ == TraceKey::types) event_.inputs.types.emplace_back(value);
      if (argument_ == TraceKey::values) event_.inputs.values.emplace_back(value);
    } else if (in_device() && property_ == "name") {
      device_.second = value;
    }
    return true;
  }

  bool number(double value) {
    if (level() == 0) {
      member_number(value);
    } else if (level() == 1) {
      argument_number(whole(value));
    } else if (level() > 1) {
      listed_number(whole(value));
    } else if (in_device() && property_ == "id") {
      device_.first = whole(value);
    }
    return true;
  }

  void member_number(double value) {
    constexpr double kLatest = 1e19;  // so that differences of times stay finite
    if (member_ == TraceKey::start) event_.start_us = std::clamp(value, -kLatest, kLatest);
    if (member_ == TraceKey::duration) event_.duration_us = value;
    if (member_ == TraceKey::process) event_.process = std::to_string(whole(std::abs(value)));
    if (member_ == TraceKey::thread) event_.thread = std::to_string(whole(std::abs(value)));
  }

  void argument_number(Count value) {
    TracedCollective& collective = event_.collective;
    if (argument_ == TraceKey::correlation) event_.correlation = value;
    if (argument_ == TraceKey::external_id) event_.external_id = value;
    if (argument_ == TraceKey::device) event_.device = value;
    if (argument_ == TraceKey::stream) event_.stream = value;
    if (argument_ == TraceKey::sequence) event_.sequence = value;
    if (argument_ == TraceKey::awaited_stream) event_.awaited_stream = value;
    if (argument_ == TraceKey::awaited_record) event_.awaited_record = value;
    if (argument_ == TraceKey::ranks) collective.ranks = value;
    if (argument_ == TraceKey::rank) collective.rank = value;
    if (argument_ == TraceKey::elements) collective.elements = std::max(collective.elements, value);
  }

  void listed_number(Count value) {
    constexpr std::size_t kUsualRank = 4;
    const auto append_to_last = [&](std::vector<Counts>& tensors) {
      if (tensors.empty()) return;
      tensors.back().reserve(kUsualRank);
      tensors.back().push_back(value);
    };
    if (level() == 2 && (argument_ == TraceKey::grid || argument_ == TraceKey::block)) {
      Counts& sides = argument_ == TraceKey::grid ? event_.grid : event_.block;
      sides.reserve(3);
      if (sides.size() < 3) sides.push_back(value);
    }
    if (level() == 3 && argument_ == TraceKey::sizes) append_to_last(event_.inputs.sizes);
    if (level() == 3 && argument_ == TraceKey::strides) append_to_last(event_.inputs.strides);
    if (is_in_first_list()) append_to_last(event_.inputs.listed);
  }

  Feed& feed_;
  const std::function<void(const TraceEvent&)>& take_;
  int depth_ = 0;
  int event_depth_ = 0;                  ///< 0 outside the list of events
  std::string section_;                  ///< the last top-level key
  std::string property_;                 ///< the last key in a device
  TraceKey member_ = TraceKey::other;    ///< the last key in an event
  TraceKey argument_ = TraceKey::other;  ///< the last key in its arguments
  std::unordered_map<std::string, TraceKey> spellings_;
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
