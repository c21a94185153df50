#pragma once

#include "views/views.h"

void print_summary(const ViewRequest *request, const json_t *document, Page *page);
