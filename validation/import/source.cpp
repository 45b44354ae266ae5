#include "validation/import/source.hpp"

#include <algorithm>
#include <istream>
#include <utility>

#include <fmt/core.h>
#include <zlib.h>

#include "base/encoding.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/interrupt.hpp"

namespace warpline {
namespace {

constexpr std::string_view kGzipMark = "\x1F\x8B";
constexpr int kGzipWindow = MAX_WBITS + 16;
constexpr std::size_t kMostInflated = 16384 * kMebibyte;
/// Real traces shrink 10 to 30 times, and deflate can reach 1032.
constexpr std::size_t kMostRatio = 600;
constexpr std::size_t kRatioFrom = 64 * kMebibyte;
constexpr std::size_t kLongestLine = 16 * kMebibyte;

}  // namespace

class Source::Inflater {
 public:
  explicit Inflater(std::string first) : raw_(std::move(first)) {
    if (inflateInit2(&state_, kGzipWindow) != Z_OK) throw std::bad_alloc();
    offer();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&state_); }

  void fill(std::string& piece, Source& source) {
    piece.resize(kMebibyte);
    state_.next_out = reinterpret_cast<Bytef*>(piece.data());
    state_.avail_out = kMebibyte;
    while (state_.avail_out > 0 && has_input(source)) {
      const uInt offered = state_.avail_in;
      const int status = inflate(&state_, Z_NO_FLUSH);
      consumed_ += offered - state_.avail_in;
      if (status != Z_OK && status != Z_STREAM_END)
        throw InputError(fmt::format("its gzip data is damaged ({})", zError(status)));
      ended_ = status == Z_STREAM_END;
      if (ended_) inflateReset(&state_);  // another member may follow
    }
    piece.resize(kMebibyte - state_.avail_out);
    produced_ += piece.size();
    if (produced_ > kMostInflated) throw InputError("it is over the limit of 16 GiB, decompressed");
    if (produced_ > kRatioFrom && produced_ > kMostRatio * consumed_) {
      throw InputError(fmt::format(
          "it decompresses to over {} times its size, which is the limit; no profile does",
          kMostRatio));
    }
  }

 private:
  void offer() {
    state_.next_in = reinterpret_cast<Bytef*>(raw_.data());
    state_.avail_in = static_cast<uInt>(raw_.size());
  }

  /// As in gzip itself, padding after the last member is not an error.
  bool has_input(Source& source) {
    if (state_.avail_in == 0) {
      raw_.clear();
      source.read_raw(raw_);
      offer();
    }
    if (state_.avail_in == 0 && !ended_) throw InputError("its gzip data is truncated");
    return state_.avail_in > 0 && (!ended_ || *state_.next_in == kGzipMark.front());
  }

  z_stream state_{};
  std::string raw_;
  std::size_t consumed_ = 0;
  std::size_t produced_ = 0;
  bool ended_ = false;
};

Source::Source(std::istream& stream, std::string taken)
    : stream_(stream), piece_(std::move(taken)) {
  read_raw(piece_);
  if (!piece_.starts_with(kGzipMark)) return;
  inflater_ = std::make_unique<Inflater>(std::move(piece_));
  fill();
}

Source::~Source() = default;

void Source::read_raw(std::string& into) {
  const std::size_t before = into.size();
  into.resize(before + kMebibyte);
  stream_.read(&into[before], kMebibyte);
  into.resize(before + as_size(stream_.gcount()));
  if (stream_.bad()) throw InputError("it cannot be read to its end");
}

void Source::fill() {
  piece_.clear();
  inflater_ ? inflater_->fill(piece_, *this) : read_raw(piece_);
}

std::string_view Source::next() {
  InterruptCheck::poll();
  if (std::exchange(started_, true)) fill();
  return piece_;
}

std::string Source::text() {
  std::string bytes;
  for (std::string_view piece = next(); !piece.empty(); piece = next()) {
    bytes += piece;
    if (bytes.size() > kLongestText) throw InputError("it is over the limit of 1 GiB");
    // decode_text() rejects NUL bytes, so the rest need not be read.
    if (piece.find('\0') != std::string_view::npos && !is_utf16(bytes)) break;
  }
  return decode_text(bytes);
}

LineReader::LineReader(Source& source) : source_(source) {
  if (is_utf16(source.head())) rest_ = decoded_ = source.text();
}

std::optional<std::string_view> LineReader::next() {
  line_.clear();
  for (;;) {
    if (rest_.empty()) rest_ = source_.next();
    if (rest_.empty() && line_.empty()) return std::nullopt;
    if (rest_.empty()) break;
    if (std::exchange(after_return_, false) && rest_.front() == '\n') {
      rest_.remove_prefix(1);
      continue;
    }
    const auto* end = std::ranges::find_if(rest_, [](char c) { return c == '\n' || c == '\r'; });
    line_.append(rest_.begin(), end);
    if (line_.size() > kLongestLine)
      throw InputError(fmt::format("line {} is over the limit of 16 MiB", number_ + 1));
    const bool whole = end != rest_.end();
    after_return_ = whole && *end == '\r';
    rest_ = {whole ? end + 1 : end, rest_.end()};
    if (whole) break;
  }
  ++number_;
  // A profiled program may print anything between the profiler's lines.
  if (std::ranges::any_of(line_, [](unsigned char c) { return c > '~'; })) {
    try {
      line_ = decode_text(line_);
    } catch (const InputError&) {
      std::erase_if(line_, [](unsigned char c) { return c > '~'; });
    }
  }
  return line_;
}

}  // namespace warpline
