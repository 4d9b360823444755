#include "src/graph/ops/patches.h"

#include "src/base/memory.h"

/* Patches repeat each pixel many times, so they are made a block at a time, and stay in cache. */
enum { BLOCK_BYTES = 256 * 1024, MIN_BLOCK_ROWS = 96 };

static int64_t patch_size(const wf_patches *p)
{
    return p->window[0] * p->window[1] * p->in;
}

static int64_t block_rows(const wf_patches *p)
{
    const int64_t fitting = BLOCK_BYTES / wf_max_i64(1, patch_size(p) * p->element);
    return wf_min_i64(p->positions, wf_max_i64(1, fitting / MIN_BLOCK_ROWS) * MIN_BLOCK_ROWS);
}

static int64_t block_bytes(const wf_patches *p)
{
    return wf_align(block_rows(p) * patch_size(p) * p->element);
}

int64_t wf_patches_scratch(const wf_patches *p, const wf_kernels *kernels)
{
    const int64_t rows = block_rows(p);
    const int64_t size = patch_size(p);
    const int64_t to_response = kernels->gemm_scratch(rows, p->out, size);
    const int64_t to_image = kernels->gemm_scratch(rows, size, p->out);
    const int64_t to_filter = kernels->gemm_scratch(size, p->out, rows);
    return block_bytes(p) + wf_max_i64(to_response, wf_max_i64(to_image, to_filter));
}

/* A position of the response, and the part of its patch that lies inside the image. */
typedef struct {
    int64_t example;
    int64_t y;
    int64_t x;
    int64_t rows;   /* of the window */
    int64_t run;    /* elements in each, which are neighbours in the patch and in the image */
    int64_t inside; /* the first of them, in the patch */
    int64_t pixel;  /* and in the image */
} patch;

static void clip_patch(const wf_patches *p, patch *at)
{
    const int64_t top = at->y * p->stride - p->padding[0];
    const int64_t left = at->x * p->stride - p->padding[1];
    const int64_t y = wf_max_i64(top, 0);
    const int64_t x = wf_max_i64(left, 0);
    at->rows = wf_min_i64(top + p->window[0], p->image[0]) - y;
    at->run = (wf_min_i64(left + p->window[1], p->image[1]) - x) * p->in;
    at->inside = ((y - top) * p->window[1] + x - left) * p->in;
    at->pixel = ((at->example * p->image[0] + y) * p->image[1] + x) * p->in;
}

static void next_patch(const wf_patches *p, patch *at)
{
    if (++at->x < p->response[1])
        return;
    at->x = 0;
    if (++at->y < p->response[0])
        return;
    at->y = 0;
    at->example++;
}

/* Fills the block with the next `count` patches. */
static void gather(const wf_patches *p, patch *at, int64_t count, const char *image, char *block)
{
    const int64_t patch_row = p->window[1] * p->in * p->element;
    const int64_t image_row = p->image[1] * p->in * p->element;
    const int64_t patch_bytes = p->window[0] * patch_row;
    for (int64_t i = 0; i < count; i++, block += patch_bytes, next_patch(p, at)) {
        clip_patch(p, at);
        if (at->rows * at->run < patch_size(p))
            memset(block, 0, (size_t)patch_bytes);
        for (int64_t row = 0; row < at->rows; row++)
            memcpy(block + at->inside * p->element + row * patch_row,
                   image + at->pixel * p->element + row * image_row,
                   (size_t)(at->run * p->element));
    }
}

/* Its transpose: adds the block's patches into the image. */
static void scatter(const wf_call *call, patch *at, int64_t count, const char *block, char *image)
{
    const wf_patches *p = call->plan;
    const int64_t patch_row = p->window[1] * p->in * p->element;
    const int64_t image_row = p->image[1] * p->in * p->element;
    for (int64_t i = 0; i < count; i++, block += p->window[0] * patch_row, next_patch(p, at)) {
        clip_patch(p, at);
        for (int64_t row = 0; row < at->rows; row++)
            call->kernels->axpy(at->run, 1, block + at->inside * p->element + row * patch_row,
                                image + at->pixel * p->element + row * image_row);
    }
}

static void multiply(const wf_call *call, const wf_gemm *gemm)
{
    call->kernels->gemm(gemm, (char *)call->scratch + block_bytes(call->plan));
}

void wf_patches_to_response(const wf_call *call)
{
    const wf_patches *p = call->plan;
    const int64_t size = patch_size(p);
    patch at = {0};
    for (int64_t first = 0; first < p->positions; first += block_rows(p)) {
        const int64_t rows = wf_min_i64(block_rows(p), p->positions - first);
        gather(p, &at, rows, call->in[0].data, call->scratch);
        multiply(call, &(wf_gemm){
                           .m = rows,
                           .n = p->out,
                           .k = size,
                           .a = {call->scratch, size, 1},
                           .b = {call->in[1].data, p->out, 1},
                           .c = wf_view_at(&call->out[0], first * p->out),
                           .c_row = p->out,
                           .c_column = 1,
                       });
    }
}

void wf_patches_to_image(const wf_call *call)
{
    const wf_patches *p = call->plan;
    const int64_t size = patch_size(p);
    memset(call->out[0].data, 0, (size_t)wf_view_bytes(&call->out[0]));
    patch at = {0};
    for (int64_t first = 0; first < p->positions; first += block_rows(p)) {
        const int64_t rows = wf_min_i64(block_rows(p), p->positions - first);
        multiply(call, &(wf_gemm){
                           .m = rows,
                           .n = size,
                           .k = p->out,
                           .a = {wf_view_at(&call->in[0], first * p->out), p->out, 1},
                           .b = {call->in[1].data, 1, p->out},
                           .c = call->scratch,
                           .c_row = size,
                           .c_column = 1,
                       });
        scatter(call, &at, rows, call->scratch, call->out[0].data);
    }
}

void wf_patches_to_filter(const wf_call *call)
{
    const wf_patches *p = call->plan;
    const int64_t size = patch_size(p);
    memset(call->out[0].data, 0, (size_t)wf_view_bytes(&call->out[0]));
    patch at = {0};
    for (int64_t first = 0; first < p->positions; first += block_rows(p)) {
        const int64_t rows = wf_min_i64(block_rows(p), p->positions - first);
        gather(p, &at, rows, call->in[0].data, call->scratch);
        multiply(call, &(wf_gemm){
                           .m = size,
                           .n = p->out,
                           .k = rows,
                           .a = {call->scratch, 1, size},
                           .b = {wf_view_at(&call->in[1], first * p->out), p->out, 1},
                           .addend = {call->out[0].data, p->out, 1},
                           .c = call->out[0].data,
                           .c_row = p->out,
                           .c_column = 1,
                       });
    }
}
