#include "src/prob/posterior.h"

#include <inttypes.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/save.h"
#include "src/prob/minibatch.h"
#include "src/run/plugins.h"
#include "src/run/run.h"

/* Teams */

static bool has_dim(const wf_graph *g, const char *dim)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_node *node = wf_graph_node(g, id);
        for (int i = 0; i < node->output_count; i++)
            if (wf_shape_find(&node->outputs[i].shape, dim) >= 0)
                return true;
    }
    return false;
}

/* The first rule that splits a dimension of the model over the axis, or NULL. */
static const wf_rule *rule_on(const wf_sharding *sharding, const wf_graph *g, const char *axis)
{
    for (const wf_rule *rule = sharding->rules; rule < sharding->rules + sharding->rule_count;
         rule++)
        if (wf_same(rule->axis, axis) && !wf_same(rule->dim, "chain") && has_dim(g, rule->dim))
            return rule;
    return NULL;
}

/* Leaves in `team` the axes that split the model, and the rules for them. */
static bool form_team(const wf_sharding *sharding, const wf_graph *g, const wf_watcher *watcher,
                      wf_sharding *team, wf_error *err)
{
    *team = (wf_sharding){.teamwork = sharding->teamwork};
    for (int i = 0; i < sharding->mesh.rank; i++)
        if (rule_on(sharding, g, sharding->mesh.dims[i].name))
            team->mesh.dims[team->mesh.rank++] = sharding->mesh.dims[i];
    for (const wf_rule *rule = sharding->rules; rule < sharding->rules + sharding->rule_count;
         rule++) {
        const bool deals = wf_same(rule->dim, "chain");
        const wf_rule *rival = rule_on(sharding, g, rule->axis);
        if (wf_shape_find(&sharding->mesh, rule->axis) < 0)
            wf_watcher_note(watcher, true,
                            "the rule %s:%s has no effect: the mesh has no axis '%s'", rule->dim,
                            rule->axis, rule->axis);
        else if (deals && rival)
            return wf_fail(err,
                           "the layout puts both the chains and '%s' on the mesh axis '%s'; give "
                           "each an axis of its own, as in the mesh \"chains:2;data:2\"",
                           rival->dim, rule->axis);
        else if (!deals && !has_dim(g, rule->dim))
            wf_watcher_note(watcher, true,
                            "the rule %s:%s has no effect: the model has no dimension '%s'",
                            rule->dim, rule->axis, rule->dim);
        else if (!deals)
            team->rules[team->rule_count++] = *rule;
    }
    return true;
}

/* It comes from the graph's shapes alone, so that no layout or kernel can change a run's metric. */
static double work_of(const wf_graph *g)
{
    enum { OVERHEAD = 50, PASSES = 2 }; /* of an op; forwards and backwards */
    double work = 0;
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_node *node = wf_graph_node(g, id);
        int64_t largest = 0;
        for (int i = 0; i < node->input_count; i++)
            largest = wf_max_i64(largest, wf_shape_count(&node->inputs[i]->shape));
        work += PASSES * (OVERHEAD + (double)largest);
    }
    return work;
}

static bool splits_a_latent(const wf_posterior *posterior)
{
    const wf_sharding *sharding = wf_engine_sharding(posterior->engine);
    const wf_target_list *latents = &posterior->target->free;
    for (int i = 0; i < latents->count; i++)
        for (int j = 0; j < sharding->rule_count; j++)
            if (wf_shape_find(&latents->values[i]->shape, sharding->rules[j].dim) >= 0)
                return true;
    return false;
}

bool wf_posterior_target(wf_target *target, const wf_recipe *recipe,
                         const wf_infer_options *options, const wf_watcher *watcher, wf_error *err)
{
    const json_t *saved = json_object_get(recipe->graphs, "target");
    const int64_t batch_size = options->batch_size;
    wf_dim dim;
    if (!wf_target_open(target, wf_recipe_load_graph(recipe, saved, err), err))
        return false;
    if (batch_size == 0)
        return true;
    if (!wf_minibatch_dim(target, options->batch_dim, batch_size, &dim, err))
        return false;
    if (!options->batch_dim)
        wf_watcher_note(watcher, false, "using minibatches of %s from the %s along '%s'",
                        wf_format_count(batch_size).text, wf_format_count(dim.size).text, dim.name);
    wf_graph *batched = wf_minibatch_target(target, dim, batch_size, err);
    wf_target_close(target);
    return wf_target_open(target, batched, err);
}

static wf_value *log_prob_of(const wf_target *target, const wf_infer_options *options)
{
    return options->method->jacobian
               ? target->log_prob
               : wf_sub(target->graph, target->log_prob, target->log_jacobian);
}

/* What the method follows, then its gradient by each free value; for free(). */
static wf_value **differentiate(const wf_target *target, wf_value *log_prob,
                                const wf_infer_options *options, wf_error *err)
{
    const wf_target_list *latents = &target->free;
    wf_value **outputs = wf_alloc_array(latents->count + 1, sizeof *outputs, err);
    if (!outputs)
        return NULL;
    outputs[0] = options->batch_size > 0 ? wf_graph_exported(target->graph, "estimate") : log_prob;
    wf_gradients(target->graph, outputs, NULL, 1, latents->values, latents->count, outputs + 1);
    return outputs;
}

/* The other programs are seldom called, so they count only for their memory. */
bool wf_posterior_search(const wf_target *target, const wf_infer_options *options,
                         const wf_search_terms *terms, const wf_watcher *watcher,
                         wf_sharding *sharding, wf_error *err)
{
    wf_value *log_prob = log_prob_of(target, options);
    wf_value **outputs = differentiate(target, log_prob, options, err);
    const wf_request gradient = {target->graph, outputs, target->free.count + 1};
    const wf_request values = {target->graph, target->values.values, target->values.count};
    const wf_request measure = {target->graph, &log_prob, 1};
    const wf_work work = {options->method->markov ? 2 : 3,
                          {&gradient, &values, &measure},
                          {1},
                          "chain",
                          options->chains};
    const char *unit = options->chains > 1 ? "a gradient in every chain" : "a gradient";
    const bool ok = outputs && wf_find_sharding(&work, unit, terms, watcher, sharding, err);
    free(outputs);
    return ok;
}

static bool load_programs(wf_posterior *posterior, const wf_infer_options *options, wf_error *err)
{
    const wf_target *target = posterior->target;
    const wf_target_list *latents = &target->free;
    posterior->work = work_of(target->graph);
    wf_value *log_prob = log_prob_of(target, options);
    wf_value **outputs = differentiate(target, log_prob, options, err);
    if (!outputs)
        return false;
    const wf_request gradient = {target->graph, outputs, latents->count + 1};
    const wf_request values = {target->graph, target->values.values, target->values.count};
    posterior->gradient = wf_engine_load(posterior->engine, &gradient, err);
    posterior->values =
        posterior->gradient ? wf_engine_load(posterior->engine, &values, err) : NULL;
    free(outputs);
    if (!posterior->values || options->method->markov)
        return posterior->values != NULL;
    posterior->measure =
        wf_engine_load(posterior->engine, &(wf_request){target->graph, &log_prob, 1}, err);
    return posterior->measure != NULL;
}

bool wf_posterior_open(wf_posterior *posterior, const wf_target *target, wf_ranks *ranks,
                       const wf_sharding *sharding, const wf_infer_options *options,
                       const wf_watcher *watcher, wf_error *err)
{
    *posterior = (wf_posterior){.target = target};
    const int64_t chains = options->chains;
    wf_sharding team;
    if (!form_team(sharding, target->graph, watcher, &team, err))
        return false;
    posterior->team_size = wf_device_count(&team);
    const int teams = wf_device_count(sharding) / posterior->team_size;
    posterior->teams = (int)wf_min_i64(teams, chains);
    const int idle = (teams - posterior->teams) * posterior->team_size;
    if (idle > 0)
        wf_watcher_note(watcher, true,
                        "the mesh has room for %d chains at once but the run has %" PRId64
                        ", so %d device%s idle; %ssplit the data with a layout",
                        teams, chains, idle, idle == 1 ? " is" : "s are",
                        options->method->markov ? "run more chains, or " : "");
    posterior->engine = wf_engine_new_across(ranks, &team, posterior->teams, err);
    if (!posterior->engine)
        return false;
    wf_engine_tolerate(posterior->engine);
    posterior->splits_a_latent = splits_a_latent(posterior);
    if (!load_programs(posterior, options, err))
        return false;
    for (int i = 0; wf_executable_warning(posterior->gradient, i); i++)
        wf_watcher_note(watcher, true, "%s", wf_executable_warning(posterior->gradient, i));
    return true;
}

void wf_posterior_close(wf_posterior *posterior)
{
    wf_engine_free(posterior->engine);
    *posterior = (wf_posterior){0};
}

/* A device's share */

/* The device's slice of one free value. An input is NULL where its program does not read it. */
typedef struct {
    int64_t offset; /* in the device's vectors */
    size_t bytes;
    void *gradient_input;
    void *values_input;
    void *measure_input;
    const void *gradient;
} slice;

struct wf_share {
    const wf_posterior *posterior;
    wf_device *device;
    wf_density density;
    int64_t *positions;
    const double *log_prob;
    int slice_count;
    slice slices[];
};

static bool evaluate(void *context, wf_key key, const double *u, double *log_prob, double *gradient,
                     wf_error *err)
{
    const wf_share *share = context;
    const slice *end = share->slices + share->slice_count;
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    for (const slice *s = share->slices; s < end; s++)
        if (s->gradient_input)
            memcpy(s->gradient_input, u + s->offset, s->bytes);
    if (!wf_device_call(share->device, share->posterior->gradient, key, err))
        return false;
    *log_prob = *share->log_prob;
    for (const slice *s = share->slices; s < end; s++)
        memcpy(gradient + s->offset, s->gradient, s->bytes);
    return true;
}

static bool measure(void *context, const double *u, double *log_prob, wf_error *err)
{
    const wf_share *share = context;
    if (wf_interrupt_requested())
        return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
    for (const slice *s = share->slices; s < share->slices + share->slice_count; s++)
        if (s->measure_input)
            memcpy(s->measure_input, u + s->offset, s->bytes);
    if (!wf_device_call(share->device, share->posterior->measure, (wf_key){0}, err))
        return false;
    *log_prob =
        *(const double *)wf_device_output(share->device, share->posterior->measure, 0)->data;
    return true;
}

static bool sum_over_team(void *context, double *values, int64_t count, wf_error *err)
{
    return wf_device_sum(((wf_share *)context)->device, values, count, err);
}

bool wf_share_compute_values(wf_share *share, const double *u, wf_error *err)
{
    for (const slice *s = share->slices; s < share->slices + share->slice_count; s++)
        if (s->values_input)
            memcpy(s->values_input, u + s->offset, s->bytes);
    return wf_device_call(share->device, share->posterior->values, (wf_key){0}, err);
}

static void *input_data(wf_device *device, const wf_executable *executable, const wf_value *input)
{
    const int index = executable ? wf_executable_input(executable, wf_value_name(input)) : -1;
    return index < 0 ? NULL : wf_device_input(device, executable, index)->data;
}

static const wf_view *gradient_view(const wf_share *share, int index)
{
    return wf_device_output(share->device, share->posterior->gradient, index + 1);
}

/* `first` is where the free value begins in the whole vector. */
static void add_slice(wf_share *share, int index, int64_t first)
{
    const wf_posterior *posterior = share->posterior;
    const wf_value *input = posterior->target->free.values[index];
    const wf_view *view = gradient_view(share, index);
    const int64_t count = wf_shape_count(&view->shape);
    if (count == 0)
        return;
    share->slices[share->slice_count++] = (slice){
        .offset = share->density.size,
        .bytes = (size_t)wf_view_bytes(view),
        .gradient_input = input_data(share->device, posterior->gradient, input),
        .values_input = input_data(share->device, posterior->values, input),
        .measure_input = input_data(share->device, posterior->measure, input),
        .gradient = view->data,
    };
    for (int64_t i = 0; i < count; i++)
        share->positions[share->density.size++] = first + wf_view_position(view, i);
}

/* Adds the slices that the device counts in sums, or the others. */
static void add_slices(wf_share *share, bool split, bool counted)
{
    const wf_target_list *latents = &share->posterior->target->free;
    int64_t first = 0;
    for (int i = 0; i < latents->count; i++) {
        if ((!split || gradient_view(share, i)->primary) == counted)
            add_slice(share, i, first);
        first += wf_shape_count(&latents->values[i]->shape);
    }
}

wf_share *wf_share_new(const wf_posterior *posterior, wf_device *device, wf_error *err)
{
    const int count = posterior->target->free.count;
    wf_share *share = wf_alloc_array(1, sizeof *share + (size_t)count * sizeof(slice), err);
    if (!share)
        return NULL;
    share->posterior = posterior;
    share->device = device;
    share->log_prob = wf_device_output(device, posterior->gradient, 0)->data;
    int64_t size = 0;
    for (int i = 0; i < count; i++)
        size += wf_shape_count(&gradient_view(share, i)->shape);
    share->positions = wf_alloc_array(size, sizeof *share->positions, err);
    if (!share->positions) {
        free(share);
        return NULL;
    }
    /* Where only the data is split, every device has the whole vector and sums need no meeting. */
    const bool split = posterior->splits_a_latent;
    share->density = (wf_density){.positions = share->positions,
                                  .whole_size = posterior->target->size,
                                  .work = posterior->work,
                                  .kernels = wf_kernel_set_active()->float64,
                                  .context = share,
                                  .evaluate = evaluate,
                                  .measure = measure,
                                  .sum = split ? sum_over_team : NULL};
    add_slices(share, split, true);
    share->density.counted = share->density.size;
    add_slices(share, split, false);
    return share;
}

void wf_share_free(wf_share *share)
{
    if (share)
        free(share->positions);
    free(share);
}

const wf_density *wf_share_density(const wf_share *share)
{
    return &share->density;
}

int64_t *wf_share_positions(const wf_share *share)
{
    return share->positions;
}
