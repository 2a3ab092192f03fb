// Public API: documents, and tables as cells with text. Link detr::detr.
#pragma once

#include "tables/extraction.h"
#include "tables/table_files.h"
