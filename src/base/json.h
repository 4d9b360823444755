/* What JSON has no way to say. */
#ifndef WF_BASE_JSON_H
#define WF_BASE_JSON_H

#include <jansson.h>

/* A new reference. NaN and the infinities become the strings "nan", "inf" and "-inf". */
json_t *wf_json_number(double value);

#endif
