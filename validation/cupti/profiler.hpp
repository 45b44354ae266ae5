// Hardware counters, by CUPTI's range profiler.
#pragma once

#include <cupti_profiler_host.h>

#include "validation/counters.hpp"

namespace warpline {

/// Metrics and the passes that collect them on one chip. It needs no GPU. Throws MeasureError.
class MetricSet {
 public:
  /// `chip` is a name such as "GH100". `availability` may be empty.
  MetricSet(const std::string& chip, const Names& metrics,
            std::vector<std::uint8_t> availability = {});

  [[nodiscard]] Count passes() const;
  /// For each pass, calls `before` outside the profiled range and then `launch` inside it. It uses
  /// the current context.
  MetricValues collect(const std::function<void()>& before, const std::function<void()>& launch);

 private:
  struct Closer {
    void operator()(CUpti_Profiler_Host_Object* host) const;
  };

  [[nodiscard]] MetricValues evaluate(const std::vector<std::uint8_t>& data);

  Names metrics_;
  std::vector<std::string> texts_;
  std::vector<const char*> names_;
  std::vector<std::uint8_t> availability_;
  std::unique_ptr<CUpti_Profiler_Host_Object, Closer> host_;
  std::vector<std::uint8_t> config_;
};

/// All the counters' metrics, on the first GPU, whose context is current. Throws MeasureError.
std::unique_ptr<MetricSet> open_counters();

}  // namespace warpline
