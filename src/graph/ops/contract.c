#include "src/graph/ops/contract.h"

#include "src/base/memory.h"

enum { A = WF_CONTRACT_A, B = WF_CONTRACT_B, C = WF_CONTRACT_C, ADDEND = WF_CONTRACT_ADDEND };

/* One side of the matrix product: the longest stretch of `dims` that is evenly strided in every
 * array. Their other stretches go to the end of `rest`. */
static int64_t take_side(const wf_shape *dims, const wf_shape *const *shapes, int64_t *strides,
                         wf_loop *rest)
{
    wf_loop loop = wf_loop_over(dims, shapes, WF_CONTRACT_ARRAYS);
    int longest = loop.rank - 1;
    for (int i = 0; i < loop.rank; i++)
        if (loop.size[i] > loop.size[longest])
            longest = i;
    const int64_t size = wf_loop_take(&loop, longest, strides);
    for (int i = 0; i < loop.rank; i++)
        wf_loop_add(rest, loop.size[i], loop.stride[i]);
    return size;
}

/* A large product is done a slab of c at a time, so that it can be abandoned between them. One is
 * some tens of milliseconds of work, and its sides are multiples of every register tile. */
enum { MOST_TERMS = 1 << 30, SLAB_MULTIPLE = 192, SLAB_COLUMNS = 4 * SLAB_MULTIPLE };

static void plan_slabs(wf_contraction *plan)
{
    const wf_gemm *gemm = &plan->gemm;
    plan->slab_rows = gemm->m;
    plan->slab_columns = gemm->n;
    if ((double)gemm->m * (double)gemm->n * (double)gemm->k <= MOST_TERMS)
        return;
    plan->slab_columns = wf_min_i64(gemm->n, SLAB_COLUMNS);
    const int64_t rows = MOST_TERMS / 2 / wf_max_i64(plan->slab_columns * gemm->k, 1);
    plan->slab_rows = (rows / SLAB_MULTIPLE + 1) * SLAB_MULTIPLE;
}

static const void *offset_by(const void *data, int64_t bytes)
{
    return data ? (const char *)data + bytes : NULL;
}

/* For the elements of c from `offset` bytes on. */
static wf_epilogue epilogue_from(wf_epilogue e, int64_t offset, bool operand_moves)
{
    e.operand.data = offset_by(e.operand.data, operand_moves ? offset : 0);
    e.out = (char *)e.out + offset;
    return e;
}

/* Gives the slab from (i, j) its share of the extras. */
static void share_extras(const wf_gemm *whole, int64_t i, int64_t j, int64_t size, wf_gemm *slab,
                         wf_epilogue *epilogue)
{
    if (whole->epilogue) {
        const wf_matrix *operand = &whole->epilogue->operand;
        *epilogue = epilogue_from(*whole->epilogue, (char *)slab->c - (char *)whole->c,
                                  operand->row || operand->column);
        slab->epilogue = epilogue;
    }
    slab->b_sums = whole->b_sums && i == 0 ? (char *)whole->b_sums + j * size : NULL;
}

static bool multiply(const wf_contraction *plan, const wf_gemm *whole, int64_t size,
                     const wf_call *call)
{
    if (plan->slab_rows >= whole->m && plan->slab_columns >= whole->n) {
        if (wf_call_give_up(call))
            return false;
        call->kernels->gemm(whole, call->scratch);
        return true;
    }
    wf_gemm slab = *whole;
    wf_epilogue epilogue;
    for (int64_t i = 0; i < whole->m; i += plan->slab_rows) {
        for (int64_t j = 0; j < whole->n; j += plan->slab_columns) {
            if (wf_call_give_up(call))
                return false;
            slab.m = wf_min_i64(plan->slab_rows, whole->m - i);
            slab.n = wf_min_i64(plan->slab_columns, whole->n - j);
            slab.a.data = offset_by(whole->a.data, i * slab.a.row * size);
            slab.b.data = offset_by(whole->b.data, j * slab.b.column * size);
            slab.addend.data = offset_by(whole->addend.data,
                                         (i * slab.addend.row + j * slab.addend.column) * size);
            slab.c = (char *)whole->c + (i * slab.c_row + j * slab.c_column) * size;
            share_extras(whole, i, j, size, &slab, &epilogue);
            call->kernels->gemm(&slab, call->scratch);
        }
    }
    return true;
}

int64_t wf_contraction_plan(wf_contraction *plan, const wf_kernels *kernels,
                            const wf_shape *const shapes[WF_CONTRACT_ARRAYS])
{
    const wf_shape shared = wf_shape_common(shapes[A], shapes[B]);
    const wf_shape batch = wf_shape_common(&shared, shapes[C]);
    const wf_shape summed = wf_shape_minus(&shared, shapes[C]);
    const wf_shape rows = wf_shape_minus(shapes[A], shapes[B]);
    const wf_shape columns = wf_shape_minus(shapes[B], shapes[A]);
    int64_t m[WF_CONTRACT_ARRAYS];
    int64_t n[WF_CONTRACT_ARRAYS];
    int64_t k[WF_CONTRACT_ARRAYS];
    wf_gemm *gemm = &plan->gemm;
    *gemm = (wf_gemm){0};
    plan->results = wf_loop_over(&batch, shapes, WF_CONTRACT_ARRAYS);
    plan->terms = wf_loop_over(WF_SCALAR, shapes, WF_CONTRACT_ARRAYS);
    gemm->m = take_side(&rows, shapes, m, &plan->results);
    gemm->n = take_side(&columns, shapes, n, &plan->results);
    gemm->k = take_side(&summed, shapes, k, &plan->terms);
    if (plan->terms.count == 0) { /* An empty sum still writes its result. */
        plan->terms = wf_loop_over(WF_SCALAR, shapes, WF_CONTRACT_ARRAYS);
        gemm->k = 0;
    }
    gemm->a = (wf_matrix){.row = m[A], .column = k[A]};
    gemm->b = (wf_matrix){.row = k[B], .column = n[B]};
    gemm->addend = (wf_matrix){.row = m[ADDEND], .column = n[ADDEND]};
    gemm->c_row = m[C];
    gemm->c_column = n[C];
    plan->is_dot =
        wf_shape_count(shapes[C]) == 1 && plan->terms.count == 1 && k[A] == 1 && k[B] == 1;
    plan_slabs(plan);
    return kernels->gemm_scratch(gemm->m, gemm->n, gemm->k);
}

/* For the matrix of c at `offset` bytes. */
static wf_epilogue epilogue_of(const wf_gemm *gemm, const wf_contraction_extras *extras,
                               int64_t offset)
{
    const bool moves = !extras->operand_is_one;
    const wf_matrix operand = {extras->operand, moves * gemm->c_row, moves * gemm->c_column};
    return epilogue_from((wf_epilogue){extras->map, operand, extras->place, extras->mapped}, offset,
                         moves);
}

void wf_contraction_run_with(const wf_contraction *plan, const wf_call *call, const void *a,
                             const void *b, void *c, const void *addend,
                             const wf_contraction_extras *extras)
{
    const int64_t size = wf_dtype_size(call->out->dtype);
    if (plan->gemm.m == 0 || plan->gemm.n == 0)
        return;
    wf_cursor term = {0};
    for (wf_cursor at = {0}; at.index < plan->results.count; wf_loop_next(&plan->results, &at)) {
        wf_gemm gemm = plan->gemm;
        wf_epilogue epilogue;
        gemm.c = (char *)c + at.offset[C] * size;
        gemm.addend.data = offset_by(addend, at.offset[ADDEND] * size);
        gemm.b_sums = at.index == 0 ? extras->b_sums : NULL;
        for (term.index = 0; term.index < plan->terms.count; wf_loop_next(&plan->terms, &term)) {
            gemm.a.data = (const char *)a + (at.offset[A] + term.offset[A]) * size;
            gemm.b.data = (const char *)b + (at.offset[B] + term.offset[B]) * size;
            if (extras->map && term.index == plan->terms.count - 1) {
                epilogue = epilogue_of(&gemm, extras, at.offset[C] * size);
                gemm.epilogue = &epilogue;
            }
            if (!multiply(plan, &gemm, size, call))
                return;
            gemm.addend = (wf_matrix){gemm.c, gemm.c_row, gemm.c_column};
        }
    }
}

void wf_contraction_run(const wf_contraction *plan, const wf_call *call, const void *a,
                        const void *b, void *c, const void *addend)
{
    const int64_t size = wf_dtype_size(call->out->dtype);
    if (plan->gemm.m == 0 || plan->gemm.n == 0)
        return;
    if (plan->is_dot && !addend) {
        wf_element_set(call->out->dtype, c, 0, call->kernels->dot(plan->gemm.k, a, b));
        return;
    }
    if (plan->results.count == 1 && plan->terms.count == 1) { /* usual, and perhaps only a tile */
        wf_gemm gemm = plan->gemm;
        gemm.a.data = a;
        gemm.b.data = b;
        gemm.c = c;
        gemm.addend.data = addend;
        multiply(plan, &gemm, size, call);
        return;
    }
    wf_contraction_run_with(plan, call, a, b, c, addend, &(wf_contraction_extras){0});
}

double wf_contraction_cost(const wf_contraction *plan)
{
    const double products = (double)plan->results.count * (double)plan->terms.count;
    return 2 * products * (double)plan->gemm.m * (double)plan->gemm.n * (double)plan->gemm.k;
}

wf_grain wf_contraction_grain(const wf_call *call)
{
    const wf_gemm *gemm = &((const wf_contraction *)call->plan)->gemm;
    return (wf_grain){(double)gemm->m, (double)gemm->n, (double)gemm->k};
}
