/* Convolution against its definition. The tests that walk the op table check its gradients and its
 * layouts. */
#include "src/graph/convolution.h"

#include "src/engine/engine.h"
#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "tests/support/support.h"

typedef struct {
    int64_t batch;
    int64_t rows;
    int64_t columns;
    int64_t in;
    int64_t out;
    int64_t window_rows;
    int64_t window_columns;
    int64_t stride;
    int64_t padding;
} geometry;

enum { IMAGE, FILTER, RESPONSE, PARTS };

static int64_t response_side(const geometry *s, int64_t side, int64_t window)
{
    return (side + 2 * s->padding - window) / s->stride + 1;
}

static wf_shape shape_of(const geometry *s, int part)
{
    if (part == IMAGE)
        return *WF_SHAPE({"batch", s->batch}, {"y", s->rows}, {"x", s->columns}, {"in", s->in});
    if (part == FILTER)
        return *WF_SHAPE({"i", s->window_rows}, {"j", s->window_columns}, {"in", s->in},
                         {"out", s->out});
    return *WF_SHAPE({"batch", s->batch}, {"y", response_side(s, s->rows, s->window_rows)},
                     {"x", response_side(s, s->columns, s->window_columns)}, {"out", s->out});
}

/* Each term of sum(response * convolution) is one element of each part: adds to each of the three
 * the product of the other two. */
static void add_terms(const geometry *s, int64_t example, int64_t y, int64_t x, int64_t response_at,
                      const double *const *given, double *const *made)
{
    for (int64_t place = 0; place < s->window_rows * s->window_columns; place++) {
        const int64_t row = y * s->stride + place / s->window_columns - s->padding;
        const int64_t column = x * s->stride + place % s->window_columns - s->padding;
        if (row < 0 || row >= s->rows || column < 0 || column >= s->columns)
            continue;
        for (int64_t pair = 0; pair < s->in * s->out; pair++) {
            const int64_t i =
                ((example * s->rows + row) * s->columns + column) * s->in + pair / s->out;
            const int64_t f = place * s->in * s->out + pair;
            const int64_t r = response_at + pair % s->out;
            made[RESPONSE][r] += given[IMAGE][i] * given[FILTER][f];
            made[IMAGE][i] += given[RESPONSE][r] * given[FILTER][f];
            made[FILTER][f] += given[IMAGE][i] * given[RESPONSE][r];
        }
    }
}

static void compute_by_definition(const geometry *s, wf_tensor *const *given, wf_tensor **made)
{
    const double *from[PARTS];
    double *to[PARTS];
    for (int part = 0; part < PARTS; part++) {
        wf_error err = {0};
        made[part] = wf_tensor_new(WF_FLOAT64, wf_tensor_shape(given[part]), NULL, &err);
        assert_ok(made[part], err);
        from[part] = wf_tensor_data(given[part]);
        to[part] = wf_tensor_edit(made[part]);
    }
    const int64_t rows = response_side(s, s->rows, s->window_rows);
    const int64_t columns = response_side(s, s->columns, s->window_columns);
    for (int64_t at = 0; at < s->batch * rows * columns; at++)
        add_terms(s, at / (rows * columns), at / columns % rows, at % columns, at * s->out, from,
                  to);
}

static wf_graph *new_graph(void)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT64, &err);
    assert_ok(g, err);
    return g;
}

static void check_geometry(const geometry *s)
{
    wf_graph *g = new_graph();
    wf_value *values[2 * PARTS];
    wf_value **made = values + PARTS;
    for (int part = 0; part < PARTS; part++) {
        const wf_shape shape = shape_of(s, part);
        values[part] = wf_normal(g, wf_format("part%d", part).text, &shape);
    }
    const wf_convolution_spec spec = {"y", "x", s->stride, s->padding};
    made[RESPONSE] = wf_convolution(g, values[IMAGE], values[FILTER], &spec);
    wf_gradients(g, &made[RESPONSE], &values[RESPONSE], 1, values, 2, made);

    wf_error err = {0};
    wf_tensor *got[2 * PARTS];
    wf_tensor *want[PARTS];
    assert_ok(wf_evaluate(&(wf_request){g, values, 2 * PARTS}, NULL, NULL, (wf_key){0}, got, &err),
              err);
    compute_by_definition(s, got, want);
    for (int part = 0; part < PARTS; part++) {
        assert_tensors_close(got[PARTS + part], want[part], 1e-12, 1e-11);
        wf_tensor_unref(got[part]);
        wf_tensor_unref(got[PARTS + part]);
        wf_tensor_unref(want[part]);
    }
    wf_graph_free(g);
}

static void response_and_gradients_follow_the_definition(void **state)
{
    (void)state;
    static const geometry cases[] = {
        {2, 5, 7, 3, 4, 3, 3, .stride = 1, .padding = 1},
        {1, 8, 7, 2, 3, 3, 2, .stride = 3, .padding = 0},     /* some pixels are in no window */
        {2, 1, 2, 1, 1, 4, 4, .stride = 1, .padding = 3},     /* the window exceeds the image */
        {3, 4, 4, 5, 2, 1, 1, .stride = 1, .padding = 0},     /* a product for each pixel */
        {3, 22, 26, 17, 19, 4, 4, .stride = 2, .padding = 1}, /* several blocks of examples */
        {2, 43, 50, 2, 3, 3, 3, .stride = 1, .padding = 1},   /* and of one example's rows */
        {2, 5, 6, 32, 3, 3, 3, .stride = 2, .padding = 1},    /* pixels are spread apart */
        {2, 75, 70, 1, 2, 5, 3, .stride = 2, .padding = 2},
    };
    for (int i = 0; i < WF_COUNT(cases); i++)
        check_geometry(&cases[i]);
}

static void transpose_doubles_the_sides_and_takes_any_order(void **state)
{
    (void)state;
    wf_graph *g = new_graph();
    wf_value *response = wf_normal(g, "r", WF_SHAPE({"out", 5}, {"x", 3}, {"batch", 2}, {"y", 4}));
    wf_value *filter = wf_normal(g, "f", WF_SHAPE({"i", 4}, {"j", 4}, {"in", 7}, {"out", 5}));
    const wf_value *image =
        wf_convolution_transposed(g, response, filter, &(wf_convolution_spec){"y", "x", 2, 1});
    require(image);
    assert_string_equal(wf_shape_text(&image->shape).text, "[batch=2, y=8, x=6, in=7]");
    wf_graph_free(g);
}

static void check_refused(const wf_shape *filter, wf_convolution_spec spec, const char *reason)
{
    wf_graph *g = new_graph();
    wf_value *image = wf_normal(g, "image", WF_SHAPE({"y", 4}, {"x", 4}, {"in", 2}));
    assert_null(wf_convolution(g, image, wf_normal(g, "filter", filter), &spec));
    wf_error err = {0};
    assert_false(wf_graph_check(g, &err));
    assert_contains(err.message, reason);
    wf_graph_free(g);
}

static void impossible_convolutions_say_why(void **state)
{
    (void)state;
    const wf_convolution_spec plain = {"y", "x", 1, 0};
    const wf_shape *filter = WF_SHAPE({"i", 3}, {"j", 3}, {"in", 2}, {"out", 1});
    check_refused(filter, (wf_convolution_spec){"y", "x", 0, 0}, "stride is from 1");
    check_refused(filter, (wf_convolution_spec){"y", "x", 1, 3}, "less than the window");
    check_refused(filter, (wf_convolution_spec){"y", "z", 1, 0}, "'z'");
    check_refused(WF_SHAPE({"i", 5}, {"j", 3}, {"in", 2}, {"out", 1}), plain, "does not fit");
    check_refused(WF_SHAPE({"i", 3}, {"j", 3}, {"in", 3}, {"out", 1}), plain, "in=3");
    check_refused(WF_SHAPE({"i", 3}, {"in", 2}, {"out", 1}), plain, "a filter is");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(response_and_gradients_follow_the_definition),
        cmocka_unit_test(transpose_doubles_the_sides_and_takes_any_order),
        cmocka_unit_test(impossible_convolutions_say_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
