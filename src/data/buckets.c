#include "src/data/buckets.h"

#include <stdlib.h>

#include "src/base/memory.h"

/* A length is rounded up to 4 significant bits, which leaves 8 classes to an octave. */
enum { EXACT = 16, REFINEMENTS = 3 };

/* A bucket costs a program, so it must save this share of the work. */
#define LEAST_SAVING 0.01

typedef struct {
    wf_lengths lengths; /* the greatest in the class */
    int64_t count;
    int64_t cost; /* of one of its examples under the bounds so far */
} cell;

struct wf_census {
    int sources;
    int targets;
    cell cells[]; /* [sources][targets] */
};

typedef WF_LIST(cell) cell_list;

static int class_of(int64_t length)
{
    int octaves = 0;
    for (; length > EXACT; octaves++)
        length = (length + 1) / 2;
    return (int)length + octaves * EXACT / 2;
}

wf_census *wf_census_new(wf_lengths limit, wf_error *err)
{
    const int sources = class_of(limit.source) + 1;
    const int targets = class_of(limit.target) + 1;
    wf_census *census =
        wf_alloc_array(1, sizeof *census + (size_t)sources * (size_t)targets * sizeof(cell), err);
    if (census)
        *census = (wf_census){sources, targets};
    return census;
}

static wf_lengths cover(wf_lengths a, wf_lengths b)
{
    return (wf_lengths){wf_max_i64(a.source, b.source), wf_max_i64(a.target, b.target)};
}

void wf_census_add(wf_census *census, wf_lengths lengths)
{
    cell *c = &census->cells[class_of(lengths.source) * census->targets + class_of(lengths.target)];
    c->lengths = cover(c->lengths, lengths);
    c->count++;
}

static int64_t cost_of(wf_lengths bound)
{
    return bound.source + bound.target;
}

/* Prices each cell under all the bounds but one, and returns the total. */
static int64_t price(cell_list *cells, const wf_lengths *bounds, int count, int without)
{
    int64_t total = 0;
    for (cell *c = cells->items; c < cells->items + cells->count; c++) {
        c->cost = cost_of(bounds[0]);
        for (int i = 1; i < count; i++)
            if (i != without && wf_lengths_fit(c->lengths, bounds[i]))
                c->cost = wf_min_i64(c->cost, cost_of(bounds[i]));
        total += c->cost * c->count;
    }
    return total;
}

static int64_t saving_of(const cell_list *cells, wf_lengths bound)
{
    int64_t saving = 0;
    for (const cell *c = cells->items; c < cells->items + cells->count; c++)
        if (c->cost > cost_of(bound) && wf_lengths_fit(c->lengths, bound))
            saving += (c->cost - cost_of(bound)) * c->count;
    return saving;
}

/* Replaces `best` by any bound that saves more on the present prices, and returns the saving. */
static int64_t improve(const cell_list *cells, wf_lengths *best)
{
    int64_t most = saving_of(cells, *best);
    for (int64_t i = 0; i < cells->count; i++) {
        const int64_t saving = saving_of(cells, cells->items[i].lengths);
        if (saving > most) {
            most = saving;
            *best = cells->items[i].lengths;
        }
    }
    return most;
}

/* The first bound holds everything. Others are added greedily, and then each is chosen again. */
static int choose(cell_list *cells, int most, wf_lengths *bounds)
{
    bounds[0] = (wf_lengths){0};
    for (int64_t i = 0; i < cells->count; i++)
        bounds[0] = cover(bounds[0], cells->items[i].lengths);
    int count = 1;
    for (; count < most; count++) {
        const int64_t total = price(cells, bounds, count, -1);
        bounds[count] = bounds[0];
        if ((double)improve(cells, &bounds[count]) <= LEAST_SAVING * (double)total)
            break;
    }
    for (int pass = 0; pass < REFINEMENTS; pass++)
        for (int i = 1; i < count; i++) {
            price(cells, bounds, count, i);
            improve(cells, &bounds[i]);
        }
    return count;
}

static int by_cost(const void *first, const void *second)
{
    const wf_lengths *a = first;
    const wf_lengths *b = second;
    const int64_t order =
        cost_of(*a) != cost_of(*b) ? cost_of(*a) - cost_of(*b) : a->source - b->source;
    return (order > 0) - (order < 0);
}

int wf_census_bounds(const wf_census *census, int most, wf_lengths *bounds, wf_error *err)
{
    cell_list cells = {0};
    bool ok = true;
    for (int i = 0; ok && i < census->sources * census->targets; i++)
        ok = census->cells[i].count == 0 || wf_list_add(&cells, census->cells[i], err);
    const int count = ok ? choose(&cells, most, bounds) : -1;
    free(cells.items);
    if (ok)
        qsort(bounds, (size_t)count, sizeof *bounds, by_cost);
    return count;
}
