#include "workloads/routing/load_file.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/interrupt.hpp"
#include "base/table_file.hpp"
#include "workloads/routing/load_dump.hpp"
#include "workloads/routing/records.hpp"

namespace warpline {
namespace {

class LoadBuilder {
 public:
  static constexpr Count kMostCells = 1 << 24;

  /// Rows for the same expert, as from several ranks or steps, add up.
  void add_count(Count layer, Count expert, double tokens) {
    std::vector<double>& weights = layers_[layer].weights;
    if (expert >= std::ssize(weights)) {
      cells_ += expert + 1 - std::ssize(weights);
      if (cells_ > kMostCells) throw InputError("the layers have over 2^24 experts in all");
      weights.resize(as_size(expert) + 1);
    }
    weights[as_size(expert)] += tokens;
  }

  void add_token(Count layer, const Counts& experts) {
    load_.topk = or_else(load_.topk, std::ssize(experts));
    if (std::ssize(experts) != load_.topk || experts.empty()) {
      throw InputError(fmt::format("this token has {}, and the others have {}",
                                   counted(std::ssize(experts), "expert"), load_.topk));
    }
    for (const Count expert : experts) {
      if (std::ranges::count(experts, expert) > 1)
        throw InputError(fmt::format("this token picks expert {} twice", expert));
      add_count(layer, expert, 1);
      layers_[layer].routes.push_back(expert);
    }
  }

  /// One more than the highest id so far.
  [[nodiscard]] Count experts_named() const {
    Count named = 0;
    for (const auto& [id, layer] : layers_) named = std::max(named, std::ssize(layer.weights));
    return named;
  }
  [[nodiscard]] Count layers_named() const { return std::ssize(layers_); }

  /// `experts` is 0 if the file does not tell.
  ExpertLoad finish(Count experts, const std::string& source) {
    load_.experts = experts > 0 ? std::max(experts, experts_named()) : 0;
    for (auto& [id, layer] : layers_) {
      layer.layer = id;
      if (std::ranges::any_of(layer.weights, [](double weight) { return weight > 0; }))
        load_.layers.push_back(std::move(layer));
    }
    if (load_.layers.empty()) throw InputError(source + ": no layer has any tokens");
    return std::move(load_);
  }

 private:
  std::map<Count, LayerLoad> layers_;
  ExpertLoad load_;
  Count cells_ = 0;
};

/// "expert_0", "expert_1" and so on.
Names pick_columns(const Table& table) {
  Names columns(table.columns.begin(), table.columns.end());
  std::erase_if(columns, [](std::string_view column) {
    const std::size_t digits = column.find_last_not_of("0123456789") + 1;
    const std::string_view stem = column.substr(0, digits);
    return digits == column.size() || (stem != "expert_" && stem != "expert");
  });
  return columns;
}

Names load_columns() { return {"layer", "expert", "tokens", "token", "expert_0"}; }

ExpertLoad from_table(std::string_view text, const std::string& source) {
  const Records records(text, source, load_columns());
  const Names picks = pick_columns(records.table());
  if (picks.empty()) records.require({"expert", "tokens"});
  LoadBuilder builder;
  records.for_each([&](const TableRow& row) {
    const Count layer = records.has("layer") ? records.id(row, "layer") : 0;
    if (picks.empty())
      return builder.add_count(layer, records.id(row, "expert"), records.amount(row, "tokens"));
    Counts experts;
    for (const std::string_view column : picks) experts.push_back(records.id(row, column));
    builder.add_token(layer, experts);
  });
  // A table with a row for every expert up to the last is taken to have them all.
  const Count cells = builder.layers_named() * builder.experts_named();
  const bool complete = picks.empty() && std::ssize(records.table().rows) >= cells;
  return builder.finish(complete ? builder.experts_named() : 0, source);
}

ExpertLoad from_counts(const NumberRows& rows, const std::string& source) {
  LoadBuilder builder;
  for (const auto& [layer, counts] : rows) {
    for (std::size_t expert = 0; expert < counts.size(); ++expert)
      builder.add_count(layer, static_cast<Count>(expert), counts[expert]);
  }
  return builder.finish(builder.experts_named(), source);
}

/// vLLM warms up on tokens of zeros, whose equal scores pick the first experts.
bool is_warm_up(const RouteRecord& token) {
  const Count topk = std::ssize(token.experts);
  return topk > 1 && std::ssize(token.weights) == topk && std::ranges::max(token.experts) < topk &&
         std::ranges::count(token.weights, token.weights.front()) == topk;
}

ExpertLoad from_lines(std::string_view text, const std::string& source) {
  LoadBuilder builder;
  Count warm_up = 0;
  Count tokens = 0;
  const Count experts = read_route_lines(text, source, [&](const RouteRecord& token) {
    ++tokens;
    if (is_warm_up(token)) {
      ++warm_up;
    } else {
      builder.add_token(token.layer, token.experts);
    }
  });
  ExpertLoad load = builder.finish(experts, source);
  if (warm_up > 0) {
    load.warnings.push_back(fmt::format(
        "left out {} of {} tokens as warm-up: they pick the first experts with equal weights",
        warm_up, tokens));
  }
  return load;
}

/// The axes are (step, layer, expert), and the steps add up.
void add_counts(LoadBuilder& builder, const StoredArray& counts) {
  constexpr double kMostTokens = 1e18;
  for (Count layer = 0; layer < counts.shape[1]; ++layer) {
    std::vector<double> sums(as_size(counts.shape[2]));
    for (Count step = 0; step < counts.shape[0]; ++step) {
      InterruptCheck::poll();
      for (Count expert = 0; expert < counts.shape[2]; ++expert) {
        const double tokens = counts.at(step, layer, expert);
        sums[as_size(expert)] += tokens;
        if (tokens >= 0 && tokens <= kMostTokens) continue;
        throw InputError(
            fmt::format("step {}, layer {}, expert {}: a count must be from 0 to 1e18, not '{}'",
                        step, layer, expert, tokens));
      }
    }
    for (Count expert = counts.shape[2] - 1; expert >= 0; --expert)
      builder.add_count(layer, expert, sums[as_size(expert)]);
  }
}

/// Adds one layer of an array of (token, layer, top-k), and returns how many of its tokens were
/// never recorded. An engine's buffer starts as zeros or as -1, and a dense layer stays so.
Count add_layer_of_picks(LoadBuilder& builder, const StoredArray& picks, Count layer) {
  const Count tokens = picks.shape[0];
  const Count topk = picks.shape[2];
  const auto is_all = [&](Count token, double id) {
    Count same = 0;
    while (same < topk && picks.at(token, layer, same) == id) ++same;
    return same == topk;
  };
  Count blank = 0;
  while (blank < tokens && (is_all(blank, 0) || is_all(blank, -1))) ++blank;
  if (blank == tokens) return 0;

  Count missing = 0;
  Counts experts(as_size(topk));
  for (Count token = 0; token < tokens; ++token) {
    InterruptCheck::poll();
    if (is_all(token, -1) || (topk > 1 && is_all(token, 0))) {
      ++missing;
      continue;
    }
    try {
      for (Count pick = 0; pick < topk; ++pick)
        experts[as_size(pick)] = as_id("expert", picks.at(token, layer, pick));
      builder.add_token(layer, experts);
    } catch (const InputError& error) {
      throw InputError(fmt::format("token {}, layer {}: {}", token, layer, error.what()));
    }
  }
  return missing;
}

/// Returns how many tokens were left out of the layer that lacks most.
Count add_picks(LoadBuilder& builder, const StoredArray& picks) {
  constexpr Count kMostPicks = 1 << 26;
  if (picks.shape[0] * picks.shape[1] * picks.shape[2] > kMostPicks) {
    throw InputError(
        fmt::format("its shape {} is over the limit of 2^26 expert ids", picks.shape_text()));
  }
  Count missing = 0;
  for (Count layer = 0; layer < picks.shape[1]; ++layer)
    missing = std::max(missing, add_layer_of_picks(builder, picks, layer));
  return missing;
}

/// Gives the array three axes, and returns whether it holds counts.
bool arrange(LoadDump& dump, const Model& model) {
  constexpr Count kMostLayers = 1 << 16;
  StoredArray& array = dump.array;
  const std::string shape = array.shape_text();
  const std::size_t axes = array.shape.size();
  if (axes < 1 || axes > 3) {
    throw InputError(
        fmt::format("its shape {} is neither (step, layer, expert), (layer, expert) "
                    "nor (token, layer, top-k)",
                    shape));
  }
  const Count last = array.shape.back();
  const bool is_counts = dump.is_counts || last != model.topk || !array.type.is_integer();
  if (!dump.is_counts && is_counts && last != model.experts) {
    throw InputError(fmt::format("its shape {} ends in {}, but {} picks {} for each token, of {}",
                                 shape, last, model.name, model.topk,
                                 counted(model.experts, "expert")));
  }
  array.make_three_dimensional();
  if (!is_counts && axes == 2) {  // the tokens of one layer
    std::swap(array.shape[0], array.shape[1]);
    std::swap(array.strides[0], array.strides[1]);
  }
  if (array.shape[1] > kMostLayers || last > LoadBuilder::kMostCells) {
    throw InputError(
        fmt::format("its shape {} is over the limit of 2^16 layers or 2^24 experts", shape));
  }
  return is_counts;
}

void check_load_size(const std::string& path, std::uintmax_t bytes) {
  if (bytes > kLongestText) throw InputError(path + ": it is over the limit of 1 GiB");
}

}  // namespace

ExpertLoad parse_load_dump(std::string bytes, const std::string& source, const Model& model) {
  LoadBuilder builder;
  Count experts = 0;
  Count missing = 0;
  at_place(source, [&] {
    LoadDump dump = read_dump(std::move(bytes));
    if (arrange(dump, model)) {
      add_counts(builder, dump.array);
      experts = dump.array.shape[2];
    } else {
      missing = add_picks(builder, dump.array);
    }
  });
  ExpertLoad load = builder.finish(experts, source);
  if (missing > 0) {
    load.warnings.push_back(
        fmt::format("left out {} whose experts were not recorded: all 0, or all -1",
                    counted(missing, "token")));
  }
  return load;
}

ExpertLoad read_load(const std::string& path, const Model& model) {
  std::ifstream stream = open_input(path);
  std::error_code has_no_size;  // as a pipe
  const std::uintmax_t size = std::filesystem::file_size(path, has_no_size);
  if (!has_no_size) check_load_size(path, size);
  std::string bytes = read_bytes(stream, kDumpMarkBytes);
  if (!is_dump(bytes)) {
    require_header(path, with_aliases(load_columns()));
    return parse_load(read_text(stream, path, bytes), path);
  }
  if (!has_no_size) bytes.reserve(size);
  constexpr std::size_t kPiece = 1 << 20;
  while (stream) {
    InterruptCheck::poll();
    bytes += read_bytes(stream, kPiece);
    check_load_size(path, bytes.size());
  }
  return parse_load_dump(std::move(bytes), path, model);
}

ExpertLoad parse_load(std::string_view text, const std::string& source) {
  if (!is_json(text)) return from_table(text, source);
  if (text.find("\"topk_ids\"") != std::string_view::npos) return from_lines(text, source);
  return from_counts(read_number_rows(text, source, "logical_count"), source);
}

}  // namespace warpline
