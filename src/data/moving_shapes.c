#include "src/data/moving_shapes.h"

#include <inttypes.h>
#include <math.h>

#include "src/base/random.h"

enum { TRAIN_CLIPS = 10000, EVAL_CLIPS = 1000, CLIP_FRAMES = 5, SAMPLES_A_SIDE = 4 };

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

/* Clips do not depend on the run's seed, which only orders them. */
static sprite draw_sprite(wf_split split, int64_t clip)
{
    static const uint8_t colors[][3] = {
        {0, 0, 255}, {0, 128, 0}, {255, 0, 0}, {0, 191, 191}, {191, 0, 191}, {191, 191, 0},
    };
    static const int moves[][2] = {
        {-1, -1}, {-1, 0}, {-1, 1}, {0, -1}, {0, 1}, {1, -1}, {1, 0}, {1, 1},
    };
    const char *site = split == WF_SPLIT_TRAIN ? "moving_shapes/train" : "moving_shapes/eval";
    wf_random random = wf_random_start((wf_key){0}, wf_random_site(site), (uint64_t)clip);
    const int *move = moves[wf_random_below(&random, WF_COUNT(moves))];
    sprite s = {.dx = move[0], .dy = move[1]};
    s.outline = (outline)wf_random_below(&random, OUTLINES);
    s.color = colors[wf_random_below(&random, WF_COUNT(colors))];
    s.size = 0.5 + wf_random_uniform(&random);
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

static bool check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    (void)data;
    const wf_field *field = &form->fields[0];
    if (form->count != 1 || !wf_same(field->name, "frames") || field->dtype != WF_UINT8 ||
        field->shape.rank != 4 || field->shape.dims[3].size != 3 ||
        wf_shape_count(&field->shape) == 0)
        return wf_fail(err, "moving_shapes gives only RGB frames, but the model wants something "
                            "else; try the preset next_frame_tiny");
    if (field->shape.dims[0].size > CLIP_FRAMES)
        return wf_fail(err,
                       "clips of moving_shapes have %d frames, but the model needs %" PRId64
                       " in a row; give it fewer to read or to predict",
                       CLIP_FRAMES, field->shape.dims[0].size);
    return true;
}

static int64_t windows_in_clip(const wf_form *form)
{
    return CLIP_FRAMES - form->fields[0].shape.dims[0].size + 1;
}

static int64_t count(const wf_dataset *data, const wf_form *form, wf_split split)
{
    (void)data;
    return (split == WF_SPLIT_TRAIN ? TRAIN_CLIPS : EVAL_CLIPS) * windows_in_clip(form);
}

static void fill(const wf_dataset *data, const wf_form *form, wf_example example,
                 void *const *fields)
{
    const wf_shape *shape = &form->fields[0].shape;
    const int64_t rows = shape->dims[1].size;
    const int64_t columns = shape->dims[2].size;
    const int64_t item = wf_example_item(example, count(data, form, example.split));
    const sprite s = draw_sprite(example.split, item / windows_in_clip(form));
    const int64_t start = item % windows_in_clip(form);
    uint8_t *frames = fields[0];
    memset(frames, 0, (size_t)wf_shape_count(shape));
    for (int64_t t = 0; t < shape->dims[0].size; t++)
        paint(&s, start + t, rows, columns, frames + t * rows * columns * 3);
}

const wf_data_kind wf_moving_shapes = {
    .name = "moving_shapes",
    .content = "clips",
    .help =
        "10,000 generated clips of 5 frames, each of one sliding shape; 1,000 more are held out.",
    .generated = true,
    .version = 1,
    .check = check,
    .count = count,
    .fill = fill,
};
