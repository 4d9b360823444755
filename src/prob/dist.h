/* Distributions. A family is one row of a registry, and its density and draws are graph ops, so
 * they differentiate and shard like anything else. The builders follow the rules of graph.h. */
#ifndef WF_PROB_DIST_H
#define WF_PROB_DIST_H

#include "src/base/registry.h"
#include "src/graph/graph.h"
#include "src/shard/mesh.h"

/* What an argument or a value may be. */
typedef enum {
    WF_DOMAIN_REAL,     /* finite */
    WF_DOMAIN_EXTENDED, /* or infinite */
    WF_DOMAIN_POSITIVE,
    WF_DOMAIN_NON_NEGATIVE,
    WF_DOMAIN_UNIT, /* [0, 1] */
    WF_DOMAIN_COUNT,
    WF_DOMAIN_BINARY,
    WF_DOMAIN_OTHER, /* only for requirements */
} wf_domain;

enum { WF_MAX_DIST_ARGS = 4 };

typedef struct {
    const char *name;
    const char *help;
    struct {
        const char *name;
        wf_domain domain;
        double example;
    } args[WF_MAX_DIST_ARGS];
    /* The support, and the arguments (if any) that bound it further. */
    wf_domain support;
    const char *low;
    const char *high;
    /* Normalised, for each element, and right only for valid arguments and inside the support. */
    wf_value *(*log_density)(wf_graph *g, wf_value *x, wf_value *const *args);
    /* NULL for an improper family. */
    wf_value *(*draw)(wf_graph *g, const char *site, const wf_shape *shape, wf_value *const *args);
} wf_dist_family;

/* The rows are wf_dist_family. */
wf_registry *wf_dist_families(void);
int wf_dist_arg_count(const wf_dist_family *family);
/* The position of a named argument, or -1. */
int wf_dist_arg_index(const wf_dist_family *family, const char *name);
bool wf_dist_is_discrete(const wf_dist_family *family);

/* Independent elements of one family. A plain value: start from the family and its arguments, add
 * any of the next five members, and call wf_dist_finish before anything below it. */
typedef struct {
    const wf_dist_family *family;
    wf_value *args[WF_MAX_DIST_ARGS];
    wf_value *low; /* optional: these three restrict the support without renormalising */
    wf_value *high;
    const char *ordered; /* the dimension along which the elements rise */
    wf_shape over;
    int rule_count;
    wf_rule rules[WF_MAX_RANK];
    wf_shape shape; /* of a value: that of `over` and of all the above */
} wf_dist;

/* Its operands are its arguments, by their positions, and then these. One that it lacks is NULL. */
enum { WF_LOWER_BOUND = WF_MAX_DIST_ARGS, WF_UPPER_BOUND, WF_DIST_OPERANDS };

wf_value **wf_dist_operand(wf_dist *dist, int operand);

/* Adds dimensions along which the elements are independent copies. */
bool wf_dist_over(wf_dist *dist, const wf_shape *dims, wf_error *err);
/* Adds rules such as "school:data" to its default layout. */
bool wf_dist_shard(wf_dist *dist, const char *layout, wf_error *err);
/* Casts the arguments to the graph's real type, and works out the shape. */
bool wf_dist_finish(wf_graph *g, wf_dist *dist, wf_error *err);

static inline bool wf_dist_is_restricted(const wf_dist *dist)
{
    return dist->low || dist->high || dist->ordered;
}

/* Adds "normal(mu, 1), at least 0, sharded i:data", given a text for each operand that it has. */
void wf_dist_describe(const wf_dist *dist, const wf_phrase *operands, wf_text *text);

/* The ends of the support; NULL where there is none. */
void wf_dist_bounds(wf_graph *g, const wf_dist *dist, wf_value **low, wf_value **high);
/* For each element, with the shapes of `x` and of the distribution: the family's formula; whether
 * `x` is in the support; and the formula where it is, with -inf elsewhere. */
wf_value *wf_dist_log_density(wf_graph *g, const wf_dist *dist, wf_value *x);
wf_value *wf_dist_inside(wf_graph *g, const wf_dist *dist, wf_value *x);
wf_value *wf_dist_log_prob(wf_graph *g, const wf_dist *dist, wf_value *x);
/* The last, summed over the dimensions that make one event: those of `over` and `ordered`. */
wf_value *wf_dist_event_log_prob(wf_graph *g, const wf_dist *dist, wf_value *x);

/* A restricted distribution gives each element the first of `tries` draws that is in its support,
 * so more tries change only the elements that had none. */
wf_value *wf_dist_draw(wf_graph *g, const wf_dist *dist, const char *site, int tries);

/* Something that must hold of each element of a value. */
typedef struct {
    wf_value *value;
    wf_value *holds;  /* 0 or 1 */
    const char *what; /* "scale" */
    const char *must; /* "positive" */
    wf_domain domain; /* if that is all that it asks; otherwise WF_DOMAIN_OTHER */
} wf_requirement;

enum { WF_MAX_REQUIREMENTS = WF_MAX_DIST_ARGS + 2 };

/* What makes the arguments valid. Returns how many requirements there are. */
int wf_dist_requirements(wf_graph *g, const wf_dist *dist, wf_requirement *requirements);
/* That `x` is in the support. */
wf_requirement wf_dist_require_support(wf_graph *g, const wf_dist *dist, wf_value *x);

#endif
