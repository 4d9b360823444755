/* A plan as text. src/engine/plan.h describes the object. */
#include <inttypes.h>
#include <unistd.h>

#include "src/engine/ranking.h"
#include "src/optim/kfac/report.h"
#include "ui/commands/output.h"
#include "ui/commands/plan_digest.h"
#include "ui/commands/report.h"
#include "ui/plot/terminal.h"

enum { STRIPES_SPELLED_OUT = 8, BAR = 16, REASON_ROOM = 50 };

static void add_bytes(wf_grid *grid, const json_t *object, const char *key)
{
    wf_grid_cell(grid, "%s", wf_format_bytes(wf_json_integer(object, key)).text);
}

void wf_report_shape(wf_text *out, const json_t *shape)
{
    wf_text_add(out, "[");
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const json_t *dim = json_array_get(shape, i);
        const char *name = json_string_value(json_array_get(dim, 0));
        wf_text_add(out, "%s", i ? ", " : "");
        wf_text_add_inline(out, name ? name : "?");
        wf_text_add(out, "=%" JSON_INTEGER_FORMAT, json_integer_value(json_array_get(dim, 1)));
    }
    wf_text_add(out, "]");
}

static void add_devices(wf_text *out, const json_t *devices)
{
    const bool all =
        json_array_size(devices) < 2 || json_object_get(json_array_get(devices, 1), "flops");
    wf_text_add(out, "\n%s, for one step:\n", all ? "Devices" : "Some of the devices");
    wf_grid grid = {0};
    wf_grid_column(&grid, "device", WF_RIGHT);
    wf_grid_column(&grid, "at", WF_LEFT);
    const char *const titles[] = {"variables", "working", "arithmetic", "sends"};
    for (int i = 0; i < WF_COUNT(titles); i++)
        wf_grid_column(&grid, titles[i], WF_RIGHT);
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        if (!json_object_get(device, "flops"))
            continue;
        wf_grid_cell(&grid, "%" PRId64, wf_json_integer(device, "device") + 1);
        wf_grid_cell(&grid, "%s", wf_format_place(device).text);
        add_bytes(&grid, device, "variable_bytes");
        add_bytes(&grid, device, "working_bytes");
        wf_grid_cell(&grid, "%s",
                     wf_format_flops(json_number_value(json_object_get(device, "flops"))).text);
        add_bytes(&grid, device, "sent_bytes");
    }
    wf_grid_finish(&grid, "  ", out);
}

/* "batch over data: 5|5|6", or for many stripes "batch over data: 32 stripes of 2 or 3". */
static void add_split(wf_text *out, const json_t *split)
{
    wf_text_add_inline(out, wf_json_string(split, "dim"));
    wf_text_add(out, " over ");
    wf_text_add_inline(out, wf_json_string(split, "axis"));
    wf_text_add(out, ": ");
    const int64_t stripes = wf_plan_stripe_count(split);
    int64_t least = INT64_MAX;
    int64_t most = 0;
    for (int64_t i = 0; i < stripes; i++) {
        const wf_stripe stripe = wf_plan_stripe(split, i);
        least = wf_min_i64(least, stripe.end - stripe.start);
        most = wf_max_i64(most, stripe.end - stripe.start);
        if (stripes <= STRIPES_SPELLED_OUT)
            wf_text_add(out, "%s%" PRId64, i ? "|" : "", stripe.end - stripe.start);
    }
    if (stripes > STRIPES_SPELLED_OUT) {
        wf_text_add(out, "%" PRId64 " stripes of %" PRId64, stripes, least);
        if (most > least)
            wf_text_add(out, " or %" PRId64, most);
    }
}

static void add_bar(wf_text *out, wf_stripe stripe)
{
    static const char *const marks[2][2] = {{".", "#"}, {"·", "█"}};
    const bool unicode = wf_terminal_of(STDOUT_FILENO).unicode;
    const int64_t first = stripe.start * BAR / stripe.size;
    const int64_t end = wf_max_i64(stripe.end * BAR / stripe.size, first + 1);
    for (int i = 0; i < BAR; i++)
        wf_text_add(out, "%s", marks[unicode][stripe.end > stripe.start && i >= first && i < end]);
}

static void add_holders(wf_text *out, const json_t *devices, const json_t *split, int64_t stripe)
{
    const int64_t holders = (int64_t)json_array_size(devices) / wf_plan_stripe_count(split);
    wf_text_add(out, "device%s", holders > 1 ? "s" : "");
    int listed = 0;
    for (size_t i = 0; i < json_array_size(devices) && listed < STRIPES_SPELLED_OUT; i++)
        if (wf_plan_stripe_of(split, json_array_get(devices, i)) == stripe)
            wf_text_add(out, "%s %zu", listed++ ? "," : "", i + 1);
    if (holders > listed)
        wf_text_add(out, " and %" PRId64 " more", holders - listed);
}

/* Of many stripes, the first two and the last are enough to see the pattern. */
static void add_stripes(wf_text *out, const json_t *devices, const json_t *split)
{
    const int64_t stripes = wf_plan_stripe_count(split);
    wf_text_add(out, "  ");
    add_split(out, split);
    wf_text_add(out, "\n");
    for (int64_t i = 0; i < stripes; i++) {
        if (stripes > STRIPES_SPELLED_OUT && i == 2) {
            wf_text_add(out, "    and so on to\n");
            i = stripes - 1;
        }
        wf_text_add(out, "    ");
        add_bar(out, wf_plan_stripe(split, i));
        wf_text_add(out, "  %-9s  ", wf_format_stripe(wf_plan_stripe(split, i)).text);
        add_holders(out, devices, split, i);
        wf_text_add(out, "\n");
    }
}

static void add_slices(wf_text *out, const json_t *plan)
{
    json_t *splits = wf_plan_splits(plan);
    if (json_array_size(splits) > 0)
        wf_text_add(out, "\nSlices:\n");
    for (size_t i = 0; i < json_array_size(splits); i++)
        add_stripes(out, json_object_get(plan, "devices"), json_array_get(splits, i));
    json_decref(splits);
}

static void add_tensor(wf_grid *grid, const json_t *tensor)
{
    const json_t *shape = json_object_get(tensor, "shape");
    wf_text text = {0};
    for (size_t i = 0; i < json_array_size(shape); i++) {
        const char *dim = json_string_value(json_array_get(json_array_get(shape, i), 0));
        const json_t *split = wf_plan_split_of(tensor, dim);
        wf_text_add(&text, "%s%s=%" JSON_INTEGER_FORMAT, i ? " " : "", dim,
                    json_integer_value(json_array_get(json_array_get(shape, i), 1)));
        if (split)
            wf_text_add(&text, "/%" PRId64, wf_plan_stripe_count(split));
    }
    wf_grid_cell(grid, "%s", wf_json_string(tensor, "name"));
    wf_grid_text(grid, &text);
}

static bool shares_state(const json_t *plan)
{
    const json_t *tensors = json_object_get(plan, "tensors");
    for (size_t i = 0; i < json_array_size(tensors); i++)
        if (json_array_size(json_object_get(json_array_get(tensors, i), "shared")) > 0)
            return true;
    return false;
}

static void add_tensors(wf_text *out, const json_t *plan)
{
    int mirrors = 0;
    json_t *tensors = wf_plan_tensors(plan, &mirrors);
    wf_grid grid = {0};
    wf_grid_column(&grid, "", WF_LEFT);
    wf_grid_column(&grid, "", WF_LEFT);
    int64_t split = 0;
    int64_t whole = 0;
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        const bool is_split = json_array_size(json_object_get(tensor, "split")) > 0;
        *(is_split ? &split : &whole) += wf_json_integer(tensor, "times");
        if (is_split)
            add_tensor(&grid, tensor);
    }
    json_decref(tensors);
    wf_text_add(out, "\nTensors%s:\n", split ? ", as size/stripes, with * for any number" : "");
    wf_grid_finish(&grid, "  ", out);
    wf_text_add(out, "  %s%" PRId64 " that are whole on every device\n", split ? "and " : "",
                whole);
    if (mirrors > 0)
        wf_text_add(out, "  and %d of state, each shaped and split as its weight is\n", mirrors);
    if (shares_state(plan))
        wf_text_add(out, "  Devices with copies of a weight each keep a stripe of its state,\n"
                         "  and update that stripe.\n");
}

static void add_owners(wf_text *out, const json_t *plan)
{
    json_t *owners = wf_plan_owners(plan);
    wf_grid grid = {0};
    wf_grid_column(&grid, "", WF_LEFT);
    wf_grid_column(&grid, "", WF_RIGHT);
    wf_grid_column(&grid, "", WF_RIGHT);
    for (size_t i = 0; i < json_array_size(owners); i++) {
        const json_t *owner = json_array_get(owners, i);
        const int64_t weights = wf_json_integer(owner, "weights");
        wf_grid_cell(&grid, "%s", wf_format_place(owner).text);
        wf_grid_cell(&grid, "%" PRId64 " weight%s", weights, weights == 1 ? " " : "s");
        wf_grid_cell(&grid, "%s numbers", wf_format_count(wf_json_integer(owner, "numbers")).text);
    }
    if (json_array_size(owners) > 0)
        wf_text_add(out, "\nOwners, which each keep the state of some weights and update them:\n");
    wf_grid_finish(&grid, "  ", out);
    json_decref(owners);
}

/* They are listed under each way of sending, so that it need not be repeated. */
static void add_collectives_like(wf_grid *grid, const json_t *collectives, const char *how)
{
    for (size_t i = 0; i < json_array_size(collectives); i++) {
        const json_t *c = json_array_get(collectives, i);
        if (!wf_same(wf_json_string(c, "how"), how))
            continue;
        wf_grid_cell(grid, "%3.6g x", wf_json_real(c, "times"));
        wf_grid_cell(grid, "%9s", wf_format_sending(c).text);
        const char *name = wf_json_string(c, "name");
        const char *why = wf_json_string(c, "why");
        if (wf_text_columns(name) + wf_text_columns(why) <= REASON_ROOM) {
            wf_grid_cell(grid, "%s: %s", name, why);
            continue;
        }
        wf_grid_cell(grid, "%s:", name);
        wf_grid_cell(grid, "%s", "");
        wf_grid_cell(grid, "%s", "");
        wf_grid_cell(grid, "  %s", why);
    }
}

static bool is_first_like_it(const json_t *collectives, size_t index)
{
    const char *how = wf_json_string(json_array_get(collectives, index), "how");
    for (size_t i = 0; i < index; i++)
        if (wf_same(wf_json_string(json_array_get(collectives, i), "how"), how))
            return false;
    return true;
}

static void add_collectives(wf_text *out, const json_t *plan)
{
    json_t *collectives = wf_plan_collectives(plan);
    if (json_array_size(collectives) == 0)
        wf_text_add(out, "\nNo collectives.\n");
    else
        wf_text_add(out, "\nCollectives, with the most that a device sends in each:\n");
    for (size_t i = 0; i < json_array_size(collectives); i++) {
        const char *how = wf_json_string(json_array_get(collectives, i), "how");
        if (!is_first_like_it(collectives, i))
            continue;
        wf_text_add(out, "  ");
        wf_text_add_inline(out, how);
        wf_text_add(out, "\n");
        wf_grid grid = {0};
        wf_grid_column(&grid, "", WF_RIGHT);
        wf_grid_column(&grid, "", WF_RIGHT);
        wf_grid_column(&grid, "", WF_LEFT);
        add_collectives_like(&grid, collectives, how);
        wf_grid_finish(&grid, "   ", out);
    }
    json_decref(collectives);
}

static void add_memory(wf_text *out, const json_t *memory)
{
    wf_text_add(out, "\nMemory: %s of %s\n  weights %s, state %s, working %s\n",
                wf_format_bytes(wf_json_integer(memory, "total")).text,
                wf_format_bytes(wf_json_integer(memory, "available")).text,
                wf_format_bytes(wf_json_integer(memory, "weights")).text,
                wf_format_bytes(wf_json_integer(memory, "state")).text,
                wf_format_bytes(wf_json_integer(memory, "working")).text);
}

static double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static void add_machine(wf_text *out, const json_t *machine)
{
    const int64_t ranks = wf_json_integer(machine, "ranks");
    const int64_t cores = wf_json_integer(machine, "cores");
    const bool stated = json_is_true(json_object_get(machine, "stated"));
    wf_text_add(out, "\nEstimates for %s:\n  machine     ",
                stated ? "a machine as described, not measurements" : "this machine");
    if (ranks > 1)
        wf_text_add(out, "%" PRId64 " ranks, each with ", ranks);
    wf_text_add(out, "%" PRId64 " core%s at %.0f GFLOP/s and %s\n", cores, cores == 1 ? "" : "s",
                number_at(machine, "flops") / 1e9,
                wf_format_bytes(wf_json_integer(machine, "memory")).text);
    if (ranks > 1)
        wf_text_add(out, "  network     %.4g GB/s from each, with a latency of %s\n",
                    number_at(machine, "bandwidth") / 1e9,
                    wf_format_duration(number_at(machine, "latency")).text);
}

static void add_estimate(wf_text *out, const json_t *estimate, bool alone)
{
    const json_t *machine = json_object_get(estimate, "machine");
    const int64_t cores = wf_json_integer(estimate, "cores");
    add_machine(out, machine);
    wf_text_add(out, "  a step      %s", wf_format_duration(number_at(estimate, "seconds")).text);
    if (!alone)
        wf_text_add(out,
                    ", of which collectives take %s\n  efficiency  %.0f%%: %.2f times the speed of "
                    "one device, on %s core%s",
                    wf_format_duration(number_at(estimate, "communicating")).text,
                    100 * number_at(estimate, "efficiency"), number_at(estimate, "speedup"),
                    wf_format_count(cores).text, cores == 1 ? "" : "s");
    wf_text_add(out, "\n");
    if (wf_json_integer(machine, "ranks") > 1)
        wf_text_add(out, "  a rank      holds %s, and sends the others %s in a step\n",
                    wf_format_bytes(wf_json_integer(estimate, "rank_memory")).text,
                    wf_format_bytes(wf_json_integer(estimate, "network_bytes")).text);
}

/* Names come from the user, or from a model. */
static void add_ranking(wf_text *out, const json_t *search)
{
    wf_text table = {0};
    wf_ranking_text(search, "a step", &table);
    wf_text_add(out, "\n");
    wf_text_add_safe(out, wf_text_string(&table), table.length);
    wf_text_add(out, "\n");
    wf_text_clear(&table);
}

static void add_blocks(wf_text *out, const json_t *report)
{
    if (!report)
        return;
    wf_text_add(out, "\n");
    wf_kfac_report_table(report, out);
}

void wf_report_plan(wf_text *out, const json_t *plan)
{
    const json_t *devices = json_object_get(plan, "devices");
    const char *mesh = wf_json_string(plan, "mesh");
    const char *layout = wf_json_string(plan, "layout");
    wf_text_add(out, "mesh    ");
    wf_text_add_inline(out, mesh[0] ? mesh : "none");
    wf_text_add(out, " (%zu device%s)\nlayout  ", json_array_size(devices),
                json_array_size(devices) == 1 ? "" : "s");
    wf_text_add_inline(out, layout[0] ? layout : "none");
    wf_text_add(out, "\n");
    if (wf_json_string(plan, "teamwork")[0])
        wf_text_add(out, "with    %s\n", wf_json_string(plan, "teamwork"));
    if (json_object_get(plan, "precision")) {
        wf_text_add(out, "products in ");
        wf_text_add_inline(out, wf_json_string(plan, "precision"));
        wf_text_add(out, "\n");
    }

    add_slices(out, plan);
    add_tensors(out, plan);
    add_blocks(out, json_object_get(plan, "kfac"));
    add_owners(out, plan);
    add_collectives(out, plan);
    add_devices(out, devices);
    add_memory(out, json_object_get(plan, "memory"));
    if (json_object_get(plan, "estimate"))
        add_estimate(out, json_object_get(plan, "estimate"), json_array_size(devices) == 1);
    if (json_object_get(plan, "search"))
        add_ranking(out, json_object_get(plan, "search"));

    const json_t *warnings = json_object_get(plan, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        wf_text_add(out, "%swarning: ", i ? "" : "\n");
        wf_text_add_inline(out, json_string_value(json_array_get(warnings, i)));
        wf_text_add(out, "\n");
    }
}
