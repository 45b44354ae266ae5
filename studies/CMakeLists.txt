warpline_folder(studies)
warpline_embed(warpline_studies builtin_accuracy_files . accuracy.csv)
target_link_libraries(warpline_studies PUBLIC warpline::workloads PRIVATE Threads::Threads)
