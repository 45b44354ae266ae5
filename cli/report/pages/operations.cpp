// One operation, a file of cases, a profile, a block or a whole model.
#include <filesystem>

#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/profile_input.hpp"
#include "cli/report/analysis_page.hpp"
#include "cli/report/pages/pages.hpp"
#include "cli/scenario.hpp"
#include "cli/views/answer.hpp"
#include "cli/views/recording.hpp"
#include "studies/models/whole_model.hpp"

namespace warpline {
namespace {

constexpr std::size_t kMostCompared = 16;
constexpr std::size_t kMostCases = 1'000'000;
constexpr Count kUsualTokens = 4096;

/// A GPU's rows stand together, and so do those that change it in the same way, while they are few.
void file_under_gpu(std::vector<Analysis>& analyses, Analysed one) {
  const Platform& platform = *one.bound.platform;
  auto home = std::ranges::find_if(analyses, [&](const Analysis& other) {
    return &other.platform() == &platform || other.platform().is_like(platform);
  });
  const auto namesakes = [&] {
    return std::ranges::count_if(analyses, [&](const Analysis& other) {
      return other.platform().name() == platform.name();
    });
  };
  if (home == analyses.end()) {
    if (analyses.size() == kMostCompared)
      throw InputError(fmt::format(
          "a page compares {} GPUs or variants at most; report a sweep for more", kMostCompared));
    const Count earlier = namesakes();
    home = analyses.insert(
        home,
        {earlier == 0 ? file_label(platform.name())
                      : fmt::format("{} (variant {})", file_label(platform.name()), earlier + 1)});
  }
  home->operations.push_back(std::move(one));
}

/// A time that was measured on another GPU, or before a flag changed the case, is not set beside
/// the prediction.
double measured_here(const Table& table, const TableRow& row, const BoundCase& bound,
                     const Overrides& overrides) {
  for (const auto& [name, text] : overrides.parameters) {
    const std::string_view cell = cell_of(table, row, name);
    if (name != "name" && !cell.empty() && lowercase(cell) != lowercase(text)) return 0;
  }
  const std::string_view there = cell_of(table, row, "hw");
  const GpuFile& here = bound.platform->file();
  const bool same = there.empty() || there == bound.platform->name() ||
                    contains(here.lineage, there) ||
                    contains(here.lineage, gpu_shelf().builtin_name(there));
  return same && bound.platform->changes().empty() ? measured_seconds_in(table, row, bound) : 0;
}

void add_cases(std::vector<Analysis>& analyses, const Table& table, const Overrides& overrides) {
  CaseReader reader(overrides);
  for (const TableRow& row : table.rows) {
    const BoundCase bound = reader.read(table, row);
    const double measured = measured_here(table, row, bound, overrides);
    at_place(table.place(row), [&] {
      file_under_gpu(analyses, {bound, bound.item.name, 1, measured});
    });
  }
}

bool is_modelled(const ReplayedRow& row) { return row.prediction != nullptr; }

Replay add_profile(std::vector<Analysis>& analyses, const Table& table, const Overrides& overrides,
                   const Console& console) {
  Replay replay = replay_of(table, overrides);
  for (const std::string& warning : replay.warnings) console.warn(warning);
  for (const ReplayedRow& row : replay.rows) {
    if (row.prediction)
      file_under_gpu(analyses, {row.bound, "", row.calls,
                                measured_here(table, *row.row, row.bound, overrides)});
  }
  const bool is_partial = !std::ranges::all_of(replay.rows, is_modelled);
  for (Analysis& analysis : analyses) analysis.is_partial = is_partial;
  return replay;
}

void add_unmodelled(Page& page, const Table& table, Replay replay) {
  std::erase_if(replay.rows, is_modelled);
  if (replay.rows.empty()) return;
  std::ranges::stable_sort(replay.rows, std::greater(), &ReplayedRow::measured_seconds);
  const auto sheet = new_sheet({"operator", "kernel", "calls", "measured_us", "share_pct"});
  for (const ReplayedRow& row : replay.rows) {
    const bool timed = row.measured_seconds > 0;
    sheet->add({cell_of(table, *row.row, "operator"), short_name(cell_of(table, *row.row, "name")),
                figure(row.calls),
                timed ? Cell(microseconds(row.measured_seconds / row.calls)) : Cell(),
                timed ? Cell(percent(row.measured_seconds / replay.measured_seconds)) : Cell()});
  }
  page.add_table("Not modelled", "Shares are of all of the profile's kernels.", sheet);
}

void add_block(Analysis& analysis, const Block& block,
               const std::shared_ptr<const Platform>& platform, const RunConditions& run,
               double calls, const std::string& suffix) {
  for (const Node& node : block.graph) {
    BoundCase bound{node.item, platform};
    bound.item.run = run;
    Analysed one = at_place(node.name, [&] { return Analysed(bound, node.name, calls); });
    const auto like = std::ranges::find(analysis.operations, one.name, &Analysed::name);
    if (like != analysis.operations.end() && like->problem == one.problem) {
      like->calls += calls;
      continue;
    }
    if (like != analysis.operations.end()) one.name += suffix;
    analysis.operations.push_back(std::move(one));
  }
}

Analysis whole_model(const ScenarioInput<BlockRequest>& input) {
  const BlockRequest& request = input.request;
  const auto platform = std::make_shared<const Platform>(input.platform);
  Analysis analysis{
      .label = fmt::format("{} in {}", file_label(platform->name()), name(request.phase)),
      .phase = name(request.phase)};
  for (const auto& [block, times] : build_whole_model(input.model, request))
    add_block(analysis, block, platform, request.run.conditions(), real(times),
              fmt::format(", as in layer {}", block.layer));
  return analysis;
}

std::string title_of(const Model& model, const BlockRequest& request) {
  const ModelRun& run = request.run;
  return fmt::format("{} in {}: {} x {} tokens{}", file_label(model.name),
                     name(run.dtype.value_or(model.dtype)), run.batch, run.seq_len,
                     run.tp > 1 ? fmt::format(", one GPU of {} {} its communication", run.tp,
                                              request.communicate ? "with" : "without")
                                : "");
}

}  // namespace

std::vector<Arguments> for_each_gpu(const Arguments& arguments) {
  const std::optional<std::string> list = arguments.find("hw");
  if (!list) return {arguments};
  std::vector<Arguments> each;
  for (const std::string_view gpu : split(*list, ','))
    each.emplace_back(arguments).given.push_back({"hw", std::string(gpu)});
  if (each.size() > kMostCompared)
    throw InputError(fmt::format("hw lists {} GPUs, and a page compares {} at most", each.size(),
                                 kMostCompared));
  return each;
}

Page operation_page(const Operation& operation, const Arguments& arguments,
                    const Console& console) {
  std::vector<Analysis> analyses;
  for (const Arguments& own : for_each_gpu(arguments)) {
    const BoundCase bound = read_operation(operation, own, console);
    analyses.push_back({file_label(bound.platform->name()), {{bound, bound.item.name}}});
  }
  std::string title = analyses.front().operations.front().name;
  Page page = analysis_page(std::move(title), analyses);
  for (std::size_t i = 0; i < analyses.size(); ++i) {
    const Analysed& one = analyses[i].operations.front();
    const std::string gain =
        gain_from_changes(one.bound.item, one.estimate.seconds, *one.bound.platform);
    if (!gain.empty()) page.summary[i] += fmt::format(" It is {}.", gain);
    page.remarks.push_back(fmt::format("On {}. {}", analyses[i].label,
                                       answer_remarks(one.bound.item, *one.bound.platform)));
  }
  page.caveats = {std::string(kOnlyTimesCaveat)};  // the remarks give the measured error
  return page;
}

Page cases_page(const Arguments& arguments, const Console& console) {
  CaseInput input(arguments.all("file").front(), console);
  const Table table = input.table(arguments);
  const std::vector<Arguments> each = for_each_gpu(arguments);
  if (table.rows.size() * each.size() > kMostCases)
    throw InputError(input.name() + ": a page takes a million cases at most");
  std::vector<Analysis> analyses;
  std::vector<std::string> coverage;
  Replay replay;
  for (const Arguments& own : each) {
    if (is_recording(table)) {
      replay = add_profile(analyses, table, overrides_for(table, own), console);
      coverage.push_back(printable(replay_summary(replay)));
    } else {
      add_cases(analyses, table, overrides_of(own));
    }
  }
  for (const std::string& warning :
       is_recording(table) ? std::vector<std::string>() : CaseReader::suspect_columns(table))
    console.warn(warning);
  if (analyses.empty()) throw InputError(input.name() + ": there is no case to draw");
  Page page = analysis_page(std::filesystem::path(input.name()).filename(), std::move(analyses));
  page.summary.insert(page.summary.begin(), coverage.begin(), coverage.end());
  add_unmodelled(page, table, std::move(replay));
  return page;
}

Page block_page(const Arguments& arguments, const Console& console) {
  std::vector<Analysis> analyses;
  std::string title;
  for (const Arguments& own : for_each_gpu(arguments)) {
    const auto [request, model, platform, settings] = read_scenario<BlockRequest>(own, console);
    const Block block = build_block(model, request);
    add_block(analyses.emplace_back(Analysis{file_label(platform.name())}), block,
              std::make_shared<const Platform>(platform), request.run.conditions(), 1,
              " (another)");
    title = fmt::format("One block's {}, of {}", name(request.phase), title_of(model, request));
  }
  Page page = analysis_page(title, std::move(analyses));
  page.add_caveat("The operations are timed in turn. No measurement backs a whole block.");
  return page;
}

Page model_page(const Arguments& arguments, const Console& console) {
  std::vector<Analysis> analyses;
  std::string title;
  const bool both = !arguments.find("phase");
  for (const BlockPhase phase : both ? std::vector{BlockPhase::prefill, BlockPhase::decode}
                                     : std::vector{BlockPhase::prefill}) {
    for (const Arguments& own : for_each_gpu(arguments)) {
      auto input = read_scenario<BlockRequest>(own, console);
      BlockRequest& request = input.request;
      if (both) request.phase = phase;
      request.run.seq_len = or_else(request.run.seq_len, kUsualTokens);
      analyses.push_back(whole_model(input));
      title = title_of(input.model, request);
      const double weights =
          input.model.parameters() *
          format_of(request.run.dtype.value_or(input.model.dtype)).element_bytes /
          real(request.run.tp);
      if (weights > input.platform.gpu().dram.size && phase == BlockPhase::prefill) {
        console.warn(fmt::format(
            "the weights take about {:.0f} GB, and {} has {:.0f} GB; --tp divides them",
            weights / kGiga, input.platform.name(), input.platform.gpu().dram.size / kGiga));
      }
    }
  }
  Page page = analysis_page(title, std::move(analyses));
  page.add_caveat(
      "Every layer and the output head are timed in turn; decode is one step, for the last token. "
      "No measurement backs a whole model here.");
  return page;
}

}  // namespace warpline
