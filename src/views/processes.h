#pragma once

#include "views/views.h"

void print_processes(const ViewRequest *request, const json_t *document, Page *page);
