# Makes a manual page of --help's text, which has been escaped for roff. See write-manual.

function section(title, body) {
    if (body != "")
        printf ".SH %s\n%s", title, body
}

function verbatim(lines) {
    return lines == "" ? "" : ".EX\n" lines ".EE\n"
}

# An indented line has a term, and after a gap what it means.
function item(line, gap,    term) {
    match(line, gap)
    term = substr(line, 1, RSTART - 1)
    return ".TP\n.B " (part == "Commands:" ? "rankwise\\-" term "\\fR(1)" : term) "\n\\&" \
        substr(line, RSTART + RLENGTH) "\n"
}

/^$/ { next }
/^[A-Z][A-Za-z ]*:$/ { part = $0; next }
/^[^ ]/ { if (summary == "") summary = $0; next }
{ line = substr($0, 3) }
part == "Usage:" { synopsis = line; next }
part == "Commands:" { commands = commands item(line, " +"); next }
part ~ /Options:$/ { options = options item(line, "  +"); next }
{ examples = examples "\\&" line "\n" }

END {
    top = page == "rankwise"
    sub(/^rankwise /, "", summary)
    sub(/\.$/, "", summary)
    printf ".TH %s 1 \"\" \"%s\" \"rankwise manual\"\n.nh\n.ad l\n", toupper(page), version
    section("NAME", page " \\- " tolower(substr(summary, 1, 1)) substr(summary, 2) "\n")
    section("SYNOPSIS", (top ? "rankwise COMMAND [OPTION...]" : synopsis) "\n")
    section("COMMANDS", commands)
    section("OPTIONS", options)
    section("EXAMPLES", verbatim(examples))
    section("SEE ALSO", top ? "" : ".BR rankwise (1)\n")
}
