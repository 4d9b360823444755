/* A tensor as rows of aligned numbers. */
#include <inttypes.h>
#include <math.h>

#include "ui/commands/wrap.h"
#include "ui/lua/internal.h"

typedef struct {
    const wf_tensor *t;
    const wf_shape *shape;
    int64_t limit[WF_MAX_RANK]; /* a longer dimension shows half as many at each end */
    int64_t at[WF_MAX_RANK];
    int width;     /* of the widest number */
    wf_text *text; /* NULL while measuring that */
} printer;

static wf_phrase format_number(double value, int digits)
{
    if (!isfinite(value))
        return wf_format_real(value);
    const bool whole = value == floor(value) && fabs(value) < 1e10;
    return wf_format("%.*g", whole ? 10 : digits, value);
}

static void add(const printer *p, const char *string)
{
    if (p->text)
        wf_text_add(p->text, "%s", string);
}

static void add_number(printer *p, int64_t index)
{
    const wf_phrase number = format_number(wf_tensor_get(p->t, index), 6);
    p->width = (int)wf_max_i64(p->width, (int64_t)strlen(number.text));
    add(p, wf_format("  %*s", p->width, number.text).text);
}

/* Says which matrix of a larger tensor follows. */
static void add_position(const printer *p, int count)
{
    for (int d = 0; d < count; d++)
        add(p, wf_format("%s%s = %" PRId64, d ? ", " : "\n", p->shape->dims[d].name, p->at[d] + 1)
                   .text);
}

static void add_block(printer *p, int d, int64_t offset)
{
    const int remaining = p->shape->rank - d;
    const int64_t size = p->shape->dims[d].size;
    if (remaining == 2)
        add_position(p, d);
    if (remaining == 1)
        add(p, "\n");
    for (int64_t i = 0; i < size; i++) {
        if (size > p->limit[d] && i == p->limit[d] / 2) {
            add(p, remaining == 1 ? "  ..." : remaining == 2 ? "\n  ..." : "\n...");
            i = size - p->limit[d] / 2;
        }
        p->at[d] = i;
        if (remaining == 1)
            add_number(p, offset * size + i);
        else
            add_block(p, d + 1, offset * size + i);
    }
}

void wf_tensor_describe(wf_text *text, const wf_tensor *t)
{
    printer p = {.t = t, .shape = wf_tensor_shape(t)};
    const int rank = p.shape->rank;
    if (rank == 0) {
        const int digits = wf_tensor_dtype(t) == WF_FLOAT32 ? 7 : 14;
        wf_text_add(text, "%s", format_number(wf_tensor_get(t, 0), digits).text);
        return;
    }
    wf_text_add(text, "tensor %s %s", wf_shape_text(p.shape).text,
                wf_dtype_name(wf_tensor_dtype(t)));
    if (wf_tensor_count(t) == 0)
        return;
    for (int d = 0; d < rank; d++)
        p.limit[d] = rank <= 2 ? 10 : d == rank - 2 ? 4 : rank == 3 ? 4 : 2;
    const int width = wf_line_width();
    p.limit[rank - 1] = width / 3;
    add_block(&p, 0, 0);
    const int64_t columns = width / (p.width + 2);
    if (p.shape->dims[rank - 1].size > columns)
        p.limit[rank - 1] = wf_max_i64((width - (int)strlen("  ...")) / (p.width + 2) / 2, 1) * 2;
    p.text = text;
    add_block(&p, 0, 0);
}
