#include "src/shard/hoist.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/build.h"
#include "src/graph/copy.h"
#include "src/graph/ops/rows.h"
#include "src/graph/ops/scan.h"
#include "src/graph/scan.h"
#include "src/shard/passes.h"
#include "src/shard/turns.h"

/* What a value of the body depends on. Each kind may depend on those before it. */
typedef enum { CONSTANT, INVARIANT, PER_TURN, LOOPED } value_kind;

typedef struct {
    value_kind kind;
    wf_value *outer; /* outside the loop; for all turns, if it varies */
    bool stays;      /* the loop computes it, or is fed it */
    bool wanted;     /* it is looped, but is needed after the loop */
    bool stacked;    /* and for that the loop emits it */
    /* Whether it is factor * carry + addend, for the carry being tried. No addend is 0. */
    bool affine;
    wf_value *factor;
    wf_value *addend;
} body_value;

typedef struct {
    const wf_value *value; /* the body's input; NULL if nothing reads it */
    wf_value *next;        /* the body's export */
    const wf_value *term;  /* if it is only a running total: what each turn adds */
    wf_value *last;
} carry;

typedef struct {
    wf_graph *g;
    wf_graph *scratch;
    const wf_node *scan;
    wf_value *const *inputs; /* the scan's, in `g` */
    wf_scan_form form;
    wf_turns turns;
    wf_value **exports; /* of the body; NULL for an emitted one that nothing reads */
    int *uses;          /* by the id of a body's value, as is the next */
    body_value *values;
    carry *carries;
    wf_value **work; /* room for a list of the body's values, and for another of the carries */
} hoisting;

static body_value *about(const hoisting *h, const wf_value *x)
{
    return &h->values[x->id];
}

static bool is_in_loop(const carry *c)
{
    return !c->term && !c->last;
}

/* A node's inputs as they are outside the loop. */
typedef struct {
    wf_value *outer[WF_TURNS_MOST_INPUTS];
    bool varies[WF_TURNS_MOST_INPUTS];
    value_kind kind;
} operands;

static operands operands_of(const hoisting *h, const wf_node *node)
{
    operands o = {.kind = node->input_count > WF_TURNS_MOST_INPUTS ? LOOPED : CONSTANT};
    for (int i = 0; i < node->input_count && i < WF_TURNS_MOST_INPUTS; i++) {
        const body_value *x = about(h, node->inputs[i]);
        o.outer[i] = x->outer;
        o.varies[i] = x->kind >= PER_TURN;
        o.kind = x->kind > o.kind ? x->kind : o.kind;
    }
    return o;
}

static bool can_lift(const hoisting *h, const wf_node *node)
{
    return node->input_count <= WF_TURNS_MOST_INPUTS &&
           wf_turns_can_lift(&h->turns, h->scratch, node, operands_of(h, node).varies);
}

static wf_value *lift(const hoisting *h, const wf_node *node)
{
    const operands o = operands_of(h, node);
    return wf_turns_lift(&h->turns, h->g, node, o.outer, o.varies);
}

static wf_value *for_all_turns(const hoisting *h, wf_value *outer, const wf_value *like)
{
    const wf_shape shape = wf_turns_shape(&h->turns, like);
    return wf_broadcast(h->g, outer, &shape);
}

/* Before the loop */

static void hoist_node(const hoisting *h, const wf_node *node)
{
    const operands o = operands_of(h, node);
    if (o.kind == LOOPED || !wf_turns_can_move(node) || (o.kind == PER_TURN && !can_lift(h, node)))
        return;
    const char *scope = wf_graph_scope(h->g, node->scope);
    const bool rounded = wf_graph_round(h->g, node->rounded);
    wf_value *first = o.kind == PER_TURN
                          ? lift(h, node)
                          : wf_apply(h->g, node->op, o.outer, node->input_count, node->attrs);
    wf_graph_round(h->g, rounded);
    wf_graph_scope(h->g, scope);
    for (int i = 0; first && i < node->output_count; i++)
        *about(h, node->outputs + i) = (body_value){o.kind, first + i};
}

static void hoist_nodes(const hoisting *h)
{
    for (int id = 0; id < wf_graph_node_count(h->form.body); id++) {
        const wf_node *node = wf_graph_node(h->form.body, id);
        if (about(h, node->outputs)->kind == LOOPED)
            hoist_node(h, node);
    }
}

static void note_inputs(const hoisting *h)
{
    for (int id = 0; id < wf_graph_value_count(h->form.body); id++)
        h->values[id].kind = LOOPED;
    for (int i = 0; i < h->scan->input_count; i++) {
        const wf_value *x = wf_scan_body_input(&h->form, i);
        if (i < h->form.carries)
            h->carries[i] = (carry){x, h->exports[i]};
        else if (x)
            *about(h, x) =
                (body_value){wf_scan_is_scanned(&h->form, i) ? PER_TURN : INVARIANT, h->inputs[i]};
    }
}

/* Carries that need no loop */

static const wf_value *term_of_total(const hoisting *h, const carry *c)
{
    const wf_node *sum = c->next->node;
    if (!c->value || sum->op != &wf_op_add || h->uses[c->value->id] != 1 ||
        h->uses[c->next->id] != 1 || (sum->inputs[0] != c->value && sum->inputs[1] != c->value))
        return NULL;
    const wf_value *term = sum->inputs[sum->inputs[0] == c->value];
    return wf_turns_can_hold(&h->turns, term) ? term : NULL;
}

/* Whether the node is affine in the looped inputs, of which there is at least one. */
static bool keeps_affine(const hoisting *h, const wf_node *node)
{
    const wf_op *op = node->op;
    unsigned looped = 0;
    if (!(op->flags & WF_OP_ELEMENTWISE) || !can_lift(h, node))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const body_value *x = about(h, node->inputs[i]);
        if (x->kind == LOOPED && !x->affine)
            return false;
        looped |= (unsigned)(x->kind == LOOPED) << i;
    }
    const bool only_one = (looped & (looped - 1)) == 0;
    return looped && (op->flags & WF_OP_ADDITIVE || (only_one && looped & op->linear));
}

/* The node's own op, applied to the factors and to the addends, gives those of its result. */
static void follow_affine(const hoisting *h, const wf_node *node)
{
    const bool additive = node->op->flags & WF_OP_ADDITIVE;
    wf_value *zero = wf_scalar_like(h->g, node->outputs, 0);
    wf_value *factors[WF_TURNS_MOST_INPUTS];
    wf_value *addends[WF_TURNS_MOST_INPUTS];
    bool has_addend = false;
    for (int i = 0; i < node->input_count; i++) {
        const body_value *x = about(h, node->inputs[i]);
        const bool looped = x->kind == LOOPED;
        factors[i] = looped ? x->factor : additive ? zero : x->outer;
        addends[i] = !looped ? x->outer : x->addend ? x->addend : zero;
        has_addend |= looped ? x->addend != NULL : additive;
    }
    body_value *y = about(h, node->outputs);
    y->factor = wf_apply(h->g, node->op, factors, node->input_count, node->attrs);
    y->addend =
        has_addend ? wf_apply(h->g, node->op, addends, node->input_count, node->attrs) : NULL;
}

static bool solve_if_affine(const hoisting *h, int index)
{
    carry *c = &h->carries[index];
    if (!is_in_loop(c) || !c->value || !wf_dtype_is_real(c->value->dtype) ||
        !wf_turns_can_hold(&h->turns, c->value))
        return false;
    body_value *own = about(h, c->value);
    own->factor = wf_scalar_like(h->g, c->value, 1);
    own->addend = NULL;
    for (int id = 0; id < wf_graph_node_count(h->form.body); id++) {
        const wf_node *node = wf_graph_node(h->form.body, id);
        body_value *y = about(h, node->outputs);
        y->affine = y == own || (y->kind == LOOPED && keeps_affine(h, node));
        if (y->affine && y != own)
            follow_affine(h, node);
    }
    const body_value *next = about(h, c->next);
    if (!next->affine)
        return false;
    wf_value *addend = next->addend ? next->addend : wf_scalar_like(h->g, c->value, 0);
    c->last = wf_recurrence(h->g, h->inputs[index], for_all_turns(h, next->factor, c->value),
                            for_all_turns(h, addend, c->value), h->form.dim, h->form.reverse);
    if (c->last)
        *own = (body_value){PER_TURN, c->last + 1};
    return c->last != NULL;
}

/* Once a carry is known for all turns, more can be hoisted, and another may prove affine. */
static void hoist_all(const hoisting *h)
{
    for (int i = 0; i < h->form.carries; i++)
        h->carries[i].term = term_of_total(h, &h->carries[i]);
    for (bool solved = true; solved;) {
        hoist_nodes(h);
        solved = false;
        for (int i = 0; !solved && i < h->form.carries; i++)
            solved = solve_if_affine(h, i);
    }
}

/* Dividing the rest between the loop and what follows it */

static void want(const hoisting *h, const wf_value *x)
{
    if (x)
        about(h, x)->wanted = about(h, x)->kind == LOOPED;
}

/* All that reads the node's outputs has been divided. A view is made again outside, for nothing. */
static void divide_node(const hoisting *h, const wf_node *node)
{
    body_value *y = about(h, node->outputs);
    const bool follows =
        y->wanted && (!y->stays || node->op->flags & WF_OP_VIEW) && can_lift(h, node);
    bool stays = false;
    for (int i = 0; i < node->output_count; i++) {
        y[i].stacked = y[i].wanted && !follows;
        stays |= y[i].stays || y[i].stacked;
    }
    for (int i = 0; i < node->input_count; i++) {
        about(h, node->inputs[i])->stays |= stays;
        if (follows)
            want(h, node->inputs[i]);
    }
}

static void divide(const hoisting *h)
{
    for (int i = 0; i < h->scan->output_count; i++) {
        if (i >= h->form.carries)
            want(h, h->exports[i]);
        else if (is_in_loop(&h->carries[i]))
            about(h, h->exports[i])->stays = true;
        else
            want(h, h->carries[i].term);
    }
    for (int id = wf_graph_node_count(h->form.body) - 1; id >= 0; id--) {
        const wf_node *node = wf_graph_node(h->form.body, id);
        if (about(h, node->outputs)->kind == LOOPED)
            divide_node(h, node);
    }
}

/* The loop */

/* Lists those of the body's values that pass a test, and returns how many. */
static int list_values(const hoisting *h, bool (*test)(const body_value *), wf_value **list)
{
    int count = 0;
    for (int id = 0; id < wf_graph_node_count(h->form.body); id++) {
        const wf_node *node = wf_graph_node(h->form.body, id);
        for (int i = 0; i < node->output_count; i++)
            if (test(about(h, node->outputs + i)))
                list[count++] = node->outputs + i;
    }
    return count;
}

static bool is_fed(const body_value *x)
{
    return x->stays && (x->kind == INVARIANT || x->kind == PER_TURN);
}

static bool is_stacked(const body_value *x)
{
    return x->stacked;
}

static void link_inputs(const hoisting *h, wf_scan *scan, wf_copy *copy)
{
    for (int i = 0; i < h->form.carries; i++)
        if (is_in_loop(&h->carries[i]))
            wf_copy_bind(copy, h->carries[i].value, wf_scan_carry(scan, h->inputs[i]));
    bool scans = false;
    const int count = list_values(h, is_fed, h->work);
    for (int i = 0; i < count; i++) {
        const wf_value *x = h->work[i];
        wf_value *inner = about(h, x)->outer;
        if (about(h, x)->kind == PER_TURN) {
            inner = wf_broadcast(copy->to, wf_scan_each(scan, inner), &x->shape);
            scans = true;
        }
        wf_copy_bind(copy, x, inner);
    }
    if (!scans) /* Something must give the number of turns. */
        wf_scan_each(scan, wf_range(h->g, h->turns.dim));
}

static void build_loop(const hoisting *h)
{
    wf_value **next = h->work + wf_graph_value_count(h->form.body);
    int carries = 0;
    for (int i = 0; i < h->form.carries; i++)
        if (is_in_loop(&h->carries[i]))
            next[carries++] = h->carries[i].next;
    if (carries == 0 && list_values(h, is_stacked, h->work) == 0)
        return;
    wf_scan *scan = wf_scan_begin(h->g, h->form.dim, h->form.reverse);
    wf_copy copy = {.from = h->form.body, .to = wf_scan_body(scan)};
    link_inputs(h, scan, &copy);
    wf_value **emitted = h->work;
    const int emitted_count = list_values(h, is_stacked, emitted);
    wf_copy_values(&copy, next, carries, next);
    wf_copy_values(&copy, emitted, emitted_count, emitted);
    wf_copy_finish(&copy);
    wf_scan_end(scan, next, emitted, emitted_count, next, emitted);
    for (int i = 0; i < h->form.carries; i++)
        if (is_in_loop(&h->carries[i]))
            h->carries[i].last = *next++;
}

/* After the loop */

static void follow_loop(const hoisting *h)
{
    wf_value *const *stacked = h->work;
    for (int id = 0; id < wf_graph_node_count(h->form.body); id++) {
        const wf_node *node = wf_graph_node(h->form.body, id);
        const char *scope = wf_graph_scope(h->g, node->scope);
        const bool rounded = wf_graph_round(h->g, node->rounded);
        for (int i = 0; i < node->output_count; i++) {
            body_value *y = about(h, node->outputs + i);
            if (y->wanted)
                y->outer = y->stacked ? *stacked++ : lift(h, node);
        }
        wf_graph_round(h->g, rounded);
        wf_graph_scope(h->g, scope);
    }
}

static wf_value *result_of(const hoisting *h, int output)
{
    const wf_value *y = &h->scan->outputs[output];
    if (output >= h->form.carries) /* Nothing reads the stand-in for an unread one. */
        return h->exports[output]
                   ? wf_broadcast(h->g, about(h, h->exports[output])->outer, &y->shape)
                   : wf_fill(h->g, y->dtype, &y->shape, 0);
    const carry *c = &h->carries[output];
    if (!c->term)
        return c->last;
    wf_value *terms = about(h, c->term)->outer;
    if (about(h, c->term)->kind < PER_TURN)
        terms = for_all_turns(h, terms, c->term);
    return wf_add(h->g, h->inputs[output], wf_sum(h->g, terms, WF_NAMES(h->form.dim)));
}

/* The pass */

typedef struct {
    const wf_sharding *sharding;
    const int *uses;
} pass;

static bool allocate(hoisting *h, const pass *p, wf_arena *arena, wf_error *err)
{
    const int values = wf_graph_value_count(h->form.body);
    int count = 0;
    const wf_export *exports = wf_graph_exports(h->form.body, &count);
    h->exports = wf_arena_alloc(arena, count, sizeof *h->exports, err);
    h->values = wf_arena_alloc(arena, values, sizeof *h->values, err);
    h->carries = wf_arena_alloc(arena, h->form.carries, sizeof *h->carries, err);
    h->work = wf_arena_alloc(arena, values + count, sizeof *h->work, err);
    h->scratch = wf_graph_new(wf_graph_real(h->g), err);
    if (!h->exports || !h->values || !h->carries || !h->work || !h->scratch)
        return false;
    int used = 0;
    for (int i = 0; i < count; i++)
        if (i < h->form.carries || p->uses[h->scan->outputs[i].id] > 0)
            h->work[used++] = h->exports[i] = exports[i].value;
    h->uses = wf_count_uses(h->form.body, h->work, used, err);
    return h->uses != NULL;
}

static bool take_apart(wf_copy *copy, const wf_node *node, wf_value *const *inputs,
                       wf_value **outputs)
{
    if (node->op != &wf_op_scan)
        return false;
    const pass *p = copy->context;
    hoisting h = {.g = copy->to, .scan = node, .inputs = inputs, .form = wf_scan_form_of(node)};
    h.turns = wf_turns_of(node, p->sharding);
    wf_arena arena = {0};
    wf_error err;
    if (allocate(&h, p, &arena, &err)) {
        note_inputs(&h);
        hoist_all(&h);
        divide(&h);
        build_loop(&h);
        follow_loop(&h);
        for (int i = 0; i < node->output_count; i++)
            outputs[i] = result_of(&h, i);
    } else {
        wf_graph_reject(h.g, &err);
    }
    free(h.uses);
    wf_graph_free(h.scratch);
    wf_arena_clear(&arena);
    return true;
}

bool wf_graph_has_scan(const wf_graph *g)
{
    for (int id = 0; id < wf_graph_node_count(g); id++)
        if (wf_graph_node(g, id)->op == &wf_op_scan)
            return true;
    return false;
}

wf_graph *wf_hoist_scans(const wf_graph *g, const wf_sharding *sharding, wf_value **values,
                         int count, wf_error *err)
{
    int *uses = wf_count_uses(g, values, count, err);
    wf_graph *result = uses ? wf_graph_new(wf_graph_real(g), err) : NULL;
    if (result) {
        pass p = {sharding, uses};
        wf_copy copy = {.from = g, .to = result, .rewrite = take_apart, .context = &p};
        wf_copy_values(&copy, values, count, values);
        wf_copy_finish(&copy);
    }
    free(uses);
    if (result && wf_graph_check(result, err))
        return result;
    wf_graph_free(result);
    return NULL;
}
