# The header-only SDK: all that a plugin needs.
add_library(runbench_sdk INTERFACE)
add_library(runbench::plugin ALIAS runbench_sdk)
target_include_directories(runbench_sdk INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(runbench_sdk INTERFACE cxx_std_20)

# Private. The bundled plugins and programs link it statically.
file(GLOB format_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} src/formats/*.cpp)
add_library(runbench_formats STATIC ${format_sources})
target_include_directories(runbench_formats PUBLIC src)
target_link_libraries(runbench_formats
  PUBLIC runbench::plugin fmt::fmt Iconv::Iconv
  PRIVATE PkgConfig::yaml-cpp PkgConfig::RapidJSON)
# So that a plugin takes only what it calls, and needs yaml-cpp only if it reads YAML.
set_source_files_properties(src/formats/yaml.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# Objects, so that the unit tests can reach what the shared library hides.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} src/*.cpp)
list(REMOVE_ITEM sources ${format_sources})
add_library(runbench_objects OBJECT ${sources})
target_link_libraries(runbench_objects
  PUBLIC runbench_formats Threads::Threads ${CMAKE_DL_LIBS}
  PRIVATE Boost::headers PkgConfig::libarchive PkgConfig::re2 PkgConfig::sqlite3 PkgConfig::zlib)
target_compile_definitions(runbench_objects PRIVATE RUNBENCH_VERSION="${PROJECT_VERSION}")
runbench_unity_by_folder(runbench_objects)
file(GLOB_RECURSE assets CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} src/*.css src/*.js
  src/*.py src/*.sh)
foreach(asset IN LISTS assets)
  runbench_embed_text(runbench_objects ${asset})
endforeach()

add_library(runbench_core SHARED)
target_link_libraries(runbench_core PUBLIC runbench::plugin PRIVATE runbench_objects)
# The API's structs grow, so each minor release has a binary interface of its own.
set_target_properties(runbench_core PROPERTIES
  OUTPUT_NAME runbench
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(runbench_core PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

# The library with all that it loads and starts, so that linking it is enough to have those built.
# They cannot be the library's own dependencies, since one of them links it.
add_library(runbench_runtime INTERFACE)
add_library(runbench::core ALIAS runbench_runtime)
target_link_libraries(runbench_runtime INTERFACE runbench_core)
add_dependencies(runbench_runtime runbench_plugins)
