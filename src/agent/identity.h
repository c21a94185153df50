#pragma once

#include <stdbool.h>

/* Writes who this image is into the new segment's header. */
void identity_publish(bool forked);
