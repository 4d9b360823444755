/* Pixels are counted in cells of 4x4x4 colours. The set of cells with the largest squared error is
 * cut in two until there are enough sets, and k-means then settles their colours. Nothing is
 * dithered, since that would speckle flat areas and make still ones crawl. */
#include "src/media/palette.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "src/base/memory.h"

#define OPAQUE 0xFF000000U

enum { SIDE = 64, CELLS = SIDE * SIDE * SIDE, SLOTS = 2048, USABLE = WF_PALETTE_SIZE - 1 };

typedef struct {
    uint32_t count;
    uint32_t excess[3]; /* the sums of what its pixels have above its corner */
} cell;

/* A few colours, each with its index. */
typedef struct {
    int count; /* one over the size of a palette if there were more */
    uint32_t slots[SLOTS];
    uint8_t indices[SLOTS];
} color_set;

struct wf_palette {
    cell cells[CELLS];
    color_set seen;
    /* The last choice: */
    int count;
    uint32_t colors[WF_PALETTE_SIZE];
    bool is_exact;
    color_set exact;
    uint8_t nearest[CELLS]; /* if it is not */
};

/* The pixels of one cell. */
typedef struct {
    float mean[3];
    float weight;
    int32_t cell;
} point;

typedef struct {
    double weight;
    double sum[3];
    double square[3];
} moments;

typedef struct {
    point *points;
    int64_t count;
    moments moments;
} box;

wf_palette *wf_palette_new(wf_error *err)
{
    return wf_alloc_array(1, sizeof(wf_palette), err);
}

const uint32_t *wf_palette_colors(const wf_palette *palette)
{
    return palette->colors;
}

/* Counting and mapping */

static uint32_t color_of(const uint8_t *rgb)
{
    return OPAQUE | (uint32_t)(rgb[0] << 16 | rgb[1] << 8 | rgb[2]);
}

static int cell_of(const uint8_t *rgb)
{
    return ((rgb[0] >> 2) * SIDE + (rgb[1] >> 2)) * SIDE + (rgb[2] >> 2);
}

/* Where a colour is, or would go. */
static uint32_t slot_of(const color_set *set, uint32_t color)
{
    uint32_t slot = (color * 0x9E3779B1U >> 16) % SLOTS;
    while (set->slots[slot] && set->slots[slot] != color)
        slot = (slot + 1) % SLOTS;
    return slot;
}

static void add_color(color_set *set, uint32_t color)
{
    const uint32_t slot = slot_of(set, color);
    if (set->slots[slot])
        return;
    set->slots[slot] = color;
    set->indices[slot] = (uint8_t)set->count++;
}

void wf_palette_count(wf_palette *palette, const uint8_t *rgb, int64_t count)
{
    for (int64_t i = 0, run; i < count; i += run) {
        const uint8_t *pixel = rgb + 3 * i;
        for (run = 1; i + run < count && memcmp(pixel, pixel + 3 * run, 3) == 0;)
            run++;
        cell *c = &palette->cells[cell_of(pixel)];
        c->count += (uint32_t)run;
        for (int k = 0; k < 3; k++)
            c->excess[k] += (uint32_t)run * (pixel[k] & 3U);
        if (palette->seen.count <= WF_PALETTE_SIZE)
            add_color(&palette->seen, color_of(pixel));
    }
}

void wf_palette_map(const wf_palette *palette, const uint8_t *rgb, int64_t count, uint8_t *indices)
{
    const color_set *exact = &palette->exact;
    if (palette->is_exact)
        for (int64_t i = 0; i < count; i++)
            indices[i] = exact->indices[slot_of(exact, color_of(rgb + 3 * i))];
    else
        for (int64_t i = 0; i < count; i++)
            indices[i] = palette->nearest[cell_of(rgb + 3 * i)];
}

/* Cutting */

static void add_point(moments *m, const point *p)
{
    m->weight += p->weight;
    for (int k = 0; k < 3; k++) {
        m->sum[k] += (double)p->weight * p->mean[k];
        m->square[k] += (double)p->weight * p->mean[k] * p->mean[k];
    }
}

static double spread(const moments *m, int channel)
{
    return m->square[channel] - m->sum[channel] * m->sum[channel] / m->weight;
}

static box box_of(point *points, int64_t count)
{
    box b = {points, count};
    for (int64_t i = 0; i < count; i++)
        add_point(&b.moments, &points[i]);
    return b;
}

/* Cuts at the mean of the widest channel, and returns the upper part. Neither part is empty. */
static box cut(box *b)
{
    int channel = 0;
    for (int k = 1; k < 3; k++)
        if (spread(&b->moments, k) > spread(&b->moments, channel))
            channel = k;
    const double mean = b->moments.sum[channel] / b->moments.weight;
    int64_t lower = 0;
    for (int64_t i = 0; i < b->count; i++) {
        const point p = b->points[i];
        if (p.mean[channel] < mean) {
            b->points[i] = b->points[lower];
            b->points[lower++] = p;
        }
    }
    lower = wf_min_i64(wf_max_i64(lower, 1), b->count - 1);
    const box upper = box_of(b->points + lower, b->count - lower);
    *b = box_of(b->points, lower);
    return upper;
}

/* NULL if none can be cut. */
static box *worst_box(box *boxes, int count)
{
    box *worst = NULL;
    double most = -INFINITY;
    for (int i = 0; i < count; i++) {
        const moments *m = &boxes[i].moments;
        const double error = spread(m, 0) + spread(m, 1) + spread(m, 2);
        if (boxes[i].count > 1 && error > most) {
            worst = &boxes[i];
            most = error;
        }
    }
    return worst;
}

static uint32_t mean_color(const moments *m)
{
    uint8_t rgb[3];
    for (int k = 0; k < 3; k++)
        rgb[k] = (uint8_t)lround(m->sum[k] / m->weight);
    return color_of(rgb);
}

/* Returns the number of colours. */
static int cut_colors(point *points, int64_t count, uint32_t *colors)
{
    box boxes[USABLE] = {box_of(points, count)};
    int made = 1;
    for (box *worst; made < USABLE && (worst = worst_box(boxes, made));)
        boxes[made++] = cut(worst);
    for (int i = 0; i < made; i++)
        colors[i] = mean_color(&boxes[i].moments);
    return made;
}

/* Settling */

/* Gives each point's cell its nearest colour, and returns the squared error. */
static double assign(wf_palette *palette, const point *points, int64_t count,
                     const uint32_t *colors, int used)
{
    /* In quarters of a level. The search has a fixed length, so compilers vectorise it. */
    int16_t channels[3][WF_PALETTE_SIZE];
    for (int i = 0; i < WF_PALETTE_SIZE; i++)
        for (int k = 0; k < 3; k++)
            channels[k][i] = (int16_t)(4 * (colors[i < used ? i : 0] >> (16 - 8 * k) & 0xFF));
    double error = 0;
    for (const point *p = points; p < points + count; p++) {
        const int16_t at[3] = {(int16_t)(4 * p->mean[0]), (int16_t)(4 * p->mean[1]),
                               (int16_t)(4 * p->mean[2])};
        int32_t best = INT32_MAX; /* the distance, and below it the index */
        for (int i = 0; i < WF_PALETTE_SIZE; i++) {
            const int16_t r = (int16_t)(channels[0][i] - at[0]);
            const int16_t g = (int16_t)(channels[1][i] - at[1]);
            const int16_t b = (int16_t)(channels[2][i] - at[2]);
            const int32_t rank = (r * r + g * g + b * b) * WF_PALETTE_SIZE + i;
            best = rank < best ? rank : best;
        }
        palette->nearest[p->cell] = (uint8_t)(best % WF_PALETTE_SIZE);
        error += (double)p->weight * (best >> 8) / 16;
    }
    return error;
}

/* Moves each colour to the mean of its points. If one of them has most of the weight it is taken
 * as it is, so that a background or a border keeps its colour. */
static void recenter(const wf_palette *palette, const point *points, int64_t count,
                     uint32_t *colors)
{
    moments all[USABLE] = {0};
    moments heaviest[USABLE] = {0};
    for (const point *p = points; p < points + count; p++) {
        const int i = palette->nearest[p->cell];
        add_point(&all[i], p);
        if (p->weight > heaviest[i].weight) {
            heaviest[i] = (moments){0};
            add_point(&heaviest[i], p);
        }
    }
    for (int i = 0; i < USABLE; i++)
        if (all[i].weight > 0)
            colors[i] = mean_color(2 * heaviest[i].weight > all[i].weight ? &heaviest[i] : &all[i]);
}

/* Choosing */

static void adopt(wf_palette *palette, const uint32_t *colors, int count)
{
    /* FFmpeg stores a frame as its difference from the last whenever it has the first palette, even
     * if the last had another. An alpha that makes no difference keeps later ones distinct. */
    const uint32_t mark = palette->count > 0 ? 0x01000000U : 0;
    for (int i = 0; i < WF_PALETTE_SIZE; i++)
        palette->colors[i] = i < count ? colors[i] : i < USABLE ? OPAQUE : 0;
    palette->colors[0] -= mark;
    palette->count = count;
}

static void choose_exact(wf_palette *palette)
{
    const color_set *seen = &palette->seen;
    uint32_t colors[WF_PALETTE_SIZE] = {0};
    bool is_known = palette->is_exact;
    for (int slot = 0; slot < SLOTS; slot++) {
        if (!seen->slots[slot])
            continue;
        colors[seen->indices[slot]] = seen->slots[slot];
        is_known = is_known && palette->exact.slots[slot_of(&palette->exact, seen->slots[slot])];
    }
    if (is_known)
        return;
    adopt(palette, colors, seen->count);
    palette->exact = *seen;
    palette->is_exact = true;
}

static void choose_near(wf_palette *palette, point *points, int64_t count)
{
    enum { ROUNDS = 2 };
    uint32_t colors[WF_PALETTE_SIZE] = {0};
    const int used = cut_colors(points, count, colors);
    double error = 0;
    for (int round = 0; round < ROUNDS; round++) {
        error = assign(palette, points, count, colors, used);
        recenter(palette, points, count, colors);
    }
    palette->is_exact = false;
    /* A change of colours flickers, and makes every later frame larger. */
    if (palette->count > 0 &&
        assign(palette, points, count, palette->colors, palette->count) <= 1.5 * error)
        return;
    adopt(palette, colors, used);
    assign(palette, points, count, colors, used);
}

static point point_of(const cell *c, int32_t index)
{
    const int corner[3] = {index / SIDE / SIDE * 4, index / SIDE % SIDE * 4, index % SIDE * 4};
    point p = {.weight = (float)c->count, .cell = index};
    for (int k = 0; k < 3; k++)
        p.mean[k] = (float)(corner[k] + (double)c->excess[k] / c->count);
    return p;
}

bool wf_palette_choose(wf_palette *palette, wf_error *err)
{
    WF_LIST(point) points = {0};
    bool ok = true;
    for (int32_t i = 0; ok && i < CELLS; i++) {
        if (palette->cells[i].count == 0)
            continue;
        ok = wf_list_add(&points, point_of(&palette->cells[i], i), err);
        palette->cells[i] = (cell){0};
    }
    if (ok && palette->seen.count <= WF_PALETTE_SIZE)
        choose_exact(palette);
    else if (ok)
        choose_near(palette, points.items, points.count);
    palette->seen = (color_set){0};
    free(points.items);
    return ok;
}
