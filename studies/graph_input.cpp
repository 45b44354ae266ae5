#include "studies/graph_input.hpp"

#include <filesystem>

#include <fmt/core.h>

#include "base/table_file.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostOperations = 4096;

const Names& graph_columns() {
  static const Names names{"stream", "priority", "after"};
  return names;
}

bool is_file(const std::string& source) {
  std::error_code ignored;
  return source == "-" || std::filesystem::exists(source, ignored) ||
         (is_path(source) && source.find_first_of(" =") == std::string::npos);
}

class GraphReader {
 public:
  explicit GraphReader(const Overrides& overrides)
      : overrides_(overrides), reader_(without_settings(overrides)) {}

  void add(const Table& table) {
    for (const TableRow& row : table.rows) {
      const BoundCase bound = reader_.read(table, row);
      at_place(table.place(row), [&] { add(bound, table, row); });
    }
  }

  GraphInput finish() {
    if (graph_.size() < 2 || !platform_) {
      throw InputError(
          fmt::format("corun needs two or more operations, and has {}", graph_.size()));
    }
    Names names;
    for (const Node& node : graph_) names.emplace_back(node.name);
    for (TaskId id = 0; id < graph_.size(); ++id) {
      if (after_[id].empty()) continue;
      for (const std::string_view name : split(after_[id], kListSeparator)) {
        const auto found = std::ranges::find(names, name);
        if (found == names.end())
          throw InputError(places_[id] + ": after: " + unknown("name", name, names));
        graph_[id].after.push_back(static_cast<TaskId>(found - names.begin()));
      }
    }
    apply_settings(*platform_, overrides_);
    for (TaskId id = 0; id < graph_.size(); ++id)
      at_place(places_[id], [&] { return predict(graph_[id].item, *platform_); });
    return {std::move(graph_), std::move(*platform_)};
  }

 private:
  /// A --set value may refer to any operation's recipe file, so finish() applies the settings once
  /// all the files are loaded.
  static Overrides without_settings(Overrides overrides) {
    overrides.settings.clear();
    return overrides;
  }

  void add(const BoundCase& bound, const Table& table, const TableRow& row) {
    if (graph_.size() == kMostOperations)
      throw InputError(fmt::format("a graph may have {} operations at most", kMostOperations));
    if (!platform_) platform_ = *bound.platform;
    if (!platform_->is_like(*bound.platform)) {
      throw InputError(fmt::format(
          "this operation's hardware ('{}') is not the first one's ('{}'), and they share one GPU",
          bound.platform->name(), platform_->name()));
    }
    operation_of(bound.item).prepare(bound.item, *platform_);
    Node node{name_for(bound.item), bound.item};
    const std::string stream = lowercase(cell_of(table, row, "stream"));
    const auto same = stream.empty() ? streams_.end() : std::ranges::find(streams_, stream);
    node.stream = same - streams_.begin();
    if (same == streams_.end()) streams_.push_back(stream);
    if (const std::string_view priority = cell_of(table, row, "priority"); !priority.empty()) {
      node.priority = std::get<Count>(
          FieldInfo{"priority", "", Kind::count, between(-1e6, 1e6)}.parse(priority));
    }
    places_.push_back(table.source.empty() ? node.name : table.place(row));
    after_.emplace_back(cell_of(table, row, "after"));
    graph_.push_back(std::move(node));
  }

  /// Unnamed operations are called "gemm", "gemm2" and so on.
  [[nodiscard]] std::string name_for(const Case& item) const {
    const auto is_taken = [&](const std::string& name) {
      return std::ranges::find(graph_, name, &Node::name) != graph_.end();
    };
    if (is_taken(item.name)) throw InputError(fmt::format("name '{}' is given twice", item.name));
    if (!item.name.empty()) return item.name;
    const std::string op(operation_of(item).name);
    const auto earlier = std::ranges::count_if(
        graph_, [&](const Node& node) { return operation_of(node.item).name == op; });
    std::string name = earlier == 0 ? op : op + std::to_string(earlier + 1);
    while (is_taken(name)) name += '_';
    return name;
  }

  const Overrides& overrides_;
  CaseReader reader_;
  OperationGraph graph_;
  std::vector<std::string> after_;    ///< each node's `after` cell
  std::vector<std::string> places_;   ///< each node's file and line, or its name
  std::vector<std::string> streams_;  ///< names by number; empty for a private stream
  std::optional<Platform> platform_;
};

}  // namespace

const RunConditions& GraphInput::conditions() const {
  const RunConditions& first = graph.front().item.run;
  for (const Node& node : graph) {
    const RunConditions& own = node.item.run;
    if (own.sustained == first.sustained && own.locked_mhz == first.locked_mhz &&
        own.replay_copies == first.replay_copies) {
      continue;
    }
    throw InputError(
        fmt::format("{}: sustained, locked_mhz and replay_copies hold for the whole GPU, and "
                    "differ from the first operation's",
                    node.name));
  }
  // Operations have different defaults for the length of a loop. The longest holds for all.
  return std::ranges::max_element(graph, {}, [](const Node& node) { return node.item.run.replays; })
      ->item.run;
}

GraphInput read_graph(const std::vector<std::string>& sources, const Overrides& overrides,
                      const Context& context) {
  GraphReader reader(overrides);
  std::vector<std::string> pieces;
  for (const std::string& source : sources) {
    std::error_code ignored;
    if (std::filesystem::exists(source, ignored) || !contains(source, ';')) {
      pieces.push_back(source);
      continue;
    }
    for (const std::string_view piece : split(source, ';')) {
      if (!piece.empty()) pieces.emplace_back(piece);
    }
  }
  for (const std::string& source : pieces) {
    if (!is_file(source)) {
      at_place("'" + source + "'", [&] { reader.add(table_of_words(source, graph_columns())); });
      continue;
    }
    require_header(source, case_columns());
    const Table table =
        parse_cases(read_input(source, context), input_name(source), graph_columns());
    context.warn_of(CaseReader::suspect_columns(table));
    reader.add(table);
  }
  return reader.finish();
}

}  // namespace warpline
