#include "studies/compare/candidate.hpp"

#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "hw/contradictions.hpp"
#include "hw/totals.hpp"
#include "studies/models/model_study.hpp"
#include "studies/options.hpp"

namespace warpline::comparison {
namespace {

/// Platforms kept for reuse. A file with hardware cells in every row would otherwise fill memory.
constexpr std::size_t kMostKeptPlatforms = 256;

double price_in(std::string_view text, double base_price) {
  static const FieldInfo field{"price", "", Kind::quantity, kPriceRule};
  if (parse_factor(text) && base_price == 0)
    throw InputError(fmt::format("price is '{}', and the base has no price to multiply", text),
                     "price");
  return as_number(parse_setting(field, text, base_price));
}

/// Applies the changes. A factor on a total, such as l2.bandwidth=2x, multiplies the value in
/// `from`, even if --set has already changed that total.
Platform with_changes(const Platform& from, std::span<const Assignment> changes) {
  Platform platform = from;
  for (const auto& [name, text] : changes) {
    if (rate_with_total(name) == nullptr) {
      platform.set(name, text);
      continue;
    }
    const Platform::Key key = from.key(name);
    platform.set(key, parse_setting(*key.field, text, from.get(key)));
  }
  return platform;
}

std::shared_ptr<const Platform> platform_of(const Candidate& candidate) {
  Platform start = *shared_platform(candidate.start.hw);
  apply_settings(start, candidate.start);
  auto platform = shared(with_changes(start, candidate.changes));
  // Other commands only warn of an impossible hardware file, or of a whole that is lowered below
  // its part. Checking against a blank GpuSpec makes every part count as raised, so here both are
  // refused.
  refuse_impossible(platform->gpu(), GpuSpec{});
  return platform;
}

/// Parses one piece of a --try. A piece names a GPU if it has no '=', or is an existing file.
Assignment assignment_in(std::string_view piece) {
  const std::size_t equals = piece.find('=');
  std::error_code ignored;
  if (equals == std::string_view::npos && GpuSpec::schema().find(piece) != nullptr)
    throw InputError(fmt::format("{0} needs a value, as in {0}=2x", piece), std::string(piece));
  if (equals == std::string_view::npos || std::filesystem::is_regular_file(piece, ignored))
    return {"hw", std::string(piece)};
  Assignment given{canonical_name(trim(piece.substr(0, equals))),
                   std::string(trim(piece.substr(equals + 1)))};
  if (given.text.empty())
    throw InputError(fmt::format("{} needs a value, and has ''", given.name), given.name);
  if (contains(given.text, '=') && given.name != "name" && given.name != "sizes" &&
      !std::filesystem::exists(given.text, ignored)) {
    throw InputError(fmt::format("{} is '{}'; put a ; between two changes", given.name, given.text),
                     given.name);
  }
  return given;
}

bool is_parameter(std::string_view name) {
  return std::ranges::any_of(studies(), [&](const StudyInfo& info) { return info.has(name); });
}

Candidate parse_change(std::string_view change, const Candidate& base, const Mix& mix) {
  Candidate candidate{.name = std::string(trim(change)), .start = base.start, .price = base.price};
  Arguments settings;
  Names pieces = split(change, ';');
  std::erase(pieces, "");
  if (pieces.empty())
    throw InputError("it changes nothing; give a GPU, or KEY=VALUE as in dram.bandwidth=2x", "try");
  bool names_gpu = false;
  for (const std::string_view piece : pieces) {
    const Assignment given = assignment_in(piece);
    if (given.name == "hw") {
      if (std::exchange(names_gpu, true)) {
        throw InputError(fmt::format("hw is both '{}' and '{}'; give each GPU a --try of its own",
                                     candidate.start.hw, given.text),
                         "hw");
      }
      candidate.start.hw = given.text;
      // Tuning says how kernels are written and not what the GPU is, so it holds on another too.
      std::erase_if(candidate.start.settings,
                    [](const Assignment& setting) { return setting.name != kTuningKey; });
    } else if (given.name == "name") {
      candidate.name = given.text;
    } else if (given.name == "price") {
      candidate.price = price_in(given.text, base.price);
      candidate.has_own_price = true;
    } else if (is_parameter(given.name)) {
      check_parameter(given, mix);
      assign(candidate.start.parameters, given);
    } else {
      settings.given.push_back({"set", given.name + '=' + given.text});
    }
  }
  candidate.changes = overrides_of(settings).settings;
  candidate.platform = platform_of(candidate);
  return candidate;
}

}  // namespace

Candidate base_candidate(Overrides overrides, std::string_view price) {
  Candidate base{.name = "base",
                 .start = std::move(overrides),
                 .price = price.empty() ? 0 : price_in(price, 0),
                 .has_own_price = true};
  base.platform = platform_of(base);
  return base;
}

Candidate candidate_of(std::string_view change, const Candidate& base, const Mix& mix) {
  return at_place(fmt::format("--try '{}'", change),
                  [&] { return parse_change(change, base, mix); });
}

void check_parameter(const Assignment& given, const Mix& mix) {
  bool is_taken = false;
  for (const StudyInfo& info : studies()) {
    if (!info.has(given.name) || std::ranges::find(mix.jobs, &info, &Job::op) == mix.jobs.end())
      continue;
    static_cast<void>(info.parameters[info.find(given.name)]->parse(given.text));
    is_taken = true;
  }
  if (is_taken) return;
  throw InputError(fmt::format("{} is '{}', and no row's op takes it", given.name, given.text),
                   given.name);
}

Work CandidateReader::read(std::size_t job) {
  Work work = read_work(reader_, *mix_.table, mix_.table->rows[mix_.jobs[job].row]);
  if (candidate_.changes.empty()) return work;
  if (changed_.size() > kMostKeptPlatforms) changed_.clear();
  std::shared_ptr<const Platform>& changed = changed_[work.bound.platform];
  if (!changed) changed = shared(with_changes(*work.bound.platform, candidate_.changes));
  work.bound.platform = changed;
  return work;
}

}  // namespace warpline::comparison
