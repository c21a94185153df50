/* The code of another process, read from its files, for unwinding that process from outside. */
#pragma once

#include "collect/journal.h"
#include "unwind/unwind.h"

typedef struct CodeMap CodeMap;

/* Borrows `journal`. */
CodeMap *code_map_new(pid_t pid, Journal *journal);
void code_map_free(CodeMap *map);

/* Reads the mappings again. If the process is gone, the last ones stay. */
void code_map_refresh(CodeMap *map);

/* Unwinds, and returns the journal's id for the stack. */
guint32 code_map_unwind(CodeMap *map, Registers *registers, Memory *stack, guint64 initial_sp);

/* Whether this is an ELF executable that runs without the dynamic loader. */
gboolean executable_is_static(const char *path);
