#include "src/run/crew.h"

#include <limits.h>
#include <stdio.h>

#include "src/base/names.h"
#include "src/base/plugin.h"
#include "src/run/plugins.h"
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

/* One of rank 0's plugins. */
typedef struct {
    wf_phrase name;
    wf_phrase version;
    char path[PATH_MAX];
} plugin_card;

static void fill_card(plugin_card *card, const wf_plugin *plugin)
{
    snprintf(card->name.text, sizeof card->name.text, "%s", plugin->name);
    snprintf(card->version.text, sizeof card->version.text, "%s", plugin->version);
    snprintf(card->path, sizeof card->path, "%s", plugin->path);
}

static bool match_card(const plugin_card *card, wf_plugin_loader *load, wf_error *err)
{
    const char *name = card->name.text;
    const bool loaded = wf_plugin_named(name) || (load && load(card->path, err));
    const wf_plugin *own = wf_plugin_named(name);
    if (own && wf_same(own->version, card->version.text))
        return true;
    if (own)
        wf_error_set(err, WF_FAILED, "the plugin '%s' is of version %s here, but %s on rank 0",
                     name, own->version, card->version.text);
    else if (loaded || !load)
        wf_error_set(err, WF_FAILED, "the plugin '%s' is not at '%s'", name, card->path);
    wf_error_append(err, "; each rank loads it itself, so put the same file at that path on every "
                         "machine, or list it in WEFT_PLUGIN_PATH there");
    return false;
}

/* A follower tries all of them in order, since one may build on another. Only those that the run
 * uses matter. */
static bool relay_plugins(wf_ranks *ranks, const wf_recipe *recipe, wf_plugin_loader *load,
                          wf_error *err)
{
    const bool leads = wf_ranks_index(ranks) == 0;
    int count = wf_plugin_count();
    wf_ranks_begin(ranks);
    bool ok = wf_ranks_broadcast(ranks, 0, &count, sizeof count, err);
    for (int i = 0; ok && i < count; i++) {
        plugin_card card = {0};
        if (leads)
            fill_card(&card, wf_plugin_at(i));
        ok = wf_ranks_broadcast(ranks, 0, &card, sizeof card, err) &&
             (match_card(&card, load, err) ||
              !json_object_get(wf_recipe_plugins(recipe), card.name.text));
    }
    return wf_ranks_agree(ranks, ok, err);
}

/* Leading */

static bool summon(const wf_run *run, task what, int64_t turns, wf_error *err)
{
    if (wf_ranks_count(run->ranks) == 1)
        return true;
    order next = {what, run->step, run->until, turns, run->checkpoint.send != NULL};
    wf_recipe borrowed = *run->recipe;
    return relay_order(run->ranks, &next, err) && relay_recipe(run->ranks, &borrowed, err) &&
           relay_plugins(run->ranks, run->recipe, NULL, err);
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

bool wf_follow(wf_ranks *ranks, wf_vitals *vitals, wf_plugin_loader *load, wf_error *err)
{
    order next = {0};
    while (relay_order(ranks, &next, err)) {
        if (next.task == DISMISS)
            return true;
        wf_recipe recipe = {0};
        wf_error told = {0};
        if (relay_recipe(ranks, &recipe, &told) && relay_plugins(ranks, &recipe, load, &told))
            obey(ranks, &next, &recipe, vitals);
        wf_recipe_clear(&recipe);
    }
    return false;
}
