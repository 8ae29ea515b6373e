/* The steps that answer each kind of request: one pipeline for each READ of proto/operations.h, and
 * one that relays all other requests to their workers. */
#pragma once

#include "actors/coordinator/job/job.h"

#define DECLARE_PIPELINE(name, ...) extern const pipeline_t name##_pipeline;
OPERATIONS(DECLARE_PIPELINE, SKIP_OPERATION, SKIP_OPERATION)
extern const pipeline_t relay_pipeline;
