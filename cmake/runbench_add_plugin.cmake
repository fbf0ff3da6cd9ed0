# runbench_add_plugin(<name> <source>...)
#
# Builds <name>.so as the target runbench_plugin_<name>. It never links the core, and exports its
# entry symbol alone, so that nothing in it can clash with the host or with another plugin.
function(runbench_add_plugin name)
  set(target runbench_plugin_${name})
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/plugin_exports.map)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE runbench::plugin)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(${target} PROPERTIES
    PREFIX ""
    OUTPUT_NAME ${name}
    CXX_VISIBILITY_PRESET hidden
    LINK_DEPENDS ${exports})
endfunction()
