#include "tests/faults/writing_node.h"

#include <errno.h>

#include "actors/node/node.h"
#include "core/io/store/lease.h"
#include "proto/api/write.h"

static writing_node_t *current;

static space_t report_space(store_t *store) {
    (void)store;
    return (space_t){current->free_bytes, DISK_BYTES};
}

static void set_reserve(store_t *store, uint64_t bytes) {
    (void)store;
    current->is_over_quota &= bytes || !current->has_reserve;
    current->has_reserve = bytes && (current->has_reserve || !current->is_over_quota);
}

static status_t draft(store_t *store, draft_t *out, failure_t *err) {
    bool merges = current->merge_errno && address_kind(current->speaker) == ACTOR_MAINTENANCE;
    if (current->is_over_quota || merges) {
        errno = merges ? current->merge_errno : EDQUOT;
        return failure_errno(err, "write to %s", store->location);
    }
    return current->plain->draft(store, out, err);
}

static status_t remove_file(store_t *store, const char *name, failure_t *err) {
    const char *failing = current->failing_folder;
    if (failing && slice_starts_with(slice_of(name), slice_of(failing))) {
        errno = EACCES;
        return failure_errno(err, "remove %s", name);
    }
    return current->plain->remove(store, name, err);
}

static status_t open_file(store_t *store, const char *name, int *fd, failure_t *err) {
    current->files_opened++;
    return current->plain->open_file(store, name, fd, err);
}

static void take_alert(writing_node_t *self, const alert_t *alert) {
    size_t kept = 0;
    for (size_t i = 0; i < self->alerts.count; i++) {
        alert_t other = self->alerts.items[i];
        if (!slice_equal(other.task, alert->task) ||
            !slice_equal(other.collection, alert->collection)) {
            self->alerts.items[kept++] = other;
        }
    }
    self->alerts.count = kept;
    if (alert->failure.code) {
        list_push(&self->alerts, *alert);
    }
}

static void post(outbox_t *outbox, message_t *message) {
    writing_node_t *self = (writing_node_t *)outbox;
    message_t copy;
    message->from = self->speaker;
    message_clone(&copy, message, test_arena());
    if (address_kind(copy.to) == ACTOR_CLIENT) {
        assert_false(self->replies[copy.id].answered);
        self->replies[copy.id] = (reply_t){true, copy.answer};
    } else if (copy.type == MESSAGE_alert) {
        assert_int_equal(address_kind(copy.to), ACTOR_REPLICA);
        take_alert(self, &copy.alert);
    } else {
        list_push(&self->mail, copy);
    }
}

writing_node_t *writing_node_start(void) {
    writing_node_t *self = current = arena_array(test_arena(), writing_node_t, 1);
    self->outbox = (outbox_t){.now_ns = SECOND_NS, .send = post};
    self->free_bytes = DISK_BYTES;
    assert_ok(store_open(&self->store, test_folder(), true, &err));
    self->plain = self->store->methods;
    self->methods = *self->plain;
    self->methods.space = report_space;
    self->methods.set_reserve = set_reserve;
    self->methods.draft = draft;
    self->methods.remove = remove_file;
    self->methods.open_file = open_file;
    self->store->methods = &self->methods;
    self->node = node_new(&(role_setup_t){
        .store = self->store, .seed = 1, .lease_ns = DEFAULT_LEASE_NS, .is_server = true});
    self->wake_ns = arena_array(test_arena(), int64_t, self->node->role_count);
    self->replies = arena_array(test_arena(), reply_t, MOST_REQUESTS);
    settle(self);
    return self;
}

void writing_node_stop(writing_node_t *self) {
    node_destroy(&self->node);
    store_destroy(&self->store);
    free(self->mail.items);
    free(self->alerts.items);
}

const reply_t *send_request(writing_node_t *self, message_t request) {
    require(self->requests < MOST_REQUESTS, "too many requests");
    request.to = address_of(0, message_worker(request.type), 0);
    request.id = self->requests++;
    list_push(&self->mail, request);
    return &self->replies[request.id];
}

void send_cancel(writing_node_t *self, const reply_t *reply, actor_kind_t worker) {
    list_push(&self->mail, *MESSAGE(cancel, address_of(0, worker, 0),
                                    (uint64_t)(reply - self->replies), .reason = {0}));
}

static bool may_run(const writing_node_t *self, address_t address) {
    switch (address_kind(address)) {
    case ACTOR_INGESTOR:
    case ACTOR_COMMITTER:
        return true;
    case ACTOR_PREPARER:
        return !self->holds_preparers;
    case ACTOR_MAINTENANCE:
        return !self->holds_maintenance_workers;
    case ACTOR_UPLOAD:
        return address_index(address) == 0 || !self->holds_builders;
    default:
        return false;
    }
}

static bool take_turn(writing_node_t *self, size_t index) {
    role_t *role = self->node->roles[index];
    bool due = self->wake_ns[index] <= self->outbox.now_ns;
    size_t kept = 0;
    self->speaker = role->address;
    for (size_t i = 0; i < self->mail.count; i++) {
        message_t message = self->mail.items[i];
        if (message.to == role->address) {
            role->receive(role, &message, &self->outbox);
            due = true;
        } else {
            self->mail.items[kept++] = message;
        }
    }
    self->mail.count = kept;
    if (due) {
        self->wake_ns[index] = role->advance(role, &self->outbox);
    }
    return due;
}

bool take_turns(writing_node_t *self) {
    bool any = false;
    for (size_t i = 0; i < self->node->role_count; i++) {
        any |= may_run(self, self->node->roles[i]->address) && take_turn(self, i);
    }
    return any;
}

void settle(writing_node_t *self) {
    for (int turns = 0; take_turns(self); turns++) {
        require(turns < 10000, "the roles never rest");
    }
}

void pass_seconds(writing_node_t *self, int64_t seconds) {
    self->outbox.now_ns += seconds * SECOND_NS;
    settle(self);
}

message_t write_of(const char *json) {
    message_t request = {.type = MESSAGE_write};
    value_t body = test_json("%s", json);
    assert_ok(change_parse(&request.write, SLICE("books"), &body, test_arena(), &err));
    request.write.concurrent = true;
    return request;
}

message_t question_of(message_type_t type, value_t body) {
    return (message_t){.type = type, .question = {.collection = SLICE("books"), .body = body}};
}

const answer_t *ask(writing_node_t *self, message_t request) {
    const reply_t *reply = send_request(self, request);
    settle(self);
    require(reply->answered, "a request of type %#x has no answer", request.type);
    return &reply->answer;
}

const value_t *ask_ok(writing_node_t *self, message_t request) {
    const answer_t *answer = ask(self, request);
    require(!answer->failure.code, "%s", answer->failure.message);
    return &answer->body;
}

void assert_refused(const answer_t *answer, status_t code, const char *words) {
    require(answer->failure.code == code && strstr(answer->failure.message, words),
            "expected %s with \"%s\", got %s: %s", status_name(code), words,
            status_name(answer->failure.code), answer->failure.message);
}

message_t token_change(const char *id, bool revokes) {
    const char *json = revokes ? arena_printf(test_arena(), "{'delete':['%s']}", id).data
                               : arena_printf(test_arena(), "{'upsert':[{'id':'%s'}]}", id).data;
    message_t request = write_of(json);
    request.write.collection = SLICE(COLLECTION_TOKENS);
    request.write.internal = true;
    return request;
}

const alert_t *find_alert(const writing_node_t *self, const char *task) {
    for (size_t i = 0; i < self->alerts.count; i++) {
        if (slice_is(self->alerts.items[i].task, task)) {
            return &self->alerts.items[i];
        }
    }
    return NULL;
}

size_t count_stored(const writing_node_t *self, const char *folder) {
    listing_t listing;
    assert_ok(store_list(self->store, folder, &listing, test_arena(), &err));
    return listing.count;
}
