/* Early stopping: telling when evaluations have ceased to improve. */
#ifndef WF_RUN_STOPPING_H
#define WF_RUN_STOPPING_H

#include "src/engine/engine.h"

typedef struct {
    int64_t patience; /* evaluations in a row that may bring no gain; 0 never stops */
    double delta;     /* the least that counts as a gain */
    int64_t examples; /* that an evaluation takes: losses on other examples do not compare */
} wf_stopping_rule;

/* What evaluations have shown so far. Start from {0}. */
typedef struct {
    int64_t best_step; /* of the lowest loss; 0 before any */
    double best;
    double mark;   /* the loss at the latest gain */
    int64_t stale; /* evaluations since then */
    int64_t examples;
} wf_standing;

void wf_standing_add(wf_standing *standing, const wf_stopping_rule *rule, int64_t step,
                     double loss);
bool wf_standing_is_spent(const wf_standing *standing, const wf_stopping_rule *rule);

/* A standing is kept in a variable of the engine, and so in checkpoints. Writing creates it. */
bool wf_standing_write(const wf_standing *standing, wf_engine *engine, wf_error *err);
/* {0} if the engine has none. */
wf_standing wf_standing_read(const wf_engine *engine);

#endif
