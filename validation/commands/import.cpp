// `warpline import`: a profiler's file as rows that `validate` and `predict` read.
#include "studies/options.hpp"
#include "validation/commands/commands.hpp"
#include "validation/commands/recording_rows.hpp"
#include "validation/counted_rows.hpp"

namespace warpline {
namespace {

Answer run_import(const Arguments& arguments, const Context& context) {
  for (const Assignment& given : overrides_of(arguments).parameters) {
    if (given.name != "kind" && given.name != "gpus" && !arguments.find("kernel"))
      throw InputError(given.name + " describes a kernel; name that with --kernel");
  }
  CaseInput input(arguments.all("file").front(), context);
  Table table = input.is_recording() ? input.rows(arguments) : input.profile(arguments);
  if (const auto hw = arguments.find("hw")) {
    const std::string name = at_place("hw", [&] { return Platform(*hw).name(); });
    const bool is_mixed = devices_in(table).size() > 1;
    for (TableRow& row : table.rows) {
      if (is_mixed && !cell_of(table, row, "hw").empty()) continue;
      set_cell(table, row, {"hw", name});
      if (is_counted_row(table, row)) set_profiled_gpu(table, row, name);
    }
  }
  Rows rows = recording_rows(table);
  return {std::move(rows),
          [table = std::move(table), hw = arguments.find("hw")](const Rows&, Explanation& out) {
            if (!out.for_page) return explain_recording(table, out);
            explain_replay(table, replay_of(table, {.hw = hw.value_or("")}), {}, out);
          }};
}

}  // namespace

Command import_command() {
  Command command{
      "import",
      "List the kernels of a PyTorch trace, an Nsight Compute or Systems export, or an nccl-tests "
      "log",
      {"import trace.json.gz", "import all_reduce.log --kind all_reduce -o collective.csv",
       "import ncu.csv --kernel nvjet --m 4096 --n 4096 --k 4096 --format csv"},
      {{"file", "the profile, which may be gzipped; its format is detected; - for standard input",
        "FILE", Arity::positional},
       {"hw", "the GPU that it ran on, if the file does not say", "GPU", Arity::value,
        "Profiles"}}};
  add_attach_options(command);
  add_kernel_options(command);
  command.prints = Command::Prints::by_extension;
  command.run = run_import;
  return command;
}

}  // namespace warpline
