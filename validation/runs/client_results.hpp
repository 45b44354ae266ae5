// The JSON that vLLM's and SGLang's benchmark clients write, as a table of serving runs.
#pragma once

#include "base/table.hpp"

namespace warpline {

bool holds_client_results(std::string_view head);

/// The text is one object, a list of them, or one on each line. The results name no GPU and no
/// layout, so flags must. Throws an InputError that names the file and the result.
Table parse_client_results(const std::string& text, const std::string& name);

}  // namespace warpline
