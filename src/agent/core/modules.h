/*
 * Which module is at an address, found without the loader's lock. Modules that came with the
 * program stay for good. Any other is discovered when a stack first meets it, is read only through
 * the kernel, and is checked at each use, so that an unloading can neither crash nor mislead us.
 */
#pragma once

#include "agent/core/agent.h"

#include <link.h>

#define PEEK_BLOCK 1024

/* A Memory over this process that never faults. */
typedef struct {
    Memory memory;
    uintptr_t safe_start, safe_end;
    uint8_t block[PEEK_BLOCK];
} SafeMemory;

/* The caller vouches for the safe range, which may be empty. The kernel reads all else. */
Memory *safe_memory_reset(SafeMemory *safe, uintptr_t safe_start, uintptr_t safe_end);

/* Lists the modules that came with the program. Not safe in a signal handler. */
void modules_start(void);

/* Offers their files to the collector. */
void modules_offer_initial(void);

const char *modules_executable(void);

/* The id of the module that came with the program and holds this code; else 0. */
uint16_t modules_initial_id(uintptr_t pc);

uint16_t modules_agent_id(void);

/* Whether calls to this result of dlsym reach the agent. Not safe in a signal handler. */
bool modules_is_ours(void *function);

/*
 * Lists a module that was loaded later. That spares a sample the search for it, and completes a
 * relative path before the program changes its folder. Call it within dl_iterate_phdr.
 */
void modules_meet(const struct dl_phdr_info *info);

/* `module` will read through `safe`. A search finds modules that have not yet been met. */
bool modules_find(uintptr_t pc, bool may_search, SafeMemory *safe, UnwindModule *module);

/* Describes a module in this image's segment, unless that is done. False if there is no room. */
bool modules_publish(uint16_t id);

/*
 * Whether this result of dlsym is a PLT stub, which an executable that is not PIE stands in for a
 * function whose address it takes. Not safe in a signal handler.
 */
bool modules_is_stub(void *function);

/* Before a dlclose: a constructor before ours may have loaded what we took for permanent. */
void modules_doubt(uintptr_t bias);
/* After it: only now can we tell that a module without a build ID is gone. */
void modules_notice_unloading(void);
