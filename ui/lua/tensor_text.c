/* A tensor as rows of aligned numbers. */
#include <math.h>

#include "src/graph/labels.h"
#include "ui/commands/output.h"
#include "ui/commands/wrap.h"
#include "ui/lua/internal.h"

enum { GAP = 2 };

typedef struct {
    const wf_tensor *t;
    const wf_shape *shape;
    int64_t limit[WF_MAX_RANK]; /* a longer dimension shows half as many at each end */
    int64_t at[WF_MAX_RANK];
    int width;     /* of the widest number, or label of a column */
    int margin;    /* of the widest label of a row, with its gap */
    wf_text *text; /* NULL while measuring those */
} printer;

static wf_phrase format_number(double value, int digits)
{
    if (!isfinite(value))
        return wf_format_real(value);
    const bool whole = value == floor(value) && fabs(value) < 1e10;
    return wf_format("%.*g", whole ? 10 : digits, value);
}

static wf_phrase format_element(const wf_tensor *t, int64_t index, int digits)
{
    const double value = wf_tensor_get(t, index);
    const wf_dim *levels = wf_tensor_levels(t);
    return levels ? wf_position_text(levels, (int64_t)value) : format_number(value, digits);
}

static void add(const printer *p, const char *string)
{
    if (p->text)
        wf_text_add(p->text, "%s", string);
}

static void add_cell(printer *p, wf_phrase cell)
{
    const int columns = (int)wf_text_columns(cell.text);
    p->width = (int)wf_max_i64(p->width, columns);
    if (p->text)
        wf_text_add(p->text, "%*s%s", GAP + p->width - columns, "", cell.text);
}

static void start_line(printer *p, const char *label)
{
    const wf_phrase lead = wf_format("%*s%s", *label ? GAP : 0, "", label);
    const int columns = (int)wf_text_columns(lead.text);
    p->margin = (int)wf_max_i64(p->margin, columns);
    if (p->text)
        wf_text_add(p->text, "\n%s%*s", lead.text, p->margin - columns, "");
}

/* The position to show in the place of `i`, after adding `ellipsis` if some are skipped. */
static int64_t skip(const printer *p, int d, int64_t i, const char *ellipsis)
{
    const int64_t size = p->shape->dims[d].size;
    if (size <= p->limit[d] || i != p->limit[d] / 2)
        return i;
    add(p, ellipsis);
    return size - p->limit[d] / 2;
}

/* Says which matrix of a larger tensor follows. */
static void add_position(const printer *p, int count)
{
    for (int d = 0; d < count; d++)
        add(p, wf_format("%s%s = %s", d ? ", " : "\n", p->shape->dims[d].name,
                         wf_position_text(&p->shape->dims[d], p->at[d]).text)
                   .text);
}

static void add_column_labels(printer *p)
{
    const int d = p->shape->rank - 1;
    const wf_dim *dim = &p->shape->dims[d];
    if (!wf_dim_labels(dim))
        return;
    start_line(p, "");
    for (int64_t i = 0; i < dim->size; i++) {
        i = skip(p, d, i, "  ...");
        add_cell(p, wf_position_text(dim, i));
    }
}

static void add_block(printer *p, int d, int64_t offset)
{
    const int remaining = p->shape->rank - d;
    const wf_dim *dim = &p->shape->dims[d];
    if (remaining == 2) {
        add_position(p, d);
        add_column_labels(p);
    }
    if (remaining == 1) {
        const bool named = d > 0 && wf_dim_labels(dim - 1);
        start_line(p, named ? wf_position_text(dim - 1, p->at[d - 1]).text : "");
    }
    for (int64_t i = 0; i < dim->size; i++) {
        i = skip(p, d, i, remaining == 1 ? "  ..." : remaining == 2 ? "\n  ..." : "\n...");
        p->at[d] = i;
        if (remaining == 1)
            add_cell(p, format_element(p->t, offset * dim->size + i, 6));
        else
            add_block(p, d + 1, offset * dim->size + i);
    }
}

static wf_shape shape_to_show(const wf_tensor *t)
{
    wf_shape shape = *wf_tensor_shape(t);
    const wf_dim *last = &shape.dims[shape.rank - 1];
    if (shape.rank > 2 && last->size == 1 && !wf_dim_labels(last))
        shape.rank--; /* A grey picture is a matrix, and not a column for each of its rows. */
    if (shape.rank == 1 && wf_dim_labels(shape.dims))
        shape.dims[shape.rank++] = (wf_dim){"", 1}; /* Each label has a line. */
    return shape;
}

int wf_tensor_add_rows(wf_text *text, const wf_tensor *t, int columns, int width)
{
    const wf_shape shape = shape_to_show(t);
    printer p = {.t = t, .shape = &shape, .width = width};
    const int rank = shape.rank;
    for (int d = 0; d < rank; d++)
        p.limit[d] = rank <= 2 ? 10 : d == rank - 2 ? 4 : rank == 3 ? 4 : 2;
    p.limit[rank - 1] = columns / 3;
    add_block(&p, 0, 0);
    const int room = columns - p.margin;
    const int each = p.width + GAP;
    if (shape.dims[rank - 1].size > room / each)
        p.limit[rank - 1] = wf_max_i64((room - (int)strlen("  ...")) / each / 2, 1) * 2;
    p.text = text;
    add_block(&p, 0, 0);
    return p.width;
}

void wf_tensor_describe(wf_text *text, const wf_tensor *t)
{
    const wf_shape *shape = wf_tensor_shape(t);
    const wf_dim *levels = wf_tensor_levels(t);
    if (shape->rank == 0) {
        const int digits = wf_tensor_dtype(t) == WF_FLOAT32 ? 7 : 14;
        wf_text_add(text, "%s", format_element(t, 0, digits).text);
        return;
    }
    wf_text_add(text, "tensor %s %s", wf_shape_text(shape).text,
                levels ? "categorical" : wf_dtype_name(wf_tensor_dtype(t)));
    if (levels)
        wf_text_add(text, " of %s", wf_shape_text(&(wf_shape){1, {*levels}}).text);
    if (wf_tensor_count(t) > 0)
        wf_tensor_add_rows(text, t, wf_line_width(), 0);
}
