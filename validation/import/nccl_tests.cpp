// The log of one or more nccl-tests programs. A row is the out-of-place time for one size.

#include <fmt/core.h>

#include "validation/import/line_parser.hpp"
#include "validation/import/nccl_links.hpp"
#include "validation/import/nccl_run.hpp"

namespace warpline {
namespace {

bool is_whole(std::string_view word) {
  return !word.empty() && word.find_first_not_of("0123456789") == std::string_view::npos;
}

/// Without mpirun's tags, "[1,0]<stdout>:" and "[0]", which may stand anywhere.
std::string untagged(std::string_view line) {
  constexpr std::string_view kStream = "<stdout>:";
  std::string text;
  for (std::size_t close = 0; (close = line.find(']')) != std::string_view::npos;) {
    const std::size_t open = std::min(line.rfind('[', close), close);
    const bool has_stream = line.substr(close + 1).starts_with(kStream);
    const bool is_tag =
        has_stream || (open < close && is_whole(line.substr(open + 1, close - open - 1)));
    text += line.substr(0, is_tag ? open : close + 1);
    line.remove_prefix(close + 1 + (has_stream ? kStream.size() : 0));
  }
  text += line;
  std::ranges::replace(text, '\t', ' ');
  return text;
}

Names nonempty_words(std::string_view text) {
  Names words = split(text, ' ');
  std::erase(words, "");
  return words;
}

/// The comment after any prefix, such as a time or a host name; empty if there is none.
std::string_view comment_in(std::string_view text) {
  const std::size_t at = text.find('#');
  if (at == std::string_view::npos) return {};
  return at == 0 || contains(std::string_view(" ]:"), text[at - 1]) ? text.substr(at) : "";
}

/// A row's words from its size, count and type on, without any prefix; empty if it is no row.
Names typed_row_in(const Names& words) {
  const auto is_type = [](std::string_view word) {
    return std::ranges::any_of(
        Names{"int", "uint", "half", "float", "double", "bfloat", "f8", "fp8"},
        [&](std::string_view type) { return word.starts_with(type); });
  };
  for (auto word = words.begin(); words.end() - word > 2; ++word) {
    if (is_whole(word[0]) && is_whole(word[1]) && is_type(word[2])) return {word, words.end()};
  }
  return {};
}

/// Within a table, a row may also be cut short before its type.
Names row_in(const Names& words) {
  if (Names row = typed_row_in(words); !row.empty()) return row;
  return words.size() > 1 && is_whole(words[0]) && is_whole(words[1]) ? words : Names();
}

/// The leading # is not required, since a Markdown renderer may have removed it.
bool is_header(const Names& words) {
  return contains(words, "size") && contains(words, "algbw") && contains(words, "busbw");
}

/// Up to `count` words that follow `word`.
std::string words_after(const Names& words, std::string_view word, std::ptrdiff_t count) {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) return {};
  return join(std::span(found + 1, std::min(count, words.end() - found - 1) + found + 1), " ");
}

std::optional<Count> count_after(const Names& words, std::string_view word) {
  constexpr double kMost = 1e6;
  const auto found = std::ranges::find(words, word);
  const auto number = words.end() - found > 1 ? parse_number(found[1]) : std::nullopt;
  return number && *number >= 0 && *number < kMost ? std::optional(rounded(*number)) : std::nullopt;
}

class NcclTests final : public LineParser {
 public:
  NcclTests(std::string kind, Count gpus) : given_kind_(std::move(kind)), given_gpus_(gpus) {}

  void take(std::string_view line) override {
    const bool in_table = !titles_.empty();
    if (!in_table && line.find_first_of("#_ ") == std::string_view::npos) return;  // CSV, say
    std::string uncoloured;
    const std::string text = untagged(with_plain_spaces(without_colours(line, uncoloured)));
    const Names words = nonempty_words(text);
    if (const std::string_view comment = comment_in(text); is_header(words)) {
      take_header(words);
    } else if (!comment.empty()) {
      take_comment(nonempty_words(comment));
    } else if (text.find(" failure ") != std::string::npos) {
      if (complaint_.empty()) complaint_ = trim(text);
      return;
    } else if (in_table) {
      if (const Names row = row_in(words); !row.empty()) take_row(row);
    } else if (!typed_row_in(words).empty()) {
      ++headless_;
    }
    next_names_.take(words, in_table);
  }

  Recording finish() override {
    end_table();
    if (recording_.groups.empty()) {
      if (headless_ > 0)
        throw InputError("this nccl-tests log has rows, and no header with algbw and busbw");
      throw InputError("this nccl-tests log has no rows of results" +
                       (complaint_.empty() ? "" : ", as the run failed: " + complaint_));
    }
    if (!complaint_.empty()) warn("a run failed: " + complaint_);
    if (broken_ > 0) warn("left out " + counted(broken_, "row") + " that other text cuts short");
    if (headless_ > 0) warn("left out " + counted(headless_, "row") + " under no header");
    if (wrong_ > 0) warn(counted(wrong_, "row") + " had wrong results");
    return std::move(recording_);
  }

 private:
  /// What the lines before a table say.
  struct Run {
    ProgramNames names;
    RankList ranks;
    std::vector<std::string> devices;
    bool has_table = false;
  };

  struct Row {
    std::string bytes;
    std::string bus_bandwidth;
    double seconds = 0;
  };

  void warn(std::string warning) {
    constexpr std::size_t kMostWarnings = 100;
    if (recording_.warnings.size() < kMostWarnings && !contains(recording_.warnings, warning))
      recording_.warnings.push_back(std::move(warning));
  }

  void start_run() {
    end_table();
    run_ = {std::exchange(next_names_, {})};
  }

  void take_comment(const Names& words) {
    if (const auto threads = count_after(words, "nThread")) {
      raise_claim(Claim::messages);
      start_run();
      run_.ranks.set_own_ranks(*threads * count_after(words, "nGpus").value_or(1));
    } else if (const auto rank = count_after(words, "Rank")) {
      if (run_.has_table) start_run();
      run_.ranks.add(*rank, count_after(words, "Group").value_or(0), words_after(words, "on", 1),
                     words_after(words, "device", 2));
      take_device(words);
    } else if (contains(words, "algbw") && contains(words, "busbw")) {
      take_header(words);
    } else if (contains(words, "(B)")) {
      seconds_ = contains(words, "(ms)") ? 1e-3 : kMicro;
    } else if (contains(words, "FAILED")) {
      warn("a run failed its own check: " + join(std::span(words).subspan(1), " "));
    } else if (contains(words, "bandwidth")) {
      titles_.clear();
    }
  }

  void take_header(const Names& words) {
    raise_claim(Claim::table);
    end_table();
    ProgramNames names = std::exchange(next_names_, {});
    if (run_.has_table || run_.names.empty()) run_.names = std::move(names);
    run_.has_table = true;
    titles_.assign(words.begin(), words.end());
  }

  /// Reads the GPU's name, which follows its PCI bus address.
  void take_device(const Names& words) {
    constexpr std::size_t kMostDevices = 8;
    const auto bus = std::ranges::find_if(words, [](auto word) { return word.ends_with(']'); });
    const auto end =
        std::find_if(bus, words.end(), [](auto word) { return word.starts_with('('); });
    if (end - bus < 2 || run_.devices.size() == kMostDevices) return;
    std::string device = join(std::span(bus + 1, end), " ");
    if (!contains(run_.devices, device)) run_.devices.push_back(std::move(device));
  }

  /// Size, count and type; an operator and a root, if any; then time, algbw, busbw and errors.
  void take_row(const Names& words) {
    std::size_t at = 3;
    if (at < words.size() && !parse_number(words[at])) ++at;
    if (contains(titles_, "root")) ++at;
    const auto number = [&](std::size_t i) {
      return i < words.size() ? parse_number(words[i]) : std::nullopt;
    };
    const auto wanted = std::ranges::count(titles_, "busbw") == 1 ? at + 2 : at + 6;
    const auto is_time = [](double value) { return value >= 0 && value < 1e15; };
    if (!number(at + 1) || !number(at + 2) || !number(wanted) ||
        !is_time(number(at).value_or(-1))) {
      ++broken_;
      return;
    }
    bool is_wrong = false;
    std::size_t column = at + 1;
    for (auto title = std::ranges::find(titles_, "algbw"); title != titles_.end();
         ++title, ++column)
      is_wrong = is_wrong || (*title == "#wrong" && number(column).value_or(0) > 0);
    wrong_ += is_wrong ? 1 : 0;
    ratio_.add_row(words[at + 1], words[at + 2]);
    rows_.push_back({std::string(words[0]), std::string(words[at + 2]), *number(at) * seconds_});
    check_group_count(recording_.groups.size() + rows_.size());
  }

  /// Settles the table's collective and rank count from all of its rows.
  void end_table() {
    titles_.clear();
    if (rows_.empty()) return;
    const NcclProgram* named = run_.names.program();
    const NcclProgram* program = named != nullptr ? named : find_nccl_program(given_kind_);
    if (program == nullptr) ask_for_kind();
    const std::string kind(program != nullptr ? program->kind : "");
    const Count ranks = kind.empty() ? (given_gpus_ > 0 ? given_gpus_ : run_.ranks.ranks())
                                     : checked_ranks(*program, named != nullptr);
    const bool is_counted = ranks > (run_.ranks.empty() ? 1 : 0);
    const std::string_view label = named != nullptr     ? named->name
                                   : program != nullptr ? std::string_view(given_kind_)
                                                        : "collective";
    const std::string device = join(run_.devices, " + ");
    const HostLinks links = links_of_hosts(run_.ranks.ranks_by_host(ranks), device);
    if (!kind.empty() && !links.warning.empty()) warn(links.warning);
    for (const Row& row : rows_) {
      const bool is_case = !kind.empty() && parse_number(row.bytes) > 0 && ranks > 1;
      KernelGroup group{.name = fmt::format("{} {} B", label, row.bytes),
                        .facts = {{"op", is_case ? "collective" : ""},
                                  {"impl", "nccl"},
                                  {"kind", kind},
                                  {"gpus", is_counted ? std::to_string(ranks) : ""},
                                  {"bytes", row.bytes},
                                  {"busbw_gb_per_s", row.bus_bandwidth}},
                        .device = device};
      if (is_case && links.fact) group.facts.push_back(*links.fact);
      group.add_call(row.seconds);
      recording_.groups.push_back(std::move(group));
    }
    rows_.clear();
    ratio_ = {};
  }

  void ask_for_kind() {
    if (!run_.names.empty())
      return warn(fmt::format("the log names {} before one table: give --kind",
                              join(run_.names.candidates(), " and ")));
    const bool like_all_reduce = ratio_.ranks(1).empty() && !ratio_.ranks(2).empty();
    warn(fmt::format("the log does not name its collective{}: give --kind",
                     like_all_reduce ? ", though its bus bandwidth is all_reduce's" : ""));
  }

  /// Returns 0 if the rank count is unknown.
  Count checked_ranks(const NcclProgram& program, bool is_named) {
    const Count listed = run_.ranks.ranks();
    const BusRatio::Range fitting = ratio_.ranks(program.passes);
    const bool has_list = !run_.ranks.empty();
    if (given_gpus_ > 0 && !fitting.holds(given_gpus_))
      warn(fmt::format("its bus bandwidth is not that of {} on --gpus {}", program.name,
                       given_gpus_));
    if (given_gpus_ > 0) return given_gpus_;
    if (fitting.holds(listed) && (has_list || listed > 1 || ratio_.is_known())) return listed;
    // A two-rank all-reduce has the same ratio as a broadcast. So the count is lowered to two only
    // if the log itself names the program.
    if (fitting.empty() || (!is_named && fitting.most < listed && fitting.holds(2))) {
      warn(fmt::format("its bus bandwidth is not that of {}",
                       is_named ? std::string(program.name) : "--kind " + given_kind_));
      return listed;
    }
    const std::string said = has_list ? "the log lists " + counted(listed, "rank")
                                      : std::string("the log has no list of ranks");
    if (fitting.least == fitting.most) {
      warn(fmt::format("{}; gpus is {}, by its bus bandwidth", said, fitting.least));
      return fitting.least;
    }
    warn(said + (has_list ? ", which its bus bandwidth does not fit" : "") + ": give --gpus");
    return 0;
  }

  std::string given_kind_;
  Count given_gpus_;
  ProgramNames next_names_;
  Run run_;
  std::vector<std::string> titles_;  ///< empty outside a table
  std::vector<Row> rows_;            ///< of the last table
  BusRatio ratio_;                   ///< of the last table
  double seconds_ = kMicro;
  Count broken_ = 0;
  Count headless_ = 0;
  Count wrong_ = 0;
  std::string complaint_;
  Recording recording_;
};

}  // namespace

std::unique_ptr<LineParser> nccl_tests_parser(std::string kind, Count gpus) {
  return std::make_unique<NcclTests>(std::move(kind), gpus);
}

}  // namespace warpline
