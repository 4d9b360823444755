/* A table of named rows: ops, distributions, data sets, presets, kinds of run. */
#ifndef WF_BASE_REGISTRY_H
#define WF_BASE_REGISTRY_H

#include <stddef.h>

#include "src/base/error.h"

enum { WF_REGISTRY_ROWS = 512 };

/* A row is any struct whose first member is `const char *name`; it must outlive the registry.
 * Define a registry as a static with `what` set, and fill it with the built-in rows under
 * pthread_once. Rows are added only while no other thread reads. */
typedef struct {
    const char *what; /* "op", "preset": for messages */
    int count;
    const void *rows[WF_REGISTRY_ROWS];
} wf_registry;

/* Fails if the name is taken or the registry is full. */
bool wf_registry_add(wf_registry *registry, const void *row, wf_error *err);
/* Adds an array of built-in rows, for which failing is a bug. */
void wf_registry_add_all(wf_registry *registry, const void *rows, int count, size_t size);
/* The row, or NULL with an error that suggests the nearest name. */
const void *wf_registry_find(const wf_registry *registry, const char *name, wf_error *err);

#endif
