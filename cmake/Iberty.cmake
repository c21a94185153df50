# The target Iberty::iberty. Its header must be of the same release as the library, so it is looked
# for only beside that. conda-forge has none, and there one is made.
find_library(IBERTY_LIBRARY iberty HINTS ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
get_filename_component(folder ${IBERTY_LIBRARY} REALPATH)
get_filename_component(folder ${folder} DIRECTORY)
find_path(IBERTY_INCLUDE_DIR libiberty/demangle.h NO_DEFAULT_PATH
          PATHS ${folder}/../include ${folder}/../../include)

if(NOT IBERTY_INCLUDE_DIR)
  try_run(status compiled ${PROJECT_BINARY_DIR}/iberty ${CMAKE_CURRENT_LIST_DIR}/demangle_header.c
          LINK_LIBRARIES ${IBERTY_LIBRARY} RUN_OUTPUT_VARIABLE header)
  if(NOT compiled OR NOT status EQUAL 0)
    message(FATAL_ERROR "${IBERTY_LIBRARY} has no libiberty/demangle.h, and is too old to do "
                        "without; set IBERTY_LIBRARY to one from GCC 10 or binutils 2.34, or newer")
  endif()
  set(IBERTY_INCLUDE_DIR ${PROJECT_BINARY_DIR}/iberty)
  file(GENERATE OUTPUT ${IBERTY_INCLUDE_DIR}/libiberty/demangle.h CONTENT "${header}")
endif()

add_library(Iberty::iberty STATIC IMPORTED)
set_target_properties(Iberty::iberty PROPERTIES IMPORTED_LOCATION ${IBERTY_LIBRARY}
                      INTERFACE_INCLUDE_DIRECTORIES ${IBERTY_INCLUDE_DIR})
