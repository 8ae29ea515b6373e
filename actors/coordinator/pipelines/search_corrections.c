/* The step of a search that gets its corrector's questions answered, and repeats until it has none.
 */
#include "actors/coordinator/pipelines/search.h"

status_t search_correct(job_t *job, outbox_t *outbox, failure_t *err) {
    search_t *search = job->state;
    if (!search->corrector) {
        search->corrector = corrector_new(&search->plan.query, !search->request.prune, &job->arena);
    }
    const stats_response_t *response = &search->corrector_response;
    corrector_answer_t answer = {response->term_stats, response->found};
    const corrector_question_t *question;
    TRY(corrector_step(search->corrector, &answer, &question, err));
    if (!question) {
        return STATUS_OK;
    }
    TRY(job_fit(job, (needs_t){.clauses = question->term_count}, err));
    stats_query_t query = {.terms = question->terms,
                           .terms_count = question->term_count,
                           .lookups = question->lookups,
                           .lookups_count = question->lookup_count};
    job->then = search_correct;
    return job_get_stats(job, &query, &search->corrector_response, outbox, err);
}
