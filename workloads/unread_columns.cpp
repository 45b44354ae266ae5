#include "workloads/unread_columns.hpp"

namespace warpline {
namespace {

bool may_describe_work(const std::string& column) {
  static const Names telling_words{"dtype",    "precision",    "mask",      "direction", "layout",
                                   "epilogue", "quantization", "transpose", "sparsity"};
  const Names words = split(column, '_');
  if (words.front() == "input" || words.front() == "used") return false;
  return std::ranges::find_first_of(words, telling_words) != words.end() ||
         contains(Names{"graph_calls", "sms"}, column) ||
         std::ranges::any_of(operations(), [&](const Operation& other) {
           // A kernel's `file` is too common a title to say anything about another operation.
           return other.name != "kernel" && other.parameters.find(column) != nullptr;
         });
}

}  // namespace

std::vector<std::size_t> unread_columns(const Table& table, const Operation& operation) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < table.columns.size() && table.columns[i] != "limiter"; ++i) {
    const std::string& column = table.columns[i];
    if (operation.parameters.find(column) == nullptr && may_describe_work(column))
      places.push_back(i);
  }
  return places;
}

}  // namespace warpline
