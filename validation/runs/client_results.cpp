#include "validation/runs/client_results.hpp"

#include <regex>
#include <sstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/arithmetic.hpp"

namespace warpline {
namespace {

class ClientResult {
 public:
  explicit ClientResult(const nlohmann::json& object) : object_(object) {}

  /// The cells, by column.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> cells() const {
    const double completed = required("completed");
    const auto mean_of = [&](const char* key) {
      return std::to_string(rounded(required(key) / completed));
    };
    // SGLang's older results have only medians.
    const std::string statistic = number("mean_ttft_ms") > 0 ? "mean" : "median";
    return {{"engine", engine()},
            {"model", text("model_id")},
            {"input_len", mean_of("total_input_tokens")},
            {"output_len", mean_of("total_output_tokens")},
            {"length_spread", written(length_spread())},
            {"request_count", written(completed)},
            {"arrival_rate", written(number("request_rate"))},
            {"burstiness", number("request_rate") > 0 ? written(number("burstiness")) : ""},
            {"concurrency", written(number("max_concurrency"))},
            {"statistic", statistic},
            {"measured_ttft_ms", written(number(statistic + "_ttft_ms"))},
            {"measured_tpot_ms", written(number(statistic + "_tpot_ms"))},
            {"measured_itl_ms", written(number("median_itl_ms"))}};
  }

 private:
  static std::string written(double value) { return value > 0 ? fmt::format("{}", value) : ""; }

  /// 0 if it is absent or no number, as a request_rate of "inf" is.
  [[nodiscard]] double number(const std::string& key) const {
    const auto found = object_.find(key);
    return found != object_.end() && found->is_number() ? found->get<double>() : 0;
  }
  [[nodiscard]] double required(const char* key) const {
    if (const double value = number(key); value > 0 && value < 1e15) return value;
    throw InputError(fmt::format("{} is missing, or is not above zero", key));
  }
  [[nodiscard]] std::string text(const char* key) const {
    const auto found = object_.find(key);
    return found != object_.end() && found->is_string() ? found->get<std::string>() : "";
  }

  /// A backend such as "openai" says nothing of the engine.
  [[nodiscard]] std::string engine() const {
    const std::string backend = lowercase(text("backend"));
    if (backend.starts_with("sglang")) return "sglang";
    if (backend.starts_with("vllm")) return "vllm";
    return backend.starts_with("trt") || backend.starts_with("tensorrt") ? "trtllm" : "";
  }

  [[nodiscard]] double length_spread() const {
    // vLLM's detailed results list every length.
    if (const auto lengths = object_.find("input_lens");
        lengths != object_.end() && lengths->is_array() && !lengths->empty()) {
      const auto [least, most] = std::ranges::minmax(lengths->get<std::vector<double>>());
      return most > 0 ? (most - least) / (most + least) : 0;
    }
    // SGLang's random lengths are uniform from this share of the longest.
    if (!object_.contains("random_range_ratio") || text("dataset_name") != "random") return 0;
    const double ratio = number("random_range_ratio");
    return (1 - ratio) / (1 + ratio);
  }

  const nlohmann::json& object_;
};

void add_result(Table& table, const nlohmann::json& object) {
  TableRow row{table.rows.size() + 1};
  at_row(table, row, [&] {
    if (!object.is_object()) throw InputError("this is not a JSON object");
    for (auto& [column, text] : ClientResult(object).cells()) {
      if (!table.find(column)) table.add_column(column);
      row.cells.push_back(std::move(text));
    }
  });
  // With no limit and no rate, the client sends every request at once.
  if (cell_of(table, row, "concurrency").empty() && cell_of(table, row, "arrival_rate").empty())
    row.cells[table.find("concurrency").value_or(0)] = cell_of(table, row, "request_count");
  table.rows.push_back(std::move(row));
}

}  // namespace

bool holds_client_results(std::string_view head) {
  const std::string_view start = trim(head);
  return (start.starts_with('{') || start.starts_with('[')) &&
         start.find("\"total_input_tokens\"") != std::string_view::npos;
}

Table parse_client_results(const std::string& text, const std::string& name) {
  Table table{.source = name, .row_noun = "result", .decimal_mark = '.'};
  // Python writes a request_rate of Infinity, which JSON lacks.
  std::istringstream stream(std::regex_replace(text, std::regex(": ?(Infinity|NaN)"), ": null"));
  try {
    while (!(stream >> std::ws).eof()) {
      nlohmann::json value;
      stream >> value;
      if (!value.is_array()) value = nlohmann::json::array({std::move(value)});
      for (const nlohmann::json& object : value) add_result(table, object);
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError(fmt::format("{}, result {}: {}", name, table.rows.size() + 1, error.what()));
  }
  return table;
}

}  // namespace warpline
