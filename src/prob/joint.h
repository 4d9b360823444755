/* A joint model: an ordered list of components, each of which may depend on those before it.
 *
 * A model is written once, into the joint's own graph, where each variable is an input. Its
 * structure therefore cannot depend on drawn values. The three styles only fill the list; whatever
 * is then asked of it (query.h, infer.h) goes through one walk (walk.h). */
#ifndef WF_PROB_JOINT_H
#define WF_PROB_JOINT_H

#include "src/prob/dist.h"

typedef struct wf_joint wf_joint;

enum { WF_DEFAULT_SEED = 1 }; /* of draws and of inference */

typedef enum {
    WF_COMPONENT_VARIABLE,
    WF_COMPONENT_DERIVED, /* a function of the others, to be reported */
    WF_COMPONENT_FACTOR,  /* terms added to the log density */
} wf_component_role;

typedef struct {
    const char *name; /* interned */
    wf_component_role role;
    wf_value *value;
    wf_dist dist;     /* of a variable */
    wf_tensor *given; /* of a variable: its observed value, or NULL */
} wf_component;

bool wf_component_check_name(const char *name, wf_error *err);

/* `real` is the type that it computes in. */
wf_joint *wf_joint_new(wf_dtype real, wf_error *err);
/* Accepts NULL. */
void wf_joint_free(wf_joint *joint);
/* Where arguments, derived values and factors are built. */
wf_graph *wf_joint_graph(const wf_joint *joint);
/* Borrowed until the next is added. */
const wf_component *wf_joint_components(const wf_joint *joint, int *count);
/* NULL if there is none of that name. */
const wf_component *wf_joint_find(const wf_joint *joint, const char *name);

/* The coroutine style. A failure leaves the joint as it was. */

/* Returns the variable's value. A NULL name is "var0", "var1", ... by its position. */
wf_value *wf_joint_variable(wf_joint *joint, const char *name, const wf_dist *dist, wf_error *err);
bool wf_joint_derived(wf_joint *joint, const char *name, wf_value *value, wf_error *err);
bool wf_joint_factor(wf_joint *joint, const char *name, wf_value *terms, wf_error *err);
/* Forgets all but the first `count` components. */
void wf_joint_truncate(wf_joint *joint, int count);

/* The sequential and named styles. A failure leaves the joint as it was. */

typedef struct {
    const char *name; /* optional in the sequential style */
    int arg_count;
    const char *const *arg_names; /* in the sequential style any of them may be NULL */
} wf_entry;

typedef struct {
    const wf_entry *items;
    int count;
    /* Sets `dist` to the distribution of items[index], built from the values of its arguments. */
    bool (*make)(void *context, int index, wf_value *const *args, wf_dist *dist, wf_error *err);
    void *context;
} wf_entries;

/* An entry's arguments are the entries before it, nearest first, and name those that have no name
 * of their own. */
bool wf_joint_add_sequence(wf_joint *joint, const wf_entries *entries, wf_error *err);
/* An entry's arguments name its parents, among the entries or in the joint. Parents come first, and
 * ties go by name. */
bool wf_joint_add_named(wf_joint *joint, const wf_entries *entries, wf_error *err);

/* Using a joint */

/* The position of a variable among the components; -1 and an error for any other name. */
int wf_joint_require_variable(const wf_joint *joint, const char *name, wf_error *err);
/* Checks that each value belongs to a variable, fits its shape and has no NaN. Unless `whole`, a
 * value may lack dimensions, along which it is then repeated. */
bool wf_joint_check_values(const wf_joint *joint, const wf_bundle *values, bool whole,
                           wf_error *err);
/* A new joint in which those variables are observed. */
wf_joint *wf_joint_given(const wf_joint *joint, const wf_bundle *values, wf_error *err);
/* Reads a mesh and a layout. With a mesh, a NULL layout is the joint's own. */
bool wf_joint_sharding(const wf_joint *joint, const char *mesh, const char *layout,
                       wf_sharding *sharding, wf_error *err);
/* Adds a line for each component, with no newline after the last. */
void wf_joint_describe(const wf_joint *joint, wf_text *text);

#endif
