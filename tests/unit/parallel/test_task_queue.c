#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/base/parallel.h"
#include "core/base/thread.h"
#include "tests/support/support.h"

enum { THREADS = 4, TASKS = 2000, JOBS = 3 };

typedef struct {
    thread_pool_t *pool;
    pthread_t owner;
    uint64_t runs[THREADS]; /* plain memory, so a race on a thread's number shows under TSan */
    uint64_t collected;
    uint64_t faults;
} counting_job_t;

typedef struct {
    uint64_t number;
    uint64_t square;
} square_task_t;

static void square(void *context, void *argument, size_t thread) {
    square_task_t *task = argument;
    if (task->number % 7 == 0) {
        sched_yield();
    }
    task->square = task->number * task->number;
    ((counting_job_t *)context)->runs[thread]++;
}

static void check_square(void *context, void *argument) {
    counting_job_t *job = context;
    job->faults += ((square_task_t *)argument)->square != job->collected * job->collected ||
                   !pthread_equal(pthread_self(), job->owner);
    job->collected++;
}

static void *count_squares(void *argument) {
    static const task_type_t type = {sizeof(square_task_t), square, check_square, NULL};
    counting_job_t *job = argument;
    job->owner = pthread_self();
    thread_pool_install(job->pool);
    task_queue_t *queue = task_queue_new(&type, job);
    for (uint64_t i = 0; i < TASKS; i++) {
        ((square_task_t *)task_queue_next(queue))->number = i;
        task_queue_submit(queue);
        if (i % 500 == 0) {
            task_queue_drain(queue);
            job->faults += job->collected != i + 1;
        }
        job->faults += i + 1 - job->collected > 32;
    }
    task_queue_destroy(&queue);
    return NULL;
}

static void jobs_that_share_a_pool_each_collect_in_order(void **state) {
    (void)state;
    thread_pool_t *pool = thread_pool_new(THREADS, false);
    counting_job_t jobs[JOBS] = {{.pool = pool}, {.pool = pool}, {.pool = NULL}};
    pthread_t threads[JOBS];
    for (size_t i = 0; i < JOBS; i++) {
        assert_ok(thread_start(&threads[i], count_squares, &jobs[i], &err));
    }
    for (size_t i = 0; i < JOBS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(jobs[i].faults, 0);
        assert_int_equal(jobs[i].collected, TASKS);
        assert_int_equal(jobs[i].runs[0] + jobs[i].runs[1] + jobs[i].runs[2] + jobs[i].runs[3],
                         TASKS);
    }
    assert_int_equal(jobs[2].runs[0], TASKS);
    thread_pool_destroy(&pool);
}

enum { CANNOT_FORBID = 77, NOBODY = 65534 };

static void *do_nothing(void *argument) {
    return argument;
}

/* Returns an exit status. The limit does not bind root. */
static int count_squares_with_threads_forbidden(void) {
    pthread_t thread;
    if ((getuid() == 0 && setuid(NOBODY)) || setrlimit(RLIMIT_NPROC, &(struct rlimit){0}) ||
        pthread_create(&thread, NULL, do_nothing, NULL) == 0) {
        return CANNOT_FORBID;
    }
    counting_job_t job = {.pool = thread_pool_new(THREADS, false)};
    count_squares(&job);
    thread_pool_destroy(&job.pool);
    return job.faults || job.collected != TASKS || job.runs[0] != TASKS;
}

static void a_job_whose_helpers_cannot_start_runs_its_tasks_itself(void **state) {
    (void)state;
    pid_t child = fork();
    if (child == 0) {
        _exit(count_squares_with_threads_forbidden());
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_FORBID) {
        skip();
    }
    assert_int_equal(status, 0);
}

typedef struct {
    pthread_barrier_t all_running;
    int priorities[THREADS];
} meeting_t;

static void meet(void *context, void *task, size_t thread) {
    (void)task;
    meeting_t *meeting = context;
    meeting->priorities[thread] = getpriority(PRIO_PROCESS, (id_t)gettid());
    pthread_barrier_wait(&meeting->all_running);
}

static void ignore(void *context, void *task) {
    (void)context, (void)task;
}

/* The barrier opens only once every thread is inside a task. */
static void all_threads_work_at_once_and_helpers_yield(void **state) {
    (void)state;
    static const task_type_t type = {1, meet, ignore, NULL};
    meeting_t meeting = {0};
    pthread_barrier_init(&meeting.all_running, NULL, THREADS);
    thread_pool_t *pool = thread_pool_new(THREADS, true);
    thread_pool_install(pool);
    task_queue_t *queue = task_queue_new(&type, &meeting);
    for (size_t i = 0; i < THREADS; i++) {
        task_queue_submit(queue);
    }
    task_queue_destroy(&queue);
    thread_pool_install(NULL);
    thread_pool_destroy(&pool);
    pthread_barrier_destroy(&meeting.all_running);
    for (size_t i = 1; i < THREADS; i++) {
        assert_int_equal(meeting.priorities[i], MINIMUM(meeting.priorities[0] + 10, 19));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_that_share_a_pool_each_collect_in_order),
        cmocka_unit_test(a_job_whose_helpers_cannot_start_runs_its_tasks_itself),
        cmocka_unit_test(all_threads_work_at_once_and_helpers_yield),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
