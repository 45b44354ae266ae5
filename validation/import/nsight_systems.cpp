// `nsys stats`, as CSV, aligned text or a ruled table, or the same report from the GUI: a summary
// of the kernels, or a trace of each launch.

#include <fmt/core.h>

#include "validation/import/line_parser.hpp"

namespace warpline {
namespace {

constexpr std::string_view kSkipped = "SKIPPED: ";

/// A column of times, whose title gives its unit. The oldest releases give none, and mean ns.
struct Timed {
  std::size_t index = 0;
  double seconds = 0;
};

std::optional<Timed> find_timed(const Table& header,
                                std::initializer_list<std::string_view> starts) {
  for (std::size_t i = 0; i < header.columns.size(); ++i) {
    for (const std::string_view start : starts) {
      std::string_view unit = header.columns[i];
      if (!unit.starts_with(start)) continue;
      unit.remove_prefix(start.size());
      if (unit.starts_with('_')) unit.remove_prefix(1);
      if (const auto seconds = seconds_in(unit.empty() ? "ns" : unit)) return Timed{i, *seconds};
    }
  }
  return std::nullopt;
}

/// Where the columns of aligned text start, from the dashes under their titles.
std::vector<std::size_t> ruler_in(std::string_view line) {
  std::vector<std::size_t> starts;
  if (line.find_first_not_of("- ") != std::string_view::npos) return starts;
  for (std::size_t i = 0; (i = line.find('-', i)) != std::string_view::npos; i = line.find(' ', i))
    starts.push_back(i);
  return starts;
}

std::vector<std::string> cut(std::string_view line, const std::vector<std::size_t>& starts) {
  std::vector<std::string> cells;
  for (std::size_t i = 0; i < starts.size() && starts[i] < line.size(); ++i) {
    const std::size_t end = i + 1 < starts.size() ? starts[i + 1] : line.size();
    cells.emplace_back(trim(line.substr(starts[i], end - starts[i])));
  }
  return cells;
}

/// The GUI gives each time its own unit, as in "3.000 ms".
struct WithUnit {
  std::string_view number;
  std::optional<double> seconds;

  explicit WithUnit(std::string_view cell) : number(cell) {
    if (!cell.ends_with('s')) return;
    const std::size_t end = cell.find_last_of("0123456789") + 1;
    seconds = seconds_in(column_name(trim(cell.substr(end))));
    if (seconds) number = cell.substr(0, end);
  }
};

/// In any locale's notation, and perhaps with a unit of time.
bool is_figure(std::string_view text) {
  const std::string_view cell = WithUnit(text).number;
  const auto is_digit = [](unsigned char c) { return std::isdigit(c) != 0; };
  const auto is_letter = [](unsigned char c) {
    return std::isalpha(c) != 0 && c != 'e' && c != 'E';
  };
  return std::ranges::any_of(cell, is_digit) && std::ranges::none_of(cell, is_letter);
}

bool has_any(const Table& header, std::initializer_list<std::string_view> columns) {
  return std::ranges::any_of(columns, [&](auto column) { return header.find(column).has_value(); });
}

class NsightSystems final : public LineParser {
 public:
  void take(std::string_view line) override {
    line = without_colours(line, plain_);
    if (std::ranges::any_of(line, [](unsigned char c) { return c > '~'; }))
      line = plain_ = with_plain_spaces(line);
    if (const std::size_t at = line.find(kSkipped); at != std::string_view::npos) {
      if (line.find(".sqlite") != std::string_view::npos) raise_claim(Claim::messages);
      if (line.find("kernel data") != std::string_view::npos) complaint_ = line.substr(at);
      interrupted_ += line.substr(0, at);  // its messages may land within a row
      return;
    }
    if (interrupted_.empty()) return take_whole(line);
    take_whole(std::exchange(interrupted_, {}).append(line));
  }

  Recording finish() override {
    if (recording_.groups.empty()) {
      throw InputError("this Nsight Systems report has no kernels; " +
                       (complaint_.empty()
                            ? "export it with --report cuda_gpu_kern_sum or cuda_gpu_trace"
                            : complaint_));
    }
    if (copies_ > 0)
      recording_.warnings.push_back("left out " + counted(copies_, "memcpy or memset row"));
    return std::move(recording_);
  }

 private:
  void take_whole(std::string_view line) {
    const std::string_view text = trim(line);
    if (text.starts_with("Processing [") || text.starts_with("Time (%)") ||
        (text.starts_with('[') && text.ends_with("stats report"))) {
      raise_claim(Claim::messages);
    }
    if (reading_ && take_row(line)) return;
    if (const std::vector<std::size_t> ruler = ruler_in(line); ruler.size() > 2) {
      Table header{.titles = cut(previous_, ruler)};
      for (const std::string& title : header.titles) header.columns.push_back(column_name(title));
      take_header(std::move(header), ruler);
    } else if (const std::string lower = lowercase(line);
               reading_ || lower.find("time") != std::string::npos ||
               lower.find("duration") != std::string::npos) {
      take_header(header_in(line), {});
    }
    previous_ = line;
  }

  /// Other reports have similar columns, but the API report has `Num Calls`, NVTX has `Range` and
  /// MPI has `Source`.
  void take_header(Table header, std::vector<std::size_t> ruler) {
    if (header.columns.size() < 3) return;
    const bool is_trace = header.find("grdx").has_value();
    const auto time = find_timed(header, {is_trace ? "duration" : "total_time"});
    const auto name = header.find(header.find("category") ? "operation" : "name");
    if (!find_timed(header, {"total_time", "duration"}) &&
        !has_any(header, {"name", "operation", "count", "range"})) {
      return;  // output of the profiled program
    }
    reading_ = false;
    if (!time || !name || (!is_trace && !header.find("instances")) ||
        has_any(header, {"source", "range", "style"})) {
      return;
    }
    raise_claim(Claim::table);
    if (!recording_.groups.empty() && header.columns != header_.columns) {
      recording_.warnings.emplace_back("a second report of the same kernels is left out");
      return;
    }
    header_ = std::move(header);
    separator_ = header_.separator;
    if (separator_ == '|') header_.separator = ',';  // its numbers are written as in aligned text
    ruler_ = std::move(ruler);
    time_ = *time;
    name_ = *name;
    is_trace_ = is_trace;
    reading_ = true;
  }

  /// Recognises a row by its time, since the first cell may be empty or NaN. A truncated row is
  /// recognised by its first cell.
  [[nodiscard]] bool is_row(const std::vector<std::string>& cells) const {
    const bool has_time = cells.size() > time_.index && is_figure(cells[time_.index]);
    return (has_time && (cells.size() > name_ || cells.front().empty())) ||
           (cells.size() > 1 && is_figure(cells.front()));
  }

  /// False if the line is not a row.
  bool take_row(std::string_view line) {
    auto cells = ruler_.empty() ? split_row(line, separator_) : cut(line, ruler_);
    if (!ruler_.empty() && trim(line).empty()) reading_ = false;
    const bool starts_as_row = !cells && is_figure(line.substr(0, line.find(separator_)));
    if (cells ? !is_row(*cells) : !starts_as_row) return false;
    if (!cells || cells->size() <= std::max(name_, time_.index))
      throw InputError("the row is cut short");
    cells->resize(header_.columns.size());
    const TableRow row{0, std::move(*cells)};
    const std::string_view category = cell_of(header_, row, "category");
    if (is_trace_ ? cell_of(header_, row, "grdx").empty() : category.starts_with("MEM")) {
      ++copies_;
    } else if (is_trace_) {
      add_launch(row);
    } else if (category.empty() || category.ends_with("KERNEL")) {
      add_summary(row);
    }
    check_group_count(recording_.groups.size());
    return true;
  }

  [[nodiscard]] double seconds_of(const TableRow& row, Timed column) const {
    const WithUnit cell(row.cells[column.index]);
    const double unit = cell.seconds.value_or(column.seconds);
    std::string number(cell.number);
    // The GUI switches unit at 1000 and prints three decimals, so a lone comma is a decimal mark.
    if (cell.seconds >= kMicro && !contains(number, '.')) std::ranges::replace(number, ',', '.');
    return unit * number_in(header_, header_.titles[column.index], number, unit < kMicro);
  }

  void add_launch(const TableRow& row) {
    const std::string grid =
        fmt::format("{}x{}x{}", cell_of(header_, row, "grdx"), cell_of(header_, row, "grdy"),
                    cell_of(header_, row, "grdz"));
    std::string_view device = cell_of(header_, row, "device");  // as "NVIDIA L20 (0)"
    device = device.substr(0, device.rfind(" ("));
    const auto [known, is_new] = by_key_.try_emplace(
        fmt::format("{}\n{}\n{}", device, grid, row.cells[name_]), recording_.groups.size());
    if (is_new) {
      recording_.groups.push_back(
          {.name = row.cells[name_], .facts = {{"grid", grid}}, .device = std::string(device)});
    }
    recording_.groups[known->second].add_call(seconds_of(row, time_));
  }

  void add_summary(const TableRow& row) {
    const Count launches =
        rounded(number_in(header_, "Instances", cell_of(header_, row, "instances"), true));
    if (launches == 0) throw InputError("Instances is '0'");
    KernelGroup group{
        .name = row.cells[name_], .launches = launches, .seconds = seconds_of(row, time_)};
    const auto shortest = find_timed(header_, {"minimum", "min"});
    const auto longest = find_timed(header_, {"maximum", "max"});
    if (shortest && longest) {
      group.shortest = seconds_of(row, *shortest);
      group.longest = seconds_of(row, *longest);
    }
    Names grid = split(cell_of(header_, row, "gridxyz"), ' ');
    std::erase(grid, "");
    if (!grid.empty()) group.facts.push_back({"grid", join(grid, "x")});
    recording_.groups.push_back(std::move(group));
  }

  Table header_;
  char separator_ = ',';
  std::vector<std::size_t> ruler_;  ///< empty for CSV
  Timed time_;
  std::size_t name_ = 0;
  bool is_trace_ = false;
  bool reading_ = false;
  std::string plain_;  ///< the line in hand, if it had colours or odd spaces
  std::string previous_;
  std::string interrupted_;
  std::string complaint_;
  Count copies_ = 0;
  std::map<std::string, std::size_t> by_key_;
  Recording recording_;
};

}  // namespace

std::unique_ptr<LineParser> nsight_systems_parser() { return std::make_unique<NsightSystems>(); }

}  // namespace warpline
