#include "core/embed/refusal.h"

#include "core/base/json.h"
#include "core/io/http/retry_after.h"

/* These come with a 400 or a 422, or from llama.cpp and Ollama with a 500. */
static const char *const TOO_LONG[] = {
    "context length",       /* OpenAI, Ollama, vLLM and tutti-embed */
    "input length",         /* OpenAI */
    "tokens per request",   /* OpenAI, of a batch */
    "maximum model length", /* vLLM */
    "too large to process", /* llama.cpp */
    "context size",         /* llama.cpp */
    "must have less than",  /* Text Embeddings Inference */
    "batch size",           /* the same, of a batch */
    "too many inputs",      /* Azure, of a batch */
    "too many tokens",      "max allowed tokens", "is too long",
};

static const value_t *first_if_array(const value_t *value) {
    return value && value->kind == VALUE_ARRAY && value->count ? value->items : value;
}

/* The message is a string under one of these keys, at the top or inside another of them. */
static slice_t message_in(const value_t *value) {
    static const char *const keys[] = {"error", "message", "detail", "msg"};
    value = first_if_array(value);
    slice_t message = value && value->kind == VALUE_TEXT ? value->text : SLICE("");
    for (size_t i = 0; value && !message.size && i < COUNT_OF(keys); i++) {
        message = message_in(value_get(value, keys[i]));
    }
    return message;
}

static bool says_too_long(const char *message) {
    for (size_t i = 0; i < COUNT_OF(TOO_LONG); i++) {
        if (strcasestr(message, TOO_LONG[i])) {
            return true;
        }
    }
    return false;
}

static refusal_kind_t kind_of_429(const char *body, const char *message) {
    /* OpenAI's code, and part of the name of each of Gemini's daily quotas. Their messages do not
     * tell, since Gemini speaks of an exceeded quota for a minute's allowance too. */
    if (strstr(body, "insufficient_quota") || strstr(body, "PerDay")) {
        return REFUSAL_QUOTA;
    }
    /* OpenAI, of a batch that has more tokens than a whole minute allows. */
    return strcasestr(message, "request too large") ? REFUSAL_TOO_LONG : REFUSAL_RATE;
}

static refusal_kind_t kind_of(const http_response_t *response, const char *message) {
    switch (response->status) {
    case 400:
    case 422:
    case 500:
        return says_too_long(message) ? REFUSAL_TOO_LONG : REFUSAL_OTHER;
    case 401:
    case 403:
        return REFUSAL_KEY;
    case 402:
        return REFUSAL_QUOTA;
    case 413:
        return REFUSAL_TOO_LONG;
    case 429:
        return kind_of_429(response->body.data, message);
    case 503:
        return retry_after_ns(response) ? REFUSAL_RATE : REFUSAL_OTHER;
    default:
        return REFUSAL_OTHER;
    }
}

refusal_t refusal_of(const http_response_t *response, arena_t *arena) {
    value_t body;
    bool is_json = !http_succeeded(response) &&
                   json_parse(&body, response->body, arena, &(failure_t){0}) == STATUS_OK;
    slice_t reason = arena_copy(arena, message_in(is_json ? &body : NULL));
    return (refusal_t){kind_of(response, reason.data), reason};
}
