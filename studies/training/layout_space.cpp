#include "studies/training/layout_space.hpp"

#include <numeric>

#include "models/interconnect.hpp"

namespace warpline {
namespace {

constexpr Count kMostSearchedTp = 16;
constexpr Count kMostSearchedCp = 64;
constexpr Count kMostSearchedVpp = 16;
constexpr Count kLeastContextTokens = 2048;  ///< of a sequence, on a context-parallel GPU
constexpr Count kMostPassTokens = 65536;     ///< above which larger passes gain nothing
/// Pipeline chunks of unequal sizes leave GPUs idle. This is the largest idle share worth trying.
constexpr double kMostUnevenness = 0.1;

Counts divisors_of(Count number, Count most) {
  Counts divisors;
  for (Count divisor = 1; divisor <= std::min(number, most); ++divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  return divisors;
}

class LayoutSpace {
 public:
  LayoutSpace(const LayoutQuestion& question, const Model& model, const GpuSpec& gpu)
      : question_(question), model_(model), domain_(domain_link_spec(gpu).domain) {}

  [[nodiscard]] std::vector<LayoutFamily> families() const {
    const Count gpus = question_.gpus;
    LayoutFamily shapes{question_.request};
    vary(shapes, "tp", &TrainRequest::tp, [&](const TrainRequest&) {
      return divisors_of(gpus, std::min(kMostSearchedTp, domain_));
    });
    vary(shapes, "cp", &TrainRequest::cp, [&](const TrainRequest& shape) {
      const Count most = std::clamp<Count>(shape.seq_len / kLeastContextTokens, 1, kMostSearchedCp);
      return divisors_of(std::gcd(gpus / shape.tp, shape.seq_len), most);
    });
    vary(shapes, "ep", &TrainRequest::ep, [&](const TrainRequest&) {
      return divisors_of(std::gcd(gpus, std::max<Count>(model_.experts, 1)), gpus);
    });
    vary(shapes, "micro_batch", &TrainRequest::micro_batch, [&](const TrainRequest& shape) {
      Counts sizes =
          divisors_of(shape.batch, std::max<Count>(kMostPassTokens * shape.cp / shape.seq_len, 1));
      std::erase_if(sizes, [](Count size) { return size > 4 && (size & (size - 1)) != 0; });
      return sizes;
    });
    vary(shapes, "recompute", &TrainRequest::recompute,
         [](const TrainRequest&) { return kEvery<Recompute>; });

    std::vector<LayoutFamily> all;
    for (TrainRequest& shape : shapes) {
      if (!contains(question_.held, "sp")) shape.sp = shape.tp > 1;
      if (LayoutFamily family = family_of(shape); !family.empty()) all.push_back(std::move(family));
    }
    return all;
  }

 private:
  /// Expands each request into one for each value of `values_for(request)`, unless the user gave
  /// the parameter.
  template <class Member, class Values>
  void vary(LayoutFamily& requests, const char* parameter, Member member, Values values_for) const {
    if (contains(question_.held, parameter)) return;
    LayoutFamily varied;
    for (const TrainRequest& request : requests) {
      for (const auto value : values_for(request)) varied.emplace_back(request).*member = value;
    }
    requests = std::move(varied);
  }

  [[nodiscard]] bool has_even_chunks(Count chunks) const {
    const Count layers = model_.layers;
    return chunks <= layers + 2 &&
           real(ceil_div(layers, chunks) * chunks) <= real(layers + 2) * (1 + kMostUnevenness);
  }

  [[nodiscard]] LayoutFamily family_of(const TrainRequest& shape) const {
    const Count gpus = question_.gpus;
    LayoutFamily family{shape};
    vary(family, "pp", &TrainRequest::pp, [&](const TrainRequest&) {
      return divisors_of(gpus, std::min(kMostStages, model_.layers));
    });
    vary(family, "dp", &TrainRequest::dp, [&](const TrainRequest& request) {
      return Counts{std::max<Count>(gpus / (request.tp * request.cp * request.pp), 1)};
    });
    std::erase_if(family, [&](const TrainRequest& request) {
      const Count stage = request.tp * request.cp * request.dp;
      return stage * request.pp != gpus || real(request.dp) > kMostGpus ||
             stage % request.ep != 0 || request.batch % (request.dp * request.micro_batch) != 0;
    });
    // ZeRO 0 is skipped. It communicates as much as 1, and needs more memory.
    vary(family, "zero", &TrainRequest::zero, [&](const TrainRequest& request) {
      return request.pp == 1 && request.cp * request.dp > 1 ? Counts{1, 2, 3} : Counts{1};
    });
    vary(family, "vpp", &TrainRequest::vpp, [&](const TrainRequest& request) {
      // Megatron-Core interleaves only whole groups of pp passes.
      const Count passes = request.batch / (request.dp * request.micro_batch);
      Counts chunks{1};
      for (Count vpp = 2; vpp <= kMostSearchedVpp && request.pp > 1 && passes % request.pp == 0;
           ++vpp) {
        if (has_even_chunks(request.pp * vpp)) chunks.push_back(vpp);
      }
      return chunks;
    });
    return family;
  }

  const LayoutQuestion& question_;
  const Model& model_;
  Count domain_;
};

}  // namespace

std::vector<LayoutFamily> layout_families(const LayoutQuestion& question, const Model& model,
                                          const GpuSpec& gpu) {
  return LayoutSpace(question, model, gpu).families();
}

}  // namespace warpline
