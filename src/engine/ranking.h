/* The best few ways to split some work, as a search found them. */
#ifndef WF_ENGINE_RANKING_H
#define WF_ENGINE_RANKING_H

#include "src/engine/estimate.h"

typedef struct {
    wf_sharding sharding;
    wf_estimate estimate;
} wf_choice;

enum { WF_MOST_CHOICES = 5 };

/* Start from {0}. */
typedef struct {
    int count;
    wf_choice choices[WF_MOST_CHOICES]; /* that fit, the fastest first */
    int64_t judged;                     /* layouts that were looked at */
    int lowered;                        /* of those, the ones that were estimated in full */
    int too_large;                      /* and of those, the ones that did not fit */
} wf_ranking;

/* Keeps it if it is among the fastest. */
void wf_ranking_add(wf_ranking *ranking, const wf_choice *choice);

/* Returns a new reference: {"judged": 310, "lowered": 24, "too_large": 0, "best": [{"mesh":
 * "data:2", "layout": "batch:data", "seconds": 0.015, "memory": 1.4e7, "sent_bytes": 2.9e6}]} */
json_t *wf_ranking_describe(const wf_ranking *ranking);
/* Adds that object as a heading and a table, with no newline at its end. `unit` is "a step". */
void wf_ranking_text(const json_t *described, const char *unit, wf_text *out);

#endif
