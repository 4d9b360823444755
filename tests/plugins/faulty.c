/* A plugin that adds a good preset, and has the fault that the build defines. */
#ifdef NEWER
#define WEFT_REVISION 999
#endif
#include <weft_plugin.h>

#ifdef UNLINKED
void function_of_no_library(void);
#endif

static const char *start(weft_host *host)
{
    weft_preset preset = {sizeof preset, "moe_faulty", "Never kept.", "moe_tiny", "dropout=0.1"};
    host->add_preset(host, &preset);
#if defined(CLASHING)
    preset.name = "bench_moe";
    host->add_preset(host, &preset);
#elif defined(UNLINKED)
    function_of_no_library();
#elif defined(FAILING)
    return "the moon is down";
#endif
    return NULL;
}

#if defined(NAMELESS)
const weft_plugin some_other_name = {.start = start};
#elif defined(ALIEN)
const weft_plugin weft_plugin_entry = {sizeof(weft_plugin), WEFT_ABI + 1, .start = start};
#else
WEFT_PLUGIN("faulty", "1", "It never loads.", start);
#endif
