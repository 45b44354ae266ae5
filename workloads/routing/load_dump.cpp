#include "workloads/routing/load_dump.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "workloads/numerics/npy.hpp"
#include "workloads/routing/torch_file.hpp"

namespace warpline {
namespace {

/// Protocols 2 to 5 start with their number.
bool is_bare_pickle(std::string_view start) {
  return start.size() > 1 && start[0] == '\x80' && start[1] >= 2 && start[1] <= 5;
}

/// The modes per_pass and per_token write one rank's records, by slot and not by expert.
[[noreturn]] void refuse_without_counts(const PickledValue& root) {
  const PickledValue* records = root.find("records");
  if (records == nullptr)
    throw InputError("it has no logical_count, which SGLang's expert distribution recorder writes");
  const bool per_token =
      !records->items.empty() && records->items[0]->find("topk_ids_of_layer") != nullptr;
  throw InputError(fmt::format(
      "it has no logical_count, but one rank's records from SGLang's recorder mode {}; record with "
      "--expert-distribution-recorder-mode stat or stat_approx",
      per_token                ? "per_token"
      : records->items.empty() ? "per_pass or per_token"
                               : "per_pass"));
}

LoadDump dump_of_torch(const TorchFile& file) {
  if (TorchFile::is_tensor(file.root())) return {file.tensor(file.root())};
  const PickledValue* counts = file.root().find("logical_count");
  if (counts == nullptr) refuse_without_counts(file.root());
  return {at_place("logical_count", [&] { return file.tensor(*counts); }), true};
}

LoadDump dump_of_npz(const ZipArchive& archive) {
  const auto arrays = std::ranges::count_if(
      archive.members(), [](const auto& member) { return member.name.ends_with(".npy"); });
  if (arrays == 0) {
    throw InputError(
        "this is a workbook or a zip archive, and not a file of torch.save; save it as CSV");
  }
  for (const ZipArchive::Member& member : archive.members()) {
    const bool is_counts = member.name == "logical_count.npy";
    if (is_counts || member.name == "routed_experts.npy" ||
        (arrays == 1 && member.name.ends_with(".npy")))
      return {parse_npy(archive.read(member, kLongestText)), is_counts};
  }
  throw InputError(
      fmt::format("it has {} arrays, and none is named routed_experts or logical_count", arrays));
}

}  // namespace

bool is_dump(std::string_view start) {
  return ZipArchive::starts(start) || is_npy(start) || is_bare_pickle(start);
}

LoadDump read_dump(std::string bytes) {
  if (is_npy(bytes)) return {parse_npy(std::move(bytes))};
  if (is_bare_pickle(bytes)) {
    throw InputError(
        "this is a bare pickle, or the format of PyTorch before 1.6; save it with today's "
        "torch.save or with numpy.save");
  }
  const ZipArchive archive(bytes);
  const ZipArchive::Member* pickle = TorchFile::pickle_in(archive);
  return pickle == nullptr ? dump_of_npz(archive) : dump_of_torch({archive, *pickle});
}

}  // namespace warpline
