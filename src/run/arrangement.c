#include "src/run/arrangement.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/base/system.h"
#include "src/run/run.h"
#include "src/run/strategy.h"
#include "src/run/teamwork.h"

/* The options */

#define OPTION(field, alias, choices)                           \
    {                                                           \
#field, alias, offsetof(wf_arrangement, field), choices \
    }

const wf_arrangement_option wf_arrangement_options[WF_ARRANGEMENT_OPTIONS] = {
    OPTION(mesh, NULL, NULL),
    OPTION(layout, NULL, NULL),
    OPTION(memory_limit, NULL, NULL),
    OPTION(strategy, "distribution_strategy", wf_strategy_names),
    OPTION(threads, "num_gpus", NULL),
    OPTION(workers, "num_workers", NULL),
    OPTION(tpu_address, NULL, NULL),
    OPTION(all_reduce, "all_reduce_alg", wf_all_reduce_names),
    OPTION(packs, "num_packs", NULL),
    OPTION(messages, NULL, wf_message_names),
    OPTION(updates, NULL, wf_update_names),
};

const wf_arrangement_option *wf_arrangement_find(const char *name)
{
    for (int i = 0; i < WF_ARRANGEMENT_OPTIONS; i++) {
        const wf_arrangement_option *option = &wf_arrangement_options[i];
        if (wf_same(option->name, name) || (option->alias && wf_same(option->alias, name)))
            return option;
    }
    return NULL;
}

const char **wf_arrangement_slot(wf_arrangement *asked, const wf_arrangement_option *option)
{
    return (const char **)((char *)asked + option->offset);
}

bool wf_arrangement_given(const wf_arrangement *asked)
{
    wf_arrangement copy = *asked;
    for (int i = 0; i < WF_ARRANGEMENT_OPTIONS; i++)
        if (*wf_arrangement_slot(&copy, &wf_arrangement_options[i]))
            return true;
    return false;
}

int wf_arrangement_ranks(const wf_arrangement *asked)
{
    return asked->ranks > 1 ? asked->ranks : 1;
}

int wf_arrangement_cores(const wf_arrangement *asked)
{
    const int64_t each = asked->cores > 0 ? asked->cores : wf_core_count();
    return (int)wf_min_i64(each * wf_arrangement_ranks(asked), WF_MAX_DEVICES);
}

static bool check_workers(const wf_arrangement *asked, wf_error *err)
{
    const int ranks = wf_arrangement_ranks(asked);
    int workers = ranks;
    if (!wf_read_count("workers (num_workers)", asked->workers, 1, WF_MAX_DEVICES, &workers, err))
        return false;
    return workers == ranks ||
           wf_fail_as(err, WF_BAD_USAGE,
                      "workers (num_workers) is %d, but weft was started as %s; drop that option, "
                      "or start it with: mpirun -n %d weft ...",
                      workers, ranks == 1 ? "one process" : wf_format("%d ranks", ranks).text,
                      workers);
}

/* The search */

static bool is_count(const char *mesh)
{
    return mesh && wf_parse_real(mesh, &(double){0});
}

static bool is_auto(const char *option)
{
    return option && wf_same(option, "auto");
}

bool wf_asks_for_search(const char *mesh, const char *layout)
{
    return is_count(mesh) || is_auto(mesh) || is_auto(layout);
}

static bool needs_search(const wf_arrangement *asked)
{
    return wf_asks_for_search(asked->mesh, asked->layout);
}

static bool search(const wf_arrangement *asked, const wf_arranger *arranger,
                   const wf_watcher *watcher, wf_sharding *sharding, wf_error *err)
{
    const bool open = !asked->mesh || is_auto(asked->mesh);
    wf_search_terms terms = {
        .asked = asked,
        .devices = open ? wf_arrangement_cores(asked) : 0,
        .or_fewer = open,
        .finds_layout = !asked->layout || is_auto(asked->layout),
    };
    const wf_teamwork teamwork = sharding->teamwork;
    if ((is_count(asked->mesh) &&
         !wf_read_count("the mesh", asked->mesh, 1, WF_MAX_DEVICES, &terms.devices, err)) ||
        (asked->memory_limit &&
         !wf_parse_memory("memory_limit", asked->memory_limit, &terms.memory_limit, err)) ||
        !wf_sharding_parse(sharding, terms.devices ? NULL : asked->mesh,
                           terms.finds_layout ? NULL : asked->layout, err))
        return false;
    sharding->teamwork = teamwork;
    if (!arranger->search)
        return wf_fail_as(err, WF_BAD_USAGE,
                          "there is no search for such a run; name a mesh, such as data:2, and a "
                          "layout, such as %s:data",
                          arranger->dim);
    return arranger->search(arranger->subject, &terms, watcher, sharding, err);
}

/* Options without effect */

static void warn_if_given(const wf_watcher *watcher, const char *name, const char *value,
                          const char *reason)
{
    if (value)
        wf_watcher_note(watcher, true, "%s=%.100s has no effect, as %s", name, value, reason);
}

static void warn_of_idle_options(const wf_arrangement *asked, const wf_arranger *arranger,
                                 const wf_sharding *sharding, const wf_watcher *watcher)
{
    warn_if_given(watcher, "tpu_address", asked->tpu_address, "the strategy is not tpu");
    if (!needs_search(asked))
        warn_if_given(watcher, "memory_limit", asked->memory_limit,
                      "only the search for a layout \"auto\" keeps to it");
    const char *alone = wf_device_count(sharding) == 1 ? "the run has one device" : NULL;
    const bool only_deals = !arranger->trains && sharding->rule_count == 1 &&
                            wf_same(sharding->rules->dim, arranger->dim);
    if (alone || only_deals)
        warn_if_given(watcher, "all_reduce", asked->all_reduce,
                      alone ? alone : "the layout does not split the model");
    if (!alone && arranger->trains)
        return;
    const char *reason = alone ? alone : "the run trains no network";
    warn_if_given(watcher, "packs", asked->packs, reason);
    warn_if_given(watcher, "messages", asked->messages, reason);
    warn_if_given(watcher, "updates", asked->updates, reason);
}

/* Resolving */

static bool names_devices(const wf_arrangement *asked)
{
    return asked->mesh || asked->layout || asked->strategy || asked->threads;
}

static bool place(const wf_arrangement *asked, int threads, const wf_arranger *arranger,
                  const wf_watcher *watcher, wf_sharding *sharding, wf_error *err)
{
    if (asked->strategy || asked->threads)
        return wf_strategy_apply(asked, threads, arranger, watcher, sharding, err);
    const wf_teamwork teamwork = sharding->teamwork;
    const bool ok = needs_search(asked)
                        ? search(asked, arranger, watcher, sharding, err)
                        : arranger->choose(arranger->subject, asked, watcher, sharding, err);
    sharding->teamwork = teamwork;
    return ok;
}

/* With `keep`, the mesh and the layout are in `sharding` already. */
static bool resolve(const wf_arrangement *given, const wf_arranger *arranger, bool keep,
                    const wf_watcher *watcher, wf_sharding *sharding, wf_error *err)
{
    wf_arrangement completed = *given;
    const wf_arrangement *asked = &completed;
    if (!keep && arranger->complete && !asked->strategy && !asked->threads)
        arranger->complete(arranger->subject, &completed);
    int threads = 0;
    wf_teamwork *teamwork = &sharding->teamwork;
    if (!wf_read_count("threads (num_gpus)", asked->threads, 0, WF_MAX_DEVICES, &threads, err) ||
        !check_workers(asked, err) || !wf_teamwork_read(asked, teamwork, err) ||
        !(keep ? wf_strategy_check(teamwork, err)
               : place(asked, threads, arranger, watcher, sharding, err)))
        return false;
    warn_of_idle_options(asked, arranger, sharding, watcher);
    if (!arranger->trains) /* The rest is for networks. */
        *teamwork = (wf_teamwork){teamwork->all_reduce, .local = teamwork->local,
                                  .strategy = teamwork->strategy};
    return true;
}

bool wf_arrange(const wf_arrangement *asked, const wf_arranger *arranger, const wf_watcher *watcher,
                wf_sharding *sharding, wf_error *err)
{
    *sharding = (wf_sharding){0};
    return resolve(asked, arranger, false, watcher, sharding, err);
}

bool wf_arrange_recipe(const wf_arrangement *asked, const wf_arranger *arranger,
                       const wf_watcher *watcher, wf_recipe *recipe, wf_error *err)
{
    const bool keep = recipe->mesh && !names_devices(asked);
    wf_sharding sharding = {0};
    if ((keep && !wf_recipe_sharding(recipe, &sharding, err)) ||
        !resolve(asked, arranger, keep, watcher, &sharding, err))
        return false;
    const wf_phrase now = wf_teamwork_text(&sharding.teamwork);
    if (recipe->teamwork && !wf_same(recipe->teamwork, now.text))
        wf_watcher_note(watcher, false, "the run had %s, and now has %s", recipe->teamwork,
                        now.text[0] ? now.text : "none of that");
    return wf_recipe_set_sharding(recipe, &sharding, err);
}

/* Recipes */

bool wf_recipe_sharding(const wf_recipe *recipe, wf_sharding *sharding, wf_error *err)
{
    return wf_sharding_parse(sharding, recipe->mesh, recipe->layout, err) &&
           wf_teamwork_parse(recipe->teamwork, &sharding->teamwork, err);
}

bool wf_recipe_set_sharding(wf_recipe *recipe, const wf_sharding *sharding, wf_error *err)
{
    const wf_phrase teamwork = wf_teamwork_text(&sharding->teamwork);
    char *mesh = wf_mesh_text(sharding, err);
    char *layout = mesh ? wf_layout_text(sharding, err) : NULL;
    const bool ok = layout && wf_recipe_set(&recipe->mesh, mesh, err) &&
                    wf_recipe_set(&recipe->layout, layout, err) &&
                    wf_recipe_set(&recipe->teamwork, teamwork.text[0] ? teamwork.text : NULL, err);
    free(mesh);
    free(layout);
    return ok;
}
