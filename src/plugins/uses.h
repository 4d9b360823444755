/* Finding the plugins that a run uses. src/run/plugins.h reads them back. */
#ifndef WF_PLUGINS_USES_H
#define WF_PLUGINS_USES_H

#include "src/run/recipe.h"

/* Lists in the recipe the loaded plugins that have its preset, its data, its game or an op of its
 * graphs, in place of any that it had. */
bool wf_recipe_note_plugins(wf_recipe *recipe, wf_error *err);

#endif
