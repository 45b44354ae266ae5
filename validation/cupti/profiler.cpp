#include "validation/cupti/profiler.hpp"

#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include "validation/cupti/activity.hpp"
#include "validation/cupti/cuda.hpp"

/// Calls a CUPTI function with these fields of its parameter struct set, and returns the struct.
#define WARPLINE_CUPTI(function, Parameters, ...) \
  called(function, Parameters{.structSize = Parameters##_STRUCT_SIZE, __VA_ARGS__}, #function)

namespace warpline {
namespace {

template <class Parameters>
Parameters called(CUptiResult (*function)(Parameters*), Parameters parameters,
                  std::string_view name) {
  check_cupti(function(&parameters), name);
  return parameters;
}

/// The driver's library is not linked, so that the program starts without it.
CUcontext current_context() {
  constexpr unsigned kSince = 12000;
  void* function = nullptr;
  check_cuda(
      cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", &function, kSince, cudaEnableDefault),
      "finding cuCtxGetCurrent");
  CUcontext context = nullptr;
  if (function == nullptr ||
      reinterpret_cast<CUresult (*)(CUcontext*)>(function)(&context) != CUDA_SUCCESS ||
      context == nullptr)
    throw MeasureError("there is no current CUDA context");
  return context;
}

void disable(CUpti_RangeProfiler_Object* profiler) {
  CUpti_RangeProfiler_Disable_Params parameters{CUpti_RangeProfiler_Disable_Params_STRUCT_SIZE,
                                                nullptr, profiler};
  cuptiRangeProfilerDisable(&parameters);
}

/// Returns whether this was the last pass.
bool run_pass(CUpti_RangeProfiler_Object* profiler, const std::function<void()>& launch) {
  WARPLINE_CUPTI(cuptiRangeProfilerStart, CUpti_RangeProfiler_Start_Params,
                 .pRangeProfilerObject = profiler);
  WARPLINE_CUPTI(cuptiRangeProfilerPushRange, CUpti_RangeProfiler_PushRange_Params,
                 .pRangeProfilerObject = profiler, .pRangeName = "case");
  launch();
  check_cuda(cudaDeviceSynchronize(), "a kernel");  // or the range may end before the kernels do
  WARPLINE_CUPTI(cuptiRangeProfilerPopRange, CUpti_RangeProfiler_PopRange_Params,
                 .pRangeProfilerObject = profiler);
  return WARPLINE_CUPTI(cuptiRangeProfilerStop, CUpti_RangeProfiler_Stop_Params,
                        .pRangeProfilerObject = profiler)
             .isAllPassSubmitted != 0;
}

}  // namespace

void MetricSet::Closer::operator()(CUpti_Profiler_Host_Object* host) const {
  CUpti_Profiler_Host_Deinitialize_Params parameters{
      CUpti_Profiler_Host_Deinitialize_Params_STRUCT_SIZE, nullptr, host};
  cuptiProfilerHostDeinitialize(&parameters);
}

MetricSet::MetricSet(const std::string& chip, const Names& metrics,
                     std::vector<std::uint8_t> availability)
    : metrics_(metrics),
      texts_(metrics.begin(), metrics.end()),
      availability_(std::move(availability)) {
  for (const std::string& metric : texts_) names_.push_back(metric.c_str());
  const auto open_with = [&](const char** first, std::size_t count) {
    host_.reset(WARPLINE_CUPTI(cuptiProfilerHostInitialize, CUpti_Profiler_Host_Initialize_Params,
                               .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                               .pChipName = chip.c_str(),
                               .pCounterAvailabilityImage =
                                   availability_.empty() ? nullptr : availability_.data())
                    .pHostObject);
    CUpti_Profiler_Host_ConfigAddMetrics_Params parameters{
        CUpti_Profiler_Host_ConfigAddMetrics_Params_STRUCT_SIZE, nullptr, host_.get(), first,
        count};
    return cuptiProfilerHostConfigAddMetrics(&parameters);
  };
  // Metrics share passes only if added together, but then an error does not name the metric.
  if (const CUptiResult status = open_with(names_.data(), names_.size()); status != CUPTI_SUCCESS) {
    for (const char*& name : names_)
      check_cupti(open_with(&name, 1), std::string("adding the metric ") + name);
    check_cupti(status, "adding the metrics");
  }
  config_.resize(WARPLINE_CUPTI(cuptiProfilerHostGetConfigImageSize,
                                CUpti_Profiler_Host_GetConfigImageSize_Params,
                                .pHostObject = host_.get())
                     .configImageSize);
  WARPLINE_CUPTI(cuptiProfilerHostGetConfigImage, CUpti_Profiler_Host_GetConfigImage_Params,
                 .pHostObject = host_.get(), .configImageSize = config_.size(),
                 .pConfigImage = config_.data());
}

Count MetricSet::passes() const {
  std::vector<std::uint8_t> image = config_;
  return static_cast<Count>(
      WARPLINE_CUPTI(cuptiProfilerHostGetNumOfPasses, CUpti_Profiler_Host_GetNumOfPasses_Params,
                     .configImageSize = image.size(), .pConfigImage = image.data())
          .numOfPasses);
}

MetricValues MetricSet::collect(const std::function<void()>& before,
                                const std::function<void()>& launch) {
  const Owned<CUpti_RangeProfiler_Object*, disable> owned(
      WARPLINE_CUPTI(cuptiRangeProfilerEnable, CUpti_RangeProfiler_Enable_Params,
                     .ctx = current_context())
          .pRangeProfilerObject);
  CUpti_RangeProfiler_Object* profiler = owned.get();
  std::vector<std::uint8_t> data(
      WARPLINE_CUPTI(cuptiRangeProfilerGetCounterDataSize,
                     CUpti_RangeProfiler_GetCounterDataSize_Params,
                     .pRangeProfilerObject = profiler, .pMetricNames = names_.data(),
                     .numMetrics = names_.size(), .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1)
          .counterDataSize);
  WARPLINE_CUPTI(cuptiRangeProfilerCounterDataImageInitialize,
                 CUpti_RangeProfiler_CounterDataImage_Initialize_Params,
                 .pRangeProfilerObject = profiler, .counterDataSize = data.size(),
                 .pCounterData = data.data());
  WARPLINE_CUPTI(cuptiRangeProfilerSetConfig, CUpti_RangeProfiler_SetConfig_Params,
                 .pRangeProfilerObject = profiler, .configSize = config_.size(),
                 .pConfig = config_.data(), .counterDataImageSize = data.size(),
                 .pCounterDataImage = data.data(), .range = CUPTI_UserRange,
                 .replayMode = CUPTI_UserReplay, .maxRangesPerPass = 1, .numNestingLevels = 1,
                 .minNestingLevel = 1, .passIndex = 0, .targetNestingLevel = 1);
  bool done = false;
  for (Count left = 2 * passes(); !done && left > 0; --left) {
    before();
    done = run_pass(profiler, launch);
  }
  if (!done || WARPLINE_CUPTI(cuptiRangeProfilerDecodeData, CUpti_RangeProfiler_DecodeData_Params,
                              .pRangeProfilerObject = profiler)
                       .numOfRangeDropped > 0)
    throw MeasureError("the range profiler lost the range");
  return evaluate(data);
}

MetricValues MetricSet::evaluate(const std::vector<std::uint8_t>& data) {
  std::vector<double> numbers(names_.size());
  WARPLINE_CUPTI(cuptiProfilerHostEvaluateToGpuValues,
                 CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = host_.get(),
                 .pCounterDataImage = data.data(), .counterDataImageSize = data.size(),
                 .rangeIndex = 0, .ppMetricNames = names_.data(), .numMetrics = names_.size(),
                 .pMetricValues = numbers.data());
  MetricValues values;
  for (std::size_t i = 0; i < numbers.size(); ++i) values[metrics_[i]] = numbers[i];
  return values;
}

std::unique_ptr<MetricSet> open_counters() {
  // The calls after this one crash if it has failed.
  WARPLINE_CUPTI(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params, .pPriv = nullptr);
  CUcontext context = current_context();
  const std::string chip =
      WARPLINE_CUPTI(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params, .deviceIndex = 0)
          .pChipName;
  std::vector<std::uint8_t> availability(
      WARPLINE_CUPTI(cuptiProfilerGetCounterAvailability,
                     CUpti_Profiler_GetCounterAvailability_Params, .ctx = context)
          .counterAvailabilityImageSize);
  WARPLINE_CUPTI(cuptiProfilerGetCounterAvailability, CUpti_Profiler_GetCounterAvailability_Params,
                 .ctx = context, .counterAvailabilityImageSize = availability.size(),
                 .pCounterAvailabilityImage = availability.data());
  return std::make_unique<MetricSet>(chip, counter_metrics(), std::move(availability));
}

}  // namespace warpline
