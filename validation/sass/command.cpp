#include "validation/sass/command.hpp"

#include <filesystem>
#include <fstream>

#include <fmt/core.h>

#include "validation/sass/kernel_file.hpp"

namespace warpline {
namespace {

using SassFunctions = std::vector<SassFunction>;

/// Each different value once, and only the first few of many.
std::string list_of(const SassFunctions& functions, std::string_view SassFunction::*member) {
  constexpr std::size_t kMostListed = 20;
  std::vector<std::string> values;
  for (const SassFunction& function : functions) {
    std::string value = fmt::format("{:.200}", function.*member);
    if (contains(values, value)) continue;
    if (values.size() == kMostListed) return join(values) + " and more";
    values.push_back(std::move(value));
  }
  return join(values);
}

/// Keeps the functions whose `member` equals the option's value. If none does, keeps those whose
/// `member` contains it.
void keep_matching(SassFunctions& functions, std::string_view SassFunction::*member,
                   const Arguments& arguments, const std::string& option) {
  const std::optional<std::string> wanted = arguments.find(option);
  if (!wanted) return;
  const bool is_exact = std::ranges::find(functions, *wanted, member) != functions.end();
  const auto differs = [&](const SassFunction& function) {
    return is_exact ? function.*member != *wanted
                    : (function.*member).find(*wanted) == std::string_view::npos;
  };
  if (std::ranges::all_of(functions, differs)) {
    throw InputError(fmt::format("{} is '{}', and the listing has {}", option, *wanted,
                                 list_of(functions, member)),
                     option);
  }
  std::erase_if(functions, differs);
}

/// The one function to write. If it was compiled for several architectures, takes the newest.
SassFunction only_function(const SassFunctions& functions, const Arguments& arguments,
                           const Context& context) {
  const auto is_first = [&](const SassFunction& other) {
    return other.name == functions.front().name;
  };
  if (!std::ranges::all_of(functions, is_first)) {
    throw InputError("a kernel's file holds one function, so pick one with --function: " +
                         list_of(functions, &SassFunction::name),
                     "function");
  }
  const SassFunction& newest = *std::ranges::max_element(functions, {}, &SassFunction::generation);
  if (!arguments.find("arch") && functions.size() > 1 &&
      list_of(functions, &SassFunction::architecture) != newest.architecture) {
    context.warn(fmt::format("the listing has {}; this is {}, and --arch picks another",
                             list_of(functions, &SassFunction::architecture), newest.architecture));
  }
  return newest;
}

Columns sass_columns() {
  Columns columns{"function", "arch", "region", "inside", "address", "instructions"};
  for (const auto& [key, pipe] : kSassPipes) columns.emplace_back(key);
  columns.insert(columns.end(), {"mma", "load_bytes", "store_bytes", "smem_bytes", "tmem_bytes",
                                 "tma_loads", "tma_stores", "unknown"});
  return columns;
}

void add_region_rows(Rows& rows, const SassOutline& outline) {
  for (const SassRegion& region : outline.regions) {
    const SassMix& mix = region.mix;
    std::vector<std::string> mmas;
    mmas.reserve(mix.mmas.size());
    for (const auto& [mma, count] : mix.mmas) {
      mmas.push_back(
          fmt::format("{} {} {} {}", count, name(mma.kind),
                      mma.m > 0 ? fmt::format("m{}n{}k{}", mma.m, mma.n, mma.k) : "of any shape",
                      name(mma.dtype)));
    }
    Names opcodes;
    for (const auto& [opcode, count] : mix.unknown) opcodes.push_back(opcode);
    const std::string inside =
        region.outer_loops.empty() ? "" : fmt::format("loop {}", region.outer_loops.back());
    const std::string address = fmt::format("{:#x}", region.start);
    const std::string mma_text = join(mmas, "; ");
    const std::string unknown_text = join(opcodes, " ");
    Cells cells{outline.function.name, outline.function.architecture, region.name, inside, address,
                mix.instructions};
    for (const auto& [key, pipe] : kSassPipes)
      cells.emplace_back(static_cast<Count>(mix.pipes.*pipe));
    using enum SassAccess::Way;
    cells.insert(cells.end(),
                 {mma_text, mix.bytes(load) + mix.bytes(copy), mix.bytes(store), mix.smem_bytes,
                  mix.tmem_bytes, mix.tma_loads, mix.tma_stores, unknown_text});
    rows.add(cells);
  }
}

/// For people: a table for each function, without the columns that are empty in it.
void explain_regions(const Rows& rows, Explanation& out) {
  const auto heading = [&](std::size_t row) {
    return std::string(
        trim(text_in(rows.at(row, "function")) + ' ' + text_in(rows.at(row, "arch"))));
  };
  for (std::size_t row = 0; row < rows.size();) {
    const std::string caption = heading(row);
    Rows own(rows.columns());
    for (; row < rows.size() && heading(row) == caption; ++row) own.add(rows[row]);
    Columns shown(rows.columns().begin() + 2, rows.columns().end());
    std::erase_if(shown, [&](const std::string& column) {
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (const std::string text = text_in(own.at(i, column)); !text.empty() && text != "0")
          return false;
      }
      return true;
    });
    out.add(caption, own.select(shown));
  }
}

Answer run_sass(const Arguments& arguments, const Context& context) {
  const std::string path = arguments.all("file").front();
  const std::optional<std::string> output = arguments.find("output");
  const std::string listing = read_input(path, context);
  Rows rows(sass_columns());
  at_place(input_name(path), [&] {
    SassFunctions functions = sass_functions(listing);
    if (functions.empty())
      throw InputError("it has no SASS instruction; give what cuobjdump -sass or nvdisasm prints");
    keep_matching(functions, &SassFunction::architecture, arguments, "arch");
    keep_matching(functions, &SassFunction::name, arguments, "function");
    if (!output) {
      for (const SassFunction& function : functions) add_region_rows(rows, outline_of(function));
      return;
    }
    const SassOutline outline = outline_of(only_function(functions, arguments, context));
    context.warn_of(caveats_of(outline));
    Output file(context, output);
    file.write(kernel_file_of(outline));
    file.finish();
    add_region_rows(rows, outline);
  });
  return {
      std::move(rows), [output](const Rows& all, Explanation& out) {
        if (output == "-") return;  // standard output has the file
        explain_regions(all, out);
        out.passages.push_back(
            {output ? fmt::format("Wrote {0}. Give it your grid and trip counts, as in: warpline "
                                  "kernel --hw h100 --file {0} --grid 4096",
                                  *output)
                    : "Counts are for one thread and one trip. -o FILE.toml writes a function as "
                      "a kernel's file."});
      }};
}

}  // namespace

Command sass_command() {
  Command command{
      "sass",
      "Count the loops in cuobjdump's or nvdisasm's text, and write a file that `kernel` takes",
      {"sass examples/kernels/saxpy.sass -o saxpy.toml",
       "sass library.sass --function softmax --arch sm_90a -o softmax.toml"},
      {{"file", "what cuobjdump -sass or nvdisasm printed; - for standard input", "FILE",
        Arity::positional},
       {"function", "the function's name, or a part of it", "TEXT"},
       {"arch", "the architecture, such as sm_90a (default: with -o the newest, and else all)",
        "NAME"},
       {"output", "the kernel's file to write", "FILE", Arity::value, "Output", 'o'}}};
  command.has_page = false;
  command.writes_output = true;
  command.run = run_sass;
  return command;
}

bool is_sass_file(const std::string& path) {
  constexpr std::size_t kHeadBytes = 8192;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string head(kHeadBytes, '\0');
  head.resize(
      as_size(std::ifstream(path, std::ios::binary).read(head.data(), kHeadBytes).gcount()));
  return is_sass(head);
}

}  // namespace warpline
