/* A disk that fails on demand, for every SQLite connection that this process opens from now on. */
#ifndef WF_TESTS_STORAGE_DISK_H
#define WF_TESTS_STORAGE_DISK_H

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DISK_FILLS,   /* that write stops halfway for lack of room, and all later ones fail */
    DISK_FALTERS, /* only that write, or wait for the disk, fails */
} disk_fault;

/* The nth write from now, counting from 1, has the fault. */
void disk_fail_at(int64_t n, disk_fault fault);
/* Ends the fault. Returns whether it was reached. */
bool disk_mend(void);

#endif
