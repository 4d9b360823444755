#include "src/run/strategy.h"

#include <strings.h>

#include "src/base/memory.h"
#include "src/run/run.h"
#include "src/run/teamwork.h"

typedef enum { OFF, ONE_DEVICE, DEFAULT, MIRRORED, MULTI_WORKER, PARAMETER_SERVER, TPU } strategy;

const char *const wf_strategy_names[] = {
    "off", "one_device", "default", "mirrored", "multi_worker_mirrored", "parameter_server",
    "tpu", NULL};

static const struct {
    const char *alias;
    bool single;           /* it has one device */
    bool local;            /* it stays in one process */
    wf_all_reduce refused; /* the tree, which all take, if it refuses none */
} traits[] = {
    [OFF] = {.single = true, .local = true},
    [ONE_DEVICE] = {.single = true, .local = true},
    [MIRRORED] = {"mirror", .local = true, .refused = WF_ALL_REDUCE_RING},
    [MULTI_WORKER] = {"multi_worker_mirror", .refused = WF_ALL_REDUCE_HIERARCHICAL},
    [TPU] = {0},
};

static bool find(const char *name, strategy *found, wf_error *err)
{
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; wf_strategy_names[i]; i++) {
        *found = (strategy)i;
        if (strcasecmp(name, wf_strategy_names[i]) == 0 ||
            (traits[i].alias && strcasecmp(name, traits[i].alias) == 0))
            return true;
        wf_suggestion_offer(&suggestion, wf_strategy_names[i]);
    }
    wf_suggestion_fail(&suggestion, "strategy", err);
    err->status = WF_BAD_USAGE;
    return false;
}

static void adopt(strategy s, wf_teamwork *teamwork)
{
    teamwork->strategy = wf_strategy_names[s];
    teamwork->local = traits[s].local;
    teamwork->owned |= s == PARAMETER_SERVER;
}

bool wf_strategy_recall(const char *name, wf_teamwork *teamwork, wf_error *err)
{
    strategy s;
    if (!find(name, &s, err))
        return false;
    adopt(s, teamwork);
    return true;
}

bool wf_strategy_check(const wf_teamwork *teamwork, wf_error *err)
{
    strategy s = DEFAULT;
    if (teamwork->strategy && !find(teamwork->strategy, &s, err))
        return false;
    if (teamwork->all_reduce != WF_ALL_REDUCE_TREE && teamwork->all_reduce == traits[s].refused)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "all_reduce is '%s', but the strategy %s takes tree, native (nccl) or "
                          "%s; a mesh and a layout, in place of the strategy, take any",
                          wf_all_reduce_names[teamwork->all_reduce], teamwork->strategy,
                          s == MIRRORED ? "hierarchical (hierarchical_copy)" : "ring");
    if (teamwork->strategy && teamwork->owned != (s == PARAMETER_SERVER))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "updates is '%s', but %s; drop that option, or give a mesh and a layout "
                          "in place of the strategy %s",
                          wf_update_names[teamwork->owned],
                          teamwork->owned ? "only parameter_server has owners"
                                          : "a parameter server owns its weights",
                          teamwork->strategy);
    return true;
}

static bool refuse_tpu(const char *address, wf_error *err)
{
    if (!address)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "the strategy tpu needs a tpu_address, empty for the local one; but weft "
                          "has no TPU back end, so use mirrored or multi_worker_mirrored");
    return wf_fail(err,
                   "there is no TPU back end, so %s was not contacted; devices are CPU "
                   "threads, so use the strategy mirrored or multi_worker_mirrored",
                   *address ? wf_format("'%.100s'", address).text : "the local TPU");
}

static bool check_request(strategy s, const wf_arrangement *asked, int threads,
                          const wf_arranger *arranger, wf_error *err)
{
    const char *name = wf_strategy_names[s];
    const int ranks = wf_arrangement_ranks(asked);
    if (s == TPU)
        return refuse_tpu(asked->tpu_address, err);
    if (asked->mesh || asked->layout)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "%s%s stands for a mesh and a layout, but %s '%.200s' is given too; drop "
                          "one of the two",
                          asked->strategy ? "the strategy " : "threads (num_gpus)",
                          asked->strategy ? name : "", asked->mesh ? "the mesh" : "the layout",
                          asked->mesh ? asked->mesh : asked->layout);
    if (traits[s].single && threads > 1)
        return wf_fail_as(
            err, WF_BAD_USAGE,
            "the strategy %s has one device, but threads (num_gpus) is %d and workers "
            "is %d; for more devices use mirrored or multi_worker_mirrored",
            name, threads, ranks);
    if (s == PARAMETER_SERVER && !arranger->trains)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "the strategy parameter_server deals out a network's weights, and this "
                          "run has none; mirrored and multi_worker_mirrored deal out its chains");
    return true;
}

/* Where none are asked for: one a core, as a run without a strategy has. */
static int choose_threads(strategy s, const wf_arrangement *asked, const wf_arranger *arranger)
{
    if (traits[s].single)
        return 1;
    const int ranks = wf_arrangement_ranks(asked);
    const int cores = wf_arrangement_cores(asked) / ranks;
    if (arranger->most_devices == 0)
        return cores;
    return (int)wf_min_i64(cores, arranger->most_devices / (traits[s].local ? 1 : ranks));
}

static strategy resolve_default(int threads, int ranks)
{
    if (ranks > 1)
        return MULTI_WORKER;
    return threads > 1 ? MIRRORED : ONE_DEVICE;
}

static bool set_mesh(strategy s, int threads, int ranks, const char *dim, wf_sharding *sharding,
                     wf_error *err)
{
    const int64_t devices = (int64_t)(traits[s].local ? 1 : ranks) * (threads > 1 ? threads : 1);
    if (devices > WF_MAX_DEVICES)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "%d workers of %d threads are more than the %d devices that a mesh has "
                          "at most; use fewer",
                          ranks, threads, WF_MAX_DEVICES);
    if (s == OFF)
        return true;
    sharding->rules[sharding->rule_count++] = (wf_rule){dim, dim};
    return wf_shape_append(&sharding->mesh, (wf_dim){dim, devices}, err);
}

static void announce(strategy named, strategy s, const wf_arrangement *asked,
                     const wf_sharding *sharding, const wf_watcher *watcher)
{
    const wf_phrase title =
        wf_format("%s%s", named == s ? "" : "default, here ", wf_strategy_names[s]);
    const bool stays = traits[s].local && wf_arrangement_ranks(asked) > 1;
    const char *more = stays ? ", in one process" : "";
    if (s == OFF)
        wf_watcher_note(watcher, false, "strategy off: no mesh and no layout, so one thread");
    else
        wf_watcher_note(watcher, false, "strategy %s: mesh %s:%d and layout %s:%s%s", title.text,
                        sharding->rules->axis, wf_device_count(sharding), sharding->rules->dim,
                        sharding->rules->axis,
                        sharding->teamwork.owned ? ", with one owner for each weight" : more);
}

bool wf_strategy_apply(const wf_arrangement *asked, int threads, const wf_arranger *arranger,
                       const wf_watcher *watcher, wf_sharding *sharding, wf_error *err)
{
    const int ranks = wf_arrangement_ranks(asked);
    strategy named = DEFAULT;
    if ((asked->strategy && !find(asked->strategy, &named, err)) ||
        !check_request(named, asked, threads, arranger, err))
        return false;
    if (!asked->threads)
        threads = choose_threads(named, asked, arranger);
    const strategy s = named == DEFAULT ? resolve_default(threads, ranks) : named;
    adopt(s, &sharding->teamwork);
    /* What was asked for comes on top, so that a contradiction shows. */
    if (!wf_teamwork_read(asked, &sharding->teamwork, err) ||
        !wf_strategy_check(&sharding->teamwork, err) ||
        !set_mesh(s, threads, ranks, arranger->dim, sharding, err))
        return false;
    announce(named, s, asked, sharding, watcher);
    return true;
}
