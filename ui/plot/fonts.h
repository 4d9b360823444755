/* The fonts that the canvas asks for. Fontconfig gives another for one that is missing. */
#ifndef WF_UI_PLOT_FONTS_H
#define WF_UI_PLOT_FONTS_H

#define WF_FONT "DejaVu Sans"
#define WF_MONO_FONT "monospace"

#endif
