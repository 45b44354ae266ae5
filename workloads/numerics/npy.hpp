// The one reader of NumPy's .npy files.
#pragma once

#include <string>

#include "workloads/numerics/stored_array.hpp"
#include "workloads/numerics/tensor.hpp"

namespace warpline {

/// Reads floats of 2, 4 or 8 bytes, in either byte order and layout. It also reads bfloat16, which
/// ml_dtypes saves as a 2-byte void type. The last axis gives the columns, and the others the rows.
/// Throws an InputError that names the file and the cause.
Tensor read_npy(const std::string& path);

/// Whether these first bytes are those of a .npy file.
bool is_npy(std::string_view start);

/// The array in a file's bytes, as it is stored. It takes integers too. Throws InputError.
StoredArray parse_npy(std::string bytes);

}  // namespace warpline
