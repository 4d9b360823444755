/* A target has its transforms in one direction only. They are smooth and one to one, so each is
 * inverted by climbing towards the wanted value, which works for any of them. Variables go in the
 * model's order, as a bound may depend on an earlier one. */
#include "src/prob/start.h"

#include <math.h>
#include <stdlib.h>

#include "src/engine/engine.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/prob/checks.h"
#include "src/prob/lbfgs.h"

enum { MOST_STEPS = 5000 };
enum { CLOSENESS, GRADIENT, MISSES, WANTED, OUTPUTS };

#define CLOSE_ENOUGH 1e-20 /* the sum of the squared relative misses */
#define LARGEST_MISS 1e-5

typedef struct {
    const wf_target *target;
    double *whole; /* 0 for the variables that have no value yet */
    wf_engine *engine;
    /* The variable in hand. */
    double *own;
    int64_t size;
    wf_executable *program;
    wf_tensor *outputs[OUTPUTS];
} solver;

static void drop_outputs(solver *s)
{
    for (int i = 0; i < OUTPUTS; i++) {
        wf_tensor_unref(s->outputs[i]);
        s->outputs[i] = NULL;
    }
}

static bool evaluate(void *context, wf_key key, const double *u, double *log_prob, double *gradient,
                     wf_error *err)
{
    solver *s = context;
    wf_bundle feeds = {0};
    memcpy(s->own, u, (size_t)s->size * sizeof *u);
    drop_outputs(s);
    const bool ok = wf_target_feed(s->target, s->whole, &feeds, err) &&
                    wf_engine_call(s->engine, s->program, &feeds, key, s->outputs, err);
    wf_bundle_clear(&feeds);
    if (ok) {
        *log_prob = wf_tensor_get(s->outputs[CLOSENESS], 0);
        memcpy(gradient, wf_tensor_data(s->outputs[GRADIENT]), (size_t)s->size * sizeof *u);
    }
    return ok;
}

static bool load_program(solver *s, wf_value *input, wf_value *value, wf_tensor *given,
                         wf_error *err)
{
    wf_graph *g = s->target->graph;
    wf_value *outputs[OUTPUTS];
    wf_value *wanted =
        wf_broadcast(g, wf_cast(g, wf_constant(g, given), WF_FLOAT64), &value->shape);
    wf_value *largest = wf_max(g, wf_abs(g, wanted), NULL);
    wf_value *least = wf_where(g, largest, wf_scale(g, largest, 1e-3), wf_scalar(g, 1));
    wf_value *scale = wf_maximum(g, wf_abs(g, wanted), least);
    outputs[WANTED] = wanted;
    outputs[MISSES] = wf_div(g, wf_sub(g, value, wanted), scale);
    outputs[CLOSENESS] = wf_neg(g, wf_sum(g, wf_log1p(g, wf_square(g, outputs[MISSES])), NULL));
    wf_gradients(g, &outputs[CLOSENESS], NULL, 1, &input, 1, &outputs[GRADIENT]);
    s->program = wf_engine_load(s->engine, &(wf_request){g, outputs, OUTPUTS}, err);
    return s->program != NULL;
}

static bool climb(solver *s, bool unconstrained, wf_error *err)
{
    const wf_density density = {.size = s->size,
                                .counted = s->size,
                                .kernels = wf_kernel_set_active()->float64,
                                .context = s,
                                .evaluate = evaluate};
    const int64_t n = s->size;
    double *vectors =
        wf_alloc_array((2 + WF_LBFGS_SCRATCH + WF_LBFGS_VECTORS) * n, sizeof *vectors, err);
    if (!vectors)
        return false;
    wf_point point = {vectors, vectors + n};
    const wf_lbfgs lbfgs = {&density, &(wf_lbfgs_scalars){0}, vectors + (2 + WF_LBFGS_SCRATCH) * n,
                            vectors + 2 * n};
    bool ok = wf_density_evaluate(&density, &point, err);
    if (ok && unconstrained)
        wf_density_copy(&density, point.u, wf_tensor_data(s->outputs[WANTED]));
    int failures = 0;
    for (int i = 0; ok && !unconstrained && i < MOST_STEPS && failures < 2; i++) {
        wf_lbfgs_step step = {0};
        ok = wf_lbfgs_climb(&lbfgs, &point, &step, err);
        failures = step.moved && point.log_prob < -CLOSE_ENOUGH ? 0 : failures + 1;
    }
    ok = ok && wf_density_evaluate(&density, &point, err);
    free(vectors);
    return ok;
}

static bool check_misses(const solver *s, const char *name, wf_error *err)
{
    const wf_tensor *misses = s->outputs[MISSES];
    int64_t worst = 0;
    for (int64_t i = 1; i < wf_tensor_count(misses); i++)
        if (!(fabs(wf_tensor_get(misses, i)) <= fabs(wf_tensor_get(misses, worst))))
            worst = i;
    return fabs(wf_tensor_get(misses, worst)) < LARGEST_MISS ||
           wf_fail(err, "%s cannot be %s; give values that are inside the variable's support",
                   wf_element_name(name, wf_tensor_shape(misses), worst).text,
                   wf_format_real(wf_tensor_get(s->outputs[WANTED], worst)).text);
}

static bool solve(solver *s, int variable, wf_tensor *given, wf_error *err)
{
    const char *name = s->target->free.names[variable];
    wf_value *input = s->target->free.values[variable];
    wf_value *value = wf_graph_exported(s->target->graph, wf_format("value/%s", name).text);
    return s->size == 0 || (load_program(s, input, value, given, err) &&
                            climb(s, value == input, err) && check_misses(s, name, err));
}

static bool check_names(const wf_target *target, const wf_bundle *values, wf_error *err)
{
    for (int64_t i = 0; i < values->count; i++) {
        wf_suggestion suggestion = {.unknown = values->items[i].name};
        bool known = false;
        for (int j = 0; j < target->free.count; j++) {
            known |= wf_same(target->free.names[j], suggestion.unknown);
            wf_suggestion_offer(&suggestion, target->free.names[j]);
        }
        if (!known)
            return wf_suggestion_fail(&suggestion, "latent variable", err);
    }
    return true;
}

static bool solve_all(solver *s, const wf_bundle *values, double *result, wf_error *err)
{
    const wf_target_list *latents = &s->target->free;
    s->own = s->whole;
    for (int v = 0; v < latents->count; v++) {
        wf_tensor *given = wf_bundle_get(values, latents->names[v]);
        s->size = wf_shape_count(&latents->values[v]->shape);
        if (given && !solve(s, v, given, err))
            return false;
        for (int64_t i = 0; i < s->size; i++)
            *result++ = given ? s->own[i] : NAN;
        s->own += s->size;
    }
    return true;
}

wf_tensor *wf_start_vector(const wf_target *target, const wf_bundle *values, wf_error *err)
{
    wf_tensor *start = wf_tensor_new(WF_FLOAT64, WF_SHAPE({"element", target->size}), NULL, err);
    solver s = {target, wf_alloc_array(target->size, sizeof *s.whole, err),
                wf_engine_new(NULL, 1, err)};
    const bool ok = start && s.whole && s.engine && check_names(target, values, err) &&
                    solve_all(&s, values, wf_tensor_edit(start), err);
    drop_outputs(&s);
    wf_engine_free(s.engine);
    free(s.whole);
    if (ok)
        return start;
    wf_tensor_unref(start);
    return NULL;
}
