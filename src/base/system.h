/* The process and the machine that it runs on. */
#ifndef WF_BASE_SYSTEM_H
#define WF_BASE_SYSTEM_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

#include "src/base/error.h"

const char *wf_version(void);
/* The cores that this process may run on. */
int wf_core_count(void);
/* The machine's physical memory, or less if a control group or ulimit holds the process to less. */
int64_t wf_memory_bytes(void);
/* Seconds on a clock that never goes back. */
double wf_seconds(void);
/* The CPU time that the calling thread has used. */
double wf_thread_seconds(void);

/* Long work polls the flag of its thread. That is the foreground's, unless the thread was started
 * with another. */
bool wf_interrupt_requested(void);
const atomic_bool *wf_interrupt_flag(void);
/* Sets the foreground's flag. A signal handler may call it. */
void wf_interrupt_set(bool requested);

/* Starts a thread whose work the flag interrupts. It takes no signals, so that handlers run in the
 * foreground. Returns 0, or a code for strerror. */
int wf_thread_start(pthread_t *thread, const atomic_bool *flag, void *(*work)(void *),
                    void *argument);

#endif
