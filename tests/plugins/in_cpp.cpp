// The public header, in another language.
#include <weft_plugin.h>

static const char *start(weft_host *)
{
    return nullptr;
}

WEFT_PLUGIN("in_cpp", "1", "Written in C++.", start);
