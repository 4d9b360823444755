/* The player that follows a policy. It keeps a program for each number of games that it meets, so a
 * turn is one call, and allocates nothing. */
#include "src/agents/policy.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "src/data/dataset.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/models/family.h"
#include "src/models/placing.h"
#include "src/models/programs.h"

enum { LOGITS, VALUES, OUTPUTS };
enum { MOST_PROGRAMS = 4 };

typedef struct {
    int64_t games;
    wf_executable *executable;
    float *outputs[OUTPUTS];
} program;

typedef struct {
    int actions;
    wf_graph *graph;
    wf_value_list weights; /* of that */
    wf_engine *engine;
    program programs[MOST_PROGRAMS];
    int oldest;
} policy;

static const char *const exported[OUTPUTS] = {"logits", "values"};

static void clear_program(program *p)
{
    wf_executable_free(p->executable);
    for (int i = 0; i < OUTPUTS; i++)
        free(p->outputs[i]);
    *p = (program){0};
}

static bool load_program(const policy *pi, program *p, int64_t games, wf_error *err)
{
    wf_graph *g = wf_graph_resize(pi->graph, WF_SHAPE({WF_BATCH, games}), err);
    wf_value *outputs[OUTPUTS];
    bool ok = g != NULL;
    for (int i = 0; ok && i < OUTPUTS; i++) {
        outputs[i] = wf_graph_exported(g, exported[i]);
        p->outputs[i] = wf_alloc_array(wf_shape_count(&outputs[i]->shape), sizeof(float), err);
        ok = p->outputs[i] != NULL;
    }
    p->executable = ok ? wf_engine_load(pi->engine, &(wf_request){g, outputs, OUTPUTS}, err) : NULL;
    p->games = p->executable ? games : 0;
    wf_graph_free(g);
    return p->executable != NULL;
}

static const program *program_for(policy *pi, int64_t games, wf_error *err)
{
    for (int i = 0; i < MOST_PROGRAMS; i++)
        if (pi->programs[i].games == games)
            return &pi->programs[i];
    program *p = &pi->programs[pi->oldest];
    pi->oldest = (pi->oldest + 1) % MOST_PROGRAMS;
    clear_program(p);
    return load_program(pi, p, games, err) ? p : NULL;
}

typedef struct {
    const program *program;
    const void *stacks;
} reading;

static bool drive(wf_device *device, void *context, wf_error *err)
{
    const reading *r = context;
    const wf_executable *executable = r->program->executable;
    wf_device_feed(device, executable, wf_executable_input(executable, WF_POLICY_STACKS),
                   r->stacks);
    if (!wf_device_call(device, executable, (wf_key){0}, err))
        return false;
    for (int i = 0; i < OUTPUTS; i++)
        wf_device_fetch(device, executable, i, r->program->outputs[i]);
    return true;
}

/* Borrowed until the next reading. */
static float *const *read_stacks(policy *pi, const void *stacks, int64_t games, wf_error *err)
{
    reading r = {program_for(pi, games, err), stacks};
    return r.program && wf_engine_run(pi->engine, drive, &r, err) ? r.program->outputs : NULL;
}

static bool act(void *context, const wf_turn *turn, wf_choices *choices, wf_error *err)
{
    policy *pi = context;
    if (turn->games == 0)
        return true;
    float *const *outputs = read_stacks(pi, turn->stacks, turn->games, err);
    return outputs &&
           wf_choose_by_logits(turn, pi->actions, outputs[LOGITS], outputs[VALUES], choices, err);
}

static void free_policy(void *context)
{
    policy *pi = context;
    for (int i = 0; i < MOST_PROGRAMS; i++)
        clear_program(&pi->programs[i]);
    wf_engine_free(pi->engine);
    free(pi->weights.items);
    wf_graph_free(pi->graph);
    free(pi);
}

static const wf_player_kind kind = {"policy", act, .free = free_policy};

static policy *policy_of(const wf_player *player)
{
    policy *pi = wf_player_context(player, &kind);
    assert(pi);
    return pi;
}

wf_graph *wf_policy_graph(const wf_policy_spec *spec, wf_error *err)
{
    wf_graph *g = wf_model_begin(spec->config, err);
    if (!g)
        return NULL;
    const wf_policy_heads heads = wf_policy_network(g, spec, 1);
    wf_graph_export(g, exported[LOGITS], wf_cast(g, heads.logits, WF_FLOAT32));
    wf_graph_export(g, exported[VALUES], wf_cast(g, heads.value, WF_FLOAT32));
    return wf_model_finish(g, err);
}

static const wf_value *find_stacks(const wf_graph *g)
{
    for (int id = 0; id < wf_graph_node_count(g); id++) {
        const wf_value *x = wf_graph_node(g, id)->outputs;
        if (wf_value_is_input(x) && wf_same(wf_value_name(x), WF_POLICY_STACKS))
            return x;
    }
    return NULL;
}

static bool has_rows_of(const wf_value *x, wf_dtype dtype, int64_t count)
{
    return x && x->dtype == dtype && wf_shape_find(&x->shape, WF_BATCH) == 0 &&
           wf_shape_count(&x->shape) == x->shape.dims[0].size * count;
}

/* A stored graph may come from anywhere, and its game may have changed since. */
static bool check_graph(const wf_graph *g, const wf_game_traits *traits, int64_t stack,
                        wf_error *err)
{
    const int64_t numbers = stack * wf_shape_count(&traits->shape);
    return (has_rows_of(find_stacks(g), traits->dtype, numbers) &&
            has_rows_of(wf_graph_exported(g, exported[LOGITS]), WF_FLOAT32, traits->actions) &&
            has_rows_of(wf_graph_exported(g, exported[VALUES]), WF_FLOAT32, 1)) ||
           wf_fail(err,
                   "the policy was not made for %s as it is now, with %d actions and stacks of "
                   "%" PRId64
                   " observations of %s %s; load the version of the game that it learned",
                   traits->name, traits->actions, stack, wf_dtype_name(traits->dtype),
                   wf_shape_text(&traits->shape).text);
}

/* A turn is too short to be worth waking threads for, unless the user says otherwise. */
static bool make_engine(policy *pi, const char *mesh, const char *layout, wf_error *err)
{
    wf_sharding sharding;
    const bool is_given = mesh || layout;
    if (is_given && !wf_split_as_given(&sharding, pi->graph, mesh, layout, WF_MAX_DEVICES, err))
        return false;
    pi->engine = wf_engine_new(is_given ? &sharding : NULL, 1, err);
    return pi->engine != NULL;
}

wf_player *wf_player_policy(wf_graph *graph, const wf_game_traits *traits, int64_t stack,
                            const wf_bundle *weights, const char *prefix, const char *mesh,
                            const char *layout, wf_error *err)
{
    policy *pi = graph ? wf_alloc_array(1, sizeof *pi, err) : NULL;
    if (!pi) {
        wf_graph_free(graph);
        return NULL;
    }
    pi->graph = graph;
    pi->actions = traits->actions;
    const wf_player_needs needs = {traits, stack, .tempered = true};
    wf_player *player = wf_player_new(&kind, pi, needs, err);
    if (player && check_graph(graph, traits, stack, err) &&
        wf_model_variables(graph, false, &pi->weights, err) && make_engine(pi, mesh, layout, err) &&
        wf_policy_set_weights(player, weights, prefix, err))
        return player;
    wf_player_free(player);
    return NULL;
}

static bool set_weight(const policy *pi, const wf_value *weight, const wf_bundle *weights,
                       const char *prefix, wf_error *err)
{
    const wf_phrase name = wf_format("%s%s", prefix, wf_value_name(weight));
    const wf_tensor *t = wf_bundle_get(weights, name.text);
    if (!t)
        return wf_fail(err, "the checkpoint lacks the policy's weight '%s'", name.text);
    if (wf_tensor_dtype(t) != weight->dtype || !wf_shape_equal(wf_tensor_shape(t), &weight->shape))
        return wf_fail(err,
                       "the policy's weight '%s' is %s %s, but its network needs "
                       "%s %s",
                       name.text, wf_dtype_name(wf_tensor_dtype(t)),
                       wf_shape_text(wf_tensor_shape(t)).text, wf_dtype_name(weight->dtype),
                       wf_shape_text(&weight->shape).text);
    return wf_engine_set(pi->engine, wf_value_name(weight), t, err);
}

bool wf_policy_set_weights(wf_player *player, const wf_bundle *weights, const char *prefix,
                           wf_error *err)
{
    const policy *pi = policy_of(player);
    bool ok = true;
    for (int64_t i = 0; ok && i < pi->weights.count; i++)
        ok = set_weight(pi, pi->weights.items[i], weights, prefix, err);
    return ok;
}

bool wf_policy_get_weights(const wf_player *player, const char *prefix, wf_bundle *weights,
                           wf_error *err)
{
    const policy *pi = policy_of(player);
    bool ok = true;
    for (int64_t i = 0; ok && i < pi->weights.count; i++) {
        const char *name = wf_value_name(pi->weights.items[i]);
        wf_tensor *t = wf_engine_get(pi->engine, name, err);
        ok = t && wf_bundle_put(weights, wf_format("%s%s", prefix, name).text, t, err);
        wf_tensor_unref(t);
    }
    return ok;
}

bool wf_policy_values(wf_player *player, const wf_env *env, float *values, wf_error *err)
{
    const wf_env_view *view = wf_env_look(env);
    float *const *outputs = wf_player_check(player, env, err)
                                ? read_stacks(policy_of(player), view->stacks, view->games, err)
                                : NULL;
    if (outputs)
        memcpy(values, outputs[VALUES], (size_t)view->games * sizeof *values);
    return outputs != NULL;
}
