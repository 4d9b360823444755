/* Catch: balls fall down an 8x8 grid, one after another, and a paddle in the last row meets them.
 * Only the two first columns are left to chance. */
#include <weft_plugin.h>

enum { SIDE = 8, CELL = 2, PIXELS = SIDE * CELL, STEPS = 63 };
enum { STAY, LEFT, RIGHT };
enum { RED, GREEN, BLUE, CHANNELS };

typedef struct {
    uint8_t steps;
    uint8_t ball; /* columns */
    uint8_t paddle;
} game;

static void reset(void *state, weft_random *random)
{
    game *g = state;
    g->ball = (uint8_t)random->below(random, SIDE);
    g->paddle = (uint8_t)random->below(random, SIDE);
}

static void step(void *state, int64_t action, weft_random *random, weft_outcome *outcome)
{
    (void)random;
    game *g = state;
    if (action == LEFT && g->paddle > 0)
        g->paddle--;
    if (action == RIGHT && g->paddle < SIDE - 1)
        g->paddle++;
    g->steps++;
    const int row = g->steps % SIDE;
    if (row == 0)
        g->ball = (uint8_t)((5 * g->ball + 3) % SIDE);
    if (row == SIDE - 1)
        outcome->reward = g->ball == g->paddle ? 1 : -1;
    outcome->done = g->steps >= STEPS;
}

/* Rows and columns wrap, so that no state can write outside the picture. */
static void light(uint8_t *pixels, int row, int column, int channel)
{
    for (int y = 0; y < CELL; y++)
        for (int x = 0; x < CELL; x++)
            pixels[((row % SIDE * CELL + y) * PIXELS + column % SIDE * CELL + x) * CHANNELS +
                   channel] = 255;
}

static void observe(const void *state, void *observation)
{
    const game *g = state;
    light(observation, g->steps, g->ball, RED);
    light(observation, SIDE - 1, g->paddle, GREEN);
}

static const weft_environment catch_game = {
    .size = sizeof catch_game,
    .name = "catch",
    .help = "Catch 8 falling balls with a paddle. The best score is 8, and chance gives -6.",
    .actions = (const char *const[]){"stay", "left", "right", NULL},
    .keys = (const char *const[]){"", "left", "right"},
    .type = WEFT_UINT8,
    .height = PIXELS,
    .width = PIXELS,
    .channels = CHANNELS,
    .lowest_reward = -1,
    .highest_reward = 1,
    .state_size = sizeof(game),
    .reset = reset,
    .step = step,
    .observe = observe,
    .stack = 2,
    .has_noop = 1,
    .fps = 5,
};

static const char *start(weft_host *host)
{
    host->add_environment(host, &catch_game);
    return NULL;
}

WEFT_PLUGIN("catch", "1.0", "The game of Catch.", start);
