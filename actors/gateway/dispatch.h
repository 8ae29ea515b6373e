/* From a request's head to its route's handler. */
#pragma once

#include "actors/gateway/exchange.h"

/* The first step of every exchange. */
handler_fn dispatch_request;
