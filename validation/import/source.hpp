// A stream's bytes a piece at a time, decompressed if they are gzip.
#pragma once

#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/arithmetic.hpp"

namespace warpline {

inline constexpr std::size_t kMebibyte = std::size_t{1} << 20U;

/// Its errors are InputErrors that do not name the file.
class Source {
 public:
  /// `taken` is the bytes that have already been read from the stream.
  explicit Source(std::istream& stream, std::string taken = {});
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  ~Source();

  /// Peeks at the first mebibyte, without consuming it.
  [[nodiscard]] std::string_view head() const { return piece_; }
  /// The next piece, valid until the next call; empty at the end.
  std::string_view next();
  /// All of it, as decode_text() gives it.
  std::string text();

 private:
  class Inflater;

  void read_raw(std::string& into);
  void fill();

  std::istream& stream_;
  std::unique_ptr<Inflater> inflater_;
  std::string piece_;
  bool started_ = false;
};

/// Lines as UTF-8, whatever their encoding and their ends.
class LineReader {
 public:
  explicit LineReader(Source& source);

  /// The line is valid until the next call.
  std::optional<std::string_view> next();
  [[nodiscard]] Count number() const { return number_; }

 private:
  Source& source_;
  std::string decoded_;  ///< all of a UTF-16 file
  std::string_view rest_;
  std::string line_;
  Count number_ = 0;
  bool after_return_ = false;
};

}  // namespace warpline
