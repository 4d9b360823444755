/* Plugins, for tests that call weft's functions themselves. */
#ifndef WF_TESTS_SUPPORT_PLUGINS_H
#define WF_TESTS_SUPPORT_PLUGINS_H

/* Loads those that come with weft, as the program does when it starts, or ends the process. It may
 * be called again, and from `main`. */
void load_bundled_plugins(void);

#endif
