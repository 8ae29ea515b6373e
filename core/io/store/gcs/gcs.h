/* Google Cloud Storage, for gs:// locations. docs/cloud-credentials.md gives its settings. */
#pragma once

#include "core/io/store/bucket/bucket.h"

bucket_opener_t gcs_open;
