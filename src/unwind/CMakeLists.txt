set(sources cfi.c cursor.c eh_frame.c expression.c jit.c module_layout.c unwind.c
            ${CMAKE_SYSTEM_PROCESSOR}.c)
assay_part(unwind SOURCES ${sources} frame_pointer.c)

# The agent's copy, which is never sanitized.
add_library(agent_unwind OBJECT ${sources})
assay_injected(agent_unwind)
