#include "validation/import/kernel_names.hpp"

#include <charconv>

#include "validation/import/torch_call.hpp"

namespace warpline {
namespace {

using torch::has;
using torch::has_any;

/// The numbers of a word such as "128x256x64", which may have letters after it, as "2x2f" has.
Counts sides_in(std::string_view word) {
  Counts sides;
  for (const std::string_view item : split(word, 'x')) {
    Count side = 0;
    if (std::from_chars(item.data(), item.data() + item.size(), side).ec != std::errc() || side < 1)
      return {};
    sides.push_back(side);
  }
  return sides;
}

/// The sides in the first word that starts with `prefix`, as in "tilesize128x128x64".
Counts sides_after(const Names& words, std::string_view prefix) {
  for (const std::string_view word : words) {
    if (!word.starts_with(prefix)) continue;
    if (Counts sides = sides_in(word.substr(prefix.size())); !sides.empty()) return sides;
  }
  return {};
}

/// The words that are `count` numbers, in order.
std::vector<Counts> words_of_sides(const Names& words, std::size_t count) {
  std::vector<Counts> found;
  for (const std::string_view word : words) {
    if (Counts sides = sides_in(word); sides.size() == count) found.push_back(std::move(sides));
  }
  return found;
}

/// nvjet_tst_256x128_64x4_1x2_h_bz_coopA_TNT has a tile, a depth and its stages, and a cluster.
/// cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align8 and
/// ampere_bf16_s16816gemm_bf16_128x256_ldg8_f2f_stages_64x3_tn have no cluster, and
/// ampere_sgemm_128x64_tn has only the tile.
std::optional<GemmMapping> mapping_in_pairs(const Names& words) {
  const std::vector<Counts> pairs = words_of_sides(words, 2);
  if (pairs.empty()) return std::nullopt;
  GemmMapping mapping{pairs[0][0], pairs[0][1], 0, 1, 1};
  if (pairs.size() > 1) {
    mapping.tile_k = pairs[1][0];
    mapping.stages = std::max<Count>(pairs[1][1], 2);  // a second stage waits in registers
  }
  if (pairs.size() > 2) {
    mapping.cluster_m = pairs[2][0];
    mapping.cluster_n = pairs[2][1];
  }
  return mapping;
}

/// sm90_xmma_gemm_..._tilesize128x128x64_warpgroupsize1x1x1_..., perhaps with cgasize2x1x1 or
/// stage4.
std::optional<GemmMapping> xmma_mapping(const Names& words) {
  const Counts tile = sides_after(words, "tilesize");
  if (tile.size() != 3) return std::nullopt;
  GemmMapping mapping{tile[0], tile[1], tile[2]};
  if (const Counts stages = sides_after(words, "stage"); stages.size() == 1)
    mapping.stages = std::max<Count>(stages[0], 2);
  if (const Counts cluster = sides_after(words, "cgasize"); cluster.size() == 3) {
    mapping.cluster_m = cluster[0];
    mapping.cluster_n = cluster[1];
  }
  return mapping;
}

/// cutlass3x_sm100_tensorop_s256x256x16gemm_..._256x256x64_2x1x1_0_tnt_align8_2sm. With "2sm", a
/// pair of CTAs shares the tile.
std::optional<GemmMapping> cutlass3_mapping(const Names& words) {
  const std::vector<Counts> triples = words_of_sides(words, 3);
  if (triples.empty()) return std::nullopt;
  const Count pair = contains(words, "2sm") ? 2 : 1;
  GemmMapping mapping{ceil_div(triples[0][0], pair), triples[0][1], triples[0][2], pair, 1};
  if (triples.size() > 1) {
    mapping.cluster_m = triples[1][0];
    mapping.cluster_n = triples[1][1];
  }
  return mapping;
}

}  // namespace

bool is_gemm_kernel(std::string_view name) {
  return has_any(name, {"nvjet", "gemm", "xmma", "gemv"}) && !has(name, "splitkreduce");
}

bool is_ampere_kernel(std::string_view name) {
  return has_any(name, {"ampere_", "sm80_xmma", "sm86_xmma", "sm89_xmma", "cutlass_80_",
                        "cutlass_75_", "cutlass_tensorop_"});
}

std::string_view narrow_type_in(std::string_view name) {
  if (has(name, "vec16ue4m3")) return "nvfp4";
  if (has(name, "vec32ue8m0")) return "mxfp8";
  // nvjet's letters for its operands are q for E4M3 and r for E5M2.
  if (has_any(name, {"e4m3", "e5m2"}) ||
      (has(name, "nvjet") && has_any(name, {"_qq", "_qr", "_rq"})))
    return "fp8";
  return has_any(name, {"tf32", "s1688gemm", "s1688fprop", "s1688dgrad", "s1688wgrad"}) ? "tf32"
                                                                                        : "";
}

std::optional<GemmMapping> mapping_in(std::string_view name) {
  // A CUTLASS kernel's name is a template's argument, and then comes again as its parameter's type.
  name = name.substr(0, name.find_first_of(">("));
  const Names words = split(name, '_');
  if (has(name, "xmma")) return xmma_mapping(words);
  if (has(name, "cutlass3x")) return cutlass3_mapping(words);
  if (has(name, "nvjet") || is_ampere_kernel(name)) return mapping_in_pairs(words);
  return std::nullopt;
}

}  // namespace warpline
