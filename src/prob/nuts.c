#include "src/prob/nuts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/memory.h"

#define DIVERGENCE 1000.0 /* a rise in energy */

/* An end of the trajectory. */
typedef struct {
    wf_point at;
    double *p;
} phase;

/* A stretch of the trajectory. First and last are in the order of its growth. */
typedef struct {
    double *first_p;
    double *last_p;
    double *sum_p;
    wf_point candidate;
    double energy; /* of the candidate */
    double log_weight;
} stretch;

struct wf_nuts {
    const wf_density *density;
    int max_depth;
    phase ends[2]; /* backwards and forwards */
    stretch whole;
    /* [k] is where the newer half of a stretch of depth k + 1 grows; the last is for doubling. */
    stretch halves[WF_NUTS_MAX_DEPTH];
    uint64_t momentum_site;
    uint64_t choice_site;
    uint64_t search_site;
    wf_arena memory;

    /* The transition in progress. */
    const wf_nuts_move *move;
    wf_transition *transition;
    wf_random choices;
    double start_energy;
    wf_error *err;
    bool failed; /* `err` is set */
};

enum { PHASE_VECTORS = 3, STRETCH_VECTORS = 5 };

static double *take_vector(const wf_nuts *nuts, double **next)
{
    double *vector = *next;
    *next += nuts->density->size;
    return vector;
}

static void place_point(const wf_nuts *nuts, wf_point *point, double **next)
{
    point->u = take_vector(nuts, next);
    point->gradient = take_vector(nuts, next);
}

static void place_stretch(const wf_nuts *nuts, stretch *s, double **next)
{
    s->first_p = take_vector(nuts, next);
    s->last_p = take_vector(nuts, next);
    s->sum_p = take_vector(nuts, next);
    place_point(nuts, &s->candidate, next);
}

wf_nuts *wf_nuts_new(const wf_density *density, int max_depth, wf_error *err)
{
    wf_nuts *nuts = wf_alloc_array(1, sizeof *nuts, err);
    if (!nuts)
        return NULL;
    *nuts = (wf_nuts){.density = density,
                      .max_depth = max_depth,
                      .momentum_site = wf_random_site("nuts/momentum"),
                      .choice_site = wf_random_site("nuts/choice"),
                      .search_site = wf_random_site("nuts/search")};
    const int64_t vectors = 2 * PHASE_VECTORS + (max_depth + 1) * STRETCH_VECTORS;
    double *next = wf_arena_alloc(&nuts->memory, vectors * density->size, sizeof *next, err);
    if (!next) {
        wf_nuts_free(nuts);
        return NULL;
    }
    for (int i = 0; i < 2; i++) {
        place_point(nuts, &nuts->ends[i].at, &next);
        nuts->ends[i].p = take_vector(nuts, &next);
    }
    place_stretch(nuts, &nuts->whole, &next);
    for (int i = 0; i < max_depth; i++)
        place_stretch(nuts, &nuts->halves[i], &next);
    return nuts;
}

void wf_nuts_free(wf_nuts *nuts)
{
    if (nuts)
        wf_arena_clear(&nuts->memory);
    free(nuts);
}

static void copy_vector(const wf_nuts *nuts, double *to, const double *from)
{
    memcpy(to, from, (size_t)nuts->density->size * sizeof *to);
}

static void copy_point(const wf_nuts *nuts, wf_point *to, const wf_point *from)
{
    copy_vector(nuts, to->u, from->u);
    copy_vector(nuts, to->gradient, from->gradient);
    to->log_prob = from->log_prob;
}

static void swap_vectors(double **a, double **b)
{
    double *was = *a;
    *a = *b;
    *b = was;
}

/* Dynamics */

static void sum_over_team(wf_nuts *nuts, double *values, int count)
{
    nuts->failed = nuts->failed || !wf_density_sum(nuts->density, values, count, nuts->err);
}

/* NaN counts as infinite. */
static double energy_of(wf_nuts *nuts, const phase *z)
{
    const double *variance = nuts->move->variance;
    double twice_kinetic = 0;
    for (int64_t i = 0; i < nuts->density->counted; i++)
        twice_kinetic += variance[i] * z->p[i] * z->p[i];
    sum_over_team(nuts, &twice_kinetic, 1);
    const double energy = twice_kinetic / 2 - z->at.log_prob;
    return isfinite(energy) ? energy : INFINITY;
}

/* Puts `z` at the point with fresh momentum, and returns its energy. */
static double launch(wf_nuts *nuts, phase *z, const wf_point *point, uint64_t site)
{
    const wf_density *density = nuts->density;
    copy_point(nuts, &z->at, point);
    for (int64_t i = 0; i < density->size; i++) {
        wf_random random = wf_random_start(nuts->move->key, site, (uint64_t)density->positions[i]);
        z->p[i] = wf_random_normal(&random) / sqrt(nuts->move->variance[i]);
    }
    return energy_of(nuts, z);
}

/* Returns the energy after the step. */
static double leapfrog(wf_nuts *nuts, phase *z, double step)
{
    const wf_density *density = nuts->density;
    const double *variance = nuts->move->variance;
    for (int64_t i = 0; i < density->size; i++) {
        z->p[i] += step / 2 * z->at.gradient[i];
        z->at.u[i] += step * variance[i] * z->p[i];
    }
    nuts->failed = nuts->failed || !density->evaluate(density->context, z->at.u, &z->at.log_prob,
                                                      z->at.gradient, nuts->err);
    for (int64_t i = 0; i < density->size; i++)
        z->p[i] += step / 2 * z->at.gradient[i];
    return energy_of(nuts, z);
}

/* The tree */

static void start_stretch(const wf_nuts *nuts, stretch *s, const phase *z, double energy)
{
    copy_vector(nuts, s->first_p, z->p);
    copy_vector(nuts, s->last_p, z->p);
    copy_vector(nuts, s->sum_p, z->p);
    copy_point(nuts, &s->candidate, &z->at);
    s->energy = energy;
    s->log_weight = nuts->start_energy - energy;
}

/* Whether the ends still move apart: those of both stretches together, and those of each with the
 * nearest point of the other. The last two catch a turn at the seam. */
static bool is_unturned(wf_nuts *nuts, const stretch *a, const stretch *b)
{
    const double *variance = nuts->move->variance;
    double dots[6] = {0};
    for (int64_t i = 0; i < nuts->density->counted; i++) {
        const double both = variance[i] * (a->sum_p[i] + b->sum_p[i]);
        const double older = variance[i] * (a->sum_p[i] + b->first_p[i]);
        const double newer = variance[i] * (b->sum_p[i] + a->last_p[i]);
        dots[0] += a->first_p[i] * both;
        dots[1] += b->last_p[i] * both;
        dots[2] += a->first_p[i] * older;
        dots[3] += b->first_p[i] * older;
        dots[4] += a->last_p[i] * newer;
        dots[5] += b->last_p[i] * newer;
    }
    sum_over_team(nuts, dots, WF_COUNT(dots));
    bool unturned = !nuts->failed;
    for (int i = 0; i < WF_COUNT(dots); i++)
        unturned &= dots[i] > 0;
    return unturned;
}

static double log_add(double a, double b)
{
    return fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* Joins the newer stretch `b` to `a`, which uses it up. Returns whether to go on. */
static bool merge(wf_nuts *nuts, stretch *a, stretch *b, bool take_candidate)
{
    const bool unturned = is_unturned(nuts, a, b);
    if (take_candidate) {
        const wf_point was = a->candidate;
        a->candidate = b->candidate;
        b->candidate = was;
        a->energy = b->energy;
    }
    swap_vectors(&a->last_p, &b->last_p);
    for (int64_t i = 0; i < nuts->density->size; i++)
        a->sum_p[i] += b->sum_p[i];
    return unturned;
}

static bool happens(wf_nuts *nuts, double log_chance)
{
    return wf_random_uniform(&nuts->choices) < exp(log_chance);
}

static bool take_step(wf_nuts *nuts, phase *end, double step, stretch *s)
{
    start_stretch(nuts, s, end, leapfrog(nuts, end, step));
    const double ratio = exp(-fabs(s->log_weight));
    wf_transition *transition = nuts->transition;
    transition->leapfrogs++;
    transition->accept += s->log_weight < 0 ? ratio : 1;
    transition->steadiness += 2 * ratio / (1 + ratio);
    transition->divergent = -s->log_weight > DIVERGENCE;
    return !transition->divergent && !nuts->failed;
}

/* Takes 2^depth steps from `end` into `s`. False if they diverge, turn or fail. */
static bool grow(wf_nuts *nuts, phase *end, double step, int depth, stretch *s)
{
    if (depth == 0)
        return take_step(nuts, end, step, s);
    stretch *newer = &nuts->halves[depth - 1];
    if (!grow(nuts, end, step, depth - 1, s) || !grow(nuts, end, step, depth - 1, newer))
        return false;
    s->log_weight = log_add(s->log_weight, newer->log_weight);
    return merge(nuts, s, newer, happens(nuts, newer->log_weight - s->log_weight));
}

/* The whole's last end is the forward one between doublings. Returns whether to go on. */
static bool double_tree(wf_nuts *nuts)
{
    wf_transition *transition = nuts->transition;
    stretch *whole = &nuts->whole;
    stretch *added = &nuts->halves[nuts->max_depth - 1];
    const bool forward = wf_random_bits(&nuts->choices) & 1;
    const double step = forward ? nuts->move->step_size : -nuts->move->step_size;
    if (!grow(nuts, &nuts->ends[forward], step, transition->depth, added))
        return false;
    transition->depth++;
    /* The odds are against the old tree alone, which favours far points. */
    const bool taken = happens(nuts, added->log_weight - whole->log_weight);
    transition->moved |= taken;
    whole->log_weight = log_add(whole->log_weight, added->log_weight);
    if (!forward)
        swap_vectors(&whole->first_p, &whole->last_p);
    const bool unturned = merge(nuts, whole, added, taken);
    if (!forward)
        swap_vectors(&whole->first_p, &whole->last_p);
    return unturned && transition->depth < nuts->max_depth;
}

static void begin(wf_nuts *nuts, const wf_nuts_move *move, wf_error *err)
{
    nuts->move = move;
    nuts->err = err;
    nuts->failed = false;
}

bool wf_nuts_transition(wf_nuts *nuts, const wf_nuts_move *move, wf_point *point,
                        wf_transition *transition, wf_error *err)
{
    begin(nuts, move, err);
    *transition = (wf_transition){0};
    nuts->transition = transition;
    nuts->choices = wf_random_start(move->key, nuts->choice_site, 0);
    nuts->start_energy = launch(nuts, &nuts->ends[0], point, nuts->momentum_site);
    copy_point(nuts, &nuts->ends[1].at, point);
    copy_vector(nuts, nuts->ends[1].p, nuts->ends[0].p);
    start_stretch(nuts, &nuts->whole, &nuts->ends[0], nuts->start_energy);
    while (double_tree(nuts))
        continue;
    copy_point(nuts, point, &nuts->whole.candidate);
    transition->energy = nuts->whole.energy;
    transition->accept /= transition->leapfrogs;
    transition->steadiness /= transition->leapfrogs;
    return !nuts->failed;
}

/* The first step size */

static bool is_accepted(wf_nuts *nuts, const wf_point *point, uint64_t attempt)
{
    const double before = launch(nuts, &nuts->ends[0], point, nuts->search_site + attempt);
    return before - leapfrog(nuts, &nuts->ends[0], nuts->move->step_size) > log(0.8);
}

bool wf_nuts_find_step_size(wf_nuts *nuts, wf_nuts_move *move, const wf_point *point, wf_error *err)
{
    begin(nuts, move, err);
    const bool too_small = is_accepted(nuts, point, 0);
    for (uint64_t attempt = 1; !nuts->failed; attempt++) {
        move->step_size *= too_small ? 2 : 0.5;
        if (move->step_size > 1e7)
            return wf_fail(err,
                           "the posterior is improper: its density stays level over any distance; "
                           "give each flat() variable data that depends on it, or a proper prior");
        if (move->step_size < 1e-100)
            return wf_fail(err, "no step is small enough to follow the posterior; check that its "
                                "density is continuous in every variable");
        if (is_accepted(nuts, point, attempt) != too_small)
            break;
    }
    return !nuts->failed;
}
