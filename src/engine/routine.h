/* A program made ready for devices. Each has an instance: every step as a task on its own slices,
 * with all that can be worked out beforehand, so that a call allocates and looks up nothing. */
#ifndef WF_ENGINE_ROUTINE_H
#define WF_ENGINE_ROUTINE_H

#include <stdalign.h>

#include "src/engine/memory_plan.h"
#include "src/graph/ops/map.h"

typedef struct wf_routine wf_routine;
typedef struct wf_tiles wf_tiles;
typedef struct wf_scan_loop wf_scan_loop;
typedef struct wf_post wf_post;

/* The devices [first, end) of an engine, which numbers them team after team. */
typedef struct {
    int first;
    int end;
} wf_device_range;

static inline bool wf_range_has(wf_device_range range, int device)
{
    return device >= range.first && device < range.end;
}

typedef struct {
    wf_direct_map direct;
    void (*kernel)(const wf_call *call); /* if running it is all that there is to do */
    wf_call call;                        /* `out` follows `in`, so `in` has all the operands */
    const wf_step *step;
    wf_groups *rows; /* for each operand, if any is ragged; `counts` is NULL for the others */
    wf_tiles *tiles; /* at the first step of a chain, which runs all of it */
    wf_post *post;   /* of a collective whose group has members in other ranks */
    bool passes_by;  /* as wf_step_passes_by says; its plan is then not prepared */
} wf_task;

/* A device's seconds in something, over all its calls. */
typedef struct {
    int64_t calls;
    double computing;
    double communicating;
    double waiting;
    double flops; /* of a step, once its profile has been taken */
    double bytes;
} wf_timing;

typedef struct {
    alignas(WF_ALIGNMENT) wf_key key; /* Each call writes this line, */
    const wf_routine *routine;
    int device;         /* in its mesh */
    wf_timing *timings; /* by step, only while it is profiled */
    wf_view *inputs;
    wf_view *outputs;
    alignas(WF_ALIGNMENT) wf_task *tasks; /* and the other devices read this one. */
    int64_t scratch_bytes;
    char *memory; /* borrowed: the plan's bytes, the scratch, then the same for each scan */
    wf_arena arena;
} wf_instance;

typedef struct {
    wf_routine *routine;
    wf_scan_loop *loops; /* by instance, once there is memory */
} wf_body;

struct wf_routine {
    const wf_program *program;
    wf_memory_plan memory;
    wf_body *bodies; /* by step; set for scans */
    int instance_count;
    wf_instance *instances; /* team after team */
    wf_device_range local;  /* The others have only the shapes of their slices. */
};

/* Prepares the local kernels, but gives no slice its memory. The program must outlive the result.
 */
wf_routine *wf_routine_new(const wf_program *program, int teams, wf_device_range local,
                           wf_error *err);
/* Accepts NULL. */
void wf_routine_free(wf_routine *routine);

/* For a routine of no teams, which has no instances of its own: fills in one whose routine and
 * device are set, to be looked at and not run. Clear its arena whatever the outcome. */
bool wf_instance_make(wf_instance *instance, wf_error *err);

/* The working memory of one instance, with that of its scans. */
int64_t wf_routine_bytes(const wf_routine *routine, int instance);

/* Says where an instance's slice of a variable is. */
typedef void *wf_variable_finder(void *context, const char *name, int instance);

/* Points the slices of each local instance i into memory[i], which has wf_routine_bytes. Inputs
 * start as zeros. */
bool wf_routine_bind(wf_routine *routine, char *const *memory, wf_variable_finder *find,
                     void *context, wf_error *err);

#endif
