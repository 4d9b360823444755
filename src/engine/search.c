/* The search has three stages. A beam search over the dimensions, judged by the sketch, gives some
 * hundreds of drafts for each mesh. The most promising are lowered and estimated. The best of those
 * is then changed a rule at a time, which mends what the sketch does not know. */
#include "src/engine/search.h"

#include <math.h>
#include <stdlib.h>

#include "src/base/system.h"
#include "src/engine/sketch.h"

enum {
    BEAM = 192,        /* drafts kept for their time, and as many for their memory */
    FINALISTS = 12,    /* lowered for their time, and at most as many for their memory */
    MOST_CHANGES = 16, /* lowered in the last stage */
    MOST_TRIALS = 96,  /* of all these, with those that prove illegal */
    MOST_MESHES = 128,
};

#define SAME_TIME 1.005  /* Times this close are a tie, which the layout with fewer rules wins. */
#define ROUGH_MEMORY 1.5 /* The sketch seldom overstates memory by more. */

typedef WF_LIST(wf_draft_layout) drafts;

typedef struct {
    wf_draft_layout draft;
    bool legal;
    bool fits;
    wf_estimate estimate;
} trial;

typedef struct {
    const wf_search *asked;
    wf_sketch sketch;
    int order[WF_SKETCH_DIMS]; /* of the dimensions, the weightiest first */
    int mesh_count;
    wf_sketch_mesh meshes[MOST_MESHES];
    drafts drafts; /* of all meshes */
    int trial_count;
    trial trials[MOST_TRIALS];
    int64_t judged;
    wf_error *err;
} searcher;

static wf_dim_set only(int dim)
{
    return UINT64_C(1) << dim;
}

static int rule_count(const wf_draft_layout *draft)
{
    int count = 0;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        count += __builtin_popcountll(draft->on[axis]);
    return count;
}

static int64_t limit_of(const searcher *s, const wf_draft_layout *draft)
{
    return wf_search_limit(s->asked, (int)wf_shape_count(&draft->mesh->mesh));
}

static bool go_on(const searcher *s)
{
    return !wf_interrupt_requested() || wf_fail_as(s->err, WF_INTERRUPTED, "interrupted");
}

/* Meshes */

static void add_mesh(searcher *s, const wf_shape *mesh)
{
    for (int i = 0; i < s->mesh_count; i++)
        if (wf_shape_equal(&s->meshes[i].mesh, mesh))
            return;
    if (s->mesh_count < MOST_MESHES)
        wf_sketch_prepare(&s->sketch, mesh, s->asked->machine, &s->meshes[s->mesh_count++]);
}

/* The order of the axes matters only where it decides which of them crosses ranks. */
static void add_meshes_of(searcher *s, int devices)
{
    add_mesh(s, WF_SHAPE({"first", devices}));
    for (int first = 2; first < devices; first++)
        if (devices % first == 0 && (first * first <= devices || s->asked->machine->ranks > 1))
            add_mesh(s, WF_SHAPE({"first", first}, {"second", devices / first}));
}

static void list_meshes(searcher *s)
{
    const wf_search *asked = s->asked;
    if (asked->devices == 0) {
        add_mesh(s, &asked->given.mesh);
        return;
    }
    const int ranks = asked->machine->ranks;
    const int64_t jobs = asked->work->job_dim ? asked->work->jobs : 1;
    add_meshes_of(s, asked->devices);
    if (!asked->or_fewer)
        return;
    add_mesh(s, WF_SHAPE({"first", wf_min_i64(jobs, asked->devices)}));
    for (int each = asked->devices / ranks / 2; each > 0; each /= 2)
        add_meshes_of(s, each * ranks);
}

/* Drafts */

static void order_dims(searcher *s)
{
    const wf_sketch_dim *dims = s->sketch.dims;
    for (int i = 0; i < s->sketch.dim_count; i++) {
        int at = i;
        for (; at > 0 && dims[s->order[at - 1]].seconds < dims[i].seconds; at--)
            s->order[at] = s->order[at - 1];
        s->order[at] = i;
    }
}

/* In one process, empty axes of one size are interchangeable, so only the first is begun. */
static bool may_add(const searcher *s, const wf_draft_layout *draft, int dim, int axis)
{
    const wf_dim *axes = draft->mesh->mesh.dims;
    for (int other = 0; other < draft->mesh->mesh.rank; other++) {
        const bool twin = other < axis && axes[other].size == axes[axis].size &&
                          !draft->on[other] && !draft->on[axis] && s->asked->machine->ranks == 1;
        if (twin || draft->on[other] & only(dim))
            return false;
    }
    return axes[axis].size > 1 && !(draft->on[axis] & s->sketch.dims[dim].rivals) &&
           rule_count(draft) + WF_MAX_MESH_AXES < WF_MAX_RULES;
}

static void judge(searcher *s, wf_draft_layout *draft)
{
    wf_sketch_judge(&s->sketch, draft);
    s->judged++;
}

/* Ties are broken by all that is left, so that the order is the same everywhere. */
static int compare(double a, double b, const wf_draft_layout *x, const wf_draft_layout *y)
{
    if (a != b)
        return a < b ? -1 : 1;
    if (x->mesh != y->mesh)
        return x->mesh < y->mesh ? -1 : 1;
    return memcmp(x->on, y->on, sizeof x->on);
}

static int by_time(const void *a, const void *b)
{
    const wf_draft_layout *x = a;
    const wf_draft_layout *y = b;
    return compare(x->seconds, y->seconds, x, y);
}

static int by_memory(const void *a, const void *b)
{
    const wf_draft_layout *x = a;
    const wf_draft_layout *y = b;
    return compare(x->memory, y->memory, x, y);
}

static void narrow(drafts *beam)
{
    if (beam->count <= (int64_t)2 * BEAM)
        return;
    qsort(beam->items, (size_t)beam->count, sizeof *beam->items, by_time);
    qsort(beam->items + BEAM, (size_t)(beam->count - BEAM), sizeof *beam->items, by_memory);
    beam->count = (int64_t)2 * BEAM;
}

/* A rule that saves neither time nor memory is left out, unless its axis has none yet: the first
 * rule may pay only with those that follow. */
static bool extend(searcher *s, drafts *beam, int dim)
{
    const int64_t count = beam->count;
    for (int64_t i = 0; i < count; i++) {
        for (int axis = 0; axis < beam->items[i].mesh->mesh.rank; axis++) {
            const wf_draft_layout *base = &beam->items[i];
            if (!may_add(s, base, dim, axis))
                continue;
            wf_draft_layout draft = *base;
            draft.on[axis] |= only(dim);
            judge(s, &draft);
            const bool pays = !base->on[axis] || draft.seconds * SAME_TIME < base->seconds ||
                              draft.memory * SAME_TIME < base->memory;
            if (pays && !wf_list_add(beam, draft, s->err))
                return false;
        }
    }
    narrow(beam);
    return go_on(s);
}

/* A mesh of the search's own making has no second axis for nothing; and if it may be smaller, no
 * team without a job. */
static bool is_wasteful(const searcher *s, const wf_draft_layout *draft)
{
    const wf_work *work = s->asked->work;
    const wf_shape *mesh = &draft->mesh->mesh;
    int64_t teams = 1;
    for (int axis = 0; axis < mesh->rank; axis++)
        teams *= draft->on[axis] ? 1 : mesh->dims[axis].size;
    if (s->asked->or_fewer && teams > (work->job_dim ? work->jobs : 1))
        return true;
    const int empty = !draft->on[0] + !draft->on[1];
    return s->asked->devices > 0 && mesh->rank == 2 && empty > (work->job_dim ? 1 : 0);
}

static bool draft_on_mesh(searcher *s, const wf_sketch_mesh *mesh)
{
    wf_draft_layout empty = {mesh};
    judge(s, &empty);
    drafts beam = {0};
    bool ok = wf_list_add(&beam, empty, s->err);
    for (int i = 0; ok && i < s->sketch.dim_count; i++)
        ok = extend(s, &beam, s->order[i]);
    for (int64_t i = 0; ok && i < beam.count; i++)
        ok = is_wasteful(s, &beam.items[i]) || wf_list_add(&s->drafts, beam.items[i], s->err);
    free(beam.items);
    return ok;
}

/* Trials */

static wf_sharding sharding_of(const searcher *s, const wf_draft_layout *draft)
{
    wf_sharding sharding = {.mesh = draft->mesh->mesh, .teamwork = s->asked->given.teamwork};
    const char *job_dim = s->asked->work->job_dim;
    for (int axis = 0; axis < sharding.mesh.rank; axis++) {
        const char *name = sharding.mesh.dims[axis].name;
        if (job_dim && !draft->on[axis] && wf_axis_of(&sharding, job_dim) < 0)
            sharding.rules[sharding.rule_count++] = (wf_rule){job_dim, name};
        for (int i = 0; i < s->sketch.dim_count; i++)
            if (draft->on[axis] & only(s->order[i]))
                sharding.rules[sharding.rule_count++] =
                    (wf_rule){s->sketch.dims[s->order[i]].name, name};
    }
    return sharding;
}

static bool is_part_of(const wf_draft_layout *part, const wf_draft_layout *whole)
{
    bool inside = part->mesh == whole->mesh;
    for (int axis = 0; axis < WF_MAX_MESH_AXES; axis++)
        inside = inside && !(part->on[axis] & ~whole->on[axis]);
    return inside;
}

/* What holds all the rules of an illegal layout is illegal too. */
static bool is_worth_trying(const searcher *s, const wf_draft_layout *draft)
{
    for (const trial *t = s->trials; t < s->trials + s->trial_count; t++)
        if (is_part_of(&t->draft, draft) && (!t->legal || is_part_of(draft, &t->draft)))
            return false;
    return s->trial_count < MOST_TRIALS;
}

/* Counts it in `tried` if it is new and legal. Fails only if the search cannot go on. */
static bool try_draft(searcher *s, const wf_draft_layout *draft, int *tried)
{
    if (!is_worth_trying(s, draft))
        return true;
    trial *t = &s->trials[s->trial_count++];
    const wf_sharding sharding = sharding_of(s, draft);
    wf_error refusal = {0};
    *t = (trial){*draft};
    t->legal =
        wf_work_estimate(s->asked->work, &sharding, s->asked->machine, &t->estimate, &refusal);
    t->fits = t->legal && t->estimate.memory <= limit_of(s, draft);
    *tried += t->legal;
    return go_on(s);
}

static bool try_fastest(searcher *s, bool *squeezed)
{
    qsort(s->drafts.items, (size_t)s->drafts.count, sizeof *s->drafts.items, by_time);
    int tried = 0;
    for (int64_t i = 0; tried < FINALISTS && s->trial_count < 3 * FINALISTS && i < s->drafts.count;
         i++) {
        const wf_draft_layout *draft = &s->drafts.items[i];
        if (draft->memory > ROUGH_MEMORY * (double)limit_of(s, draft))
            *squeezed = true;
        else if (!try_draft(s, draft, &tried))
            return false;
    }
    for (const trial *t = s->trials; t < s->trials + s->trial_count; t++)
        *squeezed |= t->legal && !t->fits;
    return true;
}

/* Each draft that is clearly leaner than all faster ones, until some fit; or else the leanest. */
static bool try_leaner(searcher *s)
{
    enum { ENOUGH = 4 };
    double least = INFINITY;
    int tried = 0;
    int fitting = 0;
    for (int64_t i = 0; fitting < ENOUGH && tried < FINALISTS && i < s->drafts.count; i++) {
        const wf_draft_layout *draft = &s->drafts.items[i];
        const double fullness = draft->memory / (double)limit_of(s, draft);
        const int before = tried;
        if (fullness <= ROUGH_MEMORY && fullness < 0.97 * least && !try_draft(s, draft, &tried))
            return false;
        least = tried > before ? fullness : least;
        fitting += tried > before && s->trials[s->trial_count - 1].fits;
    }
    qsort(s->drafts.items, (size_t)s->drafts.count, sizeof *s->drafts.items, by_memory);
    tried = 0;
    for (int64_t i = 0; fitting == 0 && tried < FINALISTS && i < s->drafts.count; i++)
        if (!try_draft(s, &s->drafts.items[i], &tried))
            return false;
    return true;
}

/* One that fits is better than one that does not, which is better the less it lacks. */
static bool is_better(const searcher *s, const trial *a, const trial *b)
{
    if (a->legal != b->legal || a->fits != b->fits)
        return a->legal != b->legal ? a->legal : a->fits;
    if (a->fits)
        return a->estimate.seconds < b->estimate.seconds;
    return (double)a->estimate.memory / (double)limit_of(s, &a->draft) <
           (double)b->estimate.memory / (double)limit_of(s, &b->draft);
}

static const trial *best_trial(const searcher *s)
{
    const trial *best = s->trials;
    for (const trial *t = s->trials; t < s->trials + s->trial_count; t++)
        best = is_better(s, t, best) ? t : best;
    return best;
}

/* Tries it without each of its rules, and with each that it lacks. */
static bool try_neighbours(searcher *s, const wf_draft_layout *base, int *tried)
{
    for (int i = 0; *tried < MOST_CHANGES && i < s->sketch.dim_count; i++) {
        for (int axis = 0; axis < base->mesh->mesh.rank; axis++) {
            wf_draft_layout draft = *base;
            draft.on[axis] ^= only(s->order[i]);
            const bool drops = base->on[axis] & only(s->order[i]);
            if ((drops ? draft.on[axis] != 0 : may_add(s, base, s->order[i], axis)) &&
                !try_draft(s, &draft, tried))
                return false;
        }
    }
    return true;
}

static bool polish(searcher *s)
{
    int tried = 0;
    for (const trial *from = NULL; from != best_trial(s) && tried < MOST_CHANGES;) {
        from = best_trial(s);
        if (!try_neighbours(s, &from->draft, &tried))
            return false;
    }
    return true;
}

/* The outcome */

static const char *name_for_axis(const searcher *s, wf_dim_set dims)
{
    if (!dims)
        return s->asked->work->job_dim ? s->asked->work->job_dim : "data";
    int i = 0;
    while (!(dims & only(s->order[i])))
        i++;
    return s->sketch.dims[s->order[i]].of_weights ? "model" : "data";
}

/* Names the axes of a mesh of its own making by what they mostly split, and puts the busiest last,
 * where it would stay inside a process. Over ranks, the estimates have chosen the order. */
static wf_choice choice_of(const searcher *s, const trial *t)
{
    wf_sketch_mesh named = *t->draft.mesh;
    wf_draft_layout draft = t->draft;
    wf_dim *axes = named.mesh.dims;
    draft.mesh = &named;
    if (s->asked->devices > 0 && named.mesh.rank == 2 && s->asked->machine->ranks == 1 &&
        draft.on[0] && (!draft.on[1] || t->estimate.axis_bytes[0] > t->estimate.axis_bytes[1])) {
        draft = (wf_draft_layout){&named, {t->draft.on[1], t->draft.on[0]}};
        axes[0] = t->draft.mesh->mesh.dims[1];
        axes[1] = t->draft.mesh->mesh.dims[0];
    }
    for (int axis = 0; s->asked->devices > 0 && axis < named.mesh.rank; axis++)
        axes[axis].name = name_for_axis(s, draft.on[axis]);
    if (s->asked->devices > 0 && named.mesh.rank == 2 && wf_same(axes[0].name, axes[1].name))
        axes[1].name = wf_same(axes[0].name, "data") ? "data2" : "model2";
    return (wf_choice){sharding_of(s, &draft), t->estimate};
}

/* Whether some of its rules alone do as well. */
static bool is_padded(const searcher *s, const trial *t)
{
    for (const trial *u = s->trials; u < s->trials + s->trial_count; u++)
        if (u != t && u->fits && is_part_of(&u->draft, &t->draft) &&
            u->estimate.seconds <= SAME_TIME * t->estimate.seconds &&
            (double)u->estimate.memory <= 1.1 * (double)t->estimate.memory)
            return true;
    return false;
}

static bool report_lack(const searcher *s)
{
    const trial *leanest = best_trial(s);
    if (!leanest->legal)
        return wf_fail(s->err, "no legal layout was found; give one");
    const wf_choice choice = choice_of(s, leanest);
    return wf_search_lacks(s->asked, &choice, s->err);
}

static bool rank_trials(const searcher *s, wf_ranking *ranking)
{
    *ranking = (wf_ranking){.judged = s->judged};
    for (const trial *t = s->trials; t < s->trials + s->trial_count; t++) {
        ranking->lowered += t->legal;
        ranking->too_large += t->legal && !t->fits;
        if (t->fits && !is_padded(s, t)) {
            const wf_choice choice = choice_of(s, t);
            wf_ranking_add(ranking, &choice);
        }
    }
    return ranking->count > 0 || report_lack(s);
}

static bool run_stages(searcher *s, wf_ranking *ranking)
{
    order_dims(s);
    list_meshes(s);
    for (int i = 0; i < s->mesh_count; i++)
        if (!draft_on_mesh(s, &s->meshes[i]))
            return false;
    bool squeezed = false;
    return try_fastest(s, &squeezed) && (!squeezed || try_leaner(s)) && polish(s) &&
           rank_trials(s, ranking);
}

bool wf_search_layouts(const wf_search *search, wf_ranking *ranking, wf_error *err)
{
    searcher *s = wf_alloc_array(1, sizeof *s, err);
    if (!s)
        return false;
    s->asked = search;
    s->err = err;
    const bool ok =
        wf_sketch_draw(&s->sketch, search->work, search->machine, err) && run_stages(s, ranking);
    wf_sketch_clear(&s->sketch);
    free(s->drafts.items);
    free(s);
    return ok;
}
