/* The inside of an agent's run, for its own files. */
#ifndef WF_AGENTS_AGENT_PARTS_H
#define WF_AGENTS_AGENT_PARTS_H

#include "src/agents/agenda.h"
#include "src/agents/evaluate.h"
#include "src/agents/ppo.h"
#include "src/models/learner.h"
#include "src/run/loop.h"

/* The mean scores of the episodes that ended in a step: real ones, and those in a model. */
#define WF_TRAINING_SCORE WF_MEAN_REWARD "/train/clipped"
#define WF_SIMULATED_SCORE WF_MEAN_REWARD "/train/simulated"

/* The world model in which the policy learns; all {0} if that learns in the real game. */
typedef struct {
    wf_config *config;
    wf_engine *engine;
    wf_rollouts *rollouts;
    wf_world *world;
    /* Only in the loop: */
    wf_learner learner;
    wf_dataset *data; /* of the rollouts so far; NULL until the first are collected */
} wf_agent_model;

typedef struct {
    wf_run *run;
    const wf_config *config; /* the run's settings */
    bool loops;
    wf_sharding sharding;
    wf_env *real; /* PPO's games, or the pattern of all others if it learns in a model */
    wf_ppo *ppo;  /* on the stepper's engine */
    wf_agent_model model;
    wf_agenda agenda;
    wf_stepper stepper;

    /* A step is several calls on one engine or another, and may be cut short anywhere. So what a
     * checkpoint holds is a copy, made after each step: states[step % 2]. The two share the tensors
     * that the step has left alone. */
    wf_bundle states[2];

    wf_figures figures; /* of a learner, in the step that is being taken */
    double work;        /* frames played or learned from, since this stretch began */
    wf_phrase detail;   /* of the progress */
    wf_phrase score;    /* of the latest evaluation, likewise */
} wf_agent;

/* A stream of its own for each use of chance, at each step. */
wf_key wf_agent_key(const wf_agent *a, const char *use, int64_t step);

/* In agent_model.c. `state` is that of the run's step, which at step 0 is filled and else read. */
bool wf_agent_model_open(wf_agent *a, wf_bundle *state, wf_error *err);
void wf_agent_model_close(wf_agent_model *model);
/* A new batch of simulated games, at the random starts of one step. */
wf_env *wf_agent_dream(const wf_agent *a, int64_t step, wf_error *err);
/* The loop's two other tasks. Each replaces what it changes in `state`. */
bool wf_agent_collect(wf_agent *a, const wf_agenda *after, wf_bundle *state, wf_error *err);
bool wf_agent_teach_model(wf_agent *a, const wf_agenda *after, wf_bundle *state, wf_error *err);
bool wf_agent_evaluate_model(wf_agent *a, const wf_evaluation *evaluation, wf_error *err);

#endif
