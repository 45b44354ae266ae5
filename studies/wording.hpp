// Small pieces of the text that people read.
#pragma once

#include "workloads/platform.hpp"

namespace warpline {

/// The limiter as people call it: "tensor cores", and not "tensor".
std::string_view label(Limiter limiter);
/// To four digits.
std::string shown(double value);
/// To four digits, in the unit that reads best.
std::string shown_time(double seconds);
/// To four digits, and from a million on in words: "15 trillion".
std::string shown_count(double count);
/// "a", "a or b", "a, b or c".
std::string alternatives(std::span<const std::string> items);
/// "a", "a and b", "a, b and c".
std::string listed_with_and(std::span<const std::string> items);
/// "head_dim" gives "--head-dim".
std::string flag_of(std::string name);
/// A file's name without its folders; for a config.json, the name of its folder.
std::string file_label(const std::string& name);
/// For each key that `--set` changed, "with KEY NEW, and not OLD".
std::vector<std::string> hardware_changes(const Platform& platform);

}  // namespace warpline
