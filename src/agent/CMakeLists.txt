add_library(agent MODULE
  agent.c altstack.c arena.c blocks.c callers.c capture.c channel.c crash_record.c crashes.c
  events.c exec.c exit.c faults.c gaps.c heap.c identity.c imports.c ledger.c loader.c loads.c
  malloc.c mappings.c masks.c mmap.c new.c next.c peek.c sampler.c services.c signals.c system.c
  tallies.c teams.c threads.c ${CMAKE_SYSTEM_PROCESSOR}.c
  $<TARGET_OBJECTS:agent_unwind>)
assay_injected(agent)
# Or the compiler would turn our own malloc and memset into a call of our own calloc.
set_source_files_properties(malloc.c new.c PROPERTIES COMPILE_OPTIONS -fno-builtin)
# Bound at load time, since the loader's lazy binding needs kilobytes of stack.
target_link_options(agent PRIVATE -Wl,-z,now -Wl,-z,defs -Wl,-z,nodelete -Wl,--as-needed)
target_link_libraries(agent PRIVATE ${CMAKE_DL_LIBS} pthread)
set_target_properties(agent PROPERTIES OUTPUT_NAME assay-agent
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/assay)
