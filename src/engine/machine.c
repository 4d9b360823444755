/* Machines that are described. probes.c measures this one. */
#include "src/engine/machine.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "src/base/limits.h"
#include "src/base/memory.h"
#include "src/base/text.h"

typedef struct {
    const char *name;
    double size;
} unit;

/* A kind of figure. */
typedef struct {
    const char *examples;
    double least;
    double most;
    const unit *units; /* up to one without a name */
} quantity;

static const quantity bandwidth = {"10Gbit or 1.25GB/s", 1, 1e15,
                                   (const unit[]){{"kbit", 1e3 / 8},
                                                  {"Mbit", 1e6 / 8},
                                                  {"Gbit", 1e9 / 8},
                                                  {"Tbit", 1e12 / 8},
                                                  {"kbit/s", 1e3 / 8},
                                                  {"Mbit/s", 1e6 / 8},
                                                  {"Gbit/s", 1e9 / 8},
                                                  {"Tbit/s", 1e12 / 8},
                                                  {"Mbps", 1e6 / 8},
                                                  {"Gbps", 1e9 / 8},
                                                  {"kB/s", 1e3},
                                                  {"MB/s", 1e6},
                                                  {"GB/s", 1e9},
                                                  {"TB/s", 1e12},
                                                  {"MiB/s", 0x1p20},
                                                  {"GiB/s", 0x1p30},
                                                  {0}}};
static const quantity latency = {
    "50us or 0.2ms", 0, 1e3,
    (const unit[]){
        {"ns", 1e-9}, {"us", 1e-6}, {"µs", 1e-6}, {"μs", 1e-6}, {"ms", 1e-3}, {"s", 1}, {0}}};
static const quantity memory = {"512MiB or 16GB", 1, 0x1p50,
                                (const unit[]){{"B", 1},
                                               {"kB", 1e3},
                                               {"MB", 1e6},
                                               {"GB", 1e9},
                                               {"TB", 1e12},
                                               {"KiB", 0x1p10},
                                               {"MiB", 0x1p20},
                                               {"GiB", 0x1p30},
                                               {"TiB", 0x1p40},
                                               {"K", 0x1p10},
                                               {"M", 0x1p20},
                                               {"G", 0x1p30},
                                               {"T", 0x1p40},
                                               {"", 1},
                                               {0}}};
static const quantity arithmetic = {"80", 1e6, 1e16, (const unit[]){{"", 1e9}, {0}}};

/* Case does not matter, except that "10Gb/s" must not pass for bytes. */
static bool is_unit(const char *text, const char *name)
{
    const char *bytes = strchr(name, 'B');
    return strcasecmp(text, name) == 0 &&
           !(bytes && strchr(name, '/') && text[bytes - name] != 'B');
}

static bool parse(const quantity *kind, const char *what, const char *text, double *value,
                  wf_error *err)
{
    const int digits = (int)strspn(text, "0123456789.eE+-");
    const char *rest = text + digits + strspn(text + digits, " ");
    const unit *u = kind->units;
    while (u->name && !is_unit(rest, u->name))
        u++;
    double number = 0;
    if (!u->name || !wf_parse_real(wf_format("%.*s", digits, text).text, &number))
        return wf_fail_as(err, WF_BAD_USAGE, "%s is '%.100s', but must be a number%s, such as %s",
                          what, text, kind->units[1].name ? " and a unit" : "", kind->examples);
    *value = number * u->size;
    return (*value >= kind->least && *value <= kind->most) ||
           wf_fail_as(err, WF_BAD_USAGE, "%s is '%.100s', which is too %s; give one such as %s",
                      what, text, *value < kind->least ? "small" : "large", kind->examples);
}

bool wf_parse_memory(const char *what, const char *text, int64_t *bytes, wf_error *err)
{
    double value = 0;
    const bool ok = parse(&memory, what, text, &value, err);
    *bytes = ok ? (int64_t)value : *bytes;
    return ok;
}

static bool change_count(int *count, const char *what, int64_t value, wf_error *err)
{
    if (value < 0 || value > WF_MAX_DEVICES)
        return wf_fail_as(err, WF_BAD_USAGE, "%s is %" PRId64 ", but must be from 1 to %d", what,
                          value, WF_MAX_DEVICES);
    *count = value ? (int)value : *count;
    return true;
}

/* A faster core is taken to be as much faster at all that does not leave it. */
static bool change_speed(wf_core_rates *rates, const char *gflops, wf_error *err)
{
    double flops = 0;
    if (!parse(&arithmetic, "gflops", gflops, &flops, err))
        return false;
    const double factor = flops / rates->flops;
    rates->flops = flops;
    rates->rounded_flops *= factor;
    rates->functions *= factor;
    rates->cache_bytes *= factor;
    return true;
}

static bool change_link(wf_machine *machine, const wf_machine_changes *changes, wf_error *err)
{
    if (machine->ranks == 1 && (changes->bandwidth || changes->latency))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "%s is that between ranks, but there is only one; give ranks too",
                          changes->bandwidth ? "bandwidth" : "latency");
    if (machine->ranks > 1 && machine->bandwidth == 0 && !(changes->bandwidth && changes->latency))
        return wf_fail_as(err, WF_BAD_USAGE,
                          "the network between %d ranks cannot be measured here; give both its "
                          "bandwidth and its latency, such as 10Gbit and 50us",
                          machine->ranks);
    return (!changes->bandwidth ||
            parse(&bandwidth, "bandwidth", changes->bandwidth, &machine->bandwidth, err)) &&
           (!changes->latency ||
            parse(&latency, "latency", changes->latency, &machine->latency, err));
}

bool wf_machine_change(wf_machine *machine, const wf_machine_changes *changes, wf_error *err)
{
    machine->stated |= changes->ranks || changes->cores || changes->bandwidth || changes->latency ||
                       changes->memory || changes->gflops;
    return change_count(&machine->ranks, "ranks", changes->ranks, err) &&
           change_count(&machine->cores, "cores", changes->cores, err) &&
           (!changes->memory ||
            wf_parse_memory("memory", changes->memory, &machine->memory, err)) &&
           (!changes->gflops || change_speed(&machine->rates, changes->gflops, err)) &&
           change_link(machine, changes, err);
}

int wf_machine_devices_in_rank(const wf_machine *machine, int devices)
{
    return (int)wf_divide_up(devices, machine->ranks);
}

json_t *wf_machine_describe(const wf_machine *machine)
{
    return json_pack("{si si sI sf sf sf sf sb}", "ranks", machine->ranks, "cores", machine->cores,
                     "memory", (json_int_t)machine->memory, "flops", machine->rates.flops,
                     "memory_rate", machine->rates.memory_bytes, "bandwidth", machine->bandwidth,
                     "latency", machine->latency, "stated", machine->stated);
}
