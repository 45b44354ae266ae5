// warpline._core: warpline.hpp as Python sees it. The package around it turns values into text.
#include <algorithm>
#include <exception>
#include <string>
#include <system_error>
#include <utility>
#include <variant>
#include <vector>

#include <nanobind/nanobind.h>

#include "python/without_gil.hpp"
#include "warpline/warpline.hpp"

namespace nb = nanobind;

namespace warpline {
namespace {

/// Takes a new reference from Python's C interface, where null means that an exception is set.
nb::object checked(PyObject* object) {
  if (object == nullptr) throw nb::python_error();
  return nb::steal(object);
}

/// Bytes that are not UTF-8 become escapes such as \xff, so that the text can always be printed.
nb::object to_python(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace"));
}
nb::object to_python(std::monostate /*empty*/) { return nb::none(); }
nb::object to_python(bool flag) { return nb::bool_(flag); }
nb::object to_python(std::int64_t count) { return checked(PyLong_FromLongLong(count)); }
nb::object to_python(double number) { return checked(PyFloat_FromDouble(number)); }

nb::list to_python(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_python(text));
  return list;
}

/// Encodes as UTF-8, restoring any raw bytes that Python holds as surrogates (as in file names).
/// Errors name `key`.
std::string to_text(nb::handle string, const std::string& key) {
  PyObject* encoded = PyUnicode_AsEncodedString(string.ptr(), "utf-8", "surrogateescape");
  if (encoded == nullptr) {
    if (PyErr_ExceptionMatches(PyExc_UnicodeError) == 0) throw nb::python_error();
    PyErr_Clear();
  } else {
    const auto bytes = nb::steal<nb::bytes>(encoded);
    std::string text(bytes.c_str(), bytes.size());
    if (text.find('\0') == std::string::npos) return text;
  }
  const std::string problem = nb::repr(string).c_str() + std::string(" is not valid text");
  throw InputError(key.empty() ? problem : key + ": " + problem, key);
}

/// `words` holds each name, followed by its value.
Result run_command(const nb::str& command, const nb::list& words, const nb::bytes& input) {
  const std::string name = to_text(command, {});
  Parameters parameters(words.size() / 2);
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    parameters[i].name = to_text(words[2 * i], {});
    parameters[i].value = to_text(words[2 * i + 1], parameters[i].name);
  }
  const std::string_view text(input.c_str(), input.size());
  return without_gil([&] { return run(name, parameters, text); });
}

/// A dict with None under each column, and its keys in the columns' order.
struct EmptyRow {
  nb::list keys;
  nb::dict cells;
};

/// Calls in a loop have the same columns, so the last result is cached. The GIL guards the cache.
EmptyRow empty_row(const std::vector<std::string>& columns) {
  // Never freed, since Python is gone by the time that static objects are destroyed.
  static auto* const last = new std::pair<std::vector<std::string>, EmptyRow>;
  if (last->first == columns) return last->second;
  EmptyRow row{to_python(columns), {}};
  for (const nb::handle key : row.keys) row.cells[key] = nb::none();
  *last = {columns, row};
  return row;
}

nb::list first_rows(const Result& result, std::size_t count) {
  const EmptyRow empty = empty_row(result.columns());
  nb::list rows;
  for (std::size_t row = 0; row < std::min(count, result.size()); ++row) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    const nb::object cells = checked(PyDict_Copy(empty.cells.ptr()));
    std::size_t column = 0;
    for (const nb::handle key : empty.keys) {
      const nb::object cell =
          std::visit([](auto value) { return to_python(value); }, result.at(row, column++));
      if (!cell.is_none() && PyDict_SetItem(cells.ptr(), key.ptr(), cell.ptr()) != 0)
        throw nb::python_error();
    }
    rows.append(cells);
  }
  return rows;
}

nb::list commands() {
  nb::list list;
  for (const CommandHelp& command : list_commands()) {
    nb::list parameters;
    for (const ParameterHelp& parameter : command.parameters) {
      parameters.append(nb::make_tuple(to_python(parameter.name), to_python(parameter.help),
                                       parameter.type, to_python(parameter.choices),
                                       parameter.positional, parameter.repeatable));
    }
    list.append(nb::make_tuple(to_python(command.name), to_python(command.summary), parameters,
                               to_python(command.examples)));
  }
  return list;
}

/// Raises a C++ exception in Python. nanobind's own translator would assume that every message is
/// valid UTF-8, so it gets only the exceptions that this one does not catch.
// NOLINTNEXTLINE(bugprone-exception-escape): nanobind passes it to the next translator
void raise_in_python(const std::exception_ptr& thrown, void* input_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    const nb::object key = error.key().empty() ? nb::none() : to_python(error.key());
    PyErr_SetObject(static_cast<PyObject*>(input_error),
                    nb::make_tuple(to_python(std::string_view(error.what())), key).ptr());
  } catch (const std::system_error& error) {
    PyErr_SetObject(
        PyExc_OSError,
        nb::make_tuple(error.code().value(), to_python(std::string_view(error.what()))).ptr());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetObject(PyExc_RuntimeError, to_python(std::string_view(error.what())).ptr());
  }
}

void bind_enums(nb::module_& module) {
  nb::enum_<Rendering>(module, "Rendering")
      .value("table", Rendering::table)
      .value("csv", Rendering::csv)
      .value("json", Rendering::json)
      .value("html", Rendering::html)
      .value("svg", Rendering::svg)
      .value("trace", Rendering::trace)
      .value("graphviz", Rendering::graphviz);
  nb::enum_<ParameterHelp::Type>(module, "Type")
      .value("flag", ParameterHelp::Type::flag)
      .value("whole", ParameterHelp::Type::count)
      .value("quantity", ParameterHelp::Type::quantity)
      .value("text", ParameterHelp::Type::text)
      .value("list", ParameterHelp::Type::list);
}

void bind_result(nb::module_& module) {
  nb::class_<Result>(module, "Result")
      .def("size", &Result::size)
      .def("rows", first_rows)
      .def("columns", [](const Result& result) { return to_python(result.columns()); })
      .def("warnings", [](const Result& result) { return to_python(result.warnings()); })
      .def("failures", [](const Result& result) { return to_python(result.failures()); })
      .def("evidence",
           [](const Result& result) {
             return to_python(without_gil([&] { return result.evidence(); }));
           })
      .def("notes",
           [](const Result& result) {
             return to_python(without_gil([&] { return result.notes(); }));
           })
      .def("render", [](const Result& result, Rendering rendering) {
        return to_python(without_gil([&] { return render(result, rendering); }));
      });
}

}  // namespace
}  // namespace warpline

// NOLINTNEXTLINE: the macro's own code breaks several rules
NB_MODULE(_core, module) {
  using namespace warpline;
  nb::set_leak_warnings(false);  // a daemon thread may still hold a result at exit
  nb::object input_error = nb::module_::import_("warpline._errors").attr("InputError");
  nb::register_exception_translator(raise_in_python, input_error.release().ptr());
  Py_AtExit(wait_for_running_calls);

  bind_enums(module);
  bind_result(module);
  module.def("run", run_command);
  module.def("commands", commands);
  module.def("version", [] { return to_python(version()); });
}
