/* What the exact counts of a standing job tell of messages that are not among its operations. */
#pragma once

#include "analysis/hangs/stances.h"

typedef GHashTable MessageCounts;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MessageCounts, g_hash_table_unref)

/* They tell nothing where they are not of the same moment as the states. */
MessageCounts *message_counts(const Profile *profile, const World *world);

/* No more than the receives that name that sender, less its messages. */
gint64 receives_unmet(MessageCounts *counts, guint32 receiver, guint32 sender);
/* No more than the sender's messages, less the receives that may have taken one. */
gint64 messages_unclaimed(MessageCounts *counts, guint32 receiver, guint32 sender);
