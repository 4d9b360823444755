#include "src/prob/nuts.h"

#include <math.h>
#include <string.h>

#define DIVERGENCE 1000.0 /* a rise in energy */
/* Weights are e^(the fall in energy). Only a chain far from the posterior falls further than this,
 * and the cap keeps their sums finite. */
#define LONGEST_FALL 600.0

/* A motion is two vectors together: a momentum, then its velocity (the inverse metric times it). */

/* An end of the trajectory. Its vectors lie together, in this order. */
typedef struct {
    wf_point at;
    double *motion;
    double *pull; /* the inverse metric times the gradient, so that a step applies it only once */
} phase;

/* A stretch of the trajectory. First and last are in the order of its growth. */
typedef struct {
    double *first; /* motions */
    double *last;
    double *sum;    /* of its momenta */
    double *chosen; /* the candidate's position and gradient */
    double log_prob;
    double energy;
    double weight;
} stretch;

struct wf_nuts {
    const wf_density *density;
    int max_depth;
    phase ends[2]; /* backwards and forwards */
    stretch whole;
    /* [k] is where the newer half of a stretch of depth k + 1 grows; the last is for doubling. */
    stretch halves[WF_NUTS_MAX_DEPTH];
    double *spare; /* two vectors */
    uint64_t momentum_site;
    uint64_t choice_site;
    uint64_t search_site;

    /* The transition in progress. */
    const wf_nuts_move *move;
    wf_transition *transition;
    wf_random choices;
    double start_energy;
    wf_error *err;
    bool failed; /* `err` is set */
};

enum { PHASE_VECTORS = 5, STRETCH_VECTORS = 7 };

static double *take_vectors(const wf_nuts *nuts, int count, double **next)
{
    double *first = *next;
    *next += count * nuts->density->size;
    return first;
}

static void place_phase(const wf_nuts *nuts, phase *z, double **next)
{
    z->at.u = take_vectors(nuts, 1, next);
    z->at.gradient = take_vectors(nuts, 1, next);
    z->motion = take_vectors(nuts, 2, next);
    z->pull = take_vectors(nuts, 1, next);
}

static void place_stretch(const wf_nuts *nuts, stretch *s, double **next)
{
    s->first = take_vectors(nuts, 2, next);
    s->last = take_vectors(nuts, 2, next);
    s->sum = take_vectors(nuts, 1, next);
    s->chosen = take_vectors(nuts, 2, next);
}

wf_nuts *wf_nuts_new(const wf_density *density, int max_depth, wf_arena *memory, wf_error *err)
{
    const int64_t vectors = 2 + 2 * PHASE_VECTORS + (max_depth + 1) * STRETCH_VECTORS;
    wf_nuts *nuts = wf_arena_alloc(memory, 1, sizeof *nuts, err);
    double *next = wf_arena_alloc(memory, vectors * density->size, sizeof *next, err);
    if (!nuts || !next)
        return NULL;
    *nuts = (wf_nuts){.density = density,
                      .max_depth = max_depth,
                      .momentum_site = wf_random_site("nuts/momentum"),
                      .choice_site = wf_random_site("nuts/choice"),
                      .search_site = wf_random_site("nuts/search")};
    nuts->spare = take_vectors(nuts, 2, &next);
    for (int i = 0; i < 2; i++)
        place_phase(nuts, &nuts->ends[i], &next);
    place_stretch(nuts, &nuts->whole, &next);
    for (int i = 0; i < max_depth; i++)
        place_stretch(nuts, &nuts->halves[i], &next);
    return nuts;
}

static void copy_vectors(const wf_nuts *nuts, int count, double *to, const double *from)
{
    memcpy(to, from, (size_t)(count * nuts->density->size) * sizeof *to);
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

static void apply_metric(wf_nuts *nuts, const double *x, double *to)
{
    nuts->failed =
        nuts->failed || !wf_metric_apply(nuts->move->metric, nuts->density, x, to, nuts->err);
}

/* NaN counts as infinite. */
static double energy_of(wf_nuts *nuts, const phase *z)
{
    const wf_density *density = nuts->density;
    double twice_kinetic = wf_density_term(density, z->motion, z->motion + density->size);
    sum_over_team(nuts, &twice_kinetic, 1);
    const double energy = twice_kinetic / 2 - z->at.log_prob;
    return isfinite(energy) && twice_kinetic >= 0 ? energy : INFINITY;
}

/* Puts `z` at the point with fresh momentum, and returns its energy. */
static double launch(wf_nuts *nuts, phase *z, const wf_point *point, uint64_t site)
{
    const wf_density *density = nuts->density;
    copy_vectors(nuts, 1, z->at.u, point->u);
    copy_vectors(nuts, 1, z->at.gradient, point->gradient);
    z->at.log_prob = point->log_prob;
    wf_noise(nuts->move->key, site, density->positions, density->size, z->motion);
    nuts->failed =
        nuts->failed || !wf_metric_shape(nuts->move->metric, density, z->motion, nuts->err);
    apply_metric(nuts, z->motion, z->motion + density->size);
    apply_metric(nuts, z->at.gradient, z->pull);
    return energy_of(nuts, z);
}

static void kick(const wf_density *density, phase *z, double time)
{
    wf_density_add(density, time, z->at.gradient, z->motion);
    wf_density_add(density, time, z->pull, z->motion + density->size);
}

/* Returns the energy after the step. */
static double leapfrog(wf_nuts *nuts, phase *z, double step)
{
    const wf_density *density = nuts->density;
    kick(density, z, step / 2);
    wf_density_add(density, step, z->motion + density->size, z->at.u);
    nuts->failed = nuts->failed || !wf_density_evaluate(density, &z->at, nuts->err);
    apply_metric(nuts, z->at.gradient, z->pull);
    kick(density, z, step / 2);
    return energy_of(nuts, z);
}

/* The tree */

static void start_stretch(const wf_nuts *nuts, stretch *s, const phase *z, double energy)
{
    copy_vectors(nuts, 2, s->first, z->motion);
    copy_vectors(nuts, 2, s->last, z->motion);
    copy_vectors(nuts, 1, s->sum, z->motion);
    copy_vectors(nuts, 2, s->chosen, z->at.u);
    const double fall = nuts->start_energy - energy;
    s->log_prob = z->at.log_prob;
    s->energy = energy;
    s->weight = exp(fall > LONGEST_FALL ? LONGEST_FALL : fall);
}

/* Whether the ends still move apart: those of both stretches together, and those of each with the
 * nearest point of the other. The last two catch a turn at the seam; for single points they repeat
 * the first. It adds the momenta of `b` to those of `a`. */
static bool join_momenta(wf_nuts *nuts, stretch *a, const stretch *b, bool single)
{
    const wf_density *density = nuts->density;
    const int64_t size = density->size;
    double dots[6];
    if (!single) {
        double *older = nuts->spare;
        double *newer = nuts->spare + size;
        copy_vectors(nuts, 1, older, a->sum);
        copy_vectors(nuts, 1, newer, b->sum);
        wf_density_add(density, 1, b->first, older);
        wf_density_add(density, 1, a->last, newer);
        dots[2] = wf_density_term(density, a->first + size, older);
        dots[3] = wf_density_term(density, b->first + size, older);
        dots[4] = wf_density_term(density, a->last + size, newer);
        dots[5] = wf_density_term(density, b->last + size, newer);
    }
    wf_density_add(density, 1, b->sum, a->sum);
    dots[0] = wf_density_term(density, a->first + size, a->sum);
    dots[1] = wf_density_term(density, b->last + size, a->sum);
    const int count = single ? 2 : WF_COUNT(dots);
    sum_over_team(nuts, dots, count);
    bool unturned = !nuts->failed;
    for (int i = 0; i < count; i++)
        unturned &= dots[i] > 0;
    return unturned;
}

/* Joins the newer stretch `b`, of this depth, to `a`, which uses it up. Returns whether to go on.
 */
static bool merge(wf_nuts *nuts, stretch *a, stretch *b, int depth, bool take_candidate)
{
    const bool unturned = join_momenta(nuts, a, b, depth == 0);
    if (take_candidate) {
        swap_vectors(&a->chosen, &b->chosen);
        a->log_prob = b->log_prob;
        a->energy = b->energy;
    }
    swap_vectors(&a->last, &b->last);
    a->weight += b->weight;
    return unturned;
}

static bool happens(wf_nuts *nuts, double part, double whole)
{
    return wf_random_uniform(&nuts->choices) * whole < part;
}

static bool take_step(wf_nuts *nuts, phase *end, double step, stretch *s)
{
    start_stretch(nuts, s, end, leapfrog(nuts, end, step));
    const double accept = s->weight < 1 ? s->weight : 1;
    wf_transition *transition = nuts->transition;
    transition->leapfrogs++;
    transition->accept += accept;
    transition->steadiness += 2 * accept / (1 + s->weight);
    transition->divergent = s->energy - nuts->start_energy > DIVERGENCE;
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
    const bool taken = happens(nuts, newer->weight, s->weight + newer->weight);
    return merge(nuts, s, newer, depth - 1, taken);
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
    /* The odds are against the old tree alone, which favours far points. */
    const bool taken = happens(nuts, added->weight, whole->weight);
    transition->moved |= taken;
    if (!forward)
        swap_vectors(&whole->first, &whole->last);
    const bool unturned = merge(nuts, whole, added, transition->depth++, taken);
    if (!forward)
        swap_vectors(&whole->first, &whole->last);
    return unturned && transition->depth < nuts->move->max_depth;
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
    copy_vectors(nuts, PHASE_VECTORS, nuts->ends[1].at.u, nuts->ends[0].at.u);
    start_stretch(nuts, &nuts->whole, &nuts->ends[0], nuts->start_energy);
    while (double_tree(nuts))
        continue;
    copy_vectors(nuts, 1, point->u, nuts->whole.chosen);
    copy_vectors(nuts, 1, point->gradient, nuts->whole.chosen + nuts->density->size);
    point->log_prob = nuts->whole.log_prob;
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
