/* No patch is copied. A block of the array that the windows slide over is copied once, with its
 * margin of zeros, and the products find the patches in it by tables of offsets. */
#include "src/graph/ops/patches.h"

#include "src/base/memory.h"

/* A block stays in the second-level cache, but has enough positions to repay packing the filter. */
enum { BLOCK_BYTES = 128 * 1024, BLOCK_POSITIONS = 1024, FEWEST_POSITIONS = 256 };

/* Windows on an array [examples, sides, channels]. Pairs are rows, then columns. */
typedef struct {
    int64_t examples;
    int64_t sides[2];
    int64_t channels;
    int64_t window[2];
    int64_t positions[2];
    int64_t padding[2];
    int64_t stride;
    int64_t element;
    int64_t gap; /* unused elements after each pixel of the padded copy */
} sliding;

/* Some examples with all their rows of positions, or some rows of one. */
typedef struct {
    int64_t example;
    int64_t examples;
    int64_t row;
    int64_t rows;
} block;

/* How far the windows of `count` positions reach along a side. */
static int64_t reach(const sliding *s, int side, int64_t count)
{
    return count > 0 ? (count - 1) * s->stride + s->window[side] : 0;
}

static int64_t pitch(const sliding *s)
{
    return s->channels + s->gap;
}

static int64_t padded_row(const sliding *s)
{
    return reach(s, 1, s->positions[1]) * pitch(s);
}

static int64_t patch_size(const sliding *s)
{
    return s->window[0] * s->window[1] * s->channels;
}

static block first_block(const sliding *s)
{
    const int64_t width = wf_max_i64(s->positions[1], 1);
    const int64_t fitting = BLOCK_BYTES / wf_max_i64(padded_row(s) * s->element, 1) / s->stride;
    const int64_t rows = wf_max_i64(wf_min_i64(fitting, BLOCK_POSITIONS / width),
                                    wf_divide_up(FEWEST_POSITIONS, width));
    if (s->positions[0] == 0 || s->positions[1] == 0)
        return (block){0};
    if (rows >= s->positions[0])
        return (block){0, wf_min_i64(rows / s->positions[0], s->examples), 0, s->positions[0]};
    const int64_t even = wf_divide_up(s->positions[0], wf_divide_up(s->positions[0], rows));
    return (block){0, wf_min_i64(1, s->examples), 0, even};
}

/* After the last block comes one without examples. */
static void next_block(const sliding *s, const block *first, block *b)
{
    b->row += b->rows;
    if (b->row == s->positions[0]) {
        b->row = 0;
        b->example += b->examples;
    }
    b->examples = wf_min_i64(first->examples, s->examples - b->example);
    b->rows = wf_min_i64(first->rows, s->positions[0] - b->row);
}

static int64_t positions_in(const sliding *s, const block *b)
{
    return b->examples * b->rows * s->positions[1];
}

static void copy_pixels(const sliding *s, int64_t count, const char *from, char *to)
{
    const int64_t bytes = (s->gap ? 1 : count) * s->channels * s->element;
    for (int64_t i = 0; i < (s->gap ? count : 1); i++)
        memcpy(to + i * pitch(s) * s->element, from + i * bytes, (size_t)bytes);
}

/* Fills `to` with what the block's windows cover. */
static void pad_block(const sliding *s, const block *b, const char *array, char *to)
{
    const int64_t pixel = pitch(s) * s->element;
    const int64_t width = reach(s, 1, s->positions[1]);
    const int64_t before = wf_min_i64(wf_max_i64(s->padding[1], 0), width);
    const int64_t inside = wf_min_i64(s->sides[1] + s->padding[1], width) - before;
    const int64_t top = b->row * s->stride - s->padding[0];
    for (int64_t example = b->example; example < b->example + b->examples; example++) {
        for (int64_t y = top; y < top + reach(s, 0, b->rows); y++, to += width * pixel) {
            if (y < 0 || y >= s->sides[0] || inside <= 0) {
                memset(to, 0, (size_t)(width * pixel));
                continue;
            }
            const int64_t from = (example * s->sides[0] + y) * s->sides[1] + before - s->padding[1];
            memset(to, 0, (size_t)(before * pixel));
            copy_pixels(s, inside, array + from * s->channels * s->element, to + before * pixel);
            memset(to + (before + inside) * pixel, 0, (size_t)((width - before - inside) * pixel));
        }
    }
}

/* The offsets of a grid of three dimensions, in row-major order. */
static void list_offsets(const int64_t sizes[3], const int64_t strides[3], int64_t *offsets)
{
    for (int64_t i = 0; i < sizes[0]; i++)
        for (int64_t j = 0; j < sizes[1]; j++)
            for (int64_t l = 0; l < sizes[2]; l++)
                *offsets++ = i * strides[0] + j * strides[1] + l * strides[2];
}

/* Where the first `columns` patches of each row of a block start, in its padded copy. */
static void list_patches(const sliding *s, const block *b, int64_t columns, int64_t *offsets)
{
    const int64_t row = padded_row(s);
    list_offsets((int64_t[]){b->examples, b->rows, columns},
                 (int64_t[]){reach(s, 0, b->rows) * row, s->stride * row, s->stride * pitch(s)},
                 offsets);
}

/* The scratch */

typedef struct {
    char *padded;
    int64_t *a_rows;
    int64_t *a_runs;
    int64_t *c_rows;
    char *panel;
} workspace;

enum { TABLES = 3 };

static int64_t padded_bytes(const sliding *s)
{
    const block b = first_block(s);
    return wf_align(b.examples * reach(s, 0, b.rows) * padded_row(s) * s->element);
}

/* No side of a product is longer, and no table. */
static int64_t longest_side(const sliding *s)
{
    const block b = first_block(s);
    return wf_max_i64(positions_in(s, &b), wf_max_i64(patch_size(s), s->window[0]));
}

static int64_t table_bytes(const sliding *s)
{
    return wf_align(longest_side(s) * (int64_t)sizeof(int64_t));
}

static int64_t workspace_bytes(const sliding *s)
{
    return padded_bytes(s) + TABLES * table_bytes(s) + longest_side(s) * WF_INDEXED_TERM_BYTES;
}

static workspace workspace_in(char *scratch, const sliding *s)
{
    char *tables = scratch + padded_bytes(s);
    const int64_t each = table_bytes(s);
    return (workspace){scratch, (void *)tables, (void *)(tables + each),
                       (void *)(tables + 2 * each), tables + TABLES * each};
}

/* The kernels */

/* The filter [patch, count] gives `count` numbers at each position. */
typedef struct {
    const void *filter;
    int64_t count;
    char *data;
    int64_t strides[3]; /* of examples, rows and columns of positions */
} results;

static void slide_filter(const wf_call *call, const sliding *s, const results *to, char *scratch)
{
    const workspace w = workspace_in(scratch, s);
    const block first = first_block(s);
    list_patches(s, &first, s->positions[1], w.a_rows);
    list_offsets((int64_t[]){1, 1, s->window[0]}, (int64_t[]){0, 0, padded_row(s)}, w.a_runs);
    list_offsets((int64_t[]){first.examples, first.rows, s->positions[1]}, to->strides, w.c_rows);
    for (block b = first; b.examples > 0 && !wf_call_give_up(call); next_block(s, &first, &b)) {
        pad_block(s, &b, call->in[0].data, w.padded);
        const wf_indexed_gemm gemm = {
            .m = positions_in(s, &b),
            .n = to->count,
            .runs = s->window[0],
            .run = s->window[1] * s->channels,
            .a = w.padded,
            .a_rows = w.a_rows,
            .a_runs = w.a_runs,
            .a_step = 1,
            .b = to->filter,
            .c = to->data + (b.example * to->strides[0] + b.row * to->strides[1]) * s->element,
            .c_rows = w.c_rows,
        };
        call->kernels->gemm_indexed(&gemm, w.panel);
    }
}

static sliding over_image(const wf_patches *p)
{
    sliding s = {p->examples, .channels = p->in, .stride = p->stride, .element = p->element};
    for (int i = 0; i < 2; i++) {
        s.sides[i] = p->image[i];
        s.window[i] = p->window[i];
        s.positions[i] = p->response[i];
        s.padding[i] = p->padding[i];
    }
    return s;
}

void wf_patches_to_response(const wf_call *call)
{
    const wf_patches *p = call->plan;
    const sliding s = over_image(p);
    const int64_t row = p->response[1] * p->out;
    const results to = {
        call->in[1].data, p->out, call->out->data, {p->response[0] * row, row, p->out}};
    slide_filter(call, &s, &to, call->scratch);
}

/* The filter's gradient reads one channel of pixel after pixel. If those were a multiple of four
 * lines apart, they would compete for a few sets of the cache. */
static sliding over_spread_image(const wf_patches *p)
{
    sliding s = over_image(p);
    s.gap = p->in * p->element % (4 * (int64_t)WF_ALIGNMENT) == 0 ? WF_ALIGNMENT / p->element : 0;
    return s;
}

void wf_patches_to_filter(const wf_call *call)
{
    const wf_patches *p = call->plan;
    const sliding s = over_spread_image(p);
    const workspace w = workspace_in(call->scratch, &s);
    const block first = first_block(&s);
    list_offsets((int64_t[]){s.window[0], s.window[1], s.channels},
                 (int64_t[]){padded_row(&s), pitch(&s), 1}, w.a_rows);
    list_patches(&s, &first, 1, w.a_runs);
    list_offsets((int64_t[]){1, 1, patch_size(&s)}, (int64_t[]){0, 0, p->out}, w.c_rows);
    wf_view_fill(call->out, 0);
    for (block b = first; b.examples > 0 && !wf_call_give_up(call); next_block(&s, &first, &b)) {
        pad_block(&s, &b, call->in[0].data, w.padded);
        const int64_t position = (b.example * s.positions[0] + b.row) * s.positions[1];
        const wf_indexed_gemm gemm = {
            .m = patch_size(&s),
            .n = p->out,
            .runs = b.examples * b.rows,
            .run = s.positions[1],
            .a = w.padded,
            .a_rows = w.a_rows,
            .a_runs = w.a_runs,
            .a_step = s.stride * pitch(&s),
            .b = wf_view_at(&call->in[1], position * p->out),
            .c = call->out->data,
            .c_rows = w.c_rows,
            .adds = true,
        };
        call->kernels->gemm_indexed(&gemm, w.panel);
    }
}

/* Pixels that are a whole number of strides apart meet the same places of the window. So they are a
 * convolution of the response, with a stride of 1, by those places in reverse. */
typedef struct {
    sliding over_response;
    int64_t pixel[2]; /* the first */
    int64_t place[2]; /* the first in the window */
} phase;

/* Without those that no window covers. */
static int64_t phase_count(const wf_patches *p)
{
    return wf_min_i64(p->stride, p->window[0]) * wf_min_i64(p->stride, p->window[1]);
}

static phase phase_at(const wf_patches *p, int64_t index)
{
    const int64_t across = wf_min_i64(p->stride, p->window[1]);
    phase f = {{p->examples, .channels = p->out, .stride = 1, .element = p->element},
               .place = {index / across, index % across}};
    sliding *s = &f.over_response;
    for (int i = 0; i < 2; i++) {
        f.pixel[i] = ((f.place[i] - p->padding[i]) % p->stride + p->stride) % p->stride;
        s->sides[i] = p->response[i];
        s->window[i] = wf_divide_up(p->window[i] - f.place[i], p->stride);
        s->positions[i] = wf_divide_up(wf_max_i64(p->image[i] - f.pixel[i], 0), p->stride);
        s->padding[i] = s->window[i] - 1 - (f.pixel[i] + p->padding[i] - f.place[i]) / p->stride;
    }
    return f;
}

static int64_t phase_filter_bytes(const wf_patches *p, const phase *f)
{
    return wf_align(patch_size(&f->over_response) * p->in * p->element);
}

/* Writes [its window, out, in]. */
static void make_phase_filter(const wf_call *call, const phase *f, char *to)
{
    const wf_patches *p = call->plan;
    const int64_t size = p->in * p->out;
    for (int64_t i = f->over_response.window[0] - 1; i >= 0; i--) {
        for (int64_t j = f->over_response.window[1] - 1; j >= 0; j--, to += size * p->element) {
            const int64_t place =
                (f->place[0] + i * p->stride) * p->window[1] + f->place[1] + j * p->stride;
            const wf_matrix turned = {wf_view_at(&call->in[1], place * size), 1, p->out};
            call->kernels->copy(p->out, p->in, &turned, to, p->in);
        }
    }
}

void wf_patches_to_image(const wf_call *call)
{
    const wf_patches *p = call->plan;
    const int64_t row = p->image[1] * p->in;
    if (p->stride > wf_min_i64(p->window[0], p->window[1]))
        wf_view_fill(call->out, 0);
    for (int64_t i = 0; i < phase_count(p); i++) {
        const phase f = phase_at(p, i);
        if (first_block(&f.over_response).examples == 0)
            continue;
        make_phase_filter(call, &f, call->scratch);
        const results to = {call->scratch,
                            p->in,
                            wf_view_at(call->out, f.pixel[0] * row + f.pixel[1] * p->in),
                            {p->image[0] * row, p->stride * row, p->stride * p->in}};
        slide_filter(call, &f.over_response, &to,
                     (char *)call->scratch + phase_filter_bytes(p, &f));
    }
}

int64_t wf_patches_scratch(const wf_patches *p)
{
    const sliding s = over_image(p);
    const sliding spread = over_spread_image(p);
    int64_t bytes = wf_max_i64(workspace_bytes(&s), workspace_bytes(&spread));
    for (int64_t i = 0; i < phase_count(p); i++) {
        const phase f = phase_at(p, i);
        bytes = wf_max_i64(bytes, phase_filter_bytes(p, &f) + workspace_bytes(&f.over_response));
    }
    return bytes;
}
