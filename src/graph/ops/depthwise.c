/* The kernels of depthwise convolution. Channels do not mix, so there is no matrix product: each
 * place of the window joins a row of the image with one of the response, channel by channel. */
#include "src/base/memory.h"
#include "src/graph/ops/patches.h"

/* A fixed count, which compilers turn into vectors. */
enum { LANES = 8 };

/* to[i] += a[i] * b[i], where the three advance by these steps. */
typedef struct {
    int64_t count;
    int64_t steps[3];
} lane_run;

#define DEFINE_MULTIPLY_ADD(name, type)                                                       \
    static void name(const lane_run *run, void *restrict sums, const void *restrict first,    \
                     const void *restrict second)                                             \
    {                                                                                         \
        typedef type real; /* NOLINT(bugprone-macro-parentheses) */                           \
        real *to = sums;                                                                      \
        const real *a = first;                                                                \
        const real *b = second;                                                               \
        int64_t i = 0;                                                                        \
        for (; run->steps[0] * run->steps[1] * run->steps[2] == 1 && i + LANES <= run->count; \
             i += LANES)                                                                      \
            for (int lane = 0; lane < LANES; lane++)                                          \
                to[i + lane] += a[i + lane] * b[i + lane];                                    \
        for (; i < run->count; i++)                                                           \
            to[i * run->steps[0]] += a[i * run->steps[1]] * b[i * run->steps[2]];             \
    }

DEFINE_MULTIPLY_ADD(multiply_add_float32, float)
DEFINE_MULTIPLY_ADD(multiply_add_float64, double)

enum { IMAGE, RESPONSE, FILTER, PARTS };

/* `roles` says which part the output and the two inputs are, and `at` where each part is read. */
static void join_pixels(const wf_call *call, const int roles[3], const int64_t at[PARTS])
{
    const wf_patches *p = call->plan;
    const wf_view *views[] = {call->out, &call->in[0], &call->in[1]};
    lane_run run = {p->in};
    for (int64_t copy = 0; copy < p->out; copy++) {
        char *data[3];
        for (int i = 0; i < 3; i++) {
            const bool single = roles[i] == IMAGE;
            run.steps[i] = single ? 1 : p->out;
            const int64_t first = at[roles[i]] * p->in * run.steps[i] + (single ? 0 : copy);
            data[i] = (char *)views[i]->data + first * p->element;
        }
        if (call->out->dtype == WF_FLOAT32)
            multiply_add_float32(&run, data[0], data[1], data[2]);
        else
            multiply_add_float64(&run, data[0], data[1], data[2]);
    }
}

/* The places of the window at one position of the response that lie within the image. */
static void join_window(const wf_call *call, const int roles[3], int64_t example, int64_t y,
                        int64_t x)
{
    const wf_patches *p = call->plan;
    const int64_t top = y * p->stride - p->padding[0];
    const int64_t left = x * p->stride - p->padding[1];
    const int64_t rows = wf_min_i64(p->window[0], p->image[0] - top);
    const int64_t columns = wf_min_i64(p->window[1], p->image[1] - left);
    int64_t at[PARTS] = {[RESPONSE] = (example * p->response[0] + y) * p->response[1] + x};
    for (int64_t i = wf_max_i64(-top, 0); i < rows; i++) {
        for (int64_t j = wf_max_i64(-left, 0); j < columns; j++) {
            at[IMAGE] = (example * p->image[0] + top + i) * p->image[1] + left + j;
            at[FILTER] = i * p->window[1] + j;
            join_pixels(call, roles, at);
        }
    }
}

static void slide(const wf_call *call, const int roles[3])
{
    const wf_patches *p = call->plan;
    wf_view_fill(call->out, 0);
    for (int64_t example = 0; example < p->examples && !wf_call_give_up(call); example++)
        for (int64_t y = 0; y < p->response[0]; y++)
            for (int64_t x = 0; x < p->response[1]; x++)
                join_window(call, roles, example, y, x);
}

void wf_depthwise_to_response(const wf_call *call)
{
    slide(call, (const int[]){RESPONSE, IMAGE, FILTER});
}

void wf_depthwise_to_image(const wf_call *call)
{
    slide(call, (const int[]){IMAGE, RESPONSE, FILTER});
}

void wf_depthwise_to_filter(const wf_call *call)
{
    slide(call, (const int[]){FILTER, IMAGE, RESPONSE});
}
