#include "src/prob/chain.h"

#include <math.h>
#include <stdlib.h>

static int64_t vector_numbers(const wf_chain *chain)
{
    return (chain->size.vectors + chain->size.warmup_vectors) * chain->density->size;
}

wf_chain *wf_chain_new(const wf_density *density, const wf_infer_options *options, wf_error *err)
{
    wf_chain *chain = wf_alloc_array(1, sizeof *chain, err);
    if (!chain)
        return NULL;
    *chain =
        (wf_chain){density, options, options->method->state_size(options, density->whole_size)};
    chain->vectors = wf_arena_alloc(&chain->memory, vector_numbers(chain), sizeof(double), err);
    chain->scalars = wf_arena_alloc(&chain->memory, chain->size.scalars, sizeof(double), err);
    chain->point.u = chain->vectors;
    chain->point.gradient = wf_arena_alloc(&chain->memory, density->size, sizeof(double), err);
    if (chain->vectors && chain->scalars && chain->point.gradient &&
        options->method->equip(chain, err))
        return chain;
    wf_chain_free(chain);
    return NULL;
}

void wf_chain_free(wf_chain *chain)
{
    if (chain)
        wf_arena_clear(&chain->memory);
    free(chain);
}

/* Starting */

static bool try_start(wf_chain *chain, int attempt, const double *wanted, bool *found,
                      wf_error *err)
{
    const wf_density *density = chain->density;
    const uint64_t site = wf_random_site("chain/start");
    for (int64_t i = 0; i < density->size; i++) {
        const int64_t position = density->positions[i];
        wf_random random = wf_random_start(wf_chain_key(chain, attempt), site, (uint64_t)position);
        const double drawn = chain->options->init_radius * (2 * wf_random_uniform(&random) - 1);
        chain->point.u[i] = isnan(wanted[position]) ? drawn : wanted[position];
    }
    return wf_density_evaluate(density, &chain->point, err) &&
           wf_density_is_finite(density, &chain->point, found, err);
}

bool wf_chain_start(wf_chain *chain, uint64_t seed, const double *wanted, bool *found,
                    wf_error *err)
{
    memset(chain->vectors, 0, (size_t)vector_numbers(chain) * sizeof(double));
    memset(chain->scalars, 0, (size_t)chain->size.scalars * sizeof(double));
    chain->seed = seed;
    *found = false;
    for (int attempt = 0; attempt < WF_START_TRIES && !*found; attempt++)
        if (!try_start(chain, attempt, wanted, found, err))
            return false;
    return !*found || chain->options->method->begin(chain, err);
}

/* Putting down and taking up */

static void copy_numbers(double *to, const double *from, int64_t count)
{
    if (to && from)
        memcpy(to, from, (size_t)count * sizeof *to);
}

static void copy_part(const wf_chain *chain, const wf_chain_state *to, const wf_chain_state *from)
{
    const int64_t elements = chain->density->size;
    copy_numbers(to->vectors, from->vectors, chain->size.vectors * elements);
    copy_numbers(to->warmup_vectors, from->warmup_vectors, chain->size.warmup_vectors * elements);
    copy_numbers(to->scalars, from->scalars, chain->size.scalars);
}

static wf_chain_state live_part(const wf_chain *chain)
{
    return (wf_chain_state){chain->vectors, wf_chain_warmup_row(chain, 0), chain->scalars};
}

void wf_chain_put_down(const wf_chain *chain, const wf_chain_state *part)
{
    const wf_chain_state live = live_part(chain);
    copy_part(chain, part, &live);
}

bool wf_chain_take_up(wf_chain *chain, uint64_t seed, const wf_chain_state *part, wf_error *err)
{
    const wf_chain_state live = live_part(chain);
    copy_part(chain, &live, part);
    chain->seed = seed;
    return wf_density_evaluate(chain->density, &chain->point, err);
}

/* Parts and wholes */

int64_t wf_part_numbers(wf_state_size size, int64_t elements, bool warming)
{
    return size.scalars + (size.vectors + (warming ? size.warmup_vectors : 0)) * elements;
}

wf_chain_state wf_part_in(double *numbers, wf_state_size size, int64_t elements, bool warming)
{
    double *warmup = warming ? numbers + wf_part_numbers(size, elements, false) : NULL;
    return (wf_chain_state){numbers + size.scalars, warmup, numbers};
}

static void cut_vectors(const wf_density *density, const double *whole, int64_t count, double *own)
{
    for (int64_t v = 0; whole && v < count; v++)
        for (int64_t i = 0; i < density->size; i++)
            own[v * density->size + i] = whole[v * density->whole_size + density->positions[i]];
}

static void paste_vectors(const wf_density *density, const double *own, int64_t count,
                          double *whole)
{
    for (int64_t v = 0; whole && v < count; v++)
        for (int64_t i = 0; i < density->counted; i++)
            whole[v * density->whole_size + density->positions[i]] = own[v * density->size + i];
}

void wf_part_cut(const wf_density *density, wf_state_size size, const wf_chain_state *whole,
                 const wf_chain_state *part)
{
    copy_numbers(part->scalars, whole->scalars, size.scalars);
    cut_vectors(density, whole->vectors, size.vectors, part->vectors);
    cut_vectors(density, whole->warmup_vectors, size.warmup_vectors, part->warmup_vectors);
}

void wf_part_paste(const wf_density *density, wf_state_size size, const wf_chain_state *part,
                   const wf_chain_state *whole)
{
    copy_numbers(whole->scalars, part->scalars, size.scalars);
    paste_vectors(density, part->vectors, size.vectors, whole->vectors);
    paste_vectors(density, part->warmup_vectors, size.warmup_vectors, whole->warmup_vectors);
}
