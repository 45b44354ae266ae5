#include "studies/sweep/sweep.hpp"

#include <cmath>

#include <fmt/core.h>

#include "base/workers.hpp"
#include "studies/kernel_sizes.hpp"
#include "studies/options.hpp"
#include "studies/question.hpp"
#include "studies/sweep/sweep_file.hpp"
#include "studies/wording.hpp"

namespace warpline {
namespace {

constexpr Count kMostShards = 1'000'000;
constexpr Count kMostTablePoints = 100'000;
constexpr Count kMostHeldPoints = 1'000'000;

/// A shard is a contiguous range of points, so the shards' rows concatenate to the whole sweep.
std::pair<Count, Count> shard_of(const std::string& text, Count points) {
  const Names parts = split(text, '/');
  const double index = parse_number(parts.front()).value_or(0);
  const double count = parts.size() == 2 ? parse_number(parts.back()).value_or(0) : 0;
  if (index < 1 || index > count || count > real(kMostShards) || index != std::floor(index) ||
      count != std::floor(count)) {
    throw InputError(fmt::format("shard must be I/N, with I from 1 to N, not '{}'", text), "shard");
  }
  const auto edge = [&](double i) {
    return points * static_cast<Count>(i) / static_cast<Count>(count);
  };
  return {edge(index - 1), edge(index)};
}

SweepRequest read_sweep(const StudyInfo& info, const Arguments& arguments) {
  SweepRequest request;
  if (const std::optional<std::string> list = arguments.find("hw")) {
    const Names gpus = split(*list, ',');
    request.gpus.assign(gpus.begin(), gpus.end());
  }
  if (const auto study = arguments.find("study"))
    request = read_sweep_file(*study, info, request.gpus);
  if (request.gpus.empty()) refuse_missing_hw();
  std::vector<Assignment> parameters = std::move(request.parameters);
  parameters.insert(parameters.end(), arguments.given.begin(), arguments.given.end());
  request.parameters = study_parameters(with_kernel_sizes(info, parameters), parameters);
  const Overrides overrides = overrides_of(arguments, [](std::string_view) { return false; });
  for (const Assignment& given : overrides.settings) assign(request.settings, given);
  return request;
}

/// The columns that a page needs, with the metric.
Columns page_columns(const Grid& grid, const StudyInfo& info, const std::string& metric) {
  Columns columns = grid.columns();
  if (!contains(columns, metric))
    throw InputError(unknown("metric", metric, Names(columns.begin(), columns.end())), "metric");
  const Columns headline = grid.headline();
  std::erase_if(columns, [&](const std::string& name) {
    return !contains(headline, name) &&
           !contains(Names{metric, info.cause, "validated", "fits"}, name);
  });
  return columns;
}

Answer held_answer(const Sweep& sweep, const Columns& columns, const Context& context) {
  const Count points = sweep.shard.end - sweep.shard.first;
  if (context.reader == Context::Reader::table && points > kMostTablePoints) {
    throw InputError(fmt::format("format 'table' takes {} points at most, and this sweep has {}",
                                 kMostTablePoints, points));
  }
  if (points > kMostHeldPoints) {
    throw InputError(
        fmt::format("a page or a result takes a million points at most, and this sweep has {}; the "
                    "sweep command "
                    "writes any number as CSV",
                    points));
  }
  std::vector<std::size_t> places;
  for (const Columns all = sweep.grid.columns(); const std::string& name : columns)
    places.push_back(place_of(all, name));
  Rows rows(columns);
  rows.reserve(as_size(points));
  const Sentences notes = sweep.run(context, [&] {
    const auto chunk = std::make_shared<Rows>(columns);
    return ChunkWriter{[&, chunk, kept = Cells(places.size())](const Cells& cells, Count) mutable {
                         for (std::size_t i = 0; i < places.size(); ++i) kept[i] = cells[places[i]];
                         chunk->add(kept);
                       },
                       [&, chunk](Count) {
                         for (std::size_t i = 0; i < chunk->size(); ++i) rows.add((*chunk)[i]);
                         *chunk = Rows(columns);
                       }};
  });
  return {.rows = std::move(rows), .notes = [notes] { return Sentences(notes); }};
}

void explain_sweep(const Sweep& sweep, const StudyInfo& info, const std::string& metric,
                   const Rows& rows, Explanation& out) {
  if (!out.for_page) return out.add("", rows.select(sweep.grid.headline()));
  out.sweep = {shared(rows.select(page_columns(sweep.grid, info, metric))), sweep.grid.axes(),
               metric, info.cause};
  if (out.sweep->axes.empty())
    throw InputError("nothing varies in this sweep; give some value a list or a range");
  if (std::ssize(rows) != sweep.grid.size())
    throw InputError("a page draws a whole sweep, and not a shard");
  out.title = "A sweep of " + info.name;
  std::vector<std::string> fixed;
  if (sweep.request.gpus.size() == 1) fixed.push_back(file_label(sweep.request.gpus.front()));
  for (const auto& [name, text] : sweep.request.parameters) {
    if (std::ranges::find(out.sweep->axes, name, &SweptColumn::column) == out.sweep->axes.end() &&
        name != "toml")
      fixed.push_back(fmt::format("{} {}", name, file_label(text)));
  }
  if (!fixed.empty()) out.title += fmt::format(" ({})", join(fixed));
  for (const auto& [key, text] : sweep.request.settings)
    out.sweep->settings.push_back(fmt::format("{}={}", key, text));
  for (const std::string& gpu : sweep.request.gpus) out.platforms.push_back(shared_platform(gpu));
}

Answer sweep_answer(const StudyInfo& info, const Arguments& arguments, const Context& context) {
  const auto sweep = std::make_shared<const Sweep>(info, arguments);
  const std::string metric = canonical_name(arguments.find("metric").value_or(info.metric));
  const Grid& grid = sweep->grid;
  Answer answer =
      held_answer(*sweep,
                  context.reader == Context::Reader::page    ? page_columns(grid, info, metric)
                  : context.reader == Context::Reader::table ? grid.headline()
                                                             : grid.columns(),
                  context);
  answer.explain = [sweep, &info, metric](const Rows& rows, Explanation& out) {
    explain_sweep(*sweep, info, metric, rows, out);
  };
  return answer;
}

}  // namespace

Sweep::Sweep(const StudyInfo& info, const Arguments& arguments)
    : request(read_sweep(info, arguments)), grid(info, request) {
  std::tie(shard.first, shard.end) = shard_of(arguments.find("shard").value_or("1/1"), grid.size());
  shard.jobs = arguments.count("jobs", usual_threads(), between(1, 1024));
}

Sentences Sweep::run(const Context& context,
                     const std::function<ChunkWriter()>& make_writer) const {
  const auto [failed, notes] = run_sweep(grid, shard, make_writer);
  if (failed == 0) return notes;
  context.warn(fmt::format("{} of {} could not run; the error column says why", failed,
                           counted(shard.end - shard.first, "point")));
  return notes;
}

Command sweep_command(const StudyInfo& info) {
  Command command{.name = info.name,
                  .summary = fmt::format("Sweep {}: any value may be a list or a range", info.name),
                  .examples = {info.examples.back()},
                  .prints = Command::Prints::csv};
  if (!command.examples.front().starts_with("sweep")) command.examples.front().insert(0, "sweep ");
  add_hardware_options(command, " (required)");
  add_parameter_options(command, info);
  add_size_options(command, info);
  command.options.insert(command.options.end(),
                         {{"study", "a TOML file of axes, which flags override", "FILE"},
                          {"shard", "run only the I-th of N equal runs of points, from 1", "I/N"},
                          {"jobs",
                           "threads (default: all cores)",
                           "N",
                           Arity::value,
                           "Options",
                           'j',
                           {},
                           Kind::count}});
  command.run = [&info](const Arguments& arguments, const Context& context) {
    return sweep_answer(info, arguments, context);
  };
  return command;
}

}  // namespace warpline
