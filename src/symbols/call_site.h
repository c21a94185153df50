/* What a caller's DWARF says that it passed. */
#pragma once

#include "symbols/call_frame.h"

/* The entry for the call that `frame`, an outer one, is making. */
gboolean call_site_find(const CallFrame *frame, Dwarf_Die *site);

/* Whether the site names `callee`'s own function, and not one that went on to it by a jump. */
gboolean call_site_names(Dwarf_Die *site, const CallFrame *callee);

/* The expression for the address to which an indirect call went. */
gboolean call_site_target(Dwarf_Die *site, Dwarf_Attribute *target);

/* FALSE only if no chain of tail calls can lead from the frame's function back to it. */
gboolean call_site_may_be_stale(const CallFrame *callee);

/* The expression for what was passed in a register, or for a parameter that was optimised away. */
gboolean call_site_register_value(DieReader *reader, Dwarf_Die *site, guint64 number,
                                  Dwarf_Attribute *value);
gboolean call_site_parameter_value(DieReader *reader, Dwarf_Die *site, Dwarf_Die *parameter,
                                   Dwarf_Attribute *value);
