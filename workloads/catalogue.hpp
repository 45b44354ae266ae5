// The operations that can be predicted. Commands, CSV rows and sweeps all go through this list.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "models/interconnect.hpp"
#include "sim/breakdown.hpp"
#include "sim/solver.hpp"
#include "workloads/kernels/attention/problem.hpp"
#include "workloads/kernels/collective/problem.hpp"
#include "workloads/kernels/convolution/problem.hpp"
#include "workloads/kernels/counted/problem.hpp"
#include "workloads/kernels/elementwise/kernel.hpp"
#include "workloads/kernels/exchange/problem.hpp"
#include "workloads/kernels/experts/problem.hpp"
#include "workloads/kernels/gemm/problem.hpp"
#include "workloads/kernels/linear_attention/problem.hpp"
#include "workloads/kernels/quantize/kernel.hpp"
#include "workloads/kernels/rng/mask_kernel.hpp"
#include "workloads/kernels/scan/problem.hpp"
#include "workloads/kernels/sparse_attention/problem.hpp"
#include "workloads/kernels/tensor/problem.hpp"
#include "workloads/kernels/user/problem.hpp"
#include "workloads/platform.hpp"

namespace warpline {

/// One operation, and how it is run. The variant's index is the operation's index in operations().
struct Case {
  std::variant<Gemm, Attention, MlaDecode, Elementwise, Rng, Experts, Collective, Exchange,
               Quantize, Scan, LinearAttention, SparseAttention, UserKernel, CountedKernel,
               TensorKernel, Convolution>
      problem;
  std::string name;
  std::string impl;
  RunConditions run;
  /// Its row has a cell that may describe the work and was not read. That changes no prediction.
  bool is_partly_read = false;
};

/// A case as kernels that state their use of resources, ready for the solver.
struct Lowered {
  Kernels kernels;
  std::size_t main = 0;  ///< the kernel that does the roofline's work
  Roofline roofline;
  double memory_bytes = 0;
  std::string_view impl;            ///< the recipe used; the platform owns the text
  DataType dtype = DataType::bf16;  ///< of the tensor cores' inputs
  /// Which of an operation's kernels runs, where it has several that are scored apart.
  std::string_view regime;
  std::string_view mask;  ///< of attention: "full", "causal" or "window"
  Count head_dim = 0;     ///< of attention
  /// A built-in recipe with its own choices, on a problem of the kind that measurements cover.
  bool plain = true;
  bool spills = false;  ///< the main kernel's working registers do not fit
  std::variant<GemmMapping, AttentionVariant, CollectiveMapping> mapping;
  Count gpus = 1;  ///< that each run these kernels, as all of a collective's do
};

struct Prediction {
  Lowered lowered;
  Estimate estimate;
};

/// Something that the recipe chose, as a result column.
struct ChosenColumn {
  std::string name;
  const FieldInfo* field = nullptr;
  std::function<Value(const Lowered&)> get;
};

/// A `used_` column for each field of the operation's mapping.
template <class Mapping>
std::vector<ChosenColumn> chosen_columns() {
  std::vector<ChosenColumn> columns;
  for (const auto& field : Mapping::schema().fields()) {
    columns.push_back({"used_" + field.name, &field, [&field](const Lowered& lowered) {
                         return field.get(std::get<Mapping>(lowered.mapping));
                       }});
  }
  return columns;
}

/// What kind of work an operation is, for a step's time by category.
enum class Category : std::uint8_t {
  gemm,      ///< linear layers and the output head
  quantize,  ///< casts that are operations of their own
  attention,
  scan,
  other,  ///< norms, activations, residuals, convolutions, the embedding and the loss
  optimizer,
  communication,
  experts,  ///< fused into one operation, as inference runs them
  rng,
  host,
  count_
};
const Choices& choices_of(Category);

/// An operation's part of the backward pass.
struct Gradient {
  std::optional<Case> input;  ///< gives its input's gradient; none if that passes through as it is
  std::optional<Case> weights;     ///< gives its weights' gradient
  double saved_bytes = 0;          ///< that the forward pass keeps for those two
  bool saves_output = false;       ///< the saved bytes include its output
  bool saves_input_as_is = false;  ///< the saved bytes are just its input, unquantised
};

/// Of a kernel with no tile to choose: its CTAs and waves.
std::string describe_grid(const Lowered& lowered, const Machine& machine);

std::vector<std::string> no_notes(const Case& item, const Lowered& lowered,
                                  const Platform& platform);

/// The mappings of an expert layer's two GEMMs.
using ExpertMappings = std::array<GemmMapping, 2>;

/// What a library chooses for a case, in a form that another GPU can take over.
using KernelChoice =
    std::variant<std::monostate, GemmMapping, ExpertMappings, AttentionVariant, CollectiveMapping>;

/// Lets workloads/tuning.hpp choose in the library's place.
struct Tuner {
  /// As Operation::lower, under `choice`. If that is empty, it becomes the library's.
  void (*lower)(const Case&, const Platform&, KernelChoice& choice, Lowered&) = nullptr;
  /// Other choices that are worth solving: those that the library considers here and, with `wide`,
  /// the most promising of the rest.
  std::vector<KernelChoice> (*rivals)(const Case&, const Platform&, const KernelChoice& current,
                                      bool wide) = nullptr;
};

/// Operation::lower, from a Tuner's.
template <auto LowerAs>
void lower_as_library(const Case& item, const Platform& platform, Lowered& lowered) {
  KernelChoice choice;
  LowerAs(item, platform, choice, lowered);
}

struct Operation {
  std::string_view name;
  std::string_view summary;
  std::string_view example;  ///< flags
  Case blank;                ///< with every default
  Schema<Case> parameters;
  std::vector<ChosenColumn> chosen;
  /// Loads any file that the case names.
  void (*prepare)(const Case&, Platform&);
  /// The sizes that make its shape, with defaults filled in. Held-out shapes follow from them.
  Counts (*sizes)(const Case&);
  void (*lower)(const Case&, const Platform&, Lowered&);
  /// The problem and the mapping in a few words each.
  std::string (*describe_problem)(const Case&);
  std::string (*describe_mapping)(const Lowered&, const Machine&) = describe_grid;
  /// What a reader of the answer should also know, a sentence each.
  std::vector<std::string> (*notes)(const Case&, const Lowered&, const Platform&) = no_notes;
  Category (*category)(const Case&) = [](const Case&) { return Category::other; };
  /// `wide` is the model's 16-bit type. By default the backward pass repeats the operation.
  Gradient (*gradient)(const Case&, DataType wide) = [](const Case& item, DataType) {
    return Gradient{item};
  };
  /// Where a library picks a tile without knowing what runs beside it, this makes the case keep the
  /// tile in `lowered`. Its pipeline may still get shorter, unless `with_stages`.
  void (*keep_tile)(Case&, const Lowered& lowered, bool with_stages) = nullptr;
  /// The notes that a study passes on, if some of `notes` are only for the operation run alone.
  decltype(notes) passed_on = nullptr;
  Tuner tuner;  ///< empty if the library has nothing to choose
};

// Each is defined in kernels/NAME/operation.cpp, and MLA decode beside attention.
Operation gemm_operation();
Operation attention_operation();
Operation mla_decode_operation();
Operation elementwise_operation();
Operation rng_operation();
Operation experts_operation();
Operation collective_operation();
Operation exchange_operation();
Operation quantize_operation();
Operation scan_operation();
Operation linear_attention_operation();
Operation sparse_attention_operation();
Operation kernel_operation();
Operation counters_operation();
Operation tensor_operation();
Operation convolution_operation();

std::span<const Operation> operations();
const Operation& operation_of(const Case& item);
/// Throws an InputError with the nearest name.
const Operation& operation_named(std::string_view name);

/// `own`, with the parameters that every operation has.
Schema<Case> with_common_parameters(const Schema<Case>& own);

template <Category Which>
Category always(const Case& /*item*/) {
  return Which;
}
template <class Recipe>
void prepare_impl(const Case& item, Platform& platform) {
  platform.prepare_recipe<Recipe>(item.impl);
}

/// Says so if the GPUs span NVLink domains.
std::vector<std::string> topology_notes(Count gpus, const Platform& platform);

/// Throws InputError if the case cannot run there.
Prediction predict(const Case& item, const Platform& platform);

}  // namespace warpline
