#include "src/data/moving_shapes.h"

#include <math.h>
#include <stdlib.h>

#include "src/data/pictures/clips.h"
#include "src/data/pictures/format.h"

enum { TRAIN_CLIPS = 10000, EVAL_CLIPS = 1000, CLIP_FRAMES = 5, SAMPLES_A_SIDE = 4 };
enum { USUAL_SIDE = 64 };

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

/* The frames of the held-out clips follow those for training. */
static void draw(int64_t origin, const wf_frames *size, uint8_t *pixels)
{
    const int64_t clip = origin / CLIP_FRAMES;
    const sprite s = clip < TRAIN_CLIPS ? draw_sprite(WF_SPLIT_TRAIN, clip)
                                        : draw_sprite(WF_SPLIT_EVAL, clip - TRAIN_CLIPS);
    memset(pixels, 0, (size_t)wf_frame_bytes(size));
    paint(&s, origin % CLIP_FRAMES, size->height, size->width, pixels);
}

static bool open_set(wf_picture_set *set, const wf_listing *listing, wf_error *err)
{
    (void)listing;
    set->size = (wf_frames){NULL, 1, USUAL_SIDE, USUAL_SIDE, 3};
    return wf_list_add(&set->files, (wf_picture_file){0}, err);
}

static bool scan_file(wf_intake *intake, const wf_picture_file *file, wf_error *err)
{
    (void)file;
    wf_frame_record record = {{NULL, 1, intake->take.size.height, intake->take.size.width, 3}};
    uint8_t *pixels = wf_alloc_array(wf_frame_bytes(&record.picture), 1, err);
    record.picture.pixels = pixels;
    bool ok = pixels != NULL;
    for (int64_t i = 0; ok && i < (int64_t)(TRAIN_CLIPS + EVAL_CLIPS) * CLIP_FRAMES; i++) {
        record.split = i / CLIP_FRAMES < TRAIN_CLIPS ? WF_SPLIT_TRAIN : WF_SPLIT_EVAL;
        record.notes = (wf_frame_notes){i % CLIP_FRAMES, i};
        if (wf_intake_needs_pixels(intake, record.notes.number))
            draw(i, &record.picture, pixels);
        ok = wf_intake_add(intake, &record, err);
    }
    free(pixels);
    return ok;
}

static bool check(const wf_dataset *data, const wf_form *form, wf_error *err)
{
    return (wf_form_frames(form).channels == 3 ||
            wf_fail(err, "moving_shapes gives only RGB frames, but the model wants something "
                         "else; try the preset next_frame_tiny")) &&
           wf_clips_check(data, form, err);
}

const wf_data_kind wf_moving_shapes = {
    .name = "moving_shapes",
    .content = "clips",
    .help =
        "10,000 generated clips of 5 frames, each of one sliding shape; 1,000 more are held out.",
    .generated = true,
    .version = 1,
    .state_size = sizeof(wf_picture_set),
    .format = &(const wf_picture_format){.open = open_set, .scan_file = scan_file, .draw = draw},
    .open = wf_pictures_open,
    .clear = wf_pictures_clear,
    .describe = wf_pictures_describe,
    .check = check,
    .count = wf_clips_count,
    .fill = wf_clips_fill,
};
