#include "agent/check/interior.h"

#include "agent/system.h"

#define WORD sizeof(uintptr_t)

static bool is_vtable(uintptr_t address, const Maps *maps)
{
    /* The first slots of an abstract class's are empty. */
    uintptr_t slots[3];
    if (address % WORD || !ranges_find(&maps->files, address) ||
        !system_peek(address, slots, sizeof slots))
        return false;
    return ranges_find(&maps->code, slots[0] ? slots[0] : slots[2]);
}

bool interior_pointer_is_owner(uintptr_t pointer, Range block, const Maps *maps)
{
    const uintptr_t *words = (const uintptr_t *)block.start;
    size_t offset = pointer - block.start, rest = block.end - pointer;
    if (offset % WORD)
        return false;
    /* Behind the count of new[], or behind a length. */
    if (offset == WORD && words[0] && rest % words[0] == 0)
        return true;
    /* The text of a std::string in the old ABI, behind its length, capacity and count of owners. */
    if (offset == 3 * WORD && words[1] + 1 == rest && words[0] <= words[1])
        return true;
    /* A base class that is not the first. */
    return rest >= WORD && ranges_find(&maps->files, words[0]) &&
           is_vtable(words[offset / WORD], maps) && is_vtable(words[0], maps);
}
