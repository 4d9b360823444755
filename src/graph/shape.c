#include "src/graph/shape.h"

#include <inttypes.h>

#include "src/graph/labels.h"

static bool too_many_dimensions(const wf_shape *shape, const char *extra, wf_error *err)
{
    return wf_fail(err, "%s has no room for '%s': there can be at most %d dimensions",
                   wf_shape_text(shape).text, extra, WF_MAX_RANK);
}

bool wf_shape_check(const wf_shape *shape, wf_error *err)
{
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++) {
        const wf_dim *dim = &shape->dims[i];
        if (!dim->name[0])
            return wf_fail(err, "a dimension needs a name, but one of %s has none",
                           wf_shape_text(shape).text);
        if (wf_shape_find(shape, dim->name) != i)
            return wf_fail(err, "%s has the dimension '%s' twice; give one of them another name",
                           wf_shape_text(shape).text, dim->name);
        if (dim->size < 0)
            return wf_fail(err, "the dimension '%s' has the size %" PRId64 ", which is negative",
                           dim->name, dim->size);
        if (dim->size > WF_MAX_ELEMENTS / count)
            return wf_fail(err, "%s has more than the %s elements that a tensor can have",
                           wf_shape_text(shape).text, wf_format_count(WF_MAX_ELEMENTS).text);
        count *= dim->size > 0 ? dim->size : 1;
    }
    return true;
}

int64_t wf_shape_count(const wf_shape *shape)
{
    int64_t count = 1;
    for (int i = 0; i < shape->rank; i++)
        count *= shape->dims[i].size;
    return count;
}

int wf_shape_find(const wf_shape *shape, const char *name)
{
    for (int i = 0; i < shape->rank; i++)
        if (wf_same(shape->dims[i].name, name))
            return i;
    return -1;
}

int wf_shape_require(const wf_shape *shape, const char *name, wf_error *err)
{
    const int position = wf_shape_find(shape, name);
    if (position >= 0)
        return position;
    wf_suggestion suggestion = {.unknown = name};
    for (int i = 0; i < shape->rank; i++)
        wf_suggestion_offer(&suggestion, shape->dims[i].name);
    wf_error_set(err, WF_FAILED, "there is no dimension '%s' in %s", name,
                 wf_shape_text(shape).text);
    if (suggestion.best)
        wf_error_append(err, "; did you mean '%s'?", suggestion.best);
    return -1;
}

bool wf_shape_require_last(const wf_shape *shape, const char *name, wf_error *err)
{
    const int position = wf_shape_require(shape, name, err);
    if (position < 0)
        return false;
    return position == shape->rank - 1 ||
           wf_fail(err, "'%s' must be the last dimension of %s", name, wf_shape_text(shape).text);
}

bool wf_shape_require_all(const wf_shape *shape, const wf_names *names, wf_error *err)
{
    for (int i = 0; i < names->count; i++)
        if (wf_shape_require(shape, names->names[i], err) < 0)
            return false;
    return true;
}

bool wf_shape_pick(const wf_shape *shape, const wf_names *names, wf_shape *picked, wf_error *err)
{
    wf_shape result = {0};
    for (int i = 0; i < names->count; i++) {
        const int position = wf_shape_require(shape, names->names[i], err);
        if (position < 0 || !wf_shape_append(&result, shape->dims[position], err))
            return false;
    }
    *picked = result;
    return true;
}

bool wf_shape_extend(wf_shape *shape, const wf_shape *more, wf_error *err)
{
    for (int i = 0; i < more->rank; i++)
        if (!wf_shape_append(shape, more->dims[i], err))
            return false;
    return true;
}

wf_shape wf_shape_minus(const wf_shape *shape, const wf_shape *other)
{
    const wf_names names = wf_shape_names(other);
    return wf_shape_without(shape, &names);
}

wf_shape wf_shape_common(const wf_shape *shape, const wf_shape *other)
{
    const wf_names names = wf_shape_names(other);
    return wf_shape_only(shape, &names);
}

int64_t wf_shape_size(const wf_shape *shape, const char *name)
{
    const int position = wf_shape_find(shape, name);
    return position < 0 ? 1 : shape->dims[position].size;
}

wf_dim wf_shape_dim(const wf_shape *shape, const char *name)
{
    return (wf_dim){name, wf_shape_size(shape, name)};
}

int64_t wf_shape_stride(const wf_shape *shape, const char *name)
{
    int64_t stride = 1;
    for (int i = shape->rank - 1; i >= 0; i--) {
        if (wf_same(shape->dims[i].name, name))
            return stride;
        stride *= shape->dims[i].size;
    }
    return 0;
}

static bool same_extent(const wf_dim *a, const wf_dim *b)
{
    return a->size == b->size && (a->labels == b->labels || wf_dim_labels_agree(a, b));
}

bool wf_shape_equal(const wf_shape *a, const wf_shape *b)
{
    if (a->rank != b->rank)
        return false;
    for (int i = 0; i < a->rank; i++)
        if (!same_extent(&a->dims[i], &b->dims[i]) || !wf_same(a->dims[i].name, b->dims[i].name))
            return false;
    return true;
}

bool wf_shape_covers(const wf_shape *shape, const wf_shape *part)
{
    for (int i = 0; i < part->rank; i++) {
        const int position = wf_shape_find(shape, part->dims[i].name);
        if (position < 0 || !same_extent(&shape->dims[position], &part->dims[i]))
            return false;
    }
    return true;
}

bool wf_shape_append(wf_shape *shape, wf_dim dim, wf_error *err)
{
    if (shape->rank == WF_MAX_RANK)
        return too_many_dimensions(shape, dim.name, err);
    wf_shape longer = *shape;
    longer.dims[longer.rank++] = dim;
    if (!wf_shape_check(&longer, err))
        return false;
    *shape = longer;
    return true;
}

static void adopt_labels(wf_shape *shape, const wf_shape *other)
{
    for (const wf_dim *dim = other->dims; dim < other->dims + other->rank; dim++)
        if (wf_dim_labels(dim))
            shape->dims[wf_shape_find(shape, dim->name)].labels = dim->labels;
}

bool wf_shape_merge(wf_shape *shape, const wf_shape *other, wf_error *err)
{
    if (!wf_shape_check_labels(shape, other, err))
        return false;
    wf_shape merged = other->rank > shape->rank && wf_shape_covers(other, shape) ? *other : *shape;
    for (int i = 0; i < other->rank; i++) {
        const wf_dim dim = other->dims[i];
        const int position = wf_shape_find(&merged, dim.name);
        if (position < 0 && !wf_shape_append(&merged, dim, err))
            return false;
        if (position >= 0 && merged.dims[position].size != dim.size)
            return wf_fail(err,
                           "the dimension '%s' has the size %" PRId64 " in %s but %" PRId64
                           " in %s; make the sizes equal, or rename one",
                           dim.name, merged.dims[position].size, wf_shape_text(shape).text,
                           dim.size, wf_shape_text(other).text);
    }
    adopt_labels(&merged, shape);
    adopt_labels(&merged, other);
    *shape = merged;
    return true;
}

static wf_shape filter(const wf_shape *shape, const wf_names *names, bool named)
{
    wf_shape kept = {0};
    for (int i = 0; i < shape->rank; i++)
        if (wf_names_has(names, shape->dims[i].name) == named)
            kept.dims[kept.rank++] = shape->dims[i];
    return kept;
}

wf_shape wf_shape_without(const wf_shape *shape, const wf_names *names)
{
    return filter(shape, names, false);
}

wf_shape wf_shape_only(const wf_shape *shape, const wf_names *names)
{
    return filter(shape, names, true);
}

wf_names wf_shape_names(const wf_shape *shape)
{
    wf_names names = {.count = shape->rank};
    for (int i = 0; i < shape->rank; i++)
        names.names[i] = shape->dims[i].name;
    return names;
}

bool wf_names_has(const wf_names *names, const char *name)
{
    for (int i = 0; i < names->count; i++)
        if (wf_same(names->names[i], name))
            return true;
    return false;
}

wf_phrase wf_shape_text(const wf_shape *shape)
{
    wf_phrase listed = {""};
    for (int i = 0; i < shape->rank; i++)
        listed = wf_format("%s%s%s=%" PRId64, listed.text, i ? ", " : "", shape->dims[i].name,
                           shape->dims[i].size);
    return wf_format("[%s]", listed.text);
}
