/* Every fixed limit that a user can meet. Passing one is an error that gives the figure. */
#ifndef WF_BASE_LIMITS_H
#define WF_BASE_LIMITS_H

#include <stdint.h>

enum {
    WF_MAX_RANK = 10,      /* dimensions of a tensor, and of all the tensors of one op together */
    WF_MAX_MESH_AXES = 6,  /* axes of a mesh */
    WF_MAX_DEVICES = 1024, /* devices of a mesh */
    WF_MAX_RULES = 32,     /* rules of a layout */
    WF_MAX_NESTING = 8,    /* scans inside scans */
};

/* Elements of one tensor. Its size in bytes then fits an int64_t with room to spare. */
#define WF_MAX_ELEMENTS (INT64_C(1) << 48)

#endif
