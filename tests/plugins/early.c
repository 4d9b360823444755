/* A plugin as if from a header whose structs ended sooner. It has its own copy of them, each
 * followed by bytes that would make no sense as the later members. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t size;
    const char *name, *help;
    const char *const *actions, *const *keys;
    int64_t type, height, width, channels, lowest_reward, highest_reward;
    size_t state_size;
    void (*reset)(void *state, void *random);
    void (*step)(void *state, int64_t action, void *random, void *outcome);
    void (*observe)(const void *state, void *observation);
} environment;

typedef struct host {
    size_t size;
    int64_t revision;
    const char *version;
    void (*add_environment)(struct host *host, const environment *added);
} host;

static void reset(void *state, void *random)
{
    (void)random;
    *(uint8_t *)state = 7;
}

static void step(void *state, int64_t action, void *random, void *outcome)
{
    (void)random;
    (void)outcome;
    *(uint8_t *)state += (uint8_t)action;
}

static void observe(const void *state, void *observation)
{
    *(uint8_t *)observation = *(const uint8_t *)state;
}

static const char *const actions[] = {"stay", "rise", NULL};

static const struct {
    environment known;
    int64_t beyond[8];
} game = {
    {sizeof(environment), "early", "An old game.", actions, NULL, 1, 1, 1, 1, 0, 1, 1, reset, step,
     observe},
    {-1, -1, -1, -1, -1, -1, -1, -1},
};

static const char *start(host *h)
{
    h->add_environment(h, &game.known);
    return NULL;
}

const struct {
    size_t size;
    int64_t abi, revision;
    const char *name, *version, *help;
    const char *(*start)(host *h);
} weft_plugin_entry = {sizeof weft_plugin_entry, 1, 1, "early", "0.1", "From long ago.", start};
