// A CSV file that grows a whole row at a time, so that a later run can resume it.
#pragma once

#include <iosfwd>
#include <set>
#include <string>

namespace warpline {

class Journal {
 public:
  /// With no path, it writes to `out`. A file that has rows is refused unless `resume` is true, and
  /// then it must have this header. Throws InputError.
  Journal(std::string path, bool resume, std::string header, std::ostream& out);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;
  ~Journal();

  /// Whether an earlier run wrote a row that begins with `start`. Each row matches only once.
  bool take_earlier(const std::string& start);
  /// Syncs the row to disk. On failure, throws std::system_error and leaves no partial row.
  void append(const std::string& row);

 private:
  void write(const std::string& text);

  std::string path_;
  std::string header_;  ///< until it is written
  std::ostream& out_;
  std::multiset<std::string> earlier_;
  std::size_t size_ = 0;  ///< of the whole rows
  int descriptor_ = -1;
};

}  // namespace warpline
