/* Each actor has an inbox in order of arrival. The one with the earliest thing to do takes a turn,
 * as the shell would give it: the messages that have arrived, then one call of `advance`. A turn
 * takes time, so a scan's slices interleave with the cutoffs that they cause. */
#include "tests/sim/simulator.h"

#include <inttypes.h>

#include "actors/runtime/send_queue.h"

/* How soon the transport reports a loss. */
enum { NOTICE_MICROSECONDS = 200000 };

/* Far more turns than any test needs: past this, the roles are spinning. */
enum { MOST_TURNS = 10000000 };

typedef struct {
    int64_t arrival_ns;
    bool ordered;
    address_t from;
    buffer_t bytes;
} packet_t;

typedef struct {
    outbox_t outbox;
    sim_t *sim;
    role_t *role;
    send_queue_t unsent;
    LIST(packet_t) inbox; /* the next to arrive is last */
    int64_t wake_ns;
    int64_t busy_until_ns;
} actor_t;

typedef struct {
    uint64_t id;
    buffer_t bytes;
} reply_t;

typedef struct {
    node_t *node; /* NULL while it is not running */
    actor_t *actors;
    size_t actor_count;
    bool frozen;
    double bounce_chance;
    wire_t wires[SIM_NODES];      /* to each other node */
    int64_t notice_ns[SIM_NODES]; /* when the last `link_failure` about each arrives */
} machine_t;

struct sim {
    role_t client_role;
    actor_t client;
    uint64_t seed;
    random_t random;
    int64_t now_ns;
    int64_t spent_ns; /* by the turn in hand */
    machine_t machines[SIM_NODES];
    message_type_t sought;
    uint32_t caught; /* the node to which such a message has been sent */
    sim_hook_fn *hook;
    void *hook_context;
    sim_watcher_fn *watcher;
    void *watcher_context;
    uint64_t last_id;
    uint64_t slices;
    uint64_t bounces;
    LIST(reply_t) replies; /* not yet awaited */
    arena_t awaited;
};

static int64_t random_microseconds(sim_t *sim, uint32_t least, uint32_t most) {
    return (least + random_below(&sim->random, most - least)) * MICROSECOND_NS;
}

/* NULL if its node is not running. */
static actor_t *actor_at(sim_t *sim, address_t address) {
    if (address_kind(address) == ACTOR_CLIENT) {
        return &sim->client;
    }
    const machine_t *machine = &sim->machines[address_node(address)];
    for (size_t i = 0; i < machine->actor_count; i++) {
        if (machine->actors[i].role->address == address) {
            return &machine->actors[i];
        }
    }
    require(!machine->node, "seed %" PRIu64 ": no actor is at %x", sim->seed, address);
    return NULL;
}

static void enqueue(sim_t *sim, actor_t *recipient, const message_t *message, int64_t delay_ns) {
    packet_t packet = {.arrival_ns = sim->now_ns + delay_ns + random_microseconds(sim, 5, 150),
                       .ordered = message->type != MESSAGE_cutoff,
                       .from = message->from};
    message_encode(&packet.bytes, message);
    list_reserve(&recipient->inbox, recipient->inbox.count + 1);
    packet_t *inbox = recipient->inbox.items;
    size_t count = recipient->inbox.count++;
    size_t place = 0;
    for (; place < count && inbox[place].arrival_ns > packet.arrival_ns; place++) {
        if (packet.ordered && inbox[place].ordered && inbox[place].from == packet.from) {
            packet.arrival_ns = inbox[place].arrival_ns;
            break;
        }
    }
    memmove(inbox + place + 1, inbox + place, (count - place) * sizeof *inbox);
    inbox[place] = packet;
}

/* A report that is still on its way covers this loss too. */
static void report_loss(sim_t *sim, uint32_t node, uint32_t peer) {
    machine_t *machine = &sim->machines[node];
    if (!machine->node || machine->notice_ns[peer] > sim->now_ns) {
        return;
    }
    int64_t delay_ns = random_microseconds(sim, 0, NOTICE_MICROSECONDS);
    machine->notice_ns[peer] = sim->now_ns + delay_ns;
    message_t *report = MESSAGE(link_failure, address_of(node, ACTOR_REPLICA, 0), 0, .node = peer);
    report->from = address_of(peer, ACTOR_BROADCAST, 0); /* in order with nothing else */
    failure_format(&report->link_failure.failure, STATUS_UNAVAILABLE, "the connection was lost");
    sim_inject(sim, report, delay_ns);
}

/* Whether the message gets from one node to the other. */
static bool cross(sim_t *sim, const message_t *message, fate_t *fate) {
    uint32_t from = address_node(message->from);
    uint32_t to = address_node(fate->recipient);
    const wire_t *wire = sim_wire(sim, from, to);
    if (message->type == sim->sought && !sim->caught) {
        sim->caught = to;
    }
    if (sim_is_running(sim, to) && random_unit(&sim->random) >= wire->loss) {
        fate->delay_ns += (int64_t)(random_unit(&sim->random) * (double)wire->delay_ns);
        return true;
    }
    if (address_kind(message->to) != ACTOR_BROADCAST) {
        report_loss(sim, from, to);
        report_loss(sim, to, from);
    }
    return false;
}

/* The hook gets a copy, so that what it changes reaches neither the sender nor other listeners. */
static void transmit(sim_t *sim, address_t recipient, const message_t *message) {
    fate_t fate = {.recipient = recipient, .copies = 1};
    arena_t arena = {0};
    message_t copy;
    if (sim->hook) {
        message_clone(&copy, message, &arena);
        sim->hook(sim->hook_context, &copy, &fate);
        message = &copy;
    }
    if (address_node(message->from) == address_node(recipient) || cross(sim, message, &fate)) {
        for (unsigned i = 0; i < fate.copies; i++) {
            enqueue(sim, actor_at(sim, recipient), message, sim->spent_ns + fate.delay_ns);
        }
    }
    arena_free(&arena);
}

static void route(sim_t *sim, const message_t *message) {
    if (address_kind(message->to) != ACTOR_BROADCAST) {
        transmit(sim, message->to, message);
        return;
    }
    for (const machine_t *machine = sim->machines; machine < sim->machines + SIM_NODES; machine++) {
        for (size_t i = 0; i < machine->actor_count; i++) {
            if (address_kind(machine->actors[i].role->address) == ACTOR_SCANNER) {
                transmit(sim, machine->actors[i].role->address, message);
            }
        }
    }
}

static bool route_unless_bounced(void *context, address_t to, slice_t encoded) {
    (void)to;
    const actor_t *sender = context;
    sim_t *sim = sender->sim;
    if (random_unit(&sim->random) <
        sim->machines[address_node(sender->role->address)].bounce_chance) {
        sim->bounces++;
        return false;
    }
    arena_t arena = {0};
    message_t message;
    assert_ok(message_decode(&message, encoded, &arena, &err));
    route(sim, &message);
    arena_free(&arena);
    return true;
}

/* The queue is the shell's own. It is passed by while nothing can bounce, which saves a decoding.
 */
static void send_message(outbox_t *outbox, message_t *message) {
    actor_t *sender = (actor_t *)outbox;
    sim_t *sim = sender->sim;
    message->from = sender->role->address;
    if (sim->watcher) {
        sim->watcher(sim->watcher_context, message);
    }
    bool may_bounce = sim->machines[address_node(message->from)].bounce_chance > 0;
    if (sender != &sim->client && (may_bounce || sender->unsent.backlogs.count)) {
        send_queue_post(&sender->unsent, message);
    } else {
        route(sim, message);
    }
}

static int64_t next_arrival_ns(const actor_t *actor) {
    return actor->inbox.count ? actor->inbox.items[actor->inbox.count - 1].arrival_ns : NEVER_NS;
}

static int64_t next_turn_ns(const actor_t *actor) {
    int64_t due_ns = MINIMUM(actor->wake_ns, next_arrival_ns(actor));
    return MAXIMUM(due_ns, actor->busy_until_ns);
}

static void take_turn(sim_t *sim, actor_t *actor) {
    role_t *role = actor->role;
    actor->outbox.now_ns = sim->now_ns;
    while (next_arrival_ns(actor) <= sim->now_ns) {
        packet_t packet = actor->inbox.items[--actor->inbox.count];
        arena_t arena = {0};
        message_t message;
        assert_ok(message_decode(&message, buffer_slice(&packet.bytes), &arena, &err));
        role->receive(role, &message, &actor->outbox);
        arena_free(&arena);
        buffer_free(&packet.bytes);
    }
    int64_t wake_ns = role->advance(role, &actor->outbox);
    int64_t retry_ns = send_queue_retry(&actor->unsent, sim->now_ns);
    actor->wake_ns = MINIMUM(wake_ns, retry_ns);
    bool scans = address_kind(role->address) == ACTOR_SCANNER;
    sim->slices += scans;
    actor->busy_until_ns =
        sim->now_ns + sim->spent_ns +
        (scans ? random_microseconds(sim, 100, 300) : random_microseconds(sim, 1, 30));
    sim->spent_ns = 0;
}

/* False if no actor has anything to do before `end_ns`. */
static bool step(sim_t *sim, int64_t end_ns) {
    actor_t *next = &sim->client;
    int64_t turn_ns = next_turn_ns(next);
    for (const machine_t *machine = sim->machines; machine < sim->machines + SIM_NODES; machine++) {
        for (size_t i = 0; i < machine->actor_count && !machine->frozen; i++) {
            int64_t due_ns = next_turn_ns(&machine->actors[i]);
            next = due_ns < turn_ns ? &machine->actors[i] : next;
            turn_ns = MINIMUM(turn_ns, due_ns);
        }
    }
    if (turn_ns >= end_ns) {
        return false;
    }
    sim->now_ns = MAXIMUM(sim->now_ns, turn_ns);
    take_turn(sim, next);
    return true;
}

static void run_until(sim_t *sim, int64_t end_ns) {
    for (size_t turns = 0; !sim->caught && step(sim, end_ns); turns++) {
        require(turns < MOST_TURNS, "seed %" PRIu64 ": the roles never rest", sim->seed);
    }
}

void sim_settle(sim_t *sim) {
    run_until(sim, NEVER_NS);
}

void sim_run_for(sim_t *sim, int64_t duration_ns) {
    int64_t end_ns = sim->now_ns + duration_ns;
    run_until(sim, end_ns);
    sim->now_ns = end_ns;
}

uint32_t sim_run_until_sent(sim_t *sim, message_type_t type, int64_t duration_ns) {
    int64_t end_ns = sim->now_ns + duration_ns;
    sim->sought = type;
    run_until(sim, end_ns);
    uint32_t node = sim->caught;
    sim->now_ns = node ? sim->now_ns : end_ns;
    sim->sought = sim->caught = 0;
    return node;
}

int64_t sim_now_ns(const sim_t *sim) {
    return sim->now_ns;
}

uint64_t sim_slices(const sim_t *sim) {
    return sim->slices;
}

static reply_t *reply_to(const sim_t *sim, uint64_t id) {
    for (size_t i = 0; i < sim->replies.count; i++) {
        if (sim->replies.items[i].id == id) {
            return &sim->replies.items[i];
        }
    }
    return NULL;
}

static void keep_reply(role_t *client, const message_t *message, outbox_t *outbox) {
    (void)outbox;
    sim_t *sim = (sim_t *)client;
    require(message->type == MESSAGE_answer && !reply_to(sim, message->id),
            "seed %" PRIu64 ": the client got a stray message", sim->seed);
    reply_t reply = {.id = message->id};
    message_encode(&reply.bytes, message);
    list_push(&sim->replies, reply);
}

static int64_t rest(role_t *client, outbox_t *outbox) {
    (void)client, (void)outbox;
    return NEVER_NS;
}

sim_t *sim_new(uint64_t seed) {
    sim_t *sim = zalloc(sizeof *sim);
    sim->client_role = (role_t){0, keep_reply, rest, NULL};
    sim->client = (actor_t){.outbox.send = send_message, .sim = sim, .role = &sim->client_role};
    sim->seed = seed;
    sim->random = (random_t){seed};
    return sim;
}

static void empty_inbox(actor_t *actor) {
    for (size_t i = 0; i < actor->inbox.count; i++) {
        buffer_free(&actor->inbox.items[i].bytes);
    }
    free(actor->inbox.items);
    send_queue_free(&actor->unsent);
}

void sim_destroy(sim_t **sim) {
    sim_t *self = *sim;
    if (!self) {
        return;
    }
    self->hook = NULL;
    if (sim_is_running(self, 0)) {
        sim_settle(self);
    }
    require(self->replies.count == 0, "seed %" PRIu64 ": an answer came twice, or was not awaited",
            self->seed);
    for (uint32_t node = 0; node < SIM_NODES; node++) {
        sim_kill(self, node);
    }
    empty_inbox(&self->client);
    arena_free(&self->awaited);
    free(self->replies.items);
    free(self);
    *sim = NULL;
}

void sim_start(sim_t *sim, role_setup_t options) {
    machine_t *machine = &sim->machines[options.node];
    assert(!machine->node);
    options.seed = random_next(&sim->random);
    options.now_ns = sim->now_ns;
    machine->node = node_new(&options);
    machine->actor_count = machine->node->role_count;
    machine->actors = zalloc_array(machine->actor_count, sizeof *machine->actors);
    for (size_t i = 0; i < machine->actor_count; i++) {
        machine->actors[i] =
            (actor_t){.outbox.send = send_message,
                      .sim = sim,
                      .role = machine->node->roles[i],
                      .unsent = {.transmit = route_unless_bounced, .context = &machine->actors[i]}};
    }
}

void sim_kill(sim_t *sim, uint32_t node) {
    machine_t *machine = &sim->machines[node];
    if (!machine->node) {
        return;
    }
    for (size_t i = 0; i < machine->actor_count; i++) {
        empty_inbox(&machine->actors[i]);
    }
    free(machine->actors);
    node_destroy(&machine->node);
    machine->actor_count = 0;
    machine->frozen = false;
    for (uint32_t peer = 0; peer < SIM_NODES; peer++) {
        machine->notice_ns[peer] = 0;
        report_loss(sim, peer, node);
    }
}

void sim_freeze(sim_t *sim, uint32_t node, bool frozen) {
    sim->machines[node].frozen = frozen && sim_is_running(sim, node);
}

void sim_stall(sim_t *sim, address_t actor, int64_t duration_ns) {
    actor_t *stalled = actor_at(sim, actor);
    if (stalled) {
        stalled->busy_until_ns = MAXIMUM(stalled->busy_until_ns, sim->now_ns + duration_ns);
    }
}

void sim_spend(sim_t *sim, int64_t duration_ns) {
    sim->spent_ns += duration_ns;
}

void sim_set_bounces(sim_t *sim, uint32_t node, double chance) {
    sim->machines[node].bounce_chance = chance;
}

uint64_t sim_bounces(const sim_t *sim) {
    return sim->bounces;
}

const node_t *sim_node(const sim_t *sim, uint32_t node) {
    return sim->machines[node].node;
}

wire_t *sim_wire(sim_t *sim, uint32_t from, uint32_t to) {
    return &sim->machines[from].wires[to];
}

bool sim_is_running(const sim_t *sim, uint32_t node) {
    return sim->machines[node].node;
}

bool sim_is_frozen(const sim_t *sim, uint32_t node) {
    return sim->machines[node].frozen;
}

void sim_set_hook(sim_t *sim, sim_hook_fn *hook, void *context) {
    sim->hook = hook;
    sim->hook_context = context;
}

void sim_set_watcher(sim_t *sim, sim_watcher_fn *watcher, void *context) {
    sim->watcher = watcher;
    sim->watcher_context = context;
}

void sim_inject(sim_t *sim, const message_t *message, int64_t delay_ns) {
    actor_t *recipient = actor_at(sim, message->to);
    if (recipient) {
        enqueue(sim, recipient, message, delay_ns);
    }
}

uint64_t sim_send(sim_t *sim, message_t *request) {
    sim->client_role.address = address_sibling(request->to, ACTOR_CLIENT);
    request->to = address_sibling(request->to, ACTOR_COORDINATOR);
    request->id = request->id ? request->id : ++sim->last_id;
    outbox_send(&sim->client.outbox, request);
    return request->id;
}

bool sim_is_answered(const sim_t *sim, uint64_t id) {
    return reply_to(sim, id);
}

status_t sim_await(sim_t *sim, uint64_t id, value_t *body, failure_t *err) {
    reply_t *reply;
    for (size_t turns = 0; !(reply = reply_to(sim, id)); turns++) {
        require(turns < MOST_TURNS && step(sim, NEVER_NS),
                "seed %" PRIu64 ": request %" PRIu64 " is never answered", sim->seed, id);
    }
    arena_reset(&sim->awaited);
    slice_t bytes = arena_copy(&sim->awaited, buffer_slice(&reply->bytes));
    buffer_free(&reply->bytes);
    *reply = sim->replies.items[--sim->replies.count];

    message_t message;
    TRY(message_decode(&message, bytes, &sim->awaited, err));
    *body = message.answer.body;
    *err = message.answer.failure;
    return err->code;
}

uint64_t sim_send_search(sim_t *sim, value_t request) {
    return sim_send(sim, MESSAGE(search, 0, 0, .collection = SLICE("default"), .body = request));
}

status_t sim_search(sim_t *sim, value_t request, value_t *response, failure_t *err) {
    return sim_await(sim, sim_send_search(sim, request), response, err);
}

receipt_t *receipt_of(message_t *message) {
    return message->type == MESSAGE_shard_stats  ? &message->shard_stats.receipt
           : message->type == MESSAGE_completion ? &message->completion.receipt
                                                 : &message->fetched.receipt;
}
