warpline_folder(studies
  HOT "accuracy/(family|record|sizes|traits)|evidence[.]|question|kernel[.]|study[.]|sweep/(axis|grid|runner)|search/(scorer|search|space|gemm)"
      "models/(block|deployed_model|dropout)"
      "serving/(cost_curve|kv_cache|plan_timer|queue|rank|request_trace|simulator|summary|traffic|worker)"
  COLD "models/(pareto|serve|steady)|serving/" models/ training/ compare/ .)
warpline_embed(warpline_studies builtin_accuracy_files accuracy *.csv)
target_link_libraries(warpline_studies PUBLIC warpline_workloads PRIVATE Threads::Threads "$<BUILD_INTERFACE:Boost::headers>")
