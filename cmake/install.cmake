# What `cmake --install` does. Nothing installed names the prefix, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(private_directory ${CMAKE_INSTALL_LIBDIR}/runbench)
set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/runbench)

# The programs, the library and what it loads.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# One RPATH serves the build tree too. CMake would otherwise pad that one with empty entries, which
# mean the working directory.
set_target_properties(runbench_cli PROPERTIES
  INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/../lib"
  BUILD_WITH_INSTALL_RPATH ON)

set_target_properties(runbench_cli PROPERTIES EXPORT_NAME cli)
set_target_properties(runbench_core PROPERTIES EXPORT_NAME core)
set_target_properties(runbench_sdk PROPERTIES EXPORT_NAME plugin)
if(SKBUILD)
  set(links NAMELINK_SKIP) # A wheel cannot hold a link, and would hold the library twice.
endif()
install(TARGETS runbench_cli runbench_core runbench_sdk EXPORT runbench
  LIBRARY ${links}
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS runbench_demo_trainer)
install(TARGETS runbench_supervisor runbench_copy_on_write DESTINATION ${private_directory})
if(TARGET runbench_node)
  install(TARGETS runbench_node DESTINATION ${private_directory})
endif()
get_target_property(plugins runbench_plugins MANUALLY_ADDED_DEPENDENCIES)
install(TARGETS ${plugins} DESTINATION ${private_directory}/plugins)
install(DIRECTORY core/include/runbench TYPE INCLUDE)

# find_package(runbench). The build tree has the same files, so it serves as a prefix too.
set(built_config ${PROJECT_BINARY_DIR}/lib/cmake/runbench)
write_basic_package_version_file(${built_config}/runbench-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
foreach(file IN ITEMS runbench-config.cmake runbench_add_plugin.cmake plugin_exports.map)
  configure_file(cmake/${file} ${built_config}/${file} COPYONLY)
endforeach()
export(EXPORT runbench NAMESPACE runbench:: FILE ${built_config}/runbench-targets.cmake)
install(EXPORT runbench NAMESPACE runbench:: FILE runbench-targets.cmake
  DESTINATION ${config_directory})
install(DIRECTORY ${built_config}/ DESTINATION ${config_directory}
  PATTERN runbench-targets*.cmake EXCLUDE)

# The manual. Its suites look for the demo trainer in the build tree; the installed ones must not.
install(FILES README.md TYPE DOC)
install(DIRECTORY docs schemas TYPE DOC REGEX "/docs/examples/[^/]*\\.yaml$" EXCLUDE)
file(RELATIVE_PATH examples_to_bin ${CMAKE_INSTALL_FULL_DOCDIR}/docs/examples
  ${CMAKE_INSTALL_FULL_BINDIR})
file(GLOB suites CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} docs/examples/*.yaml)
foreach(suite IN LISTS suites)
  file(READ ${suite} text)
  string(REPLACE ../../build/bin ${examples_to_bin} text "${text}")
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/share/${suite} CONTENT "@text@" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${suite})
  install(FILES ${PROJECT_BINARY_DIR}/share/${suite}
    DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs/examples)
endforeach()

install(FILES apps/help/completion.bash RENAME runbench
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)

# The man page comes from the program's --help, so the program must be able to run here.
if(NOT CMAKE_CROSSCOMPILING)
  set(man_page ${PROJECT_BINARY_DIR}/share/man/man1/runbench.1)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/man/man1)
  add_custom_command(OUTPUT ${man_page}
    COMMAND ${PROJECT_SOURCE_DIR}/apps/help/man_page.sh $<TARGET_FILE:runbench_cli> ${man_page}
    DEPENDS runbench_cli ${plugins} apps/help/man_page.sh apps/help/man_page.awk
    VERBATIM)
  add_custom_target(runbench_man_page ALL DEPENDS ${man_page})
  add_dependencies(runbench_programs runbench_man_page)
  install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

if(RUNBENCH_PORTABLE)
  find_package(Python REQUIRED)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND \"${Python_EXECUTABLE}\"
    \"${CMAKE_CURRENT_LIST_DIR}/bundle_libraries.py\" \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")")
endif()
