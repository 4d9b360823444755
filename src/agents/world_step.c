/* A simulated step. Games with one stack and one action have one future, which is computed once:
 * a planner's rollouts all begin alike, and part only as their actions do. */
#include "src/agents/world_parts.h"
#include "src/data/dataset.h"
#include "src/graph/copy.h"

enum { CALL_PIXELS = 1 << 16 }; /* bounds the working memory of large frames */

typedef struct {
    wf_world *world;
    const wf_env_move *move;
    int64_t stack;
    wf_frames frame; /* without pixels */
} step;

/* The newest frames of a game's stack, which are those that the model reads. */
static wf_frames inputs_of(const step *s, int64_t game)
{
    wf_frames all = s->frame;
    all.pixels = s->move->stacks;
    all.count = s->move->games * s->stack;
    const int64_t count = s->world->traits.stack;
    return wf_frames_slice(&all, (game + 1) * s->stack - count, count);
}

static uint8_t *output_of(const step *s, int64_t game)
{
    return (uint8_t *)s->move->frames + game * wf_frame_bytes(&s->frame);
}

/* Remembering */

static wf_memo_key key_of(const step *s, int64_t game)
{
    const wf_frames inputs = inputs_of(s, game);
    return wf_memo_key_of(inputs.pixels, inputs.count * wf_frame_bytes(&inputs),
                          s->move->actions[game]);
}

static bool recall(const step *s, int64_t game)
{
    return s->world->owns_engine && wf_memo_find(&s->world->memo, key_of(s, game),
                                                 output_of(s, game), &s->move->rewards[game]);
}

static bool remember(const step *s, int64_t game, wf_error *err)
{
    return !s->world->owns_engine || wf_memo_add(&s->world->memo, key_of(s, game),
                                                 output_of(s, game), s->move->rewards[game], err);
}

/* Finding twins */

/* The slot that has a twin of the game, or else the empty one where it belongs. */
static int64_t *find_slot(const step *s, int64_t game)
{
    const int32_t *actions = s->move->actions;
    const wf_frames inputs = inputs_of(s, game);
    const size_t bytes = (size_t)(inputs.count * wf_frame_bytes(&inputs));
    const uint64_t size = 2 * (uint64_t)s->move->games;
    for (uint64_t at = wf_hash(inputs.pixels, bytes, (uint64_t)actions[game]) % size;; at++) {
        int64_t *slot = &s->world->slots.items[at % size];
        if (*slot < 0 || (actions[*slot] == actions[game] &&
                          memcmp(inputs_of(s, *slot).pixels, inputs.pixels, bytes) == 0))
            return slot;
    }
}

static bool sort_games(const step *s, wf_error *err)
{
    wf_world *world = s->world;
    world->distinct.count = 0;
    world->twins.count = 0;
    world->slots.count = 0;
    bool ok = true;
    for (int64_t i = 0; ok && i < 2 * s->move->games; i++)
        ok = wf_list_add(&world->slots, -1, err);
    for (int64_t game = 0; ok && game < s->move->games; game++) {
        if (s->move->actions[game] == WF_NO_ACTION || recall(s, game))
            continue;
        int64_t *slot = find_slot(s, game);
        if (*slot >= 0) {
            ok = wf_list_add(&world->twins, ((wf_world_pair){game, *slot}), err);
        } else {
            *slot = game;
            ok = wf_list_add(&world->distinct, game, err);
        }
    }
    return ok;
}

/* Predicting */

static int64_t most_rows(const step *s)
{
    const int64_t rows = CALL_PIXELS / (s->frame.height * s->frame.width);
    return wf_min_i64(wf_max_i64(rows / WF_WORLD_GRAIN, 1) * WF_WORLD_GRAIN, WF_WORLD_ROWS);
}

/* One with room for so many games. */
static wf_sequel *sequel_for(wf_world *world, int64_t games, wf_error *err)
{
    const int64_t grains = games == 1 ? 0 : wf_divide_up(games, WF_WORLD_GRAIN);
    wf_world_program *p = &world->programs[grains];
    if (p->sequel.program)
        return &p->sequel;
    const wf_dim rows = {WF_BATCH, wf_max_i64(grains * WF_WORLD_GRAIN, 1)};
    if (!p->graph)
        p->graph = wf_graph_resize(world->graph, WF_SHAPE(rows), err);
    wf_sequel_clear(&p->sequel);
    p->sequel = (wf_sequel){world->engine, p->graph, world->traits.stack, .rewards = true};
    return p->graph && wf_sequel_open(&p->sequel, err) ? &p->sequel : NULL;
}

/* The model reads and draws RGB, whatever the game has. */
static void give(const step *s, wf_sequel *sequel, int64_t row, int64_t game)
{
    const wf_frames inputs = inputs_of(s, game);
    wf_sequel_act(sequel, row, s->move->actions[game]);
    if (inputs.channels == 3) {
        wf_sequel_give(sequel, row, &inputs);
        return;
    }
    for (int64_t t = 0; t < inputs.count; t++) {
        const wf_frames grey = wf_frames_slice(&inputs, t, 1);
        wf_frame_enlarge(&grey, 1, s->world->rgb);
        wf_sequel_give(sequel, row, &(wf_frames){s->world->rgb, 1, grey.height, grey.width, 3});
    }
}

static void take(const step *s, const wf_frames *drawn, int64_t game)
{
    uint8_t *pixels = output_of(s, game);
    if (s->frame.channels == 3) {
        memcpy(pixels, drawn->pixels, (size_t)wf_frame_bytes(drawn));
        return;
    }
    const uint8_t *rgb = drawn->pixels;
    for (int64_t i = 0; i < drawn->height * drawn->width; i++, rgb += 3)
        pixels[i] = (uint8_t)((rgb[0] + rgb[1] + rgb[2] + 1) / 3);
}

static bool predict(const step *s, const int64_t *games, int64_t count, wf_error *err)
{
    wf_sequel *sequel = sequel_for(s->world, count, err);
    if (!sequel)
        return false;
    for (int64_t row = 0; row < count; row++)
        give(s, sequel, row, games[row]);
    wf_frames drawn;
    if (!wf_sequel_step(sequel, (wf_key){0}, &drawn, err))
        return false;
    for (int64_t row = 0; row < count; row++) {
        const wf_frames frame = wf_frames_slice(&drawn, row, 1);
        take(s, &frame, games[row]);
        s->move->rewards[games[row]] =
            (float)wf_sequel_reward(sequel, row) + (float)s->world->traits.lowest_reward;
        if (!remember(s, games[row], err))
            return false;
    }
    return true;
}

bool wf_world_step(wf_world *world, const wf_env_move *move, int64_t stack, wf_error *err)
{
    const step s = {world, move, stack, wf_observation_frame(&world->traits)};
    const int64_t rows = most_rows(&s);
    bool ok = sort_games(&s, err);
    for (int64_t first = 0; ok && first < world->distinct.count; first += rows)
        ok = predict(&s, world->distinct.items + first,
                     wf_min_i64(rows, world->distinct.count - first), err);
    for (int64_t i = 0; ok && i < world->twins.count; i++) {
        const wf_world_pair pair = world->twins.items[i];
        memcpy(output_of(&s, pair.game), output_of(&s, pair.twin),
               (size_t)wf_frame_bytes(&s.frame));
        move->rewards[pair.game] = move->rewards[pair.twin];
    }
    return ok;
}
