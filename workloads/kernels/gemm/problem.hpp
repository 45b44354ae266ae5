// C[m,n] = A[m,k] x W[n,k]^T, as the user states it.
#pragma once

#include <array>
#include <optional>

#include "base/schema.hpp"
#include "models/data_type.hpp"

namespace warpline {

/// How the GEMM is divided among CTAs. In a request, 0 leaves that field to the recipe.
struct GemmMapping {
  Count tile_m = 0;
  Count tile_n = 0;
  Count tile_k = 0;
  Count cluster_m = 0;
  Count cluster_n = 0;
  Count stages = 0;
  Count split_k = 0;
  /// Each SM takes an even share of all tiles' steps along k, so that no wave is partly empty.
  /// fields() and schema() leave it out; Gemm's schema has it.
  bool stream_k = false;

  /// In the order of schema().
  [[nodiscard]] std::array<Count, 7> fields() const {
    return {tile_m, tile_n, tile_k, cluster_m, cluster_n, stages, split_k};
  }
  bool operator==(const GemmMapping&) const = default;
  static const Schema<GemmMapping>& schema();
};

/// Which operands of C = A B are transposed, with all three stored by rows.
enum class GemmLayout : std::uint8_t {
  nt,  ///< A[m,k] and B[n,k], as in a linear layer's forward pass
  nn,  ///< A[m,k] and B[k,n], as for its input's gradient
  tn,  ///< A[k,m] and B[k,n], as for its weights' gradient
};
const Choices& choices_of(GemmLayout);

/// What is done to the sums before they are stored.
enum class GemmEpilogue : std::uint8_t {
  none,
  bias,
  relu,
  gelu,
  bias_relu,
  bias_gelu,
  swiglu,  ///< half of the n columns gate the other half, so C has n / 2
  cast,    ///< C is stored in FP8
};
const Choices& choices_of(GemmEpilogue);

struct Gemm {
  Count m = 0;
  Count n = 0;
  Count k = 0;
  DataType dtype = DataType::bf16;
  bool quantize_input = false;  ///< first cast A from BF16 to dtype
  Count batch = 1;
  Count groups = 1;  ///< grouped GEMM: weight matrices that split the m rows evenly
  Counts group_m;    ///< rows of each group, in place of m
  GemmMapping mapping;
  bool packed_scales = false;  ///< the weight scales are already in the kernel's layout
  bool accumulate = false;     ///< add to an FP32 C
  GemmLayout layout = GemmLayout::nt;
  GemmEpilogue epilogue = GemmEpilogue::none;
  /// How the weights are stored, if not as `dtype`. `dtype` is then the type of A and of the MMA.
  std::optional<DataType> weight_dtype;
  Count weight_group = 0;    ///< integer weights along k that share a scale; 0 for a whole row
  bool zero_points = false;  ///< each such group also has a zero point, as in AWQ
  /// Elements to which every matrix's rows are aligned, as in CUTLASS's align8. At 0, rows are
  /// packed, so that the sizes decide.
  Count alignment = 0;

  static const Schema<Gemm>& schema();
};

/// A checked problem, as a set of GEMMs with separate weights. It must not outlive the Gemm.
class GemmShape {
 public:
  /// Throws InputError if sizes are missing, too large or at odds.
  explicit GemmShape(const Gemm& gemm);

  Count n;
  Count k;
  DataType dtype;
  Count products = 0;  ///< GEMMs: batches times groups that have rows
  Count rows = 0;      ///< of A, over all GEMMs

  /// Row tiles over all GEMMs, each GEMM's count rounded up to whole clusters.
  [[nodiscard]] Count row_tiles(Count tile_m, Count cluster_m = 1) const {
    if (products == 1) return cluster_m * ceil_div(rows, tile_m * cluster_m);
    return cluster_m * grouped_row_tiles(tile_m * cluster_m);
  }
  [[nodiscard]] Count column_tiles(Count tile_n, Count cluster_n = 1) const {
    return cluster_n * ceil_div(n, tile_n * cluster_n);
  }
  [[nodiscard]] double flop() const { return 2 * real(rows) * real(n) * real(k); }
  /// Sizes as stored, with block scales.
  [[nodiscard]] double input_bytes() const;
  [[nodiscard]] double weight_bytes() const;
  [[nodiscard]] double result_bytes() const;
  [[nodiscard]] const Gemm& gemm() const { return *gemm_; }

 private:
  [[nodiscard]] Count grouped_row_tiles(Count tile_m) const;

  const Gemm* gemm_;
};

}  // namespace warpline
