/* The inside of an engine, for the files of this folder. */
#ifndef WF_ENGINE_DEVICES_H
#define WF_ENGINE_DEVICES_H

#include <jansson.h>

#include "src/base/pages.h"
#include "src/engine/barrier.h"
#include "src/engine/engine.h"
#include "src/engine/routine.h"

typedef struct {
    wf_barrier barrier;
    int *members; /* device numbers */
} wf_group;

/* A device's place in one group. */
typedef struct {
    wf_group *group;
    int member;
} wf_seat;

enum { WF_SHARED_SUMS = 512, WF_AXIS_SETS = 1 << WF_MAX_MESH_AXES };

struct wf_device {
    wf_engine *engine;
    int number; /* in the engine: team after team */
    pthread_t thread;
    wf_error fault;               /* what a kernel found wrong */
    const atomic_bool *interrupt; /* while its program can be abandoned, and otherwise NULL */
    wf_pages variables;           /* its slices of them */
    wf_traffic traffic;
    double counted_to;      /* the time up to which `busy` is complete */
    _Atomic double busy[2]; /* seconds, by `in_collective` */
    bool in_collective;
    wf_seat seats[WF_AXIS_SETS]; /* by the axes of a group, once a program needs them */
    double terms[WF_SHARED_SUMS];
};

/* All the groups along some axes, in all teams. */
typedef struct {
    wf_group *groups;
    int count;
    int *members;
} wf_grouping;

typedef struct {
    const char *name;
    wf_dtype dtype;
    wf_shape shape;
    wf_placement placement;
    void **slices; /* by device number */
} wf_stored_variable;

/* The working memory of executables that take turns. The arrays are by device number. */
typedef struct {
    int users;
    int64_t bytes;
    char **memory;
    const wf_executable **holders; /* whose setup the memory now has */
} wf_workspace;

struct wf_executable {
    wf_engine *engine;
    wf_program *program;
    wf_routine *routine;
    wf_workspace *workspace; /* NULL until it is placed */
    wf_executable *next;
};

struct wf_engine {
    wf_sharding sharding;
    int teams;
    int team_size;
    bool tolerant;
    wf_device *devices;
    wf_grouping groupings[WF_AXIS_SETS];
    WF_LIST(wf_stored_variable) variables;
    wf_executable *executables;
    int64_t bytes; /* of all variables and workspaces */

    /* While a driver runs. */
    wf_driver *driver;
    void *context;
    atomic_bool stopped;
    _Atomic(wf_device *) culprit; /* the first to fail, which alone writes `error` */
    wf_error error;
};

/* engine.c */

/* Runs the executable's setup, unless its workspace still has the results. Fails as that does. */
bool wf_take_turn(wf_device *device, const wf_executable *executable);
/* Gives the error of a call that has failed on a device. Returns false. */
bool wf_explain(wf_device *device, wf_error *err);

/* load.c */

/* The working memory that executables share on one device. */
int64_t wf_working_bytes(wf_executable *const *executables, int count, int device);

/* threads.c */

/* Seats every device in its group along these axes. */
bool wf_form_groups(wf_engine *engine, wf_axes axes, wf_error *err);
void wf_free_groups(wf_engine *engine);
/* Waits for the rest of a group. False if a device has failed. */
bool wf_meet(wf_device *device, const wf_seat *seat);
/* Stops all devices, at their next meeting or call. */
void wf_stop_all(wf_device *failed);
/* wf_engine_run, on only the first teams. */
bool wf_run_teams(wf_engine *engine, int teams, wf_driver *driver, void *context, wf_error *err);

/* execute.c. Both return false with the device's fault set, or else because another has failed. */

bool wf_run_setup(wf_device *device, const wf_routine *routine);
bool wf_run_routine(wf_device *device, const wf_routine *routine, wf_key key);
/* Only the steps [first, end), which must not cut a chain. */
bool wf_run_steps(wf_device *device, const wf_routine *routine, int64_t first, int64_t end);

/* Both give the device's times so far. The second adds those since `then` to `timing`, as a call.
 */
wf_timing wf_read_clocks(wf_device *device);
wf_timing wf_add_time_since(wf_device *device, const wf_timing *then, wf_timing *timing);

/* plan.c */

/* "all-reduce" and so on, "barrier" for a guard, and NULL for a step in which no devices meet. */
const char *wf_meeting_name(const wf_step *step);
/* The names of its mesh axes, as a new reference. */
json_t *wf_meeting_axes(const wf_program *program, const wf_step *step);

/* collectives.c */

bool wf_run_collective(wf_device *device, const wf_routine *routine, int64_t position);
bool wf_sum_over_team(wf_device *device, double *values, int64_t count);

/* variables.c */

/* Refuses `bytes` more than the machine has room for. Otherwise it adds them to the engine's. */
bool wf_claim_memory(wf_engine *engine, int64_t bytes, wf_error *err);
/* Creates those of a program's variables that are new. */
bool wf_provide_variables(wf_engine *engine, const wf_program *program, wf_error *err);
/* A wf_variable_finder on an engine. */
void *wf_find_variable(void *engine, const char *name, int device);
void wf_free_variables(wf_engine *engine);

#endif
