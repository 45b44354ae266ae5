warpline_library(validation
  calibration.cpp evidence.cpp least_squares.cpp measurements.cpp scoring.cpp)
warpline_embed(warpline_validation builtin_accuracy_files . accuracy.csv)
target_link_libraries(warpline_validation PUBLIC warpline::workloads PRIVATE Eigen3::Eigen)
