/* Leaving a run's mesh or layout to the search. */
#include "src/engine/search.h"
#include "src/run/arrangement.h"
#include "src/run/run.h"

bool wf_arrangement_machine(const wf_arrangement *asked, wf_machine *machine, wf_error *err)
{
    if (asked->machine) {
        *machine = *asked->machine;
        return true;
    }
    if (!wf_machine_measure(machine, asked->job, err))
        return false;
    machine->ranks = wf_arrangement_ranks(asked);
    machine->cores = asked->cores > 0 ? asked->cores : machine->cores;
    if (machine->ranks > 1 && machine->bandwidth == 0) { /* They are threads of this process. */
        machine->bandwidth = machine->rates.shared_bytes;
        machine->latency = 1 / machine->rates.meetings;
    }
    return true;
}

static void tell(const wf_watcher *watcher, const wf_ranking *ranking, const char *unit)
{
    json_t *described = wf_ranking_describe(ranking);
    wf_text text = {0};
    wf_ranking_text(described, unit, &text);
    for (const char *line = wf_text_string(&text); *line;) {
        const int length = (int)strcspn(line, "\n");
        wf_watcher_note(watcher, false, "%.*s", length, line);
        line += length + (line[length] == '\n');
    }
    const wf_sharding *best = &ranking->choices->sharding;
    wf_watcher_note(watcher, false, "using mesh %s and layout %s", wf_mesh_phrase(best).text,
                    wf_layout_phrase(best).text);
    wf_text_clear(&text);
    json_decref(described);
}

bool wf_find_sharding(const wf_work *work, const char *unit, const wf_search_terms *terms,
                      const wf_watcher *watcher, wf_sharding *sharding, wf_error *err)
{
    wf_machine machine;
    wf_ranking own;
    wf_ranking *ranking = terms->asked->ranking ? terms->asked->ranking : &own;
    const wf_search search = {work,           &machine,        *sharding,
                              terms->devices, terms->or_fewer, terms->memory_limit};
    if (!wf_arrangement_machine(terms->asked, &machine, err) ||
        !(terms->finds_layout ? wf_search_layouts : wf_search_sizes)(&search, ranking, err))
        return false;
    *sharding = ranking->choices->sharding;
    if (ranking == &own)
        tell(watcher, ranking, unit);
    return true;
}
