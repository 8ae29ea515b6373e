/* The fleet's promise, under random schedules of requests and faults: history.h judges every
 * answer, and once the faults stop the fleet must become whole again.
 *
 * TUTTI_ROUNDS multiplies the schedules, and TUTTI_SEED changes them. A failure prints the
 * TUTTI_SCHEDULE that replays it alone, with each of its faults told. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/sim/disks.h"
#include "tests/sim/history.h"

enum { SCHEDULES = 200, EVENTS = 30 };

typedef struct {
    cluster_t *cluster;
    history_t *history;
    random_t random;
    /* One fault at a time, among three nodes or more with two copies: no search may fail. */
    bool is_gentle;
    bool is_troubled;
    uint32_t next_node;
    backup_t backup; /* of the store, if one has been made */
    bool is_foreign; /* the store was restored by a copy */
} schedule_t;

static bool replays;
static char replay_hint[64]; /* empty between schedules */

static void print_hint(int signal_number) {
    (void)signal_number;
    (void)!write(STDERR_FILENO, replay_hint, strlen(replay_hint));
}

static int tear_down(void **state) {
    (void)state;
    print_hint(0);
    return 0;
}

static void tell(const schedule_t *schedule, const char *event, uint32_t node) {
    if (replays) {
        print_message("%6" PRId64 " ms: n%u %s\n",
                      sim_now_ns(schedule->cluster->sim) / MILLISECOND_NS, node, event);
    }
}

static uint32_t draw(schedule_t *schedule, size_t bound) {
    return random_below(&schedule->random, (uint32_t)bound);
}

static fleet_member_t *any_member(schedule_t *schedule) {
    return &schedule->cluster->members[draw(schedule, schedule->cluster->membership.members_count)];
}

static void kill_node(schedule_t *schedule, uint32_t node) {
    cluster_kill(schedule->cluster, node);
    history_forget(schedule->history, node);
}

static void stall_worker(schedule_t *schedule, uint32_t node) {
    const address_t workers[] = {address_of(node, ACTOR_COPIER, COPIER_FOLLOWING),
                                 address_of(node, ACTOR_COPIER, COPIER_BACKFILLING),
                                 address_of(node, ACTOR_SCANNER, 0),
                                 address_of(1, ACTOR_COMMITTER, 0)};
    sim_stall(schedule->cluster->sim, workers[draw(schedule, COUNT_OF(workers))],
              draw(schedule, 4000) * MILLISECOND_NS);
}

static void strike(schedule_t *schedule, uint32_t node) {
    static const char *const faults[] = {"is killed",
                                         "is frozen",
                                         "is cut off",
                                         "loses messages",
                                         "is slow",
                                         "is not heard by one",
                                         "has a busy worker",
                                         "has sends that bounce",
                                         "has a full disk",
                                         "loses its mirror",
                                         "and all others get bad files"};
    cluster_t *cluster = schedule->cluster;
    uint32_t fault = draw(schedule, COUNT_OF(faults));
    tell(schedule, faults[fault], node);
    history_excuse(schedule->history, node);
    schedule->is_troubled = true;
    switch (fault) {
    case 0:
        kill_node(schedule, node);
        break;
    case 1:
        sim_freeze(cluster->sim, node, true);
        break;
    case 2:
        cluster_wire(cluster, node, (wire_t){.loss = 1});
        break;
    case 3:
        cluster_wire(cluster, node, (wire_t){.loss = 0.2, .delay_ns = MILLISECOND_NS});
        break;
    case 4:
        cluster_wire(cluster, node, (wire_t){.delay_ns = draw(schedule, 700) * MILLISECOND_NS});
        break;
    case 5:
        sim_wire(cluster->sim, node, any_member(schedule)->id)->loss = 1;
        break;
    case 6:
        stall_worker(schedule, node);
        break;
    case 7:
        sim_set_bounces(cluster->sim, node, draw(schedule, 2) ? 0.2 : 1);
        break;
    case 8:
        cluster->hosts[node].is_full = schedule->history->has_filled_disk = true;
        break;
    case 9:
        kill_node(schedule, node);
        if (node != 1 && !cluster->plan.shares_store) {
            schedule->history->has_lost_disk = true;
            disks_wipe(cluster, node);
        }
        break;
    default:
        cluster->mishap = 0.3;
    }
}

/* The node comes back at once or later, but always on a store that lacks acknowledged writes. */
static void spoil_store(schedule_t *schedule) {
    cluster_t *cluster = schedule->cluster;
    const backup_t *backup = &schedule->backup;
    history_excuse(schedule->history, 1);
    kill_node(schedule, 1);
    history_lose_store(schedule->history);
    uint32_t way = draw(schedule, 5);
    if (way < 3 && backup->files && backup->version < disks_recorded(cluster, 1)) {
        tell(schedule, "gets an old backup of its store", 1);
        disks_restore_files(cluster, 1, backup);
    } else if (way == 3 && backup->files) {
        tell(schedule, "gets a copy of an old backup", 1);
        disks_restore_by_copy(cluster, backup);
        schedule->is_foreign = true;
    } else {
        tell(schedule, "loses its store", 1);
        disks_wipe(cluster, 1);
    }
    if (draw(schedule, 4)) {
        cluster_start(cluster, 1);
    }
}

/* As the manual has it. False if too much is lost for the schedule to go on. */
static bool recover_store_of(schedule_t *schedule) {
    cluster_t *cluster = schedule->cluster;
    history_t *history = schedule->history;
    tell(schedule, "has its store recovered", 1);
    kill_node(schedule, 1);
    history_drain(history);
    if (schedule->is_foreign) {
        disks_wipe(cluster, 1);
    }
    recovered_t recovered;
    failure_t failure;
    status_t status = disks_recover(cluster, false, &recovered, &failure);
    if (status == STATUS_UNAVAILABLE) {
        status = disks_recover(cluster, true, &recovered, &failure);
    }
    if (status || recovered.partial) {
        require(!history_is_redundant(history) && (!status || status == STATUS_UNAVAILABLE),
                "the recovery fails: %s", failure.message);
        return false;
    }
    history_recover(history, &recovered);
    cluster_start(cluster, 1);
    return true;
}

/* False as above. */
static bool recover(schedule_t *schedule) {
    tell(schedule, "and all others are healed", 1);
    cluster_heal(schedule->cluster);
    if (schedule->history->has_lost_store && !recover_store_of(schedule)) {
        return false;
    }
    history_drain(schedule->history);
    cluster_await_calm(schedule->cluster);
    schedule->is_troubled = false;
    return true;
}

static void promise(schedule_t *schedule) {
    FOR_EACH_MEMBER (member, schedule->cluster) {
        schedule->history->is_promised[member->id] = true;
    }
}

static void relieve(schedule_t *schedule, uint32_t node) {
    cluster_t *cluster = schedule->cluster;
    tell(schedule, "is healed", node);
    cluster_wire(cluster, node, (wire_t){0});
    sim_freeze(cluster->sim, node, false);
    sim_set_bounces(cluster->sim, node, 0);
    cluster->hosts[node].is_full = false;
    if (!sim_is_running(cluster->sim, node)) {
        cluster_start(cluster, node);
    }
}

static void change_members(schedule_t *schedule) {
    cluster_t *cluster = schedule->cluster;
    size_t count = cluster->membership.members_count;
    fleet_member_t *member = any_member(schedule);
    uint32_t node = member->id;
    uint32_t change = draw(schedule, 3);
    schedule->is_troubled = true;
    if (change == 0 && schedule->next_node < SIM_NODES) {
        tell(schedule, "joins", schedule->next_node);
        cluster_add(cluster, schedule->next_node);
        cluster_start(cluster, schedule->next_node++);
    } else if (change == 1 && node != 1 && count > (schedule->is_gentle ? 3U : 2U)) {
        tell(schedule, "leaves", node);
        history_excuse(schedule->history, node);
        schedule->history->has_lost_disk = true;
        cluster_remove(cluster, node);
        kill_node(schedule, node);
    } else {
        tell(schedule, "gets another weight", node);
        member->weight = 1 + draw(schedule, 8);
    }
    cluster_set_membership(cluster);
}

/* Half of the faults hit a node just as a search asks something of it. */
static void cause_fault(schedule_t *schedule, uint32_t asker) {
    static const message_type_t phases[] = {MESSAGE_shard_stats_request, MESSAGE_rank,
                                            MESSAGE_fetch};
    uint32_t victim = 0;
    if (asker && draw(schedule, 2)) {
        history_search(schedule->history, asker);
        victim = sim_run_until_sent(schedule->cluster->sim, phases[draw(schedule, PHASES)],
                                    20 * MILLISECOND_NS);
    }
    strike(schedule, victim ? victim : any_member(schedule)->id);
}

static void disturb(schedule_t *schedule, uint32_t asker) {
    uint32_t choice = draw(schedule, 10);
    if (schedule->is_gentle && schedule->is_troubled) {
        recover(schedule);
        promise(schedule);
    } else if (choice == 9 && !schedule->is_gentle && !schedule->cluster->plan.shares_store &&
               !schedule->history->had_lost_store) {
        spoil_store(schedule);
    } else if (choice == 0) {
        change_members(schedule);
    } else if (choice < 6 || schedule->is_gentle) {
        cause_fault(schedule, asker);
    } else {
        relieve(schedule, any_member(schedule)->id);
        relieve(schedule, any_member(schedule)->id);
    }
}

static void send_request(schedule_t *schedule, uint32_t node) {
    static const struct {
        uint32_t share;
        const char *event;
        void (*send)(history_t *history, uint32_t node);
    } requests[] = {{14, "takes a search", history_search},
                    {3, "takes a suggestion", history_suggest},
                    {7, "takes a write", history_write},
                    {2, "takes an upload", history_upload},
                    {2, "takes a compaction or a reshard", history_maintenance},
                    {1, "takes an alteration", history_alter},
                    {1, "takes a restore", history_restore},
                    {2, "takes a clean-up", history_clean_up}};
    uint32_t total = 0;
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        total += requests[i].share;
    }
    size_t chosen = 0;
    for (uint32_t rest = draw(schedule, total); rest >= requests[chosen].share; chosen++) {
        rest -= requests[chosen].share;
    }
    tell(schedule, requests[chosen].event, node);
    requests[chosen].send(schedule->history, node);
}

static void reach_past_the_nodes(schedule_t *schedule) {
    if (schedule->cluster->plan.shares_store) {
        tell(schedule, "and all others are bypassed by a write", 1);
        history_write_directly(schedule->history);
    } else if (!schedule->history->had_lost_store) {
        tell(schedule, "has its store backed up", 1);
        schedule->backup = disks_back_up(schedule->cluster, 1);
    }
}

static void play_event(schedule_t *schedule) {
    static const uint32_t pauses_us[] = {100, 1000, 3000, 50000, 600000};
    uint32_t node = any_member(schedule)->id;
    node = sim_is_running(schedule->cluster->sim, node) ? node : 0;
    uint32_t choice = draw(schedule, 20);
    if (choice < 5) {
        disturb(schedule, node);
    } else if (choice < 6) {
        reach_past_the_nodes(schedule);
    } else if (node) {
        send_request(schedule, node);
    }
    uint32_t longest_us = pauses_us[draw(schedule, COUNT_OF(pauses_us))];
    cluster_run_for(schedule->cluster, draw(schedule, longest_us) * MICROSECOND_NS);
    history_collect(schedule->history);
}

static cluster_t *new_cluster(schedule_t *schedule, uint64_t seed) {
    uint32_t least = schedule->is_gentle ? 2 : 1;
    cluster_plan_t plan = {.seed = seed};
    plan.nodes = 1 + least + draw(schedule, 5 - least);
    plan.copies = least + draw(schedule, 4 - least);
    plan.shares_store = draw(schedule, 4) == 0;
    plan.backfills = draw(schedule, 2);
    cluster_t *cluster = cluster_new(plan);
    FOR_EACH_MEMBER (member, cluster) {
        member->weight = 1 + draw(schedule, 4);
    }
    cluster->members[0].weight *= plan.nodes < 3 || draw(schedule, 4);
    if (replays) {
        print_message("%u nodes, %u copies, shared %d, backfills %d, gentle %d\n", plan.nodes,
                      plan.copies, plan.shares_store, plan.backfills, schedule->is_gentle);
    }
    return cluster;
}

typedef struct {
    chronicle_t chronicle;
    uint64_t resumed_files;
    uint64_t damaged_files;
    uint64_t refused_files;
    uint64_t bounces;
} evidence_t;

static void play(uint64_t seed, evidence_t *evidence) {
    snprintf(replay_hint, sizeof replay_hint, "TUTTI_SCHEDULE=%" PRIu64 " replays this\n", seed);
    schedule_t schedule = {.random = {seed ^ 0x5c}};
    schedule.is_gentle = draw(&schedule, 3) == 0;
    cluster_t *cluster = schedule.cluster = new_cluster(&schedule, seed);
    schedule.next_node = cluster->plan.nodes + 1;
    cluster_heal(cluster);
    schedule.history = history_new(cluster, &evidence->chronicle);
    if (schedule.is_gentle) {
        cluster_await_calm(cluster);
        promise(&schedule);
    }
    if (draw(&schedule, 2)) {
        reach_past_the_nodes(&schedule);
    }
    for (unsigned i = 0; i < EVENTS; i++) {
        play_event(&schedule);
    }
    if (recover(&schedule)) {
        promise(&schedule);
        FOR_EACH_MEMBER (member, cluster) {
            history_search(schedule.history, member->id);
        }
        history_suggest(schedule.history, any_member(&schedule)->id);
        history_write(schedule.history, any_member(&schedule)->id);
        history_drain(schedule.history);
    }
    evidence->refused_files += cluster->refused_files;
    evidence->bounces += sim_bounces(cluster->sim);
    evidence->resumed_files += cluster->resumed_files;
    evidence->damaged_files += cluster->damaged_files;
    history_destroy(&schedule.history);
    cluster_destroy(&cluster);
    replay_hint[0] = '\0';
}

static void report(const char *what, uint64_t count) {
    print_message("%9" PRIu64 " %s\n", count, what);
    require(count > 0, "no schedule had any %s", what);
}

static void every_answer_is_exact_or_an_error(void **state) {
    (void)state;
    evidence_t evidence = {0};
    const char *chosen = getenv("TUTTI_SCHEDULE");
    replays = chosen;
    if (chosen) {
        play(strtoull(chosen, NULL, 10), &evidence);
        return;
    }
    random_t seeds = test_random(0);
    for (uint64_t round = 0; round < world_rounds(SCHEDULES); round++) {
        play(random_next(&seeds), &evidence);
    }
    const chronicle_t *chronicle = &evidence.chronicle;
    report("schedules", world_rounds(SCHEDULES));
    report("keyword answers", chronicle->answers[ASK_WORDS]);
    report("vector answers", chronicle->answers[ASK_VECTOR]);
    report("hybrid answers", chronicle->answers[ASK_HYBRID]);
    report("answers with aggregations", chronicle->aggregated);
    report("pages of an earlier version", chronicle->earlier_pages);
    report("failovers while gathering statistics", chronicle->failovers[PHASE_STATISTICS]);
    report("failovers while ranking", chronicle->failovers[PHASE_RANKING]);
    report("failovers while fetching", chronicle->failovers[PHASE_FETCHING]);
    report("suggestions", chronicle->suggestions);
    report("refusals by the node of a lost store", chronicle->refusals_of_store);
    report("refused searches", chronicle->refusals);
    report("acknowledged writes", chronicle->acknowledged);
    report("writes applied without an acknowledgement", chronicle->applied_unacknowledged);
    report("widened fields", chronicle->widenings);
    report("restores", chronicle->restores);
    report("compactions, reshards and alterations", chronicle->maintenances);
    report("loads and uploads", chronicle->uploads);
    report("writes straight to the store", chronicle->direct_writes);
    report("versions cleaned up", chronicle->cleaned_versions);
    report("recoveries", chronicle->recoveries);
    report("bounced sends", evidence.bounces);
    report("files refused by full disks", evidence.refused_files);
    report("resumed transfers", evidence.resumed_files);
    report("damaged transfers", evidence.damaged_files);
}

int main(void) {
    signal(SIGABRT, print_hint);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_answer_is_exact_or_an_error, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
