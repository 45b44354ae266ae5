// Shell completions for a half-typed command line. cli/warpline.bash calls this through --complete.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "studies/command.hpp"

namespace warpline {

/// `words` follow the program's name, and the last is the one to complete. With no answer, the
/// shell offers files.
std::vector<std::string> completions(const Command& root, std::span<const std::string> words);

}  // namespace warpline
