find_package(PkgConfig REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0>=2.66)
pkg_check_modules(DW REQUIRED IMPORTED_TARGET libdw libelf)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(PROTOBUF_C REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(SECCOMP REQUIRED IMPORTED_TARGET libseccomp>=2.5)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
pkg_check_modules(LZMA REQUIRED IMPORTED_TARGET liblzma)
# Only its header: the library is loaded when a user has set up a server.
find_path(DEBUGINFOD_INCLUDE_DIR elfutils/debuginfod.h HINTS ${DW_INCLUDE_DIRS} REQUIRED)
include(${CMAKE_CURRENT_LIST_DIR}/Iberty.cmake)
# Newer releases of protobuf-c have only the plugin for protoc.
find_program(PROTOC_C NAMES protoc-c protoc NAMES_PER_DIR REQUIRED)
# Only its header: the library is loaded when instructions are to be shown.
pkg_check_modules(CAPSTONE REQUIRED capstone)
