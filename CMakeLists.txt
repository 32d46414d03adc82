cmake_minimum_required(VERSION 3.16)
project(gslot VERSION 0.1.0 LANGUAGES C)

option(GSLOT_TESTS "Build the tests and the stand-in driver" ON)
option(GSLOT_WERROR "Treat warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_DEBUG "-O0 -g")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-std=gnu17 -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes
  -Wmissing-prototypes -Wvla -Wundef -Wno-missing-field-initializers -Wno-format-nonliteral
  $<$<BOOL:${GSLOT_WERROR}>:-Werror>)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)

# Archives first: each shared library adds to the start-up of every command.
find_library(SQLITE NAMES libsqlite3.a sqlite3)
find_library(JANSSON NAMES libjansson.a jansson)
find_library(NCURSES NAMES libncursesw.a ncursesw)
find_library(TINFO NAMES libtinfo.a tinfow tinfo)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.c)
list(FILTER sources EXCLUDE REGEX "/src/(cap|cli)/[^/]*$")
add_library(gslot_core STATIC ${sources})
target_include_directories(gslot_core PUBLIC src)
target_compile_definitions(gslot_core PUBLIC GSLOT_VERSION="${PROJECT_VERSION}")
target_link_libraries(gslot_core PUBLIC ${SQLITE} ${JANSSON} ${NCURSES} ${TINFO} pthread dl m)

# Each src/cli/cmd_NAME.c defines the table entry cmd_NAME.
file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
set(commands "")
foreach(source ${cli_sources})
  if(source MATCHES "/(cmd_[a-z_]+)\\.c$")
    string(APPEND commands "COMMAND(${CMAKE_MATCH_1})\n")
  endif()
endforeach()
file(GENERATE OUTPUT generated/commands.inc CONTENT "${commands}")

add_executable(gslot ${cli_sources})
target_include_directories(gslot PRIVATE ${CMAKE_BINARY_DIR}/generated)
target_link_libraries(gslot PRIVATE gslot_core)
install(TARGETS gslot DESTINATION bin)

if(EXISTS ${CMAKE_SOURCE_DIR}/src/cap/CMakeLists.txt)
  add_subdirectory(src/cap)
endif()

if(GSLOT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
