#include "ui/doctor/versions.h"

#include <stdio.h> /* Readline's header needs it first. */

#include <cairo.h>
#include <fontconfig/fontconfig.h>
#include <lua.h>
#include <png.h>
#include <readline/readline.h>
#include <utf8proc.h>
#include <xxhash.h>
#include <zlib.h>

#include "src/base/system.h"
#include "src/engine/ranks/transport.h"
#include "src/kernels/kernels.h"
#include "src/kernels/openblas.h"
#include "src/media/inventory.h"
#include "storage/check.h"
#include "ui/commands/output.h"
#include "ui/viewer/built.h" /* made by the build */

static const char absent[] = "not available; see 'weft doctor'";

static void add_row(wf_grid *grid, const char *name, const char *version)
{
    wf_grid_cell(grid, "%s", name);
    wf_grid_cell(grid, "%s", version);
}

/* "2.14.1" for 21401. */
static wf_phrase dotted(int number)
{
    return wf_format("%d.%d.%d", number / 10000, number / 100 % 100, number % 100);
}

static void add_kernels(wf_grid *grid)
{
    wf_grid_cell(grid, "kernels");
    wf_text names = {0};
    wf_text_add(&names, "%s, of:", wf_kernel_set_active()->name);
    for (const wf_kernel_set *const *set = wf_kernel_sets(); *set; set++)
        wf_text_add(&names, " %s", (*set)->name);
    wf_grid_text(grid, &names);
}

static void add_linked(wf_grid *grid)
{
    add_row(grid, "Lua", LUA_VERSION_MAJOR "." LUA_VERSION_MINOR "." LUA_VERSION_RELEASE);
    add_row(grid, "SQLite", wf_sqlite_version());
    add_row(grid, "Readline", rl_library_version);
    add_row(grid, "Cairo", cairo_version_string());
    add_row(grid, "Fontconfig", dotted(FcGetVersion()).text);
    add_row(grid, "libpng", png_get_libpng_ver(NULL));
    add_row(grid, "Jansson", jansson_version_str());
    add_row(grid, "utf8proc", utf8proc_version());
    add_row(grid, "xxHash", dotted((int)XXH_versionNumber()).text);
    add_row(grid, "zlib", zlibVersion());
    add_row(grid, "SDL", WF_SDL_VERSION ", when the viewer was built");
}

static void add_loaded(wf_grid *grid)
{
    wf_error ignored;
    const wf_inventory *ffmpeg = wf_inventory_load(&ignored);
    add_row(grid, "FFmpeg", ffmpeg ? ffmpeg->version() : absent);
    const wf_openblas *blas = wf_openblas_enter();
    add_row(grid, "BLAS", blas ? blas->describe() : absent);
    if (blas)
        wf_openblas_leave();
    const wf_transport_module *mpi = wf_transport_module_load(&ignored);
    add_row(grid, "MPI", mpi ? mpi->version() : absent);
}

bool wf_print_versions(wf_error *err)
{
    wf_text out = {0};
    wf_text_add(&out, "weft %s\n", wf_version());
    wf_grid grid = wf_grid_of_terms();
    add_kernels(&grid);
    add_linked(&grid);
    add_loaded(&grid);
    wf_grid_finish(&grid, "  ", &out);
    wf_text_add(&out, "Free software with no warranty, under the GNU GPL, version 3 or later.\n");
    return wf_print(&out, err);
}
