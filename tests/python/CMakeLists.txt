if(NOT TARGET warpline-python)
  return()
endif()

set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python PYTHONDONTWRITEBYTECODE=1
  WARPLINE=$<TARGET_FILE:warpline>)
file(GLOB files CONFIGURE_DEPENDS *_test.py)
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME_WE)
  add_test(NAME python.${name} COMMAND ${PROJECT_BINARY_DIR}/venv/bin/python ${file})
  set_tests_properties(python.${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300 COST 5)
endforeach()
