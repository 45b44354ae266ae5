// A study is one question with parameters, such as `gemm` or `serve`. It is declared once, and its
// command, help, sweep, page, Python function and rows in `predict` all follow from that.
// docs/extending.md shows how to add one.
#pragma once

#include "studies/command.hpp"

namespace warpline {

class Study;

struct StudyInfo {
  std::string name;
  std::string summary;
  /// The words after "warpline". Those that start with "sweep" are for its sweep's help.
  std::vector<std::string> examples;
  /// Its columns. time_us, limiter, energy_j and validated are added, if they are not among these.
  Columns results;
  Names headline;                  ///< the results that a sweep's table shows
  std::string metric = "time_us";  ///< the result that a sweep's page draws
  std::string cause = "limiter";   ///< the sweep's page marks where this result changes
  /// Adjusts the generated command, for options that are not plain parameters.
  std::function<void(Command&)> adjust = [](Command&) {};
  std::vector<const FieldInfo*> parameters;
  std::function<std::unique_ptr<Study>()> make;
  bool is_kernel = false;

  /// The parameter's index, or parameters.size() if there is no such parameter.
  [[nodiscard]] std::size_t find(std::string_view parameter) const;
  [[nodiscard]] bool has(std::string_view parameter) const {
    return find(parameter) < parameters.size();
  }
  [[nodiscard]] Names parameter_names() const;
};

/// What every study finds.
struct Verdict {
  double seconds = 0;
  double joules = 0;          ///< of all its GPUs
  Amounts<Limiter> limiters;  ///< the seconds that each is blamed for
  bool validated = false;     ///< measurements of this kind of case back it
};

/// A study's row: op, hw, the parameters, the changed hardware keys, the results, and `error`. A
/// cell lasts until it is set again, so that a sweep rewrites only what changes.
class StudyRow {
 public:
  static constexpr std::size_t kFirstInput = 2;  ///< after op and hw

  StudyRow(const StudyInfo& info, std::span<const Platform::Key> settings);
  StudyRow(const StudyRow&) = delete;
  StudyRow& operator=(const StudyRow&) = delete;
  ~StudyRow() = default;

  [[nodiscard]] const Columns& columns() const { return columns_; }
  [[nodiscard]] const Cells& cells() const { return cells_; }
  [[nodiscard]] std::size_t first_result() const { return first_result_; }

  void show_inputs(const Study& study, const Platform& platform);
  /// `input` indexes the parameters, followed by the hardware keys.
  void show_input(std::size_t input, const FieldInfo& field, const Value& value);
  /// Shows what was used for a parameter in place of what was given, until the next result.
  void show_used(std::size_t parameter, const Cell& cell);

  /// Each put() fills the study's next result column, skipping the four common ones. A Cell's text
  /// must stay alive while the row is in use.
  void put(const Cell& cell) { cells_[own_results_[next_++]] = cell; }
  void put(Number number) { cells_[own_results_[next_++]] = number; }
  void put(std::initializer_list<Cell> cells);
  /// Fills the next results with `cell_of_item` of each item.
  template <class Items, class CellOf>
  void put_each(const Items& items, CellOf cell_of_item) {
    Cell* const cells = cells_.data();
    const std::size_t* column = own_results_.data() + next_;
    next_ += std::size(items);
    for (const auto& item : items) cells[*column++] = Cell(cell_of_item(item));
  }
  void put(const FieldInfo& field, const Value& value);
  /// Ends the results, with the four that every study has.
  void finish(const Verdict& verdict);
  /// Empties the results, and gives the reason in `error`.
  void fail(const Study& study, std::string_view reason);

 private:
  const StudyInfo& info_;
  std::vector<Platform::Key> settings_;
  Columns columns_;
  Cells cells_;
  std::vector<std::string> storage_;  ///< owns the cells' text
  std::size_t first_result_ = 0;
  std::vector<std::size_t> own_results_;
  std::array<std::size_t, 4> common_results_{};
  std::size_t next_ = 0;
  std::optional<std::size_t> used_parameter_;
};

/// One study's parameters, and what it last found. Members may throw InputError.
class Study {
 public:
  Study() = default;
  Study(const Study&) = delete;
  Study& operator=(const Study&) = delete;
  virtual ~Study() = default;

  /// By the parameter's place in StudyInfo::parameters.
  virtual void set(std::size_t parameter, const Value& value) = 0;
  [[nodiscard]] virtual Value get(std::size_t parameter) const = 0;
  /// Takes the command's options that are not parameters.
  virtual void take_options(Arguments& /*arguments*/, const Context& /*context*/) {}
  /// Loads any files that the parameters name.
  virtual void prepare(Platform& /*platform*/) {}
  /// The command's GPU, prepared and with its --set values.
  virtual std::shared_ptr<const Platform> load_platform(const Overrides& overrides);

  /// Fills in the row's results. The platform must outlive every use of the members below.
  const Verdict& run(const Platform& platform, StudyRow& row);

  /// Overridden if the command prints other rows than the study's one, such as a row per operation.
  virtual std::optional<Rows> listed_rows(StudyRow& /*row*/) { return std::nullopt; }
  [[nodiscard]] virtual Sentences warnings() const { return {}; }
  [[nodiscard]] virtual Sentences notes() const { return {}; }
  [[nodiscard]] virtual std::string evidence() const { return "No measurement backs this answer."; }
  /// Builds the text or the page. If it adds nothing, each result is shown on a line of its own.
  virtual void explain(Explanation& /*out*/) const {}
  /// Further lists for JSON. `brief` leaves out the slow ones.
  virtual void add_lists(Details& /*details*/, bool /*brief*/) const {}
  [[nodiscard]] virtual std::shared_ptr<const ScheduledGraph> timeline() const { return nullptr; }
  /// A schedule over several GPUs, in the form of the Spans chart; no rows if it has none.
  [[nodiscard]] virtual Rows spans() const { return {}; }
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }

 protected:
  /// Works out the answer, and puts the study's own results in the order of their columns.
  virtual Verdict solve(StudyRow& row) = 0;
  [[nodiscard]] const Platform& platform() const { return *platform_; }

 private:
  const Platform* platform_ = nullptr;
  Verdict verdict_;
};

/// A study whose parameters are the fields of Request::schema().
template <class Request>
class StudyOf : public Study {
 public:
  static const auto& fields() { return Request::schema().fields(); }
  void set(std::size_t parameter, const Value& value) final {
    fields()[parameter].set(request, value);
  }
  [[nodiscard]] Value get(std::size_t parameter) const final {
    return fields()[parameter].get(request);
  }
  [[nodiscard]] const Request& parameters() const { return request; }

 protected:
  Request request;
};

/// Completes the declaration of such a study.
template <class Derived>
StudyInfo declare(StudyInfo info) {
  for (const FieldInfo& field : Derived::fields()) info.parameters.push_back(&field);
  info.make = [] { return std::make_unique<Derived>(); };
  return info;
}

/// Every study: one for each operation of the catalogue, and then those of study_table.cpp.
std::span<const StudyInfo> studies();
/// Throws an InputError with the nearest name. `what` is what the user called it, such as "op".
const StudyInfo& study_named(std::string_view name, std::string_view what = "command");

}  // namespace warpline
