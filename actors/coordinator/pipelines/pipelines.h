/* The steps of each kind of request. */
#pragma once

#include "actors/coordinator/job/job.h"

extern const verb_t search_verb;
extern const verb_t suggest_verb;
extern const verb_t get_verb;
extern const verb_t status_verb;
extern const verb_t overview_verb;
extern const verb_t analyze_verb;
extern const verb_t nodes_verb;
extern const verb_t relay_verb;
