/* Generated clips of one coloured shape that slides from the middle of a black frame. One frame
 * cannot tell which way it goes, and two can. */
#include <math.h>
#include <stdbool.h>
#include <weft_plugin.h>

#define COUNT(array) ((int64_t)(sizeof(array) / sizeof *(array)))

enum { SAMPLES_A_SIDE = 4 };

/* The frame shows a square world of this side, with y up. */
#define WORLD 10.0

typedef enum { CIRCLE, SQUARE, TRIANGLE, OUTLINES } outline;

typedef struct {
    outline outline;
    const uint8_t *color;
    double size; /* half its width */
    int dx;      /* for each frame */
    int dy;
} sprite;

static sprite choose_sprite(weft_random *random)
{
    static const uint8_t colors[][3] = {
        {0, 0, 255}, {0, 128, 0}, {255, 0, 0}, {0, 191, 191}, {191, 0, 191}, {191, 191, 0},
    };
    static const int moves[][2] = {
        {-1, -1}, {-1, 0}, {-1, 1}, {0, -1}, {0, 1}, {1, -1}, {1, 0}, {1, 1},
    };
    const int *move = moves[random->below(random, COUNT(moves))];
    sprite s = {.dx = move[0], .dy = move[1]};
    s.outline = (outline)random->below(random, OUTLINES);
    s.color = colors[random->below(random, COUNT(colors))];
    s.size = 0.5 + random->uniform(random);
    return s;
}

/* Whether a point, measured from the sprite's middle, is inside it. */
static bool covers(const sprite *s, double x, double y)
{
    switch (s->outline) {
    case CIRCLE:
        return x * x + y * y <= s->size * s->size;
    case SQUARE:
        return fabs(x) <= s->size && fabs(y) <= s->size;
    default: /* equilateral, on a base of twice the size */
        return y >= -s->size && y + s->size <= sqrt(3) * (s->size - fabs(x));
    }
}

/* How many of a pixel's samples are inside; (x, y) is its middle. */
static int count_covered(const sprite *s, double x, double y, double width, double height)
{
    int covered = 0;
    for (int i = 0; i < SAMPLES_A_SIDE; i++)
        for (int j = 0; j < SAMPLES_A_SIDE; j++)
            covered += covers(s, x + ((j + 0.5) / SAMPLES_A_SIDE - 0.5) * width,
                              y + ((i + 0.5) / SAMPLES_A_SIDE - 0.5) * height);
    return covered;
}

/* Paints the sprite on a black frame. */
static void paint(const sprite *s, int64_t time, int64_t rows, int64_t columns, uint8_t *frame)
{
    const int samples = SAMPLES_A_SIDE * SAMPLES_A_SIDE;
    const double width = WORLD / (double)columns;
    const double height = WORLD / (double)rows;
    for (int64_t row = 0; row < rows; row++) {
        const double y = WORLD / 2 - ((double)row + 0.5) * height - (double)(time * s->dy);
        if (fabs(y) > s->size + height / 2)
            continue;
        for (int64_t column = 0; column < columns; column++) {
            const double x = ((double)column + 0.5) * width - WORLD / 2 - (double)(time * s->dx);
            if (fabs(x) > s->size + width / 2)
                continue;
            const int covered = count_covered(s, x, y, width, height);
            uint8_t *pixel = frame + (row * columns + column) * 3;
            for (int c = 0; c < 3; c++)
                pixel[c] = (uint8_t)((s->color[c] * covered + samples / 2) / samples);
        }
    }
}

static void draw(const weft_example *clip, int64_t frame, int64_t height, int64_t width,
                 uint8_t *pixels)
{
    const sprite s = choose_sprite(clip->random);
    paint(&s, frame, height, width, pixels);
}

static const weft_dataset moving_shapes = {
    .size = sizeof moving_shapes,
    .name = "moving_shapes",
    .help =
        "10,000 generated clips of 5 frames, each of one sliding shape; 1,000 more are held out.",
    .content = WEFT_CLIPS,
    .version = 1,
    .train_examples = 10000,
    .held_out_examples = 1000,
    .draw = draw,
    .height = 64,
    .width = 64,
    .frames = 5,
};

static const char *start(weft_host *host)
{
    host->add_dataset(host, &moving_shapes);
    return NULL;
}

WEFT_PLUGIN("moving_shapes", "1.0", "Clips of sliding shapes, for models that predict frames.",
            start);
