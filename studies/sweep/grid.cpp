#include "studies/sweep/grid.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <fmt/core.h>

#include "studies/kernel_sizes.hpp"
#include "workloads/transformer/model_file.hpp"

namespace warpline {

namespace {

/// Checks a file that the points will read later. A missing file fails the whole sweep. An existing
/// one is logged as an input, so that the output cannot overwrite it.
void check_input(const std::string& text) {
  std::error_code ignored;
  if (std::filesystem::exists(text, ignored))
    InputLog::note(text);
  else if (is_path(text) && model_shelf().builtin_name(text).empty())
    open_input(text);
}

}  // namespace

Grid::Grid(const StudyInfo& info, const SweepRequest& request)
    : info_(with_kernel_sizes(info, request.parameters)) {
  for (const std::string& gpu : request.gpus) add_block(gpu, request);
}

void Grid::add_block(const std::string& gpu, const SweepRequest& request) {
  Block block{*shared_platform(gpu), size_};
  for (const auto& [name, text] : request.parameters) {
    if (!info_.has(name)) throw InputError(unknown("key", name, info_.parameter_names()), name);
    const std::size_t parameter = info_.find(name);
    const FieldInfo& field = *info_.parameters[parameter];
    const Axis axis(field, text, &FieldInfo::parse);
    for (Count i = 0; field.kind == Kind::text && i < axis.size(); ++i) {
      const std::unique_ptr<Study> study = info_.make();
      study->set(parameter, axis.at(i));
      study->prepare(block.platform);
      if (!contains(Names{"name", "operations", "toml"}, field.name))
        at_place(field.name, [&] { check_input(std::get<std::string>(axis.at(i))); });
    }
    block.variables.push_back({axis, &field, parameter});
  }
  const bool moves_peak = std::ranges::any_of(request.settings, [](const Assignment& setting) {
    return setting.name == "sm.count" || setting.name == "clock.datasheet";
  });
  for (const Assignment& setting : request.settings) {
    at_place("--set", [&] {
      const Platform::Key key = block.platform.key(setting.name);
      const Axis axis(*key.field, setting.text, [&](const FieldInfo& field, std::string_view text) {
        if (moves_peak && dimension_of(text) == Dimension::flop_rate) {
          throw InputError(
              fmt::format("with sm.count or clock.datasheet, a sweep takes {} as FLOP/clk or a "
                          "factor, not '{}'",
                          key.name, text));
        }
        return block.platform.parse({key.name, &field, key.owner, key.index}, text);
      });
      block.variables.insert(block.variables.begin() + std::ssize(block.keys),
                             {axis, key.field, info_.parameters.size() + block.keys.size(), key});
      block.keys.push_back(key);
    });
  }
  double points = 1;
  for (const Variable& variable : block.variables) points *= real(variable.axis.size());
  if (real(size_) + points > real(kMostPoints)) {
    throw InputError(
        fmt::format("the sweep has {:.3g} points; the most is 10^12", real(size_) + points));
  }
  size_ += static_cast<Count>(points);
  blocks_.push_back(std::move(block));
}

Columns Grid::columns() const { return StudyRow(info_, blocks_.front().keys).columns(); }

std::vector<SweptColumn> Grid::axes() const {
  Count stride = size_ / std::ssize(blocks_);
  if (blocks_.size() > 1 && blocks_[1].first_point != stride)
    throw InputError("the ranges have other lengths on each GPU; draw one GPU at a time");
  const Columns all = columns();
  std::vector<SweptColumn> axes{{"hw", std::ssize(blocks_), stride}};
  for (const auto& [axis, field, input, key] : blocks_.front().variables)
    axes.push_back(
        {all[StudyRow::kFirstInput + input], axis.size(), stride /= axis.size(), field->rule.unit});
  std::erase_if(axes, [](const SweptColumn& axis) { return axis.size == 1; });
  return axes;
}

Columns Grid::headline() const {
  const std::vector<Variable>& given = blocks_.front().variables;
  Columns shown;
  for (std::size_t column = 0; const std::string& name : columns()) {
    if (std::ranges::find(given, column++ - StudyRow::kFirstInput, &Variable::input) !=
            given.end() ||
        name == "hw" || name == "error" || contains(info_.headline, name))
      shown.push_back(name);
  }
  std::erase(shown, "toml");
  return shown;
}

GridCursor::GridCursor(const Grid& grid)
    : grid_(grid), study_(grid.info_.make()), row_(grid.info_, grid.blocks_.front().keys) {}

void GridCursor::set(std::size_t variable, Count index) {
  const auto& [axis, field, input, key] = block_->variables[variable];
  const Value value = axis.at(index);
  indices_[variable] = index;
  row_.show_input(input, *field, value);
  refusals_[variable] = axis.check(value);
  if (!refusals_[variable].empty()) return;
  if (!key) return study_->set(input, value);
  try {
    platform_->set(*key, value);
  } catch (const InputError& error) {
    refusals_[variable] = error.what();
  }
}

void GridCursor::move_to(Count point) {
  const Grid::Block& block =
      *(std::ranges::upper_bound(grid_.blocks_, point, {}, &Grid::Block::first_point) - 1);
  if (&block != block_) {
    block_ = &block;
    platform_ = block.platform;
    row_.show_inputs(*study_, *platform_);
    indices_.assign(block.variables.size(), -1);
    refusals_.assign(block.variables.size(), {});
  }
  Count rest = point - block.first_point;
  for (std::size_t i = block.variables.size(); i-- > 0;) {
    const Count size = block.variables[i].axis.size();
    const Count index = size == 1 ? 0 : rest % size;
    if (size > 1) rest /= size;
    if (index != indices_[i]) set(i, index);
  }
}

const Cells& GridCursor::evaluate(Count point) {
  move_to(point);
  const auto refusal = std::ranges::find_if(refusals_, [](auto& text) { return !text.empty(); });
  failed_ = true;
  if (refusal != refusals_.end()) {
    row_.fail(*study_, *refusal);
    return row_.cells();
  }
  try {
    study_->run(*platform_, row_);
    failed_ = false;
  } catch (const MissingInput&) {
    throw;
  } catch (const InputError& error) {
    row_.fail(*study_, error.what());
  }
  return row_.cells();
}

}  // namespace warpline
