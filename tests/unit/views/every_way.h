#pragma once

#include "profile/query.h"

/* Prints every view and export that the input supports, and checks that the views are clean text.
 */
void show_in_every_way(Query *query);
