/* The engine: one thread for each device of a mesh, the variables that live on them, and the
 * programs that they run. The thread that calls wf_engine_run serves as the first device.
 *
 * wf_engine_* and wf_executable_* functions are for the engine's owner, while no driver runs.
 * wf_device_* functions are for drivers.
 *
 * An engine may lie across ranks (ranks.h). Every rank then makes the same wf_engine_* calls with
 * the same arguments, in a scope of as many ranks. Those that can fail do so on all alike, but for
 * reading variables. */
#ifndef WF_ENGINE_ENGINE_H
#define WF_ENGINE_ENGINE_H

#include "src/engine/ranks.h"
#include "src/graph/call.h"
#include "src/shard/mesh.h"
#include "src/shard/request.h"

typedef struct wf_engine wf_engine;
typedef struct wf_device wf_device;
typedef struct wf_executable wf_executable;

/* `teams` independent copies of the mesh run side by side, for work such as chains. A NULL
 * sharding is one device. */
wf_engine *wf_engine_new(const wf_sharding *sharding, int teams, wf_error *err);
/* The devices are dealt to the ranks in contiguous stripes, and a rank has threads, memory and
 * variables only for its own. If the ranks are more, the last have none. */
wf_engine *wf_engine_new_across(wf_ranks *ranks, const wf_sharding *sharding, int teams,
                                wf_error *err);
/* Also frees its executables. Accepts NULL. */
void wf_engine_free(wf_engine *engine);
const wf_sharding *wf_engine_sharding(const wf_engine *engine);
/* NULL if the engine is in this process alone. */
wf_ranks *wf_engine_ranks(const wf_engine *engine);
/* The rank that has a device. */
int wf_engine_rank_of(const wf_engine *engine, int device);
/* From now on a result that is undefined, such as the Cholesky factor of a matrix that has none, is
 * NaN and fails no call. For samplers and optimizers, which may propose any point. */
void wf_engine_tolerate(wf_engine *engine);

/* Lowers the request, and gives it memory on every device; calls then allocate nothing. Variables
 * that the engine has not met are created as zeros. Fails on an illegal layout, or if the machine
 * has too little memory. The engine owns the result. */
wf_executable *wf_engine_load(wf_engine *engine, const wf_request *request, wf_error *err);

/* The same in two parts, for programs that take turns, such as those for several sizes of batch.
 * Preparing gives no memory. Those that are then placed together, 1 or more, share their working
 * memory: feeding or calling one spoils the inputs and outputs of the others. Free them together.
 */
wf_executable *wf_engine_prepare(wf_engine *engine, const wf_request *request, wf_error *err);
bool wf_engine_place(wf_engine *engine, wf_executable *const *executables, int count,
                     wf_error *err);

/* In bytes, over all devices of this rank. */
typedef struct {
    int64_t weights; /* trainable variables */
    int64_t state;   /* the other variables */
    int64_t working;
} wf_memory_need;

static inline int64_t wf_memory_total(const wf_memory_need *need)
{
    return need->weights + need->state + need->working;
}

/* What this rank may use: wf_memory_bytes, or less if other ranks have devices on its host. */
int64_t wf_engine_memory(const wf_engine *engine);
/* What prepared executables would take if they were placed together. */
bool wf_engine_need(const wf_engine *engine, wf_executable *const *executables, int count,
                    wf_memory_need *need, wf_error *err);

/* Frees it before the engine goes. Accepts NULL. */
void wf_executable_free(wf_executable *executable);
/* The index of a named input, or -1 if the program does not read it. */
int wf_executable_input(const wf_executable *executable, const char *name);
/* What the user should hear about the layout (a rule with no effect, idle devices); NULL after
 * the last. */
const char *wf_executable_warning(const wf_executable *executable, int index);

/* What one device has taken part in so far. */
typedef struct {
    /* All-reduces, all-gathers, all-to-alls, halos, halo sums and reduce-scatters. */
    int64_t collectives[6];
    int64_t within_bytes;  /* that the other devices of its rank have read from its memory */
    int64_t between_bytes; /* that it has sent to other ranks */
    int64_t messages;      /* to other ranks: a group's first device in a rank sends all */
} wf_traffic;

/* Of another rank's device, up to the latest driver that succeeded. */
wf_traffic wf_engine_traffic(const wf_engine *engine, int device);
/* The sum over a rank's devices. */
wf_traffic wf_engine_rank_traffic(const wf_engine *engine, int rank);

/* The seconds that one device has worked so far; the rest of the time it waited. */
typedef struct {
    double arithmetic; /* all that a driver does outside collectives */
    double collectives;
} wf_busy_time;

/* Devices are numbered team after team. */
int wf_engine_device_count(const wf_engine *engine);
/* Drivers may ask too. It counts up to the device's latest meeting or wf_device_count_time.
 * Those of other ranks are known from the latest wf_device_sum or the end of the latest driver. */
wf_busy_time wf_engine_busy_time(const wf_engine *engine, int device);
void wf_device_count_time(wf_device *device);

/* Variables. Tensors are whole, so they move between meshes. All teams are set alike, and the
 * first is read. */

/* Gives every variable of `g` its initial value, drawn at step 0 of the seed. */
bool wf_engine_initialize(wf_engine *engine, const wf_graph *g, uint64_t seed, wf_error *err);
/* The same, but it spends no draws on those of the engine's variables that are `given` afterwards.
 */
typedef bool wf_variable_test(const void *context, const char *name);
bool wf_engine_initialize_rest(wf_engine *engine, const wf_graph *g, uint64_t seed,
                               wf_variable_test *given, const void *context, wf_error *err);
/* In the order of their creation; NULL after the last. */
const char *wf_engine_variable(const wf_engine *engine, int index);
/* Returns a new reference. */
wf_tensor *wf_engine_get(wf_engine *engine, const char *name, wf_error *err);
/* Creates the variable if it is new; otherwise shape and type must match. */
bool wf_engine_set(wf_engine *engine, const char *name, const wf_tensor *value, wf_error *err);
/* The same for `count` elements from the row-major index `first`, with no whole copy. Reading
 * fails only across ranks, as a wait does. Writing sends nothing: each rank keeps its own part. */
bool wf_engine_read(const wf_engine *engine, int variable, int64_t first, int64_t count, void *to,
                    wf_error *err);
/* The same, but only rank 0 gets them. The others ignore `to`. */
bool wf_engine_collect(const wf_engine *engine, int variable, int64_t first, int64_t count,
                       void *to, wf_error *err);
void wf_engine_write(wf_engine *engine, int variable, int64_t first, int64_t count,
                     const void *from);
/* Fails on all ranks, naming the first such variable, if one has an infinity or a NaN. Those whose
 * names begin with `ignored` do not count. Each rank reads only its own slices. */
bool wf_engine_check_finite(const wf_engine *engine, const char *ignored, wf_error *err);
/* A variable's index, or -1. */
int wf_engine_find(const wf_engine *engine, const char *name);
wf_dtype wf_engine_dtype(const wf_engine *engine, int variable);
const wf_shape *wf_engine_shape(const wf_engine *engine, int variable);

/* Control flow. A driver runs on every device at once. Those of one team must make the same calls
 * in the same order, and so may branch only on values that they all hold. If one fails, the
 * others' calls return false, and wf_engine_run gives the first error. The engine stays usable. */
typedef bool wf_driver(wf_device *device, void *context, wf_error *err);

bool wf_engine_run(wf_engine *engine, wf_driver *driver, void *context, wf_error *err);

/* The device's number in its mesh, and its team's number. */
int wf_device_index(const wf_device *device);
int wf_device_team(const wf_device *device);
/* Whether it is the first of its team in this process, and so the one to write the host's memory.
 */
bool wf_device_leads(const wf_device *device);

/* The device's slice of an input, to be filled. It keeps its values from call to call. */
const wf_view *wf_device_input(wf_device *device, const wf_executable *executable, int input);
/* Fills it from an array of the whole input, reading only the slice. Ignores the index -1. */
void wf_device_feed(wf_device *device, const wf_executable *executable, int input,
                    const void *whole);
bool wf_device_call(wf_device *device, const wf_executable *executable, wf_key key, wf_error *err);
/* The same, but an interrupt abandons it between two kernels or inside a long product. It then
 * fails with WF_INTERRUPTED, and no device has written a variable. */
bool wf_device_attempt(wf_device *device, const wf_executable *executable, wf_key key,
                       wf_error *err);
/* Its slice of an output, valid until that executable's next call. Addresses never change. */
const wf_view *wf_device_output(wf_device *device, const wf_executable *executable, int output);
/* Copies it into its place in an array of the whole output, unless an earlier device has the same
 * slice. The array is complete once the team has met again, or the driver has returned. Every
 * rank of the team gets all of it, so the devices of a rank must give one array. */
void wf_device_fetch(wf_device *device, const wf_executable *executable, int output, void *whole);

/* The team meets, and each member gets the sums of `values`, to the same bits. This is also how a
 * team agrees on something that one member saw, such as a request to stop. */
bool wf_device_sum(wf_device *device, double *values, int64_t count, wf_error *err);

/* One attempt from outside a driver, on the first team. `feeds` has each input by name, in its
 * shape and type. Sets `outputs` to new references to the whole outputs. */
bool wf_engine_call(wf_engine *engine, const wf_executable *executable, const wf_bundle *feeds,
                    wf_key key, wf_tensor **outputs, wf_error *err);
/* The same into tensors of the outputs' shapes and types, for a caller that repeats it. */
bool wf_engine_call_into(wf_engine *engine, const wf_executable *executable, const wf_bundle *feeds,
                         wf_key key, wf_tensor *const *outputs, wf_error *err);

/* One attempt on an engine made for the purpose, with variables at their initial values. With a
 * NULL sharding, it all happens on the calling thread. */
bool wf_evaluate(const wf_request *request, const wf_sharding *sharding, const wf_bundle *feeds,
                 wf_key key, wf_tensor **outputs, wf_error *err);

#endif
