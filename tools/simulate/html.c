#include "tools/simulate/html.h"

#include "tools/simulate/plots.h"

static const char HEAD[] =
    "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
    "<style>\n"
    ":root{color-scheme:light dark;--line:#8884;--soft:#6b7280}\n"
    "@media (prefers-color-scheme:dark){:root{--soft:#a1a8b3}}\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:70rem;margin:2rem auto;padding:0 1rem}\n"
    "h1{font-size:1.5rem;overflow-wrap:anywhere}\n"
    ".verdict{font-size:1.15rem}\n"
    "ul{color:var(--soft);padding-left:1.2rem}\n"
    "table{border-collapse:collapse;margin:1.5rem 0;width:100%;max-width:44rem}\n"
    "th,td{padding:.3rem .6rem;text-align:right;border-bottom:1px solid var(--line)}\n"
    "th:first-child{text-align:left;font-weight:400;padding-left:0}\n"
    "main{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(26rem,100%),1fr));"
    "gap:2rem 3rem}\n"
    "figure{margin:0}\n"
    "figcaption{font-weight:600;margin-bottom:.4rem}\n"
    ".rankwise{--colour:#0072b2}.easy{--colour:#e69f00}.fcfs{--colour:#cc79a7}"
    ".logged{--colour:#888}\n"
    ".live,.resizable{--colour:#009e73}.rigid{--colour:#d55e00}\n"
    ".equal-caps{--colour:#e69f00}.no-budget{--colour:#888}\n"
    "i{display:inline-block;height:.8rem;background:var(--colour)}\n"
    ".faint{opacity:.4}\n"
    ".legend{margin:0;font-size:.85rem}.legend i{width:.8rem;margin-right:.3rem}"
    ".legend span{margin-right:1rem}\n"
    ".bars{display:grid;grid-template-columns:auto 1fr auto;gap:.1rem .8rem;font-size:.9rem}\n"
    ".bars span{white-space:nowrap}\n"
    "polyline{fill:none;stroke:var(--colour);stroke-width:1.8;stroke-linejoin:round}\n"
    ".grid{stroke:var(--line)}\n"
    "text{font-size:12px;fill:var(--soft)}\n"
    "</style>\n";

G_GNUC_PRINTF(2, 3) static void write_escaped(FILE *html, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(text, html);
}

static void write_figures(const RwReport *report, FILE *html)
{
    fputs("<table>\n<tr><th>", html);
    RW_EACH (RwScore, score, report->scores)
        fprintf(html, "<th>%s", score->policy);
    for (RwFigure figure = 0; figure < RW_FIGURES; figure++) {
        if (!rw_report_has(report, figure))
            continue;
        fprintf(html, "\n<tr><th>%s", rw_figure_names[figure].label);
        RW_EACH (RwScore, score, report->scores)
            fprintf(html, "<td>%s", rw_figure_names[figure].text(score->figures[figure]).text);
    }
    fputs("\n</table>\n", html);
}

void rw_report_write_html(const RwReport *report, FILE *html)
{
    g_autofree char *name = g_filename_display_basename(report->path);
    g_autofree char *verdict = rw_report_verdict(report);
    g_auto(GStrv) notes = rw_report_notes(report);
    const char *how = report->speed > 0 ? "replayed" : "simulated";
    fputs(HEAD, html);
    write_escaped(html, "<title>%s: %s by rankwise</title>\n<h1>%s, %s</h1>\n", name, how, name,
                  how);
    if (verdict != NULL)
        write_escaped(html, "<p class=verdict>%s</p>\n", verdict);
    fputs("<ul>\n", html);
    for (char **note = notes; *note != NULL; note++)
        write_escaped(html, "<li>%s\n", *note);
    fputs("</ul>\n", html);
    write_figures(report, html);
    fputs("<main>\n", html);
    rw_report_write_plots(report, html);
    fputs("</main>\n", html);
}
