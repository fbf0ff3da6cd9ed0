file(GLOB cli_sources CONFIGURE_DEPENDS runbench/*.cpp)
add_executable(runbench_cli ${cli_sources})
add_executable(runbench::cli ALIAS runbench_cli)
target_link_libraries(runbench_cli
  PRIVATE runbench_core runbench_formats Boost::program_options Threads::Threads)
set_target_properties(runbench_cli PROPERTIES OUTPUT_NAME runbench)
target_compile_definitions(runbench_cli PRIVATE RUNBENCH_VERSION="${PROJECT_VERSION}")
foreach(file IN ITEMS CMakeLists.txt README.md plugin.cpp sample.log)
  runbench_embed_text(runbench_cli plugin/${file} FROM ${PROJECT_SOURCE_DIR}/docs/examples)
  runbench_embed_text(runbench_cli parser/${file} FROM ${PROJECT_SOURCE_DIR}/docs/examples)
endforeach()

file(GLOB supervisor_sources CONFIGURE_DEPENDS supervisor/*.cpp)
add_executable(runbench_supervisor ${supervisor_sources})
target_include_directories(runbench_supervisor PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
target_link_libraries(runbench_supervisor PRIVATE runbench::plugin Threads::Threads)
set_target_properties(runbench_supervisor PROPERTIES
  OUTPUT_NAME runbench-supervisor
  RUNTIME_OUTPUT_DIRECTORY ${RUNBENCH_PRIVATE_DIRECTORY})

# The supervisor runs with the job's environment. Static, it starts fast and is immune to the job's
# LD_PRELOAD and LD_LIBRARY_PATH. Sanitizers, and systems with no static libc, cannot do that.
include(CheckLinkerFlag)
check_linker_flag(CXX -static RUNBENCH_CAN_LINK_STATICALLY)
if(RUNBENCH_CAN_LINK_STATICALLY AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_link_options(runbench_supervisor PRIVATE -static)
endif()

# Jobs preload this library. It needs only libc, so that a job still finds its own libstdc++.
add_library(runbench_copy_on_write MODULE
  copy_on_write/confinement.cpp copy_on_write/containers.cpp copy_on_write/hooks.cpp
  copy_on_write/links.cpp copy_on_write/other_hosts.cpp copy_on_write/programs.cpp)
target_include_directories(runbench_copy_on_write PRIVATE ${PROJECT_SOURCE_DIR}/core/src)
# musl has no fortified functions, and its programs would not start with a library that needs them.
target_compile_options(runbench_copy_on_write PRIVATE
  -O2 -fno-exceptions -fno-sanitize=all -Wp,-U_FORTIFY_SOURCE)
# Binding a function on its first call would save all vector registers on a small thread's stack.
target_link_options(runbench_copy_on_write PRIVATE
  -nodefaultlibs -fno-sanitize=all LINKER:-z,defs LINKER:-z,now)
target_link_libraries(runbench_copy_on_write PRIVATE -Wl,--no-as-needed -l:libdl.so.2 c)
set_target_properties(runbench_copy_on_write PROPERTIES
  OUTPUT_NAME runbench-copy-on-write
  LIBRARY_OUTPUT_DIRECTORY ${RUNBENCH_PRIVATE_DIRECTORY})

add_executable(runbench_demo_trainer demo_trainer/main.cpp demo_trainer/network.cpp)
target_link_libraries(runbench_demo_trainer PRIVATE Boost::program_options Threads::Threads)
target_compile_options(runbench_demo_trainer PRIVATE -O3)
set_target_properties(runbench_demo_trainer PROPERTIES OUTPUT_NAME runbench-demo-trainer)

# What a Slurm job runs.
file(GLOB node_sources CONFIGURE_DEPENDS node/*.cpp)
if(node_sources)
  add_executable(runbench_node ${node_sources} runbench/interruption.cpp)
  target_include_directories(runbench_node PRIVATE runbench)
  target_link_libraries(runbench_node PRIVATE runbench_core runbench_formats Threads::Threads)
  set_target_properties(runbench_node PROPERTIES
    OUTPUT_NAME runbench-node
    RUNTIME_OUTPUT_DIRECTORY ${RUNBENCH_PRIVATE_DIRECTORY}
    INSTALL_RPATH $ORIGIN/..
    BUILD_WITH_INSTALL_RPATH ON)
  add_dependencies(runbench_runtime runbench_node)
endif()

add_dependencies(runbench_core runbench_supervisor runbench_copy_on_write)

# All that a user runs.
add_custom_target(runbench_programs)
add_dependencies(runbench_programs runbench_cli runbench_demo_trainer runbench_runtime)
