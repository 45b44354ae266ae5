#include "validation/sass/kernel_file.hpp"

#include <fmt/format.h>

#include "hw/document.hpp"

namespace warpline {
namespace {

constexpr Count kUsualGrid = 1024;
constexpr Count kMostNamedOpcodes = 40;

std::string plain_title(std::string_view name) {
  constexpr std::size_t kLongest = 200;
  std::string title(name.substr(0, kLongest));
  std::ranges::replace_if(
      title, [](char c) { return c < ' ' || c > '~'; }, '?');
  return title;
}

/// An array of inline tables, a line each.
std::string table_array(std::string_view key, const std::vector<std::string>& tables) {
  if (tables.empty()) return {};
  if (tables.size() == 1) return fmt::format("{} = {{ {} }}\n", key, tables.front());
  return fmt::format("{} = [\n  {{ {} }},\n]\n", key, join(tables, " },\n  { "));
}

std::string mma_table(const SassMma& mma, Count count) {
  const auto side = [](Count known, std::string_view size) {
    return known > 0 ? std::to_string(known) : fmt::format("\"{}\"", size);
  };
  // mma.sync has smaller shapes too, which take their share of a full instruction's time.
  constexpr double kDepthBytes = 32;
  constexpr Count kWarpRows = 16;
  SassMma full = mma;
  if (mma.kind == MmaKind::mma_sync) {
    full.m = kWarpRows;
    full.k = static_cast<Count>(kDepthBytes / format_of(mma.dtype).element_bytes);
  }
  const double times = mma.kind == MmaKind::mma_sync
                           ? real(count * mma.m * mma.k) / real(full.m * full.k)
                           : real(count);
  constexpr std::array kIssuers{" * warps", " * warps / 4", ""};  // by MmaKind
  std::string text =
      fmt::format(R"(m = {}, n = {}, k = {}, dtype = "{}", count = "{}{}")", side(full.m, "mma_m"),
                  side(full.n, "mma_n"), full.k, name(mma.dtype), times,
                  kIssuers.at(static_cast<std::size_t>(mma.kind)));
  if (mma.kind == MmaKind::mma_sync) return text + ", sync = true, reads_smem = false";
  if (!mma.a_in_smem) text += ", a_in_smem = false";
  return mma.pair ? text + R"(, pair = "gpu.tcgen05")" : text;
}

class KernelFileWriter {
 public:
  explicit KernelFileWriter(const SassOutline& outline)
      : outline_(outline), whole_(outline.whole) {}

  std::string write() {
    const SassFunction& function = outline_.function;
    text_ =
        "# Written by warpline sass. The code does not tell the values under [sizes]: give your "
        "own.\n";
    for (const std::string& caveat : caveats_of(outline_)) text_ += "# " + caveat + '\n';
    put("format = {}\nname = {}\n", kFormatVersion, toml_string(plain_title(function.name)));
    if (!function.architecture.empty())
      put("description = {}\n", toml_string("Compiled for " + plain_title(function.architecture)));
    write_sizes();
    write_launch();
    bool has_loops_phase = false;
    for (const SassRegion& region : outline_.regions) {
      if (!outline_.is_specialised || region.loop == 0) {
        write_phase(region);
        continue;
      }
      if (!std::exchange(has_loops_phase, true))
        put("\n[[phase]]  # The roles run side by side.\nname = \"loops\"\n");
      write_role_step(region);
    }
    return std::move(text_);
  }

 private:
  template <class... Values>
  void put(fmt::format_string<Values...> format, Values&&... values) {
    text_ += fmt::format(format, std::forward<Values>(values)...);
  }

  template <class Predicate>
  [[nodiscard]] bool any_mma(Predicate holds) const {
    return std::ranges::any_of(whole_.mmas, [&](const auto& mma) { return holds(mma.first); });
  }
  static bool copies(const SassMix& mix) {
    return mix.tma_loads + mix.bytes(SassAccess::Way::copy) > 0;
  }

  void write_sizes() {
    const SassFunction& function = outline_.function;
    constexpr Count kMostRegisters = 255;
    constexpr Count kReservedBytes = 1024;  // included in listings from sm_90 on
    constexpr Count kMostStaticBytes = 49152;
    const Count reserved = function.generation() >= 90 ? kReservedBytes : 0;
    put("\n[sizes]\ngrid = {}  # CTAs\n", kUsualGrid);
    put("threads = {}  # {}\n", outline_.is_specialised ? kWarpgroupThreads : 2 * kWarpgroupThreads,
        outline_.is_specialised ? "of a CTA, without the warps that only issue copies or tcgen05"
                                : "of a CTA");
    for (const SassRegion& region : outline_.regions) {
      if (region.loop == 0) continue;
      put("trips_{} = 1  # of the loop at {:#x}, which has {}", region.loop, region.start,
          counted(region.mix.instructions, "instruction"));
      if (!region.outer_loops.empty()) put(", for each trip of loop {}", region.outer_loops.back());
      text_ += '\n';
    }
    put("registers = {}\n", std::min(function.registers, kMostRegisters));
    put("smem = {}  # bytes; add the launch's dynamic shared memory\n",
        std::clamp<Count>(function.smem_bytes - reserved, 0, kMostStaticBytes));
    put("l2_hit = 0.0  # the share of loaded bytes that L2 already has\n");
    if (copies(whole_)) put("stages = 3  # of the pipeline that asynchronous copies fill\n");
    if (whole_.tma_loads + whole_.tma_stores > 0)
      put("tma_bytes = 16384  # that one TMA instruction copies\n");
    if (any_mma([](const SassMma& mma) { return mma.m == 0; }))
      put("mma_m = 128  # of one CTA, for a tcgen05 MMA whose shape is no constant\nmma_n = 128\n");
    if (whole_.has_mma(MmaKind::tcgen05)) put("tmem_columns = 512\n");
    put("cluster = {}\n",
        any_mma([](const SassMma& mma) { return mma.pair; }) ? "\"gpu.mma_sync ? 1 : 2\"" : "1");
  }

  void write_launch() {
    put("\n[derived]\nwarps = \"ceil_div(threads, 32)\"\n");
    put("\n[launch]\ngrid = \"grid\"\ncluster = \"cluster\"\nregisters = \"registers\"\nsmem = "
        "\"smem\"\n");
    if (whole_.has_mma(MmaKind::tcgen05)) put("tmem = \"gpu.tcgen05 ? 512 * tmem_columns : 0\"\n");
    // Barriers keep a CTA's warps in step. Without any, each scheduler's warps take turns.
    put("\n[roles]\nmath = {{ warps = \"warps\"{} }}\n",
        whole_.barriers > 0 ? "" : ", groups = \"max(1, warps / 4)\"");
    if (!outline_.is_specialised) return;
    put("producer = {{ warps = 1 }}\n");
    if (whole_.has_mma(MmaKind::tcgen05)) put("mma = {{ warps = 1 }}\n");
  }

  static std::string trips_of(const SassRegion& region) {
    std::string product;
    for (const Count outer : region.outer_loops) product += fmt::format("trips_{} * ", outer);
    return fmt::format("\"{}trips_{}\"", product, region.loop);
  }

  void write_phase(const SassRegion& region) {
    put("\n[[phase]]\nname = \"{}\"\n", region.name);
    if (region.loop > 0) put("trips = {}\n", trips_of(region));
    if (copies(region.mix)) {
      put("\n[[phase.step]]\nrole = \"math\"\nstages = \"stages\"\n");
      write_loads(region.mix, "threads", false, true);
    }
    put("\n[[phase.step]]\nrole = \"math\"\nin_order = true\n");
    write_loads(region.mix, "threads", true, false);
    write_work(region.mix, "threads");
  }

  void write_role_step(const SassRegion& region) {
    constexpr std::array kRoles{"math", "producer", "mma"};
    const std::string_view threads = region.role == SassRole::math ? "threads" : "32";
    put("\n[[phase.step]]  # {}\nrole = \"{}\"\ntimes = {}\n", region.name,
        kRoles.at(static_cast<std::size_t>(region.role)), trips_of(region));
    if (region.role == SassRole::producer && copies(region.mix)) put("stages = \"stages\"\n");
    write_loads(region.mix, threads, true, true);
    write_work(region.mix, threads);
  }

  static std::string access_table(const SassAccess& access, Count count, std::string_view threads) {
    return fmt::format(R"(bytes = "{0} * {1} * {2}", width = {1})", count, access.width, threads);
  }

  void write_loads(const SassMix& mix, std::string_view threads, bool plain, bool copied) {
    constexpr std::string_view kHit = R"(, hit = "l2_hit")";
    std::vector<std::string> loads;
    for (const auto& [access, count] : mix.accesses) {
      const bool is_copy = access.way == SassAccess::Way::copy;
      if (access.way == SassAccess::Way::store || !(is_copy ? copied : plain)) continue;
      loads.push_back(fmt::format("{}{}{}", access_table(access, count, threads),
                                  is_copy ? R"(, via = "copy")" : "", kHit));
    }
    if (copied && mix.tma_loads > 0)
      loads.push_back(
          fmt::format(R"(bytes = "{} * tma_bytes", via = "tma"{})", mix.tma_loads, kHit));
    text_ += table_array("load", loads);
  }

  void write_work(const SassMix& mix, std::string_view threads) {
    std::vector<std::string> stores;
    for (const auto& [access, count] : mix.accesses) {
      if (access.way == SassAccess::Way::store)
        stores.push_back(access_table(access, count, threads));
    }
    if (mix.tma_stores > 0)
      stores.push_back(fmt::format(R"(bytes = "{} * tma_bytes", via = "tma")", mix.tma_stores));
    std::vector<std::string> mmas;
    mmas.reserve(mix.mmas.size());
    for (const auto& [mma, count] : mix.mmas) mmas.push_back(mma_table(mma, count));
    text_ += table_array("store", stores) + table_array("mma", mmas);
    for (const auto& [key, pipe] : kSassPipes) {
      if (mix.pipes.*pipe > 0)
        put("instructions.{} = \"{} * {}\"\n", key, mix.pipes.*pipe, threads);
    }
    if (mix.smem_bytes > 0) put("smem = \"{} * {}\"\n", mix.smem_bytes, threads);
    if (mix.tmem_bytes > 0) put("tmem = \"gpu.tcgen05 ? {} * {} : 0\"\n", mix.tmem_bytes, threads);
  }

  const SassOutline& outline_;
  const SassMix& whole_;
  std::string text_;
};

}  // namespace

std::string kernel_file_of(const SassOutline& outline) { return KernelFileWriter(outline).write(); }

std::vector<std::string> caveats_of(const SassOutline& outline) {
  std::vector<std::string> caveats;
  std::vector<std::string> opcodes;
  for (const auto& [opcode, count] : outline.whole.unknown) {
    if (std::ssize(opcodes) == kMostNamedOpcodes) {
      opcodes.push_back(
          fmt::format("and {} more", std::ssize(outline.whole.unknown) - kMostNamedOpcodes));
      break;
    }
    opcodes.push_back(fmt::format("{} ({})", opcode, count));
  }
  if (!opcodes.empty())
    caveats.push_back("These opcodes are unknown, and take only an issue slot: " + join(opcodes) +
                      '.');
  if (outline.whole.fp64 > 0)
    caveats.emplace_back("FP64 instructions count as fma_pairs, at half of FP32's rate.");
  if (outline.left_out > 0) {
    caveats.push_back(
        fmt::format("The counts leave out {} in subroutines, in code for diverged warps "
                    "or behind indirect branches.",
                    counted(outline.left_out, "instruction")));
  }
  if (outline.merged_loops > 0) {
    caveats.push_back(
        fmt::format("There are too many loops for one file, so the smallest {} count "
                    "as one trip each.",
                    outline.merged_loops));
  }
  return caveats;
}

}  // namespace warpline
