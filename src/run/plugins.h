/* The plugins that a run uses. Its recipe has their names and versions but never their paths, so no
 * store can have one loaded. src/plugins/uses.h finds them. */
#ifndef WF_RUN_PLUGINS_H
#define WF_RUN_PLUGINS_H

#include "src/base/text.h"
#include "src/graph/graph.h"
#include "src/run/recipe.h"

/* The option that has them. */
#define WF_PLUGINS_USED "plugins"

/* Borrowed: an object of name → version, or NULL if there are none. */
json_t *wf_recipe_plugins(const wf_recipe *recipe);
/* Fails if that has been damaged. */
bool wf_recipe_check_plugin_list(const wf_recipe *recipe, wf_error *err);
/* Fails unless all are loaded, in any version. The error names the others, and says how to load
 * them. */
bool wf_recipe_check_plugins(const wf_recipe *recipe, wf_error *err);
/* After a part of the recipe was not found: replaces the error with that one, if there is one. */
void wf_recipe_blame_plugins(const wf_recipe *recipe, wf_error *err);
/* wf_graph_load of one of the recipe's graphs, which does so. */
wf_graph *wf_recipe_load_graph(const wf_recipe *recipe, const json_t *saved, wf_error *err);
/* Adds "version 2.0 of the plugin 'maze', not 1.0" for each that is loaded in another version.
 * `used` is those of a recipe or of a stretch, and may be NULL. */
void wf_add_plugin_changes(json_t *used, wf_text *text);

#endif
