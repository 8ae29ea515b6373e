/* s3://BUCKET: Amazon S3, and the servers that speak its protocol. */
#pragma once

#include "core/io/store/bucket/bucket.h"

bucket_opener_t s3_open;
