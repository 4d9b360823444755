#include "tests/support/plugins.h"

#include <stdio.h>
#include <stdlib.h>

#include "src/plugins/load.h"

void load_bundled_plugins(void)
{
    wf_error err = {0};
    setenv("WEFT_COMPANIONS", WF_BUILD_ROOT, false);
    if (wf_plugins_load_bundled(&err))
        return;
    fprintf(stderr, "%s\n", err.message);
    exit(EXIT_FAILURE);
}
