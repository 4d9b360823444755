#include "src/run/crew.h"

#include "src/run/relay.h"

typedef enum { DISMISS, EXECUTE, PROFILE } task;

/* It has no padding, so that every byte that is sent has a value. */
typedef struct {
    int64_t task;
    int64_t step;
    int64_t until;
    int64_t turns;
    int64_t has_checkpoint;
} order;

static bool relay_order(wf_ranks *ranks, order *next, wf_error *err)
{
    wf_ranks_begin(ranks);
    return wf_ranks_agree(ranks, wf_ranks_broadcast(ranks, 0, next, sizeof *next, err), err);
}

static bool relay_recipe(wf_ranks *ranks, wf_recipe *recipe, wf_error *err)
{
    wf_ranks_begin(ranks);
    return wf_ranks_agree(ranks, wf_relay_recipe(ranks, recipe, err), err);
}

/* Leading */

static bool summon(const wf_run *run, task what, int64_t turns, wf_error *err)
{
    if (wf_ranks_count(run->ranks) == 1)
        return true;
    order next = {what, run->step, run->until, turns, run->checkpoint.send != NULL};
    wf_recipe borrowed = *run->recipe;
    return relay_order(run->ranks, &next, err) && relay_recipe(run->ranks, &borrowed, err);
}

bool wf_lead_run(wf_run *run, wf_error *err)
{
    return summon(run, EXECUTE, 0, err) && wf_run_execute(run, err);
}

json_t *wf_lead_profile(wf_run *run, int64_t turns, wf_error *err)
{
    return summon(run, PROFILE, turns, err) ? wf_run_profile(run, turns, err) : NULL;
}

void wf_dismiss_followers(wf_ranks *ranks)
{
    relay_order(ranks, &(order){DISMISS}, &(wf_error){0});
}

/* Following */

static void obey(wf_ranks *ranks, const order *given, const wf_recipe *recipe, wf_vitals *vitals)
{
    static const wf_bundle nothing; /* The pieces are rank 0's. */
    const wf_recorder recorder = wf_null_recorder(NULL);
    wf_run run = {
        .recipe = recipe,
        .checkpoint = given->has_checkpoint ? wf_bundle_stream(&nothing) : (wf_stream){0},
        .recorder = &recorder,
        .step = given->step,
        .until = given->until,
        .ranks = ranks,
        .vitals = vitals,
    };
    wf_error told = {0};
    if (given->task == PROFILE)
        json_decref(wf_run_profile(&run, given->turns, &told));
    else
        wf_run_execute(&run, &told);
}

bool wf_follow(wf_ranks *ranks, wf_vitals *vitals, wf_error *err)
{
    order next = {0};
    while (relay_order(ranks, &next, err)) {
        if (next.task == DISMISS)
            return true;
        wf_recipe recipe = {0};
        if (relay_recipe(ranks, &recipe, &(wf_error){0}))
            obey(ranks, &next, &recipe, vitals);
        wf_recipe_clear(&recipe);
    }
    return false;
}
