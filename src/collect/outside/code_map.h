/* The code of another process, read from its files, for unwinding that process from outside. */
#pragma once

#include "collect/journal/journal.h"
#include "collect/outside/remaps.h"
#include "unwind/unwind.h"

#include <libelf.h>
#include <sys/stat.h>

typedef struct CodeMap CodeMap;

/* Borrows `journal`. It is empty at first. `link_map` is the loader's list, or 0 if not known. */
CodeMap *code_map_new(pid_t pid, Journal *journal, guint64 initial_sp, guint64 link_map);
void code_map_free(CodeMap *map);

/* Reads the mappings and opens their files. FALSE if the process is gone: the last ones stay. */
gboolean code_map_refresh(CodeMap *map);

/* Unwinds a copy of a stack, with the last refresh's mappings, less the Remaps in `doubts`. */
void code_map_unwind(CodeMap *map, Registers *registers, Memory *stack, const GArray *doubts);

/* Unwinds a thread that stands still. It finds the mappings that it needs, and opens only those. */
void code_map_unwind_live(CodeMap *map, pid_t tid, Registers *registers);

/* The journal's id for the stack that was unwound last, hung under `root`, without the agent. */
guint32 code_map_store(CodeMap *map, guint32 root);

/* The path of the file whose code a live thread has at `address`, or NULL. The map owns it. */
const char *code_map_file_at(CodeMap *map, pid_t tid, uintptr_t address);

/* Whether this is an ELF executable that runs without the dynamic loader. */
gboolean executable_is_static(const char *path);

/*
 * Maps a binary once, however many processes run it. For one thread only. NULL if it cannot be
 * read, or would take us near `ulimit -v`. Takes over `fd`, which may be -1.
 */
Elf *mapped_files_open(int fd, struct stat *status);

/* Also takes NULL, and ends an Elf that came from elsewhere. */
void mapped_files_release(Elf *elf);
