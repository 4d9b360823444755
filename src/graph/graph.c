/* A graph's life, its error, its exports, and its nesting in another. */
#include "src/graph/graph.h"

#include <stdlib.h>

#include "src/graph/build.h"
#include "src/graph/nodes.h"

wf_graph *wf_graph_new(wf_dtype real, wf_error *err)
{
    if (!wf_dtype_is_real(real)) {
        wf_error_set(err, WF_FAILED, "a graph computes in float32 or float64, not %s",
                     wf_dtype_name(real));
        return NULL;
    }
    wf_graph *g = wf_alloc_array(1, sizeof *g, err);
    if (!g)
        return NULL;
    atomic_init(&g->references, 1);
    g->real = real;
    g->scope = "";
    return g;
}

wf_graph *wf_graph_ref(wf_graph *g)
{
    atomic_fetch_add(&g->references, 1);
    return g;
}

void wf_graph_free(wf_graph *g)
{
    if (!g || atomic_fetch_sub(&g->references, 1) > 1)
        return;
    for (int64_t i = 0; i < g->nodes.count; i++)
        wf_attrs_release(g->nodes.items[i]->op, g->nodes.items[i]->attrs);
    for (int64_t i = 0; i < g->bodies.count; i++)
        wf_graph_free(g->bodies.items[i]);
    free(g->nodes.items);
    free(g->exports.items);
    free(g->captures.items);
    free(g->bodies.items);
    free(g->table);
    wf_arena_clear(&g->arena);
    free(g);
}

wf_dtype wf_graph_real(const wf_graph *g)
{
    return g->real;
}

wf_error *wf_graph_error(wf_graph *g)
{
    return g->parent ? wf_graph_error(g->parent) : &g->error;
}

bool wf_graph_failed(const wf_graph *g)
{
    return g->parent ? wf_graph_failed(g->parent) : g->error.status != WF_OK;
}

bool wf_graph_check(const wf_graph *g, wf_error *err)
{
    if (g->parent)
        return wf_graph_check(g->parent, err);
    if (g->error.status != WF_OK)
        *err = g->error;
    return g->error.status == WF_OK;
}

wf_value *wf_graph_fail(wf_graph *g, const char *format, ...)
{
    if (wf_graph_failed(g))
        return NULL;
    va_list args;
    va_start(args, format);
    wf_error_vset(wf_graph_error(g), WF_FAILED, format, args);
    va_end(args);
    return NULL;
}

wf_value *wf_graph_reject(wf_graph *g, const wf_error *err)
{
    return wf_graph_fail(g, "%s", err->message);
}

void wf_graph_recover(wf_graph *g)
{
    *wf_graph_error(g) = (wf_error){0};
}

void *wf_graph_alloc(wf_graph *g, int64_t count, size_t size)
{
    return wf_graph_failed(g) ? NULL : wf_arena_alloc(&g->arena, count, size, wf_graph_error(g));
}

const char *wf_graph_scope(wf_graph *g, const char *scope)
{
    const char *replaced = g->scope;
    if (scope == replaced || wf_graph_failed(g))
        return replaced;
    const char *kept = wf_intern(scope, wf_graph_error(g));
    g->scope = kept ? kept : "";
    return replaced;
}

bool wf_graph_round(wf_graph *g, bool rounded)
{
    const bool replaced = g->rounded;
    g->rounded = rounded;
    return replaced;
}

int wf_graph_node_count(const wf_graph *g)
{
    return (int)g->nodes.count;
}

int wf_graph_value_count(const wf_graph *g)
{
    return g->value_count;
}

wf_node *wf_graph_node(const wf_graph *g, int id)
{
    return g->nodes.items[id];
}

static wf_export *find_export(const wf_graph *g, const char *name)
{
    for (int64_t i = 0; i < g->exports.count; i++)
        if (wf_same(g->exports.items[i].name, name))
            return &g->exports.items[i];
    return NULL;
}

void wf_graph_export(wf_graph *g, const char *name, wf_value *value)
{
    value = wf_graph_adopt(g, value);
    if (!value)
        return;
    wf_export *known = find_export(g, name);
    if (known) {
        known->value = value;
        return;
    }
    const wf_export added = {wf_intern(name, wf_graph_error(g)), value};
    if (added.name)
        (void)wf_list_add(&g->exports, added, wf_graph_error(g));
}

wf_value *wf_graph_exported(const wf_graph *g, const char *name)
{
    const wf_export *known = find_export(g, name);
    return known ? known->value : NULL;
}

const wf_export *wf_graph_exports(const wf_graph *g, int *count)
{
    *count = (int)g->exports.count;
    return g->exports.items;
}

wf_graph *wf_graph_nest(wf_graph *g)
{
    int depth = 0;
    for (const wf_graph *outer = g->parent; outer; outer = outer->parent)
        depth++;
    if (depth >= WF_MAX_NESTING)
        wf_graph_fail(g, "scans can be nested at most %d deep", WF_MAX_NESTING);
    wf_graph *body = wf_graph_failed(g) ? NULL : wf_graph_new(g->real, wf_graph_error(g));
    if (!body)
        return NULL;
    if (!wf_list_add(&g->bodies, body, wf_graph_error(g))) {
        wf_graph_free(body);
        return NULL;
    }
    body->parent = g;
    body->scope = g->scope;
    body->rounded = g->rounded;
    return body;
}

void wf_graph_seal(wf_graph *body)
{
    body->parent = NULL;
    body->sealed = true;
}

static wf_value *capture(wf_graph *body, wf_value *outer)
{
    for (int64_t i = 0; i < body->captures.count; i++)
        if (body->captures.items[i].outer == outer)
            return body->captures.items[i].inner;
    const wf_phrase name = wf_format("free %d", (int)body->captures.count);
    const wf_capture added = {outer, wf_input(body, name.text, outer->dtype, &outer->shape)};
    if (!added.inner || !wf_list_add(&body->captures, added, wf_graph_error(body)))
        return NULL;
    return added.inner;
}

wf_value *wf_graph_adopt(wf_graph *g, wf_value *x)
{
    if (!x || wf_graph_failed(g)) /* NULL without an error is a mistake of the caller's. */
        return wf_graph_fail(g, "a value is missing");
    if (x->node->graph == g)
        return x;
    if (!g->parent)
        return wf_graph_fail(g,
                             "a value %s was made inside another model or scan, and cannot be "
                             "used here; return it from there instead",
                             wf_shape_text(&x->shape).text);
    wf_value *outer = wf_graph_adopt(g->parent, x);
    return outer ? capture(g, outer) : NULL;
}
