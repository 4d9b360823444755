/* Bricks: a paddle keeps a ball in play, and the ball knocks out a wall of bricks.
 *
 * Only the first serve is left to chance, and the screen shows all that decides the next one: the
 * ball has a tail where it last was, and turns yellow when a brick is about to send it back. So a
 * model without memory or noise can learn the game exactly. */
#include <stdbool.h>
#include <weft_plugin.h>

/* In pixels. A ball, a brick, the paddle and the ceiling are all one UNIT high, and the ball rises
 * or falls by that at each step. */
enum {
    SIDE = 32,
    UNIT = 2,
    BRICK_WIDTH = 4,
    WALL_TOP = 6,
    PADDLE_WIDTH = 8,
    PADDLE_TOP = SIDE - UNIT,
    PADDLE_SPEED = 3,
    PADDLE_RANGE = SIDE - PADDLE_WIDTH,
};
enum { ROWS = 4, COLUMNS = SIDE / BRICK_WIDTH, LIVES = 3 };
enum { MOST_STEPS = 2000 }; /* a ball can be caught in an orbit that meets no brick */
enum { STAY, LEFT, RIGHT };

/* Places are those of the top left pixel. */
typedef struct {
    uint32_t bricks; /* a bit for each that stands, row by row from the top */
    int16_t steps;
    int16_t lives;
    int16_t paddle;
    int16_t x;
    int16_t y;
    int16_t dx; /* the ball's last move */
    int16_t dy;
    int16_t has_hit; /* that move broke a brick */
} game;

/* The ball's speeds across, as it leaves each quarter of the paddle. */
static const int16_t slants[] = {-2, -1, 1, 2};

static void serve(game *g, int16_t slant)
{
    g->x = (int16_t)(g->paddle + (PADDLE_WIDTH - UNIT) / 2);
    g->y = PADDLE_TOP - 2 * UNIT;
    g->dx = slant;
    g->dy = -UNIT;
}

static void reset(void *state, weft_random *random)
{
    game *g = state;
    g->bricks = UINT32_MAX;
    g->lives = LIVES;
    g->paddle = (int16_t)(PADDLE_SPEED * random->below(random, PADDLE_RANGE / PADDLE_SPEED + 1));
    serve(g, slants[random->below(random, 4)]);
}

static void move_paddle(game *g, int64_t action)
{
    if (action == LEFT && g->paddle > 0)
        g->paddle -= PADDLE_SPEED;
    if (action == RIGHT && g->paddle < PADDLE_RANGE)
        g->paddle += PADDLE_SPEED;
}

static void bounce_off_sides(game *g)
{
    if (g->x + g->dx < 0 || g->x + g->dx > SIDE - UNIT)
        g->dx = (int16_t)-g->dx;
}

/* The paddle meets a ball that touches it, if only at a corner, or would after its move. */
static void bounce_off_paddle(game *g)
{
    const int reach = PADDLE_WIDTH + UNIT;
    const int place = g->x + UNIT - g->paddle;
    const int met = place >= 0 && place <= reach ? place : place + g->dx;
    if (g->y + g->dy != PADDLE_TOP || met < 0 || met > reach)
        return;
    g->dx = slants[met * 4 / (reach + 1)];
    g->dy = -UNIT;
    bounce_off_sides(g);
}

static void move_ball(game *g)
{
    if (g->has_hit || g->y + g->dy < UNIT)
        g->dy = (int16_t)-g->dy;
    bounce_off_sides(g);
    bounce_off_paddle(g);
    g->x = (int16_t)(g->x + g->dx);
    g->y = (int16_t)(g->y + g->dy);
}

/* The bit of the brick whose place has this pixel, or 0. */
static uint32_t brick_at(int x, int y)
{
    if (x < 0 || x >= SIDE || y < WALL_TOP || y >= WALL_TOP + ROWS * UNIT)
        return 0;
    return UINT32_C(1) << ((y - WALL_TOP) / UNIT * COLUMNS + x / BRICK_WIDTH);
}

/* Breaks at most one, ahead of the ball if it overlaps two. Returns its worth, or 0. */
static int break_brick(game *g)
{
    const uint32_t ahead = g->bricks & brick_at(g->x + (g->dx > 0), g->y);
    const uint32_t behind = g->bricks & brick_at(g->x + (g->dx < 0), g->y);
    g->bricks &= ~(ahead ? ahead : behind);
    g->has_hit = (int16_t)(ahead || behind);
    return g->has_hit ? ROWS - (g->y - WALL_TOP) / UNIT : 0;
}

static void step(void *state, int64_t action, weft_random *random, weft_outcome *outcome)
{
    (void)random;
    game *g = state;
    move_paddle(g, action);
    if (g->y == PADDLE_TOP)
        serve(g, g->paddle < PADDLE_RANGE / 2 ? 1 : -1);
    else
        move_ball(g);
    const bool is_lost = g->y == PADDLE_TOP;
    g->lives = (int16_t)(g->lives - is_lost);
    g->steps++;
    outcome->reward = is_lost ? -1 : break_brick(g);
    outcome->done = g->lives <= 0 || g->bricks == 0 || g->steps >= MOST_STEPS;
}

/* The picture */

typedef struct {
    uint8_t red;
    uint8_t green;
    uint8_t blue;
} color;

/* A bar one UNIT high. What lies outside the screen is left out. */
static void paint(color *screen, int left, int top, int width, color c)
{
    for (int y = top; y < top + UNIT; y++)
        for (int x = left; x < left + width; x++)
            if (x >= 0 && x < SIDE && y >= 0 && y < SIDE)
                screen[y * SIDE + x] = c;
}

/* Neighbours differ in shade, as on a chessboard. */
static void paint_wall(color *screen, uint32_t bricks)
{
    static const color shades[ROWS][2] = {
        {{230, 60, 60}, {180, 40, 40}},
        {{240, 150, 40}, {190, 110, 30}},
        {{70, 200, 90}, {50, 150, 70}},
        {{70, 130, 240}, {50, 95, 190}},
    };
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            const int x = column * BRICK_WIDTH;
            const int y = WALL_TOP + row * UNIT;
            if (bricks & brick_at(x, y))
                paint(screen, x, y, BRICK_WIDTH, shades[row][(row + column) % 2]);
        }
    }
}

static void observe(const void *state, void *observation)
{
    const game *g = state;
    const color paddle = {60, 220, 220};
    paint(observation, 0, 0, SIDE, (color){50, 50, 60});
    for (int life = 0; life < g->lives && life < LIVES; life++)
        paint(observation, 1 + life * (UNIT + 1), 0, UNIT, paddle);
    paint_wall(observation, g->bricks);
    paint(observation, g->paddle, PADDLE_TOP, PADDLE_WIDTH, paddle);
    paint(observation, g->x - g->dx, g->y - g->dy, UNIT, (color){90, 90, 90});
    paint(observation, g->x, g->y, UNIT, (color){255, 255, g->has_hit ? 0 : 255});
}

static const weft_environment bricks = {
    .size = sizeof bricks,
    .name = "bricks",
    .help = "Knock out 32 bricks with a bouncing ball and 3 lives. A brick gives 1 to 4, and a "
            "lost ball -1.",
    .actions = (const char *const[]){"stay", "left", "right", NULL},
    .keys = (const char *const[]){"", "left", "right"},
    .type = WEFT_UINT8,
    .height = SIDE,
    .width = SIDE,
    .channels = sizeof(color),
    .lowest_reward = -1,
    .highest_reward = 1,
    .state_size = sizeof(game),
    .reset = reset,
    .step = step,
    .observe = observe,
    .stack = 2,
    .has_noop = 1,
    .fps = 10,
};

static const char *start(weft_host *host)
{
    host->add_environment(host, &bricks);
    return NULL;
}

WEFT_PLUGIN("bricks", "1.0", "A game with a ball, a paddle and a wall of bricks.", start);
