/* Azure Blob Storage, for az:// locations. docs/cloud-credentials.md gives its settings. */
#pragma once

#include "core/io/store/bucket/bucket.h"

bucket_opener_t azure_open;
