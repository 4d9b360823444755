/* Bringing to rank 0 what the other ranks' devices have computed. Each number travels once. */
#include <stdlib.h>

#include "src/prob/sampler.h"

/* Messages between one rank and rank 0. */
typedef WF_LIST(wf_message) message_list;

static int rank_of(const wf_sampler *s, int device)
{
    return wf_engine_rank_of(s->posterior.engine, device);
}

/* Whether something of that rank's passes through this one. */
static bool handles(const wf_sampler *s, int rank)
{
    return rank != 0 && (wf_sampler_records(s) || rank == wf_ranks_index(s->run->ranks));
}

static wf_message message_from(const wf_sampler *s, int rank, void *data, int64_t count,
                               size_t size)
{
    return (wf_message){wf_sampler_records(s) ? rank : 0, WF_HOST_CHANNEL, data,
                        count * (int64_t)size};
}

/* Rank 0 receives them, and any other sends them. */
static bool hand_over(const wf_sampler *s, const wf_message *messages, int count, wf_error *err)
{
    return wf_sampler_records(s) ? wf_ranks_exchange(s->run->ranks, NULL, 0, messages, count, err)
                                 : wf_ranks_exchange(s->run->ranks, messages, count, NULL, 0, err);
}

/* Blocks. Every rank of a team has all its figures and draws, and the first sends them. */

static bool list_block(const wf_sampler *s, int64_t chain, message_list *list, wf_error *err)
{
    const int rank = rank_of(s, (int)(chain % s->posterior.teams) * s->posterior.team_size);
    if (!handles(s, rank))
        return true;
    const int64_t step = s->run->step;
    const int64_t draws = wf_sampler_draws_at(s, step + s->block) - wf_sampler_draws_at(s, step);
    const wf_message figures = message_from(s, rank, wf_sampler_figures_of(s, chain, 0),
                                            s->block * WF_SAMPLER_FIGURES, sizeof(double));
    bool ok = wf_list_add(list, figures, err);
    for (int i = 0; ok && draws > 0 && i < s->target.values.count; i++) {
        const int64_t count = draws * wf_shape_count(&s->target.values.values[i]->shape);
        const wf_message values =
            message_from(s, rank, wf_sampler_draws_of(s, chain, i), count, sizeof(double));
        ok = wf_list_add(list, values, err);
    }
    return ok;
}

bool wf_sampler_collect_block(const wf_sampler *s, wf_error *err)
{
    message_list list = {0};
    bool ok = true;
    for (int64_t c = 0; ok && c < s->options.chains; c++)
        ok = list_block(s, c, &list, err);
    ok = ok && hand_over(s, list.items, (int)list.count, err);
    free(list.items);
    return ok;
}

/* States. A device sends how many elements it has and counts, their positions, and then its part of
 * each of its chains. */

static void paste(const wf_sampler *s, const wf_density *density, double *numbers, int64_t chain)
{
    const wf_chain_state part =
        wf_part_in(numbers, s->state_size, density->size, wf_sampler_warming(s));
    const wf_chain_state whole = wf_history_state(&s->history, chain);
    wf_part_paste(density, s->state_size, &part, &whole);
}

static bool pass(const wf_sampler *s, int device, void *data, int64_t count, size_t size,
                 wf_error *err)
{
    const wf_message message = message_from(s, rank_of(s, device), data, count, size);
    return hand_over(s, &message, 1, err);
}

static bool send_parts(const wf_sampler *s, int device, wf_error *err)
{
    const wf_worker *w = &s->workers[device];
    const wf_density *density = w->chain->density;
    const int64_t numbers = wf_part_numbers(s->state_size, density->size, wf_sampler_warming(s));
    int64_t sizes[] = {density->size, density->counted};
    bool ok = pass(s, device, sizes, WF_COUNT(sizes), sizeof *sizes, err) &&
              pass(s, device, wf_share_positions(w->share), density->counted, sizeof(int64_t), err);
    for (int64_t c = device / s->posterior.team_size; ok && c < s->options.chains;
         c += s->posterior.teams)
        ok = pass(s, device, wf_sampler_part(s, w, c, false), numbers, sizeof(double), err);
    return ok;
}

static bool receive_parts(const wf_sampler *s, int device, wf_error *err)
{
    int64_t sizes[2];
    if (!pass(s, device, sizes, WF_COUNT(sizes), sizeof *sizes, err))
        return false;
    const int64_t numbers = wf_part_numbers(s->state_size, sizes[0], wf_sampler_warming(s));
    int64_t *positions = wf_alloc_array(sizes[1], sizeof *positions, err);
    double *part = wf_alloc_array(numbers, sizeof *part, err);
    const wf_density density = {sizes[0], sizes[1], positions, s->target.size};
    bool ok = positions && part && pass(s, device, positions, sizes[1], sizeof *positions, err);
    for (int64_t c = device / s->posterior.team_size; ok && c < s->options.chains;
         c += s->posterior.teams) {
        ok = pass(s, device, part, numbers, sizeof *part, err);
        if (ok)
            paste(s, &density, part, c);
    }
    free(positions);
    free(part);
    return ok;
}

static bool collect_parts(const wf_sampler *s, int device, wf_error *err)
{
    const wf_worker *w = &s->workers[device];
    if (handles(s, rank_of(s, device)))
        return w->chain ? send_parts(s, device, err) : receive_parts(s, device, err);
    for (int64_t c = device / s->posterior.team_size; w->chain && c < s->options.chains;
         c += s->posterior.teams)
        paste(s, w->chain->density, wf_sampler_part(s, w, c, false), c);
    return true;
}

bool wf_sampler_collect_states(const wf_sampler *s, wf_error *err)
{
    const wf_posterior *posterior = &s->posterior;
    const int stride = posterior->splits_a_latent ? 1 : posterior->team_size;
    for (int device = 0; device < posterior->teams * posterior->team_size; device += stride)
        if (!collect_parts(s, device, err))
            return false;
    return true;
}
