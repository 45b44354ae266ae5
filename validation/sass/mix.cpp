#include "validation/sass/mix.hpp"

#include <array>
#include <tuple>

#include "base/text.hpp"

namespace warpline {
namespace {

/// The opcodes are those of CUDA Binary Utilities, for Ampere to Blackwell. Their pipes follow
/// Nsight Compute's descriptions of FMA, ALU and XU.
const std::map<std::string_view, PipeCount>& pipe_by_opcode() {
  static const auto table = [] {
    std::map<std::string_view, PipeCount> all;
    const auto add = [&](PipeCount pipe, std::string_view opcodes) {
      for (const std::string_view opcode : split(opcodes, ' ')) all[opcode] = pipe;
    };
    add(&Instructions::fma,
        "FADD FADD32I FFMA FFMA32I FMUL FMUL32I FSWZADD HADD2 HADD2_32I HFMA2 HFMA2_32I HMUL2 "
        "HMUL2_32I FHADD FHFMA");
    // FP64 runs at half of FP32's rate on data-centre GPUs, as a packed pair does.
    add(&Instructions::fma_pairs, "FADD2 FFMA2 FMUL2 DADD DFMA DMUL DSETP");
    add(&Instructions::imul, "IMAD IMUL IMUL32I IDP IDP4A");
    add(&Instructions::alu,
        "BMSK CS2R F2FP F2IP FMNMX FMNMX3 FSEL FSET FSETP HMNMX2 HSET2 HSETP2 I2FP I2I I2IP IABS "
        "IADD "
        "IADD3 IADD32I IMNMX ISCADD ISCADD32I ISETP LEA LOP LOP3 LOP32I MOV MOV32I P2R PLOP3 PRMT "
        "PSETP R2P SEL SGXT SHF SHL SHR VABSDIFF VABSDIFF4 VHMNMX VIADD VIADDMNMX VIMNMX VIMNMX3");
    add(&Instructions::sfu, "BREV F2F F2I FCHK FLO FRND I2F MUFU POPC");
    add(&Instructions::other,
        "ACQBULK ACQSHMINIT ARRIVES ATOMS B2R BAR BMOV BPT BRA BREAK BRX BRXU BSSY BSYNC CALL CCTL "
        "CCTLL CCTLT CGAERRBAR CREDUX CS2UR DEPBAR ELECT ENDCOLLECTIVE ERRBAR EXIT FENCE "
        "GETLMEMBASE "
        "JMP JMX JMXU KILL LDC LDCU LDGDEPBAR LDL LDS LDSM LDT LDTM LEPC MATCH MEMBAR MOVM "
        "NANOSLEEP "
        "NOP PMTRIG PREEXIT QSPC R2UR REDAS REDUX RET RPCMOV RTT S2R S2UR SETCTAID SETLMEMBASE "
        "SHFL "
        "STAS STL STS STSM STT STTM SYNCS VOTE VOTEU WARPGROUP WARPGROUPSET WARPSYNC YIELD "
        "UBLKCP UBLKPF UBLKRED UBMSK UBREV UCGABAR_ARV UCGABAR_WAIT UCLEA UF2F UF2FP UF2I UF2IP "
        "UFADD "
        "UFFMA UFLO UFMNMX UFMUL UFRND UFSEL UFSET UFSETP UGETNEXTWORKID UI2F UI2FP UI2I UI2IP "
        "UIABS "
        "UIADD3 UIMAD UIMNMX UISETP ULDC ULEA ULEPC ULOP ULOP3 ULOP32I UMEMSETS UMOV UP2UR UPLOP3 "
        "UPOPC UPRMT UPSETP UR2UP UREDGR USEL USETMAXREG USETSHMSZ USGXT USHF USHL USHR USTGR "
        "UTCATOMSWS "
        "UTCBAR UTCCP UTCSHIFT UTMACCTL UTMACMDFLUSH UTMALDG UTMAPF UTMAREDG UTMASTG UVIADD "
        "UVIMNMX "
        "UVIRTCOUNT");
    return all;
  }();
  return table;
}

/// The compiler also uses IMAD to move, shift and add, with no multiplication.
PipeCount pipe_of_imad(const SassInstruction& imad) {
  if (imad.has("WIDE") || imad.has("HI")) return &Instructions::wide_imul;
  const bool multiplies = !imad.has("MOV") && !imad.has("SHL") && !imad.has("IADD") &&
                          imad.operands.find("RZ, RZ,") == std::string_view::npos;
  return multiplies ? &Instructions::imul : &Instructions::fma;
}

/// The bytes that one thread moves.
Count access_width(const SassInstruction& access) {
  constexpr auto kWidths = std::to_array<std::pair<std::string_view, Count>>({{"256", 32},
                                                                              {"128", 16},
                                                                              {"F32x4", 16},
                                                                              {"64", 8},
                                                                              {"F64", 8},
                                                                              {"F32x2", 8},
                                                                              {"U16", 2},
                                                                              {"S16", 2},
                                                                              {"U8", 1},
                                                                              {"S8", 1}});
  for (const auto& [modifier, bytes] : kWidths) {
    if (access.has(modifier)) return bytes;
  }
  return 4;
}

/// LDSM and STSM move one, two or four matrices, with a register of each in each thread.
Count matrix_width(const SassInstruction& access) {
  return access.opcode.ends_with(".4") ? 16 : access.opcode.ends_with(".2") ? 8 : 4;
}

/// LDTM and STTM repeat a shape, as in LDTM.16dp256bit.x4.
Count tmem_width(const SassInstruction& access) {
  const Count bytes = access.has("16dp256bit") ? 16 : access.has("16dp128bit") ? 8 : 4;
  for (Count times = 2; times <= kWarpgroupThreads; times *= 2) {
    if (access.has("x" + std::to_string(times))) return bytes * times;
  }
  return bytes;
}

/// Counts memory traffic, barriers and FP64. Returns true only for a per-thread access to global
/// memory.
bool count_access(const SassInstruction& instruction, SassMix& mix) {
  const std::string_view base = instruction.base();
  const auto is_any = [&](std::initializer_list<std::string_view> all) {
    return contains(all, base);
  };
  using enum SassAccess::Way;
  if (is_any({"LDG", "LD", "LDGSTS", "STG", "ST", "RED", "REDG", "ATOM", "ATOMG"})) {
    const auto way = base == "LDGSTS" ? copy : base.starts_with("LD") ? load : store;
    ++mix.accesses[{way, access_width(instruction)}];
    return true;
  }
  // Local memory stays in L1, which has shared memory's data path.
  if (is_any({"LDS", "STS", "ATOMS", "LDL", "STL", "SHFL"}))
    mix.smem_bytes += access_width(instruction);
  if (is_any({"LDSM", "STSM"})) mix.smem_bytes += matrix_width(instruction);
  if (is_any({"LDTM", "STTM", "LDT", "STT"})) mix.tmem_bytes += tmem_width(instruction);
  if (base == "UTMALDG" || instruction.opcode.starts_with("UBLKCP.S.G")) ++mix.tma_loads;
  if (is_any({"UTMASTG", "UTMAREDG"}) || instruction.opcode.starts_with("UBLKCP.G") ||
      instruction.opcode.starts_with("UBLKRED.G"))
    ++mix.tma_stores;
  if (base == "BAR") ++mix.barriers;
  if (base == "NANOSLEEP" || instruction.has("PHASECHK")) ++mix.polls;
  if (is_any({"DADD", "DFMA", "DMUL", "DSETP"})) ++mix.fp64;
  return false;
}

/// The opcode's first letter gives the family of types.
std::optional<DataType> mma_type(char family, const SassInstruction& mma) {
  switch (family) {
    case 'H':
      return mma.has("TF32") ? DataType::tf32 : mma.has("BF16") ? DataType::bf16 : DataType::fp16;
    case 'I':
      return DataType::int8;
    case 'Q':
      return mma.has("SF") ? DataType::mxfp8 : DataType::fp8;
    case 'O':
      return DataType::nvfp4;
    default:
      return std::nullopt;
  }
}

/// The shape is a modifier: 64x256x16 for a warpgroup, and 16816 or 884 for a warp.
bool read_mma_shape(const SassInstruction& instruction, SassMma& mma) {
  const auto side = [](std::string_view digits) {
    constexpr double kLargest = 1024;
    const double number = parse_number(digits).value_or(0);
    return number >= 1 && number <= kLargest ? static_cast<Count>(number) : 0;
  };
  for (const std::string_view part : split(instruction.opcode, '.')) {
    if (const Names sides = split(part, 'x'); sides.size() == 3) {
      std::tie(mma.m, mma.n, mma.k) = std::tuple(side(sides[0]), side(sides[1]), side(sides[2]));
    } else if (part.starts_with("168") || part.starts_with("88")) {
      mma.m = part.front() == '1' ? 16 : 8;
      mma.n = 8;
      mma.k = side(part.substr(part.front() == '1' ? 3 : 2));
    }
  }
  // A sparse MMA skips half of its k. A 4-bit integer MMA counts as an 8-bit one with half the k.
  if (instruction.has("SP")) mma.k /= 2;
  if (instruction.has("S4") || instruction.has("U4")) mma.k /= 2;
  return mma.m > 0 && mma.n > 0 && mma.k > 0;
}

}  // namespace

void SassMix::add(const SassMix& more) {
  for (const auto& [key, pipe] : kSassPipes) pipes.*pipe += more.pipes.*pipe;
  for (const auto count :
       {&SassMix::instructions, &SassMix::smem_bytes, &SassMix::tmem_bytes, &SassMix::tma_loads,
        &SassMix::tma_stores, &SassMix::barriers, &SassMix::polls, &SassMix::fp64})
    this->*count += more.*count;
  for (const auto& [mma, count] : more.mmas) mmas[mma] += count;
  for (const auto& [access, count] : more.accesses) accesses[access] += count;
  for (const auto& [opcode, count] : more.unknown) unknown[opcode] += count;
}

Count SassMix::bytes(SassAccess::Way way) const {
  Count sum = 0;
  for (const auto& [access, count] : accesses) sum += access.way == way ? access.width * count : 0;
  return sum;
}

bool SassMix::has_mma(MmaKind kind) const {
  return std::ranges::any_of(mmas, [&](const auto& mma) { return mma.first.kind == kind; });
}

void SassCounter::follow_constant(const SassInstruction& instruction) {
  if (instruction.operands.empty()) return;
  const Names operands = split(instruction.operands, ',');
  const std::string_view base = instruction.base();
  const std::string_view source = operands.back();
  std::optional<std::uint64_t> value;
  if (base == "UMOV" || base == "MOV" || base == "R2UR" ||
      (base == "IMAD" && instruction.operands.find("RZ, RZ,") != std::string_view::npos)) {
    const auto known = constants_.find(source.substr(0, source.find('.')));
    if (known != constants_.end()) value = known->second;
    if (source.starts_with("0x")) value = hexadecimal(source);
  }
  if (value) {
    constants_[operands.front()] = *value;
  } else {
    constants_.erase(operands.front());
  }
}

/// The fields are those of PTX's instruction descriptor.
std::optional<SassMma> SassCounter::tcgen05_mma(const SassInstruction& instruction) const {
  const std::optional<DataType> type = mma_type(instruction.opcode[3], instruction);
  if (!type) return std::nullopt;
  SassMma mma{.kind = MmaKind::tcgen05,
              .dtype = *type,
              .a_in_smem = !instruction.operands.starts_with("tmem"),
              .pair = instruction.has("2CTA")};
  const std::string_view name = word_after(instruction.operands, "idesc[", "]");
  if (const auto found = constants_.find(name); found != constants_.end()) {
    const auto field = [&](unsigned first, unsigned bits) {
      return static_cast<Count>(found->second >> first & ((1U << bits) - 1));
    };
    mma.m = field(24, 5) * 16 / (mma.pair ? 2 : 1);
    mma.n = field(17, 6) * 8;
    if (mma.m == 0 || mma.n == 0) mma.m = mma.n = 0;
    if (*type == DataType::fp16 && field(7, 3) > 0)
      mma.dtype = field(7, 3) == 1 ? DataType::bf16 : DataType::tf32;
  }
  constexpr double kDepthBytes = 32;
  mma.k = static_cast<Count>(kDepthBytes / format_of(mma.dtype).element_bytes);
  return mma;
}

bool SassCounter::count_mma(const SassInstruction& instruction, SassMix& mix) const {
  const std::string_view base = instruction.base();
  const bool is_warpgroup = base.size() == 5 && base.ends_with("GMMA");
  std::optional<SassMma> mma;
  if (base.size() == 7 && base.starts_with("UTC") && base.ends_with("MMA")) {
    mma = tcgen05_mma(instruction);
  } else if (is_warpgroup || (base.size() == 4 && base.ends_with("MMA"))) {
    if (instruction.operands.starts_with("RZ")) {  // an empty one, which only closes a group
      ++mix.pipes.other;
      return true;
    }
    const std::optional<DataType> type = mma_type(base.front(), instruction);
    const Names operands = split(instruction.operands, ',');
    mma = SassMma{.kind = is_warpgroup ? MmaKind::wgmma : MmaKind::mma_sync,
                  .dtype = type.value_or(DataType::bf16),
                  .a_in_smem = operands.size() > 1 && operands[1].starts_with("gdesc")};
    if (!type || !read_mma_shape(instruction, *mma)) mma.reset();
  }
  if (mma) ++mix.mmas[*mma];
  return mma.has_value();
}

void SassCounter::count(const SassInstruction& instruction, SassMix& mix) {
  ++mix.instructions;
  if (instruction.predicate == "!PT") {  // it never runs, and only takes its issue slot
    ++mix.pipes.other;
    return;
  }
  const bool is_counted = count_mma(instruction, mix) || count_access(instruction, mix);
  follow_constant(instruction);
  if (is_counted) return;
  const auto found = pipe_by_opcode().find(instruction.base());
  if (found == pipe_by_opcode().end()) {
    ++mix.unknown[instruction.base()];
    ++mix.pipes.other;
    return;
  }
  ++(mix.pipes.*(instruction.base() == "IMAD" ? pipe_of_imad(instruction) : found->second));
}

}  // namespace warpline
