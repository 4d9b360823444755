/* Named dimensions. A shape is a plain value, and data is row-major in its order.
 * Shapes do not own their names: each must be a literal or come from wf_intern. */
#ifndef WF_GRAPH_SHAPE_H
#define WF_GRAPH_SHAPE_H

#include <stdint.h>

#include "src/base/limits.h"
#include "src/base/names.h"
#include "src/base/text.h"

typedef struct wf_labels wf_labels;

typedef struct {
    const char *name;
    int64_t size;
    const wf_labels *labels; /* optional; read them with wf_dim_labels of labels.h */
} wf_dim;

typedef struct {
    int rank;
    wf_dim dims[WF_MAX_RANK];
} wf_shape;

/* Dimensions without their sizes. */
typedef struct {
    int count;
    const char *names[WF_MAX_RANK];
} wf_names;

/* Pointers to temporaries: WF_SHAPE({"row", 2}, {"col", 3}) and WF_NAMES("row", "col"). */
#define WF_SHAPE(...) (&(const wf_shape){WF_COUNT(((wf_dim[]){__VA_ARGS__})), {__VA_ARGS__}})
#define WF_NAMES(...) (&(const wf_names){WF_COUNT(((const char *[]){__VA_ARGS__})), {__VA_ARGS__}})
#define WF_SCALAR (&(const wf_shape){0})

/* Refuses an empty or repeated name, a negative size and too many elements. */
bool wf_shape_check(const wf_shape *shape, wf_error *err);
int64_t wf_shape_count(const wf_shape *shape);
/* The position of a dimension, or -1. */
int wf_shape_find(const wf_shape *shape, const char *name);
/* The same, but a missing dimension is an error that shows the shape. */
int wf_shape_require(const wf_shape *shape, const char *name, wf_error *err);
bool wf_shape_require_all(const wf_shape *shape, const wf_names *names, wf_error *err);
/* Also an error unless the dimension comes last. */
bool wf_shape_require_last(const wf_shape *shape, const char *name, wf_error *err);
/* The size of a dimension; 1 if the shape lacks it. */
int64_t wf_shape_size(const wf_shape *shape, const char *name);
/* That size with its name, and no labels. */
wf_dim wf_shape_dim(const wf_shape *shape, const char *name);
/* Elements between neighbours along a dimension; 0 if the shape lacks it. */
int64_t wf_shape_stride(const wf_shape *shape, const char *name);

/* The same dimensions in the same order. Here and below, labels count only if both have them. */
bool wf_shape_equal(const wf_shape *a, const wf_shape *b);
/* Whether every dimension of `part` is in `shape`, with the same size, in any order. */
bool wf_shape_covers(const wf_shape *shape, const wf_shape *part);

/* Adds a last dimension; a name that is there already is an error. */
bool wf_shape_append(wf_shape *shape, wf_dim dim, wf_error *err);
bool wf_shape_extend(wf_shape *shape, const wf_shape *more, wf_error *err);
/* Broadcasts by name: `shape` becomes `other` if that has all its dimensions and more, and else
 * gains the ones that it lacks. One name with two sizes, or two sets of labels, is an error. */
bool wf_shape_merge(wf_shape *shape, const wf_shape *other, wf_error *err);
/* The dimensions that are not named, or that are, in the shape's order. */
wf_shape wf_shape_without(const wf_shape *shape, const wf_names *names);
wf_shape wf_shape_only(const wf_shape *shape, const wf_names *names);
/* The dimensions that `other` lacks, or that it has too. */
wf_shape wf_shape_minus(const wf_shape *shape, const wf_shape *other);
wf_shape wf_shape_common(const wf_shape *shape, const wf_shape *other);
/* The named dimensions, in the order of the names; a missing one is an error. */
bool wf_shape_pick(const wf_shape *shape, const wf_names *names, wf_shape *picked, wf_error *err);

wf_names wf_shape_names(const wf_shape *shape);
bool wf_names_has(const wf_names *names, const char *name);

/* "[row=2, col=3]" */
wf_phrase wf_shape_text(const wf_shape *shape);

#endif
