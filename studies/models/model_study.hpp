// What the studies of a model share.
#pragma once

#include <map>

#include "studies/study.hpp"
#include "workloads/transformer/model.hpp"

namespace warpline {

/// Keeps each model that a study has loaded, since a sweep returns to them.
class ModelCache {
 public:
  /// Throws InputError.
  const Model& get(const std::string& reference);

 private:
  std::map<std::string, std::shared_ptr<const Model>> models_;
};

/// A warning if the model is trained in another type than it is stored in; see training_type().
Sentences training_type_warnings(const Model& model, std::optional<DataType> dtype,
                                 const Platform& platform);

/// The model's warnings, each after its name.
Sentences warnings_of(const Model& model);

/// Such as "8 h100", or "16 b200 in 2 NVLink domains".
std::string describe_gpus(Count gpus, const Platform& platform);

inline constexpr std::string_view kPriceHelp =
    "cost of a GPU-hour, in any currency, which gives cost_per_million_tokens";
inline constexpr Rule kPriceRule = automatic(between(0, 1e12));

/// What a million tokens cost, at `price` for a GPU-hour; empty if the price is 0.
Cell cost_per_million_tokens(double price, Count gpus, double tokens_per_second);

/// The base of the studies that load a model. Request needs a member `run` with `model` and
/// prepare().
template <class Request>
class ModelStudy : public StudyOf<Request> {
 public:
  void prepare(Platform& gpu) override {
    this->request.run.prepare(gpu);
    if (!this->request.run.model.empty()) models_.get(this->request.run.model);
  }
  [[nodiscard]] Sentences warnings() const override { return warnings_of(model()); }

 protected:
  /// As Study::solve(), with model() loaded.
  virtual Verdict solve_model(StudyRow& row) = 0;
  [[nodiscard]] const Model& model() const { return *model_; }

 private:
  Verdict solve(StudyRow& row) final {
    model_ = &models_.get(this->request.run.model);
    return solve_model(row);
  }

  ModelCache models_;
  const Model* model_ = nullptr;
};

}  // namespace warpline
