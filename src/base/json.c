#include "src/base/json.h"

#include <math.h>

#include "src/base/text.h"

json_t *wf_json_number(double value)
{
    return isfinite(value) ? json_real(value) : json_string(wf_format_real(value).text);
}
