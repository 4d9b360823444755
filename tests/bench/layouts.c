/* How near the automatic layout comes to the best. Every legal layout on a mesh of one axis, a
 * device a core, is timed briefly. Those that are not far behind, and the automatic one, then take
 * turns. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/engine.h"
#include "src/engine/search.h"
#include "src/engine/sketch.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/models/family.h"
#include "src/models/phase.h"
#include "src/prob/target.h"
#include "tests/bench/bench.h"

enum { MOST_RIVALS = 10, TOKENS = 96, MOST_LATENTS = 8 };

#define NEAR_THE_BEST 1.5
#define SLIGHT 0.01
#define TURN_SECONDS 0.01

typedef struct {
    const char *name;
    const char *preset; /* or a model of densities.lua, with so many rows */
    const char *settings;
    int64_t rows;
} model;

/* Batches are small, so that all layouts can be timed and splitting the batch does not always win.
 */
static const model models[] = {
    {"experts", "moe_tiny", "batch_size=4"},
    {"wide", "bench_dense", "batch_size=1, length=32, num_hidden_layers=2"},
    {"frames", "next_frame_tiny", "batch_size=3"},
    {"images", "mtf_image_transformer_tiny_spatial1d",
     "batch_size=1, num_decoder_layers=1, img_len=16"},
    {"regression", "logistic", .rows = 20000},
};

typedef struct {
    wf_sharding sharding;
    double estimate;
    double glimpse; /* the seconds of a step, from a short look */
    wf_engine *engine;
    const wf_executable *step;
    int64_t calls; /* in a turn */
    samples seconds;
} contender;

typedef struct {
    const wf_work *work;
    wf_machine machine;
    wf_sketch sketch; /* for the names of the dimensions */
    const wf_sharding *chosen;
    WF_LIST(contender) all;
    wf_error *err;
} contest;

/* Ids are spread like text, so that experts are about evenly loaded. An example's own is a class.
 */
static void fill_input(const wf_view *view)
{
    if (wf_dtype_is_real(view->dtype)) {
        wf_view_fill(view, 1e-3);
        return;
    }
    for (int64_t i = 0; i < wf_shape_count(&view->shape); i++) {
        const int64_t position = wf_view_position(view, i);
        const uint64_t drawn = wf_hash(&position, sizeof position, 0);
        wf_element_set(view->dtype, view->data, i,
                       view->shape.rank > 1 ? (double)(drawn % TOKENS) : 1);
    }
}

typedef struct {
    contender *c;
    const wf_graph *graph;
    double seconds;
} turn;

static bool feed(wf_device *device, void *context, wf_error *err)
{
    const turn *t = context;
    for (int id = 0; id < wf_graph_node_count(t->graph); id++) {
        const wf_value *x = wf_graph_node(t->graph, id)->outputs;
        const int input =
            wf_value_is_input(x) ? wf_executable_input(t->c->step, wf_value_name(x)) : -1;
        if (input >= 0)
            fill_input(wf_device_input(device, t->c->step, input));
    }
    return wf_device_sum(device, NULL, 0, err);
}

/* The first call only fills the caches. */
static bool take_turn(wf_device *device, void *context, wf_error *err)
{
    turn *t = context;
    double began = 0;
    for (int64_t i = 0; i <= t->c->calls; i++) {
        if (!wf_device_call(device, t->c->step, (wf_key){1, (uint64_t)i}, err) ||
            (i == 0 && !wf_device_sum(device, NULL, 0, err)))
            return false;
        began = i == 0 ? wf_seconds() : began;
    }
    const bool met = wf_device_sum(device, NULL, 0, err);
    if (wf_device_index(device) == 0)
        t->seconds = (wf_seconds() - began) / (double)t->c->calls;
    return met;
}

static bool time_turn(contender *c, double *seconds, wf_error *err)
{
    turn t = {c};
    const bool ok = wf_engine_run(c->engine, take_turn, &t, err);
    *seconds = t.seconds;
    return ok;
}

static bool load(const contest *k, contender *c)
{
    const wf_request *request = k->work->requests[0];
    c->engine = wf_engine_new(&c->sharding, 1, k->err);
    c->step = c->engine ? wf_engine_load(c->engine, request, k->err) : NULL;
    c->calls = (int64_t)ceil(TURN_SECONDS / c->estimate);
    return c->step && wf_engine_initialize(c->engine, request->graph, 0, k->err) &&
           wf_engine_run(c->engine, feed, &(turn){c, request->graph}, k->err);
}

static void unload(contender *c)
{
    wf_engine_free(c->engine);
    c->engine = NULL;
}

/* Each would double the layouts to be timed, and hardly change their times. */
static bool is_slight(const contest *k, int dim)
{
    double most = 0;
    for (int i = 0; i < k->sketch.dim_count; i++)
        most = fmax(most, k->sketch.dims[i].seconds);
    return k->sketch.dims[dim].seconds < SLIGHT * most &&
           wf_axis_of(k->chosen, k->sketch.dims[dim].name) < 0;
}

static void name_slight_dims(const contest *k)
{
    int count = 0;
    for (int i = 0; i < k->sketch.dim_count; i++)
        if (is_slight(k, i))
            printf("%s%s",
                   count++ ? ", " : "  Left whole, as each is in less than 1% of the work: ",
                   k->sketch.dims[i].name);
    printf("%s", count ? "\n" : "");
}

/* Adds the layout, if it is legal, and all that add later dimensions to it. */
static bool list_layouts(contest *k, wf_sharding sharding, int first)
{
    wf_estimate estimate;
    if (!wf_work_estimate(k->work, &sharding, &k->machine, &estimate, &(wf_error){0}))
        return true;
    bool ok = wf_list_add(&k->all, ((contender){sharding, estimate.seconds}), k->err);
    sharding.rule_count++;
    for (int i = first; ok && i < k->sketch.dim_count; i++) {
        sharding.rules[sharding.rule_count - 1] = (wf_rule){k->sketch.dims[i].name, "all"};
        ok = is_slight(k, i) || list_layouts(k, sharding, i + 1);
    }
    return ok;
}

static int by_glimpse(const void *first, const void *second)
{
    const contender *a = first;
    const contender *b = second;
    return (a->glimpse > b->glimpse) - (a->glimpse < b->glimpse);
}

static bool glimpse_all(const contest *k)
{
    bool ok = true;
    for (contender *c = k->all.items; ok && c < k->all.items + k->all.count; c++) {
        ok = load(k, c) && time_turn(c, &c->glimpse, k->err);
        unload(c);
    }
    qsort(k->all.items, (size_t)k->all.count, sizeof *k->all.items, by_glimpse);
    return ok;
}

static bool is_same_layout(const wf_sharding *a, const wf_sharding *b)
{
    bool same = a->rule_count == b->rule_count;
    for (int i = 0; same && i < a->rule_count; i++)
        same = wf_axis_of(b, a->rules[i].dim) >= 0;
    return same;
}

static bool take_turns(const contest *k, int rounds)
{
    contender *all = k->all.items;
    bool ok = true;
    for (int64_t i = 0; ok && i < k->all.count; i++)
        if ((i < MOST_RIVALS && all[i].glimpse < NEAR_THE_BEST * all->glimpse) ||
            is_same_layout(&all[i].sharding, k->chosen))
            ok = load(k, &all[i]);
    for (int round = 0; round < rounds; round++) {
        for (contender *c = all; ok && c < all + k->all.count; c++) {
            double seconds = 0;
            ok = !c->engine || time_turn(c, &seconds, k->err);
            if (c->engine)
                samples_add(&c->seconds, seconds);
        }
    }
    return ok;
}

static double time_of(const contender *c)
{
    return c->seconds.count > 0 ? samples_median(&c->seconds) : c->glimpse;
}

static void report(const contest *k, double searching)
{
    const contender *end = k->all.items + k->all.count;
    double best = INFINITY;
    double automatic = NAN;
    double misses = 0;
    int rivals = 0;
    name_slight_dims(k);
    printf("  %10s %10s  layout\n", "measured", "estimated");
    for (const contender *c = k->all.items; c < end; c++) {
        const bool is_chosen = is_same_layout(&c->sharding, k->chosen);
        misses += fabs(log(c->estimate / time_of(c))) / (double)k->all.count;
        if (c->seconds.count == 0)
            continue;
        rivals++;
        best = fmin(best, time_of(c));
        automatic = is_chosen ? time_of(c) : automatic;
        printf("  %7.3f ms %7.3f ms  %s%s\n", 1e3 * time_of(c), 1e3 * c->estimate,
               wf_layout_phrase(&c->sharding).text, is_chosen ? "  (auto)" : "");
    }
    printf("  The other %d of the %d legal layouts were timed once, and were slower then, at up to "
           "%s.\n",
           (int)k->all.count - rivals, (int)k->all.count, wf_format_duration(end[-1].glimpse).text);
    printf("  auto / best: %.2f (target 1.15). The search took %s; over all layouts, estimates are "
           "off by a factor of %.2f.\n",
           automatic / best, wf_format_duration(searching).text, exp(misses));
}

static bool hold_contest(const wf_work *work, int rounds, wf_error *err)
{
    wf_ranking ranking;
    contest k = {work, .chosen = &ranking.choices->sharding, .err = err};
    if (!wf_machine_measure(&k.machine, NULL, err))
        return false;
    const wf_search search = {work, &k.machine, {*WF_SHAPE({"all", k.machine.cores})}};
    const double began = wf_seconds();
    bool ok = wf_search_layouts(&search, &ranking, err);
    const double searching = wf_seconds() - began;
    ok = ok && wf_sketch_draw(&k.sketch, work, &k.machine, err) &&
         list_layouts(&k, search.given, 0) && glimpse_all(&k) && take_turns(&k, rounds);
    if (ok)
        report(&k, searching);
    for (int64_t i = 0; i < k.all.count; i++)
        unload(&k.all.items[i]);
    free(k.all.items);
    wf_sketch_clear(&k.sketch);
    return ok;
}

static bool try_network(const model *m, int rounds, wf_error *err)
{
    wf_config *config = wf_preset_config(m->preset, err);
    wf_model_work network = {0};
    const bool ok = config && wf_config_set(config, m->settings, err) &&
                    wf_model_work_open(&network, config, err) &&
                    hold_contest(&network.work, rounds, err);
    wf_model_work_close(&network);
    wf_config_free(config);
    return ok;
}

static bool try_density(const model *m, int rounds, wf_error *err)
{
    wf_target target;
    bool ok =
        wf_target_open(&target, bench_density(m->preset, m->rows, err), err) &&
        (target.free.count <= MOST_LATENTS || wf_fail(err, "%s has too many variables", m->preset));
    wf_value *outputs[1 + MOST_LATENTS] = {target.log_prob};
    const wf_request gradient = {target.graph, outputs, 1 + target.free.count};
    if (ok)
        wf_gradients(target.graph, outputs, NULL, 1, target.free.values, target.free.count,
                     outputs + 1);
    ok = ok && hold_contest(&(wf_work){1, {&gradient}, {1}}, rounds, err);
    wf_target_close(&target);
    return ok;
}

static bool is_named(const char *name, char *const *names)
{
    while (*names && !wf_same(*names, name))
        names++;
    return *names != NULL;
}

bool bench_layouts(int rounds, char *const *names, wf_error *err)
{
    for (char *const *name = names; *name; name++) {
        wf_suggestion near = {.unknown = *name};
        const model *m = models;
        for (; m < models + WF_COUNT(models) && !wf_same(m->name, *name); m++)
            wf_suggestion_offer(&near, m->name);
        if (m == models + WF_COUNT(models))
            return wf_suggestion_fail(&near, "model", err);
    }
    for (const model *m = models; m < models + WF_COUNT(models); m++) {
        if (*names && !is_named(m->name, names))
            continue;
        printf("\nLayouts of %s: %s with %s\n", m->name, m->preset,
               m->rows ? wf_format("%d rows", (int)m->rows).text : m->settings);
        if (!(m->rows ? try_density : try_network)(m, rounds, err))
            return false;
    }
    return true;
}
