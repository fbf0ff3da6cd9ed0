# Finds the libraries, and names all that are missing in one message. No public header needs one.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  list(APPEND missing "GCC 12 or later (this is ${CMAKE_CXX_COMPILER_VERSION})")
  list(APPEND debian_packages g++)
endif()

macro(runbench_require name is_found debian_package)
  if(NOT ${is_found})
    list(APPEND missing "${name}")
    list(APPEND debian_packages ${debian_package})
  endif()
endmacro()

macro(runbench_require_module name debian_package)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${name})
  endif()
  runbench_require(${name} ${name}_FOUND ${debian_package})
endmacro()

find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)
find_package(Boost 1.81 QUIET CONFIG COMPONENTS program_options)
runbench_require("Boost 1.81 with Program_options" Boost_FOUND libboost-program-options1.81-dev)
find_package(fmt QUIET)
runbench_require(fmt fmt_FOUND libfmt-dev)
find_package(PkgConfig QUIET)
runbench_require(pkg-config PKG_CONFIG_FOUND pkgconf)
runbench_require_module(libarchive libarchive-dev)
runbench_require_module(re2 libre2-dev)
runbench_require_module(sqlite3 libsqlite3-dev)
runbench_require_module(yaml-cpp libyaml-cpp-dev)
runbench_require_module(zlib zlib1g-dev)
runbench_require_module(RapidJSON rapidjson-dev)

if(missing)
  list(JOIN missing ", " missing)
  list(JOIN debian_packages " " debian_packages)
  message(FATAL_ERROR "runbench needs what this machine lacks: ${missing}.\n"
    " On Debian or Ubuntu, run: apt-get install ${debian_packages}\n"
    " Elsewhere or without root, create and activate the conda environment in environment.yml.")
endif()

if(RUNBENCH_PORTABLE)
  # The static library brings only the filters that runbench calls. The shared one would also bring
  # OpenSSL, libxml2 and ICU.
  set_target_properties(PkgConfig::libarchive PROPERTIES
    INTERFACE_LINK_LIBRARIES "-l:libarchive.a;bz2;lzma;zstd;Iconv::Iconv")
  add_link_options(LINKER:--as-needed LINKER:--gc-sections)
endif()
