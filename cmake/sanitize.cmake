# Builds gslot_core, and all that links it, with AddressSanitizer and UBSan. The memory cap and the
# stand-in driver stay plain, since they are loaded into programs that have no sanitizer.

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer -g)
target_compile_options(gslot_core PUBLIC ${sanitizers})
target_link_options(gslot_core PUBLIC ${sanitizers})
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # As shared libraries, one refuses to follow an LD_PRELOAD and the other ignores log_path.
  target_link_options(gslot_core PUBLIC -static-libasan -static-libubsan)
endif()

# Nobody reads the stderr or exit status of a daemon or supervisor, so reports go to files, which
# the last test looks for. The path is compiled in, to hold in any environment.
set(SANITIZER_REPORTS ${CMAKE_BINARY_DIR}/sanitizer-reports)
configure_file(cmake/sanitizer_defaults.c.in generated/sanitizer_defaults.c @ONLY)
target_sources(gslot_core INTERFACE ${CMAKE_BINARY_DIR}/generated/sanitizer_defaults.c)
