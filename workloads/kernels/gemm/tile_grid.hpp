// A GEMM cut into tiles, and what the mean tile reads from memory.
#pragma once

#include "models/memory.hpp"
#include "workloads/kernels/gemm/cta_plan.hpp"

namespace warpline {

class GemmGrid {
 public:
  GemmGrid(const GemmMapping& mapping, const CtaPlan& plan, const GemmContext& context);

  /// One tile's loads, when the GPU holds `slots` CTAs at once.
  [[nodiscard]] Traffic operand_traffic(Count slots) const;
  /// How many of the mean tile's elements lie within C.
  [[nodiscard]] double useful_area() const {
    return real(context_.shape.rows) * real(context_.shape.n) / real(rows * columns);
  }

  Count rows;           ///< of tiles, over all GEMMs
  Count columns;        ///< of tiles
  Count ctas;           ///< tiles x split_k
  double trips;         ///< per CTA
  double result_bytes;  ///< that a CTA writes, on average

 private:
  [[nodiscard]] PanelGrid panel_grid(double input_panel, double weight_panel, double wave) const;
  [[nodiscard]] double rereads(double input_panel, double weight_panel, Count slots) const;

  const GemmMapping& map_;
  const CtaPlan& plan_;
  const GemmContext& context_;
  double edge_cost_;  ///< of a byte past a matrix's edge
};

}  // namespace warpline
