#include "src/prob/chain.h"

#include <math.h>
#include <stdlib.h>

static size_t scalar_bytes(const wf_chain *chain)
{
    return (size_t)chain->size.scalars * sizeof(double);
}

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
    memset(chain->scalars, 0, scalar_bytes(chain));
    chain->seed = seed;
    *found = false;
    for (int attempt = 0; attempt < WF_START_TRIES && !*found; attempt++)
        if (!try_start(chain, attempt, wanted, found, err))
            return false;
    return !*found || chain->options->method->begin(chain, err);
}

/* Loading and saving */

static void load_vectors(const wf_density *density, const double *whole, int64_t count, double *own)
{
    for (int64_t v = 0; whole && v < count; v++)
        for (int64_t i = 0; i < density->size; i++)
            own[v * density->size + i] = whole[v * density->whole_size + density->positions[i]];
}

static void save_vectors(const wf_density *density, const double *own, int64_t count, double *whole)
{
    for (int64_t v = 0; whole && v < count; v++)
        for (int64_t i = 0; i < density->counted; i++)
            whole[v * density->whole_size + density->positions[i]] = own[v * density->size + i];
}

bool wf_chain_load(wf_chain *chain, uint64_t seed, const wf_chain_state *state, wf_error *err)
{
    chain->seed = seed;
    memcpy(chain->scalars, state->scalars, scalar_bytes(chain));
    load_vectors(chain->density, state->vectors, chain->size.vectors, chain->vectors);
    load_vectors(chain->density, state->warmup_vectors, chain->size.warmup_vectors,
                 wf_chain_warmup_row(chain, 0));
    return wf_density_evaluate(chain->density, &chain->point, err);
}

void wf_chain_save(const wf_chain *chain, const wf_chain_state *state, bool first_device)
{
    if (!first_device && !chain->density->sum)
        return;
    if (first_device)
        memcpy(state->scalars, chain->scalars, scalar_bytes(chain));
    save_vectors(chain->density, chain->vectors, chain->size.vectors, state->vectors);
    save_vectors(chain->density, wf_chain_warmup_row(chain, 0), chain->size.warmup_vectors,
                 state->warmup_vectors);
}
