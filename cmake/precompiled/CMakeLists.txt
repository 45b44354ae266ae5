# The headers that nearly every unit reads, parsed once. None is the project's own.
file(GENERATE OUTPUT empty.cpp CONTENT "")
add_library(warpline_precompiled OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(warpline_precompiled PRIVATE fmt::fmt)
warpline_library_options(warpline_precompiled)
target_precompile_headers(warpline_precompiled PRIVATE
  <algorithm> <array> <charconv> <chrono> <cmath> <deque> <filesystem> <fstream> <functional> <map>
  <memory> <mutex> <numeric> <optional> <set> <span> <sstream> <string> <thread> <unordered_map>
  <variant> <vector> <fmt/format.h>)
