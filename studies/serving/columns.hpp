// The result columns of `serve`.
#pragma once

#include "studies/models/serve_evidence.hpp"
#include "studies/study.hpp"

namespace warpline {

/// One answer of `serve`, with what its text, its page and its row all need.
struct ServedPoint {
  const ServeRequest& request;
  const Model& model;
  const Platform& platform;
  const Serving& point;

  [[nodiscard]] double input_len() const {
    return point.run ? point.run->mean_input : real(request.input_len);
  }
  [[nodiscard]] double output_len() const {
    return point.run ? point.run->mean_output : real(request.output_len);
  }
  /// Output tokens a second.
  [[nodiscard]] double rate() const { return point.requests_per_second * output_len(); }
  [[nodiscard]] double gpu_rate() const { return rate() / real(point.gpus()); }
  [[nodiscard]] Cell cost() const;
  [[nodiscard]] std::optional<ErrorInterval> interval() const {
    return published_interval(request, point, model, platform);
  }
  /// The same question, with another answer.
  [[nodiscard]] ServedPoint with(const Serving& other) const {
    return {request, model, platform, other};
  }
};

Columns serving_columns();
/// The verdict's time is TPOT, and its energy is that of one output token.
Verdict put_serving(const ServedPoint& served, StudyRow& row);

}  // namespace warpline
