// warpline-measure: times cases on the GPU at hand.
#include <iostream>

#include <fmt/core.h>
#include <getopt.h>

#include "base/cell.hpp"
#include "base/file.hpp"
#include "validation/cupti/gpu.hpp"
#include "validation/harness/suite.hpp"

namespace warpline {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitBadInput = 2;
constexpr int kExitNoGpu = 3;

constexpr std::string_view kHelp =
    R"(Time cases on the first visible GPU, as rows that `warpline validate` reads
Usage: warpline-measure [OPTIONS] FILE     the cases, as for `warpline predict`; - for standard input
       warpline-measure --card [OPTIONS]   a hardware file for the card, from microbenchmarks

Options:
  -o,--output FILE   write there, each row as it ends
  --resume           go on with that file: keep its rows, and try the failed ones again
  --no-counters      only time
  --hw GPU           what the rows call the card; with --card, the built-in GPU to start from
  -h,--help          print this
  --version          print the version

Examples:
  warpline-measure examples/suites/quick.csv -o mine.csv
  warpline-measure --card -o card.toml
)";

struct Request {
  SuiteOptions options;
  std::vector<std::string> files;
  bool card = false;
  std::string answer;  ///< to --help or --version
};

Request request_of(int count, char** words) {
  constexpr auto kOptions = std::to_array<option>({{"output", required_argument, nullptr, 'o'},
                                                   {"hw", required_argument, nullptr, 'g'},
                                                   {"resume", no_argument, nullptr, 'r'},
                                                   {"no-counters", no_argument, nullptr, 'n'},
                                                   {"card", no_argument, nullptr, 'c'},
                                                   {"help", no_argument, nullptr, 'h'},
                                                   {"version", no_argument, nullptr, 'v'},
                                                   {}});
  Request request;
  for (int letter = 0;
       (letter = getopt_long(count, words, ":o:h", kOptions.data(), nullptr)) != -1;) {
    if (letter == ':') throw InputError(fmt::format("{} needs a value", words[optind - 1]));
    if (letter == '?')
      throw InputError(fmt::format("unknown option '{}'; see --help", words[optind - 1]));
    if (letter == 'o') request.options.output = std::string_view(optarg) == "-" ? "" : optarg;
    if (letter == 'g') request.options.hw = optarg;
    if (letter == 'r') request.options.resume = true;
    if (letter == 'n') request.options.counters = false;
    if (letter == 'c') request.card = true;
    if (letter == 'h') request.answer = kHelp;
    if (letter == 'v') request.answer = "warpline-measure " WARPLINE_VERSION "\n";
  }
  request.files.assign(words + optind, words + count);
  if (request.answer.empty() && request.files.size() != (request.card ? 0 : 1))
    throw InputError("give one file of cases, or --card; see --help");
  return request;
}

int write_card(const SuiteOptions& options) {
  std::optional<AtomicFile> file;
  if (!options.output.empty()) file.emplace(options.output);
  Gpu gpu;
  const std::string parent = options.hw.empty() ? nearest_gpu(gpu.card()) : options.hw;
  const std::string text = card_file(gpu.card(), parent, measure_card(gpu));
  if (!file) return (std::cout << text).flush() ? 0 : kExitFailed;
  file->write(text);
  file->commit();
  return 0;
}

int run(const Request& request) {
  if (!request.answer.empty()) return (std::cout << request.answer).flush() ? 0 : kExitFailed;
  const InputLog inputs;
  if (!request.options.hw.empty()) at_place("hw", [&] { return load_gpu(request.options.hw); });
  std::optional<Suite> suite;
  for (const std::string& path : request.files) {
    const std::string name = path == "-" ? "standard input" : path;
    suite.emplace(parse_cases(path == "-" ? read_text(std::cin, name) : read_text(path), name));
  }
  if (const std::string cause = missing_gpu(); !cause.empty()) {
    std::cerr << "warpline-measure: nothing was measured, as " << cause << '\n';
    return kExitNoGpu;
  }
  if (!suite) return write_card(request.options);
  Gpu gpu;
  const Tally tally = suite->run(gpu, request.options, std::cout, std::cerr);
  std::cerr << fmt::format("{} measured, {} skipped, {} failed, and {} already done\n",
                           tally.measured, tally.skipped, tally.failed, tally.resumed);
  return tally.failed > 0 ? kExitFailed : 0;
}

}  // namespace
}  // namespace warpline

int main(int count, char** words) {
  using namespace warpline;
  try {
    return run(request_of(count, words));
  } catch (const std::exception& error) {
    std::cerr << "warpline-measure: " << printable(error.what()) << '\n';
    return dynamic_cast<const InputError*>(&error) != nullptr ? kExitBadInput : kExitFailed;
  }
}
