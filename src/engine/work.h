/* What a step computes, for plans, estimates and searches. */
#ifndef WF_ENGINE_WORK_H
#define WF_ENGINE_WORK_H

#include "src/shard/request.h"

enum { WF_MOST_PARTS = 32 };

/* The programs take turns in one working memory. */
typedef struct {
    int count;
    const wf_request *requests[WF_MOST_PARTS];
    double times[WF_MOST_PARTS]; /* mean calls in a step; one with 0 counts only for its memory */
    /* Optional: so many jobs, such as chains, each take such steps and never meet. A rule for this
     * name deals them out to teams, as does an axis that has no rule. */
    const char *job_dim;
    int64_t jobs;
} wf_work;

#endif
