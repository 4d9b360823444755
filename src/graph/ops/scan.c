#include "src/graph/scan.h"

#include "src/graph/autodiff.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/nodes.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ops/scan.h"
#include "src/graph/ragged.h"

enum { BODY, DIM, REVERSE, CARRIES, SCANNED };

typedef struct link {
    wf_capture values;
    struct link *earlier;
    bool renamed; /* a carry that has the scanned dimension itself */
} link;

struct wf_scan {
    wf_graph *outer;
    wf_graph *body;
    wf_scan_form form;
    const char *alias; /* for the scanned dimension in a carry, whose turns are stacked */
    link *carries;     /* newest first */
    link *scanned;
};

wf_scan_form wf_scan_form_of(const wf_node *scan)
{
    const wf_attr *attrs = scan->attrs;
    return (wf_scan_form){attrs[BODY].graph, attrs[DIM].name, attrs[REVERSE].integer != 0,
                          (int)attrs[CARRIES].integer, (int)attrs[SCANNED].integer};
}

wf_phrase wf_scan_input_name(const wf_scan_form *form, int input)
{
    if (input < form->carries)
        return wf_format("carry %d", input);
    if (input < form->carries + form->scanned)
        return wf_format("each %d", input - form->carries);
    return wf_format("free %d", input - form->carries - form->scanned);
}

bool wf_scan_is_scanned(const wf_scan_form *form, int input)
{
    return input >= form->carries && input < form->carries + form->scanned;
}

wf_value *wf_scan_body_input(const wf_scan_form *form, int input)
{
    const wf_node *node =
        wf_graph_named(form->body, &wf_op_input, wf_scan_input_name(form, input).text);
    return node ? node->outputs : NULL;
}

int wf_scan_echoed_carry(const wf_scan_form *form, int output)
{
    for (int i = 0; output >= form->carries && i < form->carries; i++)
        if (form->body->exports.items[output].value == wf_scan_body_input(form, i))
            return i;
    return -1;
}

static bool check_alike(const wf_value *inner, wf_dtype dtype, const wf_shape *shape, wf_error *err)
{
    if (inner->dtype == dtype && wf_shape_equal(&inner->shape, shape))
        return true;
    return wf_fail(err, "the body has %s %s where the scan has %s %s", wf_dtype_name(inner->dtype),
                   wf_shape_text(&inner->shape).text, wf_dtype_name(dtype),
                   wf_shape_text(shape).text);
}

/* Checks the node's inputs against the body's, and finds the scanned dimension. */
static bool check_inputs(const wf_node *node, const wf_scan_form *form, wf_shape *turns,
                         wf_error *err)
{
    int unmatched = 0;
    for (int id = 0; id < wf_graph_node_count(form->body); id++) {
        const wf_op *op = wf_graph_node(form->body, id)->op;
        unmatched += op->flags & WF_OP_NAMED && op != &wf_op_route;
    }
    for (int i = 0; i < node->input_count; i++) {
        const wf_value *x = node->inputs[i];
        const wf_value *inner = wf_scan_body_input(form, i);
        wf_shape shape = x->shape;
        wf_shape dim;
        if (wf_scan_is_scanned(form, i)) {
            if (!wf_shape_pick(&shape, WF_NAMES(form->dim), &dim, err) ||
                !wf_shape_merge(turns, &dim, err))
                return false;
            shape = wf_shape_minus(&shape, &dim);
        }
        if (!wf_node_check_dense(node, &x->shape, err) ||
            (inner && !check_alike(inner, x->dtype, &shape, err)))
            return false;
        unmatched -= inner != NULL;
    }
    if (unmatched > 0)
        return wf_fail(err,
                       "its body has an input or variable of its own; make it outside the scan");
    return true;
}

static bool scan_shape(wf_node *node, wf_error *err)
{
    const int64_t carries = node->attrs[CARRIES].integer;
    const int64_t scanned = node->attrs[SCANNED].integer;
    const wf_scan_form form = wf_scan_form_of(node);
    const int count = (int)form.body->exports.count;
    if (carries < 0 || carries > count / 2 || count == 0 || scanned < 1 ||
        scanned > node->input_count - carries)
        return wf_fail(err, "it needs something to scan over, and something to give back");
    wf_shape turns = {0};
    if (!check_inputs(node, &form, &turns, err) || !wf_node_outputs(node, count, err))
        return false;
    for (int i = 0; i < count; i++) {
        const wf_value *inner = form.body->exports.items[i].value;
        wf_value *y = &node->outputs[i];
        *y = (wf_value){.dtype = inner->dtype, .shape = i < carries ? (wf_shape){0} : turns};
        if (!wf_node_check_dense(inner->node, &inner->shape, err) ||
            !wf_shape_extend(&y->shape, &inner->shape, err))
            return false;
        if (i < carries &&
            !check_alike(inner, node->inputs[i]->dtype, &node->inputs[i]->shape, err))
            return false;
    }
    return true;
}

wf_scan *wf_scan_begin(wf_graph *g, const char *name, bool reverse)
{
    wf_scan *scan = wf_graph_alloc(g, 1, sizeof *scan);
    if (!scan)
        return NULL;
    scan->outer = g;
    scan->form = (wf_scan_form){.dim = wf_intern(name, wf_graph_error(g)), .reverse = reverse};
    scan->alias = wf_intern(wf_format("%s'", name).text, wf_graph_error(g));
    scan->body = wf_graph_nest(g);
    return scan->body ? scan : NULL;
}

wf_graph *wf_scan_body(const wf_scan *scan)
{
    static _Thread_local wf_graph failed = {.error = {WF_FAILED, "the scan did not begin"},
                                            .scope = ""};
    return scan ? scan->body : &failed;
}

static wf_value *add_link(wf_scan *scan, link **list, int input, wf_value *outer,
                          const wf_shape *shape)
{
    link *added = wf_graph_alloc(scan->outer, 1, sizeof *added);
    if (!added)
        return NULL;
    const wf_phrase name = wf_scan_input_name(&scan->form, input);
    *added = (link){{outer, wf_input(scan->body, name.text, outer->dtype, shape)}, *list};
    *list = added;
    return added->values.inner;
}

static wf_value *to_alias(const wf_scan *scan, wf_graph *g, wf_value *x)
{
    if (!x || wf_shape_find(&x->shape, scan->form.dim) < 0)
        return x;
    return wf_rename(g, x, WF_NAMES(scan->form.dim), WF_NAMES(scan->alias));
}

static wf_value *from_alias(const wf_scan *scan, wf_graph *g, wf_value *x)
{
    return wf_rename(g, x, WF_NAMES(scan->alias), WF_NAMES(scan->form.dim));
}

wf_value *wf_scan_carry(wf_scan *scan, wf_value *start)
{
    wf_value *outer = scan ? to_alias(scan, scan->outer, start) : NULL;
    if (!outer)
        return NULL;
    wf_value *inner = add_link(scan, &scan->carries, scan->form.carries++, outer, &outer->shape);
    if (!inner || outer == start)
        return inner;
    scan->carries->renamed = true;
    return from_alias(scan, scan->body, inner);
}

wf_value *wf_scan_each(wf_scan *scan, wf_value *xs)
{
    if (!scan || !xs)
        return NULL;
    wf_error err;
    if (wf_shape_require(&xs->shape, scan->form.dim, &err) < 0)
        return wf_graph_reject(scan->outer, &err);
    const wf_shape slice = wf_shape_without(&xs->shape, WF_NAMES(scan->form.dim));
    return add_link(scan, &scan->scanned, scan->form.carries + scan->form.scanned++, xs, &slice);
}

static void export_next(wf_graph *body, wf_value *value)
{
    wf_graph_export(body, wf_format("%d", (int)body->exports.count).text, value);
}

/* Besides what was asked for, the body emits each carry as the turn found it: the gradient needs
 * them, and lowering drops what nothing reads. */
static void export_results(const wf_scan *scan, const link *carries, wf_value *const *next,
                           wf_value *const *emitted, int emitted_count)
{
    wf_graph *body = scan->body;
    for (int i = 0; i < scan->form.carries; i++) {
        const wf_value *carry = carries[i].values.inner;
        wf_value *left = carries[i].renamed ? to_alias(scan, body, next[i]) : next[i];
        if (left && !wf_shape_covers(&carry->shape, &left->shape))
            wf_graph_fail(body,
                          "scan: the carry starts as %s but becomes %s; start it in that shape",
                          wf_shape_text(&carry->shape).text, wf_shape_text(&left->shape).text);
        export_next(body, wf_broadcast(body, wf_cast(body, left, carry->dtype), &carry->shape));
    }
    for (int i = 0; i < emitted_count; i++)
        export_next(body, emitted[i]);
    for (int i = 0; i < scan->form.carries; i++)
        export_next(body, carries[i].values.inner);
}

static wf_value *finish(wf_scan *scan, wf_value *const *next, wf_value *const *emitted,
                        int emitted_count)
{
    const int linked = scan->form.carries + scan->form.scanned;
    link *links = wf_graph_alloc(scan->outer, linked, sizeof *links);
    if (!links)
        return NULL;
    int place = linked;
    for (const link *at = scan->scanned; at; at = at->earlier)
        links[--place] = *at;
    for (const link *at = scan->carries; at; at = at->earlier)
        links[--place] = *at;
    export_results(scan, links, next, emitted, emitted_count);

    const int count = linked + (int)scan->body->captures.count;
    wf_value **inputs = wf_graph_alloc(scan->outer, count, sizeof *inputs);
    if (!inputs)
        return NULL;
    for (int i = 0; i < count; i++)
        inputs[i] =
            i < linked ? links[i].values.outer : scan->body->captures.items[i - linked].outer;
    wf_graph_seal(scan->body);
    const wf_attr attrs[] = {
        {.graph = scan->body},           {.name = scan->form.dim},
        {.integer = scan->form.reverse}, {.integer = scan->form.carries},
        {.integer = scan->form.scanned},
    };
    return wf_apply(scan->outer, &wf_op_scan, inputs, count, attrs);
}

void wf_scan_end(wf_scan *scan, wf_value *const *next, wf_value *const *emitted, int emitted_count,
                 wf_value **last, wf_value **stacked)
{
    const int carries = scan ? scan->form.carries : 0;
    wf_value *first = scan ? finish(scan, next, emitted, emitted_count) : NULL;
    const link *carry = scan ? scan->carries : NULL;
    for (int i = carries - 1; i >= 0; i--) {
        last[i] = first ? first + i : NULL;
        if (first && carry->renamed)
            last[i] = from_alias(scan, scan->outer, last[i]);
        carry = first ? carry->earlier : NULL;
    }
    for (int i = 0; i < emitted_count; i++)
        stacked[i] = first ? first + carries + i : NULL;
}

/* The gradient is a scan the other way. Each turn computes the body again from the carries that it
 * had, and carries back their gradients and the running totals of the captured values' gradients.
 */
typedef struct {
    const wf_backward *b;
    wf_scan_form form;
    wf_scan *scan;
    wf_value **inputs;  /* in the new body, for each input of the node */
    wf_value **carried; /* the same, the gradient that is carried for it, or NULL */
    wf_value **outputs; /* in the new body, for each output that has a seed */
    wf_value **seeds;
    int seeded;
} reverse_scan;

static wf_value *zeros_like(wf_graph *g, const wf_value *x)
{
    return wf_fill(g, x->dtype, &x->shape, 0);
}

static void link_inputs(reverse_scan *r)
{
    const wf_node *node = r->b->node;
    wf_value *history = node->outputs + node->output_count - r->form.carries;
    for (int i = 0; i < node->input_count; i++) {
        wf_value *x = node->inputs[i];
        if (i < r->form.carries) {
            r->inputs[i] = wf_scan_each(r->scan, history + i);
            if (wf_dtype_is_real(x->dtype))
                r->carried[i] =
                    wf_scan_carry(r->scan, r->b->dy[i] ? r->b->dy[i] : zeros_like(r->b->g, x));
        } else if (wf_scan_is_scanned(&r->form, i)) {
            r->inputs[i] = wf_scan_each(r->scan, x);
        } else { /* One value may be captured twice, and each use has a gradient of its own. */
            r->inputs[i] = wf_identity(r->scan->body, x);
            if (r->b->wanted[i])
                r->carried[i] = wf_scan_carry(r->scan, zeros_like(r->b->g, x));
        }
    }
}

static void recompute_body(reverse_scan *r)
{
    const wf_node *node = r->b->node;
    wf_copy copy = {.from = r->form.body, .to = r->scan->body};
    for (int i = 0; i < node->input_count; i++)
        wf_copy_bind(&copy, wf_scan_body_input(&r->form, i), r->inputs[i]);
    for (int i = 0; i < node->output_count; i++) {
        const bool is_carry = i < r->form.carries;
        r->seeds[r->seeded] = is_carry ? r->carried[i] : wf_scan_each(r->scan, r->b->dy[i]);
        r->outputs[r->seeded] = r->form.body->exports.items[i].value;
        r->seeded += r->seeds[r->seeded] != NULL;
    }
    wf_copy_values(&copy, r->outputs, r->seeded, r->outputs);
    wf_copy_finish(&copy);
}

/* `gradients` has those of one turn, by input; `next` and `emitted` are as long. */
static void finish_reverse(const reverse_scan *r, wf_value **gradients, wf_value **next,
                           wf_value **emitted)
{
    const int count = r->b->node->input_count;
    int carries = 0;
    int emissions = 0;
    for (int i = 0; i < count; i++) {
        if (r->carried[i])
            next[carries++] = i < r->form.carries
                                  ? gradients[i]
                                  : wf_add(r->scan->body, r->carried[i], gradients[i]);
        else if (r->b->wanted[i])
            emitted[emissions++] = gradients[i];
    }
    wf_scan_end(r->scan, next, emitted, emissions, next, emitted);
    for (int i = 0; i < count; i++) {
        if (r->carried[i])
            r->b->dx[i] = *next++;
        else if (r->b->wanted[i])
            r->b->dx[i] = *emitted++;
    }
}

static void scan_grad(const wf_backward *b)
{
    const int count = b->node->input_count;
    const int outputs = b->node->output_count;
    reverse_scan r = {.b = b, .form = wf_scan_form_of(b->node)};
    r.scan = wf_scan_begin(b->g, r.form.dim, !r.form.reverse);
    r.inputs = wf_graph_alloc(b->g, count, sizeof *r.inputs);
    r.carried = wf_graph_alloc(b->g, count, sizeof *r.carried);
    r.outputs = wf_graph_alloc(b->g, outputs, sizeof *r.outputs);
    r.seeds = wf_graph_alloc(b->g, outputs, sizeof *r.seeds);
    wf_value **results = wf_graph_alloc(b->g, 3 * count, sizeof *results);
    if (!r.scan || !r.inputs || !r.carried || !r.outputs || !r.seeds || !results)
        return;
    link_inputs(&r);
    recompute_body(&r);
    wf_gradients(r.scan->body, r.outputs, r.seeds, r.seeded, r.inputs, count, results);
    finish_reverse(&r, results, results + count, results + 2 * count);
}

/* A recurrent cell with noise, and a sum over what may be split. */
static wf_value *scan_example(wf_graph *g)
{
    wf_value *xs = wf_example_input(g, WF_SHAPE({"batch", 3}, {"time", 4}, {"unit", 5}));
    wf_value *start = wf_example_input(g, WF_SHAPE({"batch", 3}, {"unit", 5}));
    wf_value *w = wf_example_input(g, WF_SHAPE({"unit", 5}, {"next", 5}));
    wf_scan *scan = wf_scan_begin(g, "time", false);
    wf_graph *body = wf_scan_body(scan);
    wf_value *state = wf_scan_carry(scan, start);
    wf_value *mixed =
        wf_rename(body, wf_dot(body, state, w, NULL), WF_NAMES("next"), WF_NAMES("unit"));
    wf_value *noise = wf_uniform(body, "noise", WF_SHAPE({"unit", 5}));
    wf_value *next =
        wf_tanh(body, wf_add(body, mixed, wf_mul(body, wf_scan_each(scan, xs), noise)));
    wf_value *emitted = wf_sum(body, wf_mul(body, next, state), WF_NAMES("unit"));
    wf_value *last = NULL;
    wf_value *stacked = NULL;
    wf_scan_end(scan, &next, &emitted, 1, &last, &stacked);
    return wf_mul(g, stacked, last);
}

const wf_op wf_op_scan = {
    .name = "scan",
    .help = "A loop along a dimension, which carries values from turn to turn.",
    .inputs = WF_ANY_INPUTS,
    .attrs = {{"body", WF_ATTR_GRAPH},
              {"dim", WF_ATTR_NAME, WF_DIM_WHOLE},
              {"reverse", WF_ATTR_INTEGER},
              {"carries", WF_ATTR_INTEGER},
              {"scanned", WF_ATTR_INTEGER}},
    .flags = WF_OP_RANDOM,
    .shape = scan_shape,
    .grad = scan_grad,
    .example = scan_example,
};

const wf_op *const wf_scan_ops[] = {&wf_op_scan, NULL};
