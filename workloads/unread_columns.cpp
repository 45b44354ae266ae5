#include "workloads/unread_columns.hpp"

#include <array>
#include <set>

#include <fmt/core.h>

#include "base/field.hpp"
#include "workloads/setting_columns.hpp"

namespace warpline {
namespace {

/// A set of words, written with spaces between them.
class Vocabulary {
 public:
  explicit Vocabulary(std::string_view text) {
    for (const std::string_view word : split(text, ' ')) words_.insert(word);
  }
  [[nodiscard]] bool has(std::string_view word) const { return words_.contains(word); }
  [[nodiscard]] bool has_any(const Names& words) const {
    return std::ranges::any_of(words, [&](std::string_view word) { return has(word); });
  }
  [[nodiscard]] bool has_part_of(std::string_view text) const {
    return std::ranges::any_of(
        words_, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
  }

 private:
  std::set<std::string_view> words_;
};

/// Types, masks, passes, layouts, epilogues and libraries.
const Vocabulary& telling_values() {
  static const Vocabulary values(
      "fp64 fp32 tf32 bf16 fp16 fp8 fp6 fp4 mxfp8 mxfp6 mxfp4 nvfp4 nf4 int8 int4 uint8 uint4 e4m3 "
      "e4m3fn e5m2 e2m1 float4 float8 float16 float32 float64 bfloat16 half double f8 f16 f32 "
      "w4a4 w4a8 w4a16 w8a8 w8a16 4bit 8bit awq gptq causal noncausal sliding swa paged bwd "
      "backward bprop dgrad wgrad nn nt tn tt transposed sparse swiglu geglu gelu relu silu cublas "
      "cublaslt cutlass cudnn triton deepgemm marlin flashinfer fa2 fa3 fa4 vllm sglang trtllm");
  return values;
}

/// Whether the name is that of something that was measured or predicted, or of an identifier.
bool names_a_result(const Names& words) {
  static const Vocabulary kinds("measured counted profiled predicted used");
  static const Vocabulary endings(
      "ns us ms s sec seconds pct percent mhz j gb gbps tflops flops id version");
  return kinds.has_any(words) || endings.has(words.back());
}

/// Whether the column holds free text, or is one that some command reads for itself.
bool names_a_label(const Names& words) {
  static const Vocabulary labels(
      "name label title tag tags note notes comment comments remark remarks description case "
      "source citation reference url link file path place date time versions release commit author "
      "owner user host hostname device model layer module operator kernel kernels grid run test "
      "benchmark experiment outcome reason error unused statistic weight count rank stream "
      "priority after beside from");
  return labels.has(words.back());
}

bool tells_of_work(std::string_view column, const Names& words) {
  static const Vocabulary stems(
      "dtype datatype precision quantiz quantis mask causal window batch seqlen nheads numheads "
      "headdim kvhead layout transpos spars epilog activation dropout direction fused fusion "
      "recompute checkpointing speculat");
  static const Vocabulary whole_words(
      "prec format quant bits bias act trans transa transb major lda ldb ldc beta fwd pass bs bsz "
      "mbs gbs zero "
      "seq len length ctx context head heads dim kv gqa shape tile split splitk stride block chunk "
      "page cache prefix draft mtp lora alibi softcap sinks expert experts topk group groups "
      "tokens hidden tp pp dp ep cp parallel gpus ranks nranks nodes hosts world sms backend "
      "library lib impl algo algorithm eager");
  return stems.has_part_of(column) || whole_words.has_any(words) || telling_values().has_any(words);
}

bool is_word_character(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }

/// The runs of letters and digits in lower-case text; always at least one.
Names runs_in(std::string_view text) {
  Names words;
  while (!text.empty()) {
    const auto* end = std::ranges::find_if_not(text, is_word_character);
    if (end != text.begin()) words.emplace_back(text.begin(), end);
    text = {end == text.end() ? end : end + 1, text.end()};
  }
  if (words.empty()) words.emplace_back();
  return words;
}

/// Whether the cell names a type, a mask or the like that no other cell of the row states.
bool has_telling_value(const TableRow& row, std::size_t place) {
  constexpr std::size_t kLongestValue = 32;  // anything longer is prose
  if (row.cells[place].size() > kLongestValue) return false;
  const std::string text = lowercase(row.cells[place]);
  return std::ranges::any_of(runs_in(text), [&](std::string_view word) {
    const auto states_it = [&](const std::string& cell) {
      return &cell != &row.cells[place] && lowercase(cell) == word;
    };
    return telling_values().has(word) && std::ranges::none_of(row.cells, states_it);
  });
}

/// The parameter that a column was probably meant as, among those that the table lacks.
std::string_view parameter_meant(std::string_view column, std::string_view op,
                                 const Names& absent) {
  constexpr auto kOtherNames = std::to_array<Alias>({{"precision", "dtype"},
                                                     {"type", "dtype"},
                                                     {"dtype", "kv_dtype"},
                                                     {"batch_size", "batch"},
                                                     {"bs", "batch"},
                                                     {"mask", "causal"},
                                                     {"direction", "pass"},
                                                     {"library", "impl"},
                                                     {"backend", "impl"}});
  for (const auto& [spelling, name] : kOtherNames) {
    if (column == spelling && contains(absent, name)) return name;
  }
  const std::size_t first_end = column.find('_');
  if (contains(Names{op, "is", "use", "num", "n"}, column.substr(0, first_end))) {
    const auto same = std::ranges::find(absent, column.substr(first_end + 1));
    if (same != absent.end()) return *same;
  }
  constexpr std::size_t kShortestSlip = 4;
  return column.size() < kShortestSlip ? "" : misspelt_name(column, absent);
}

bool has_a_use(std::string_view column, const RowConsumer& consumer) {
  constexpr std::string_view kEarlierResult = "input_";
  if (column == "op" || column == "hw" || column == "name" || is_setting(column) ||
      contains(consumer.parameters, column))
    return true;
  while (column.starts_with(kEarlierResult) && !contains(consumer.other_columns, column))
    column.remove_prefix(kEarlierResult.size());
  return contains(consumer.other_columns, column);
}

}  // namespace

UnreadCells::UnreadCells(const Table& table, const RowConsumer& consumer) {
  Names absent = consumer.parameters;
  std::erase_if(absent, [&](std::string_view name) { return table.find(name).has_value(); });
  for (std::size_t place = 0; place < table.columns.size(); ++place) {
    const std::string& column = table.columns[place];
    if (has_a_use(column, consumer)) continue;
    const Names words = runs_in(column);
    bool tells = contains(consumer.foreign_parameters, column) && words.front() != "profiled";
    if (!tells && names_a_result(words)) continue;
    tells = tells || tells_of_work(column, words);
    if (!tells && names_a_label(words)) continue;

    std::string warning =
        fmt::format("{} takes no {}, so that cell is not used and validated is false", consumer.op,
                    column.empty() ? "untitled column" : column);
    const std::string_view meant = parameter_meant(column, consumer.op, absent);
    if (!meant.empty()) warning += fmt::format("; did you mean '{}'?", meant);
    tells = tells || !meant.empty() || misspelt_setting(table, column);
    columns_.push_back({place, tells, std::move(warning)});
  }
}

Names UnreadCells::warnings_for(const TableRow& row) const {
  Names warnings;
  for (const auto& [place, tells_by_name, warning] : columns_) {
    if (!row.cells[place].empty() && (tells_by_name || has_telling_value(row, place)))
      warnings.emplace_back(warning);
  }
  return warnings;
}

void OnceEach::add(const TableRow& row, std::string_view warning) {
  if (seen_.contains(warning)) return;
  seen_.emplace(warning);
  list_.push_back(fmt::format("{}: {}", table_.place(row), warning));
}

std::vector<std::string> misspelt_columns(const Table& table, const Names& also_read) {
  Names absent = also_read;
  std::erase_if(absent, [&](std::string_view name) { return table.find(name).has_value(); });
  std::vector<std::string> warnings;
  for (const std::string& column : table.columns) {
    if (column == "limiter") break;  // the rest are an earlier prediction's results
    if (contains(also_read, column) || is_setting(column)) continue;
    if (const std::optional<std::string> warning = misspelt_setting(table, column)) {
      warnings.push_back(*warning);
      continue;
    }
    std::string_view meant = column.starts_with("counted") ? nearest(column, absent) : "";
    if (column == "device" && !table.find("hw")) meant = "hw";
    if (meant.empty()) continue;
    warnings.push_back(fmt::format("{}: column '{}' is not used; did you mean '{}'?", table.source,
                                   column, meant));
  }
  return warnings;
}

}  // namespace warpline
