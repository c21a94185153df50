# Every folder here is in all three builds, but for the two extensions and the hooks that the
# checker replaces.
assay_sources(common . *)
list(FILTER common EXCLUDE REGEX "/(calls|check)/[^/]*$|/heap/(malloc|new)\\.c$")
assay_sources(calls calls)
assay_sources(check check)
set(allocator heap/malloc.c heap/new.c)

add_library(agent_core OBJECT ${common})
assay_injected(agent_core)

# The command's copy.
assay_part(admission SOURCES exec/admission.c exec/executable.c)
target_compile_definitions(admission PRIVATE system_call=syscall)

# assay_agent(NAME FOLDER source...): one of the builds of libassay-agent.so.
function(assay_agent name folder)
  add_library(${name} MODULE ${ARGN} $<TARGET_OBJECTS:agent_core> $<TARGET_OBJECTS:agent_unwind>)
  assay_injected(${name})
  # Bound at load time, since the loader's lazy binding needs kilobytes of stack.
  target_link_options(${name} PRIVATE -Wl,-z,now -Wl,-z,defs -Wl,-z,nodelete -Wl,--as-needed)
  set_target_properties(${name} PROPERTIES OUTPUT_NAME assay-agent
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  target_link_options(${name} PRIVATE -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/prelude.map)
  install(TARGETS ${name} LIBRARY DESTINATION ${folder})
endfunction()

assay_agent(agent lib/assay ${allocator})
assay_agent(counter lib/assay/calls ${allocator} ${calls})
assay_agent(checker lib/assay/check ${check})
add_dependencies(agent checker counter)
# Each block passes through five of these files. Clang would need a plugin for the linker.
if(CMAKE_C_COMPILER_ID STREQUAL "GNU")
  set_target_properties(checker PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
  # So does each call of MPI through the portable files of mpi/.
  file(GLOB mpi mpi/*.c)
  list(FILTER mpi EXCLUDE REGEX "${CMAKE_SYSTEM_PROCESSOR}\\.c$")
  set_source_files_properties(${mpi} PROPERTIES COMPILE_OPTIONS -flto)
  foreach(build agent counter checker)
    target_link_options(${build} PRIVATE -flto-partition=one)
  endforeach()
endif()
# Or the compiler would turn our own malloc and memset into a call of our own calloc.
set_source_files_properties(${allocator} check/malloc.c check/new.c PROPERTIES
                            COMPILE_OPTIONS -fno-builtin)
set_source_files_properties(prelude_call.c PROPERTIES COMPILE_OPTIONS -fplt)
