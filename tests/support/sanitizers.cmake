# What the presets `address` and `thread` need besides their flags. It must come after all targets.
add_library(runbench_sanitizer_options OBJECT support/sanitizer_options.cpp)
target_compile_definitions(runbench_sanitizer_options
  PRIVATE RUNBENCH_REPORTS="${PROJECT_BINARY_DIR}/reports")

function(runbench_link_sanitizer_options directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE)
      target_sources(${target} PRIVATE $<TARGET_OBJECTS:runbench_sanitizer_options>)
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    runbench_link_sanitizer_options(${child})
  endforeach()
endfunction()

if(RUNBENCH_SANITIZER)
  # Its functions are called before the sanitizers have started.
  target_compile_options(runbench_sanitizer_options PRIVATE -fno-sanitize=all)
  runbench_link_sanitizer_options(${PROJECT_SOURCE_DIR})
  target_compile_options(runbench_formats
    PRIVATE -fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/sanitizer_exceptions.txt)
  # Its memory budget is RLIMIT_DATA, which a sanitizer's shadow memory exceeds from the start.
  target_compile_options(runbench_demo_trainer PRIVATE -fno-sanitize=all)
  target_link_options(runbench_demo_trainer PRIVATE -fno-sanitize=all)
endif()
