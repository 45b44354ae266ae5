#include "workloads/kernels/collective/problem.hpp"

#include "models/interconnect.hpp"

namespace warpline {

const Choices& choices_of(CollectiveKind /*tag*/) {
  static const Choices choices{{"all_reduce", "all_gather", "reduce_scatter", "all_to_all"},
                               {{"allreduce", "all_reduce"},
                                {"allgather", "all_gather"},
                                {"reducescatter", "reduce_scatter"},
                                {"alltoall", "all_to_all"}}};
  return choices;
}

const Choices& choices_of(Algorithm /*tag*/) {
  static const Choices choices{{"ring", "tree", "in_switch", "pairwise", "one_shot", "two_shot"},
                               {{"nvls", "in_switch"}}};
  return choices;
}

const Choices& choices_of(Protocol /*tag*/) {
  static const Choices choices{{"ll", "ll128", "simple"}};
  return choices;
}

const Schema<CollectiveMapping>& CollectiveMapping::schema() {
  using M = CollectiveMapping;
  static const auto schema =
      Schema<M>()
          .add("algorithm", &M::algorithm, "the path that the data takes", {.optional = true})
          .add("protocol", &M::protocol, "how data's arrival is signalled", {.optional = true})
          .add("channels", &M::channels, "CTAs that move the data", automatic(between(1, 1024)));
  return schema;
}

const Schema<Collective>& Collective::schema() {
  static const auto schema =
      Schema<Collective>()
          .add("kind", &Collective::kind, "which collective")
          .add("gpus", &Collective::gpus,
               "GPUs that take part; nvlink.domain or pcie.domain says how they link",
               required(between(1, kMostGpus)))
          .add("bytes", &Collective::bytes,
               "one GPU's larger buffer, as in the size column of nccl-tests",
               {.unit = Dimension::bytes,
                .min = 1,
                .max = 1e15,
                .required = true,
                .names_unit = true})
          .add("stride", &Collective::stride,
               "distance between the group's GPUs, as for data-parallel ranks",
               between(1, kMostGpus))
          .nest("", &Collective::mapping, CollectiveMapping::schema())
          .add("norm_width", &Collective::norm_width,
               "an all-reduce also adds the residual, and normalises rows of this many 16-bit "
               "elements",
               automatic(kLength))
          .add("norm_dtype", &Collective::norm_dtype, "type to which those rows are cast");
  return schema;
}

}  // namespace warpline
