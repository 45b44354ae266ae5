#include "validation/sass/listing.hpp"

#include <charconv>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpline {
namespace {

constexpr std::string_view kSassBlanks = " \t";

/// Calls `take` with each line, trimmed.
template <class Take>
void for_each_sass_line(std::string_view text, Take take) {
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    take(trim(text.substr(0, end)));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find_first_of(kSassBlanks));
  text = trim(text.substr(word.size()));
  return word;
}

Count leading_count(std::string_view text) {
  std::uint32_t count = 0;
  std::from_chars(text.data(), text.data() + text.size(), count);
  return count;
}

/// "/*0050*/ @!P0 BRA 0x3c0 ;". nvdisasm may leave the address out.
std::optional<SassInstruction> instruction_in(std::string_view line) {
  SassInstruction instruction;
  if (line.starts_with("/*")) {
    const std::size_t end = line.find("*/", 2);
    if (end == std::string_view::npos) return std::nullopt;
    instruction.address = hexadecimal(line.substr(2, end - 2)).value_or(0);
    line = trim(line.substr(end + 2));
  }
  const std::size_t end = line.find(';');
  if (end == std::string_view::npos) return std::nullopt;
  line = trim(line.substr(0, end));
  if (line.starts_with('@')) instruction.predicate = take_word(line).substr(1);
  instruction.opcode = take_word(line);
  instruction.operands = line;
  constexpr std::size_t kLongestOpcode = 80;
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_';
  };
  const std::string_view opcode = instruction.opcode;
  if (opcode.empty() || opcode.size() > kLongestOpcode || opcode.front() < 'A' ||
      opcode.front() > 'Z' || !std::ranges::all_of(opcode, is_plain))
    return std::nullopt;
  return instruction;
}

class FunctionFinder {
 public:
  void read(std::string_view line) {
    if (line.starts_with("/*") || (!line.starts_with('.') && instruction_in(line))) {
      return extend(line);
    }
    if (line.starts_with("Function :")) return begin(word_after(line, ":", kSassBlanks), line);
    if (line.starts_with("Function ")) {  // of cuobjdump -res-usage, which comes before the code
      stated_for_ = word_after(line, " ", ":");
    } else if (line.starts_with("REG:")) {
      usage_[stated_for_] = {leading_count(word_after(line, "REG:", " ")),
                             leading_count(word_after(line, "SHARED:", " "))};
    } else if (line.starts_with(".sectioninfo") && is_open_) {
      functions_.back().registers = leading_count(word_after(line, "SHI_REGISTERS=", "\""));
    } else if (line.substr(0, line.find_first_of(kSassBlanks)) == ".section") {
      read_section(word_after(line, ".section", ","), line);
    } else if (line.starts_with(".zero") && !shared_for_.empty()) {
      state_smem(leading_count(word_after(line, ".zero", " ")));
    } else if (line.starts_with("code for sm_") || line.starts_with(".target")) {
      const std::string_view rest = line.substr(std::min(line.find("sm_"), line.size()));
      architecture_ = rest.substr(0, rest.find_first_of(" \t,"));
    } else if (line.starts_with("Fatbin ")) {  // PTX may follow, whose lines also end in ;
      is_open_ = false;
      usage_.clear();
    }
  }

  std::vector<SassFunction> finish() {
    std::erase_if(functions_, [](const SassFunction& function) { return function.text.empty(); });
    return std::move(functions_);
  }

 private:
  void begin(std::string_view name, std::string_view line) {
    const auto [registers, smem] = usage_[name];
    functions_.push_back({name, architecture_, line.substr(0, 0), registers, smem});
    is_open_ = true;
  }

  /// A listing that was cut out of a longer one may have instructions and no heading.
  void extend(std::string_view line) {
    if (!is_open_ && !functions_.empty()) return;
    if (!instruction_in(line)) return;
    if (functions_.empty()) begin("kernel", line);
    std::string_view& text = functions_.back().text;
    text = {text.data(), as_size(line.data() + line.size() - text.data())};
  }

  void read_section(std::string_view name, std::string_view line) {
    constexpr std::string_view kCode = ".text.";
    constexpr std::string_view kShared = ".nv.shared.";
    is_open_ = false;
    shared_for_ = name.starts_with(kShared) ? name.substr(kShared.size()) : "";
    if (!name.starts_with(kCode)) return;
    begin(name.substr(kCode.size()), line);
    place_by_name_[functions_.back().name] = functions_.size() - 1;
  }

  void state_smem(Count bytes) {
    if (const auto found = place_by_name_.find(shared_for_); found != place_by_name_.end())
      functions_[found->second].smem_bytes += bytes;
  }

  std::vector<SassFunction> functions_;
  std::map<std::string_view, std::pair<Count, Count>> usage_;  ///< registers and shared memory
  std::map<std::string_view, std::size_t> place_by_name_;      ///< of the latest of that name
  std::string_view architecture_;
  std::string_view stated_for_;
  std::string_view shared_for_;
  bool is_open_ = false;  ///< instructions belong to the last function
};

}  // namespace

bool SassInstruction::has(std::string_view modifier) const {
  for (std::size_t dot = opcode.find('.'); dot != std::string_view::npos;) {
    const std::size_t next = opcode.find('.', dot + 1);
    if (opcode.substr(dot + 1, next - dot - 1) == modifier) return true;
    dot = next;
  }
  return false;
}

Count SassFunction::generation() const {
  return architecture.empty() ? 0 : leading_count(architecture.substr(3));
}

std::string_view word_after(std::string_view line, std::string_view mark, std::string_view ends) {
  const std::size_t start = line.find(mark);
  if (start == std::string_view::npos) return {};
  const std::string_view rest = trim(line.substr(start + mark.size()));
  return rest.substr(0, rest.find_first_of(ends));
}

std::optional<std::uint64_t> hexadecimal(std::string_view text) {
  constexpr int kBase = 16;
  if (text.starts_with("0x")) text.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, kBase);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number)
                                                                  : std::nullopt;
}

bool is_sass(std::string_view head) {
  constexpr std::size_t kEnough = 8192;
  bool found = false;
  for_each_sass_line(head.substr(0, kEnough), [&](std::string_view line) {
    found = found || line.starts_with("Fatbin elf code") || line.starts_with("code for sm_") ||
            line.starts_with(".headerflags") || line.starts_with(".elftype") ||
            line.starts_with("Resource usage:") ||
            (line.starts_with("/*0") && instruction_in(line));
  });
  return found;
}

std::vector<SassFunction> sass_functions(std::string_view listing) {
  FunctionFinder finder;
  for_each_sass_line(listing, [&](std::string_view line) { finder.read(line); });
  return finder.finish();
}

SassCode code_of(const SassFunction& function) {
  constexpr std::size_t kMostInstructions = 1'000'000;
  SassCode code;
  for_each_sass_line(function.text, [&](std::string_view line) {
    if (const auto instruction = instruction_in(line)) {
      if (code.instructions.size() == kMostInstructions)
        throw InputError(fmt::format("'{:.100}' has over a million instructions", function.name));
      code.instructions.push_back(*instruction);
    } else if (const std::string_view word = take_word(line); word.ends_with(':')) {
      code.labels[word.substr(0, word.size() - 1)] = code.instructions.size();
    }
  });
  return code;
}

}  // namespace warpline
