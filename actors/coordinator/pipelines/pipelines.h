/* The steps of each kind of request. */
#pragma once

#include "actors/coordinator/job/job.h"

extern const pipeline_t search_pipeline;
extern const pipeline_t suggest_pipeline;
extern const pipeline_t get_pipeline;
extern const pipeline_t status_pipeline;
extern const pipeline_t overview_pipeline;
extern const pipeline_t analyze_pipeline;
extern const pipeline_t nodes_pipeline;
extern const pipeline_t relay_pipeline;
