# Turns the text of --help into a manual page. NAME, SUMMARY and VERSION are in the environment.
#
# A line that ends in a colon is a heading. An indented line is a term, then two spaces or more and
# its meaning; one that is indented deeply goes on with the meaning.

function escaped(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/~/, "\\(ti", text)
    return "\\&" text
}

# Placeholders in italics, and what is typed as it stands in bold.
function styled(text,    done) {
    while (match(text, /[^-A-Z][A-Z]+/)) {
        done = done "\\fB" escaped(substr(text, 1, RSTART))
        done = done "\\fI" substr(text, RSTART + 1, RLENGTH - 1)
        text = substr(text, RSTART + RLENGTH)
    }
    return done "\\fB" escaped(text) "\\fR"
}

function enter(name) {
    if (name != section)
        print ".SH \"" name "\""
    section = name
}

BEGIN {
    print ".TH " toupper(ENVIRON["NAME"]) " 1 \"\" \"" ENVIRON["VERSION"] "\" \"Assay Manual\""
    print ".nh\n.ad l"
    enter("NAME")
    print substr(escaped(ENVIRON["NAME"]), 3) " \\- " substr(escaped(ENVIRON["SUMMARY"]), 3)
    if (ENVIRON["NAME"] == "assay") {
        enter("SYNOPSIS")
        print styled("assay COMMAND [OPTION...] [ARGUMENT...]")
        enter("DESCRIPTION")
    }
}

/^$/ {
    if (section == "SYNOPSIS")
        enter("DESCRIPTION")
    else
        is_new_paragraph = 1
    next
}

sub(/^Usage: */, "") {
    enter("SYNOPSIS")
}

section == "SYNOPSIS" {
    sub(/^ +/, "")
    if ($0 != "")
        print styled($0) "\n.br"
    next
}

/^[A-Z][A-Za-z0-9, ]*:$/ {
    enter(/Options:$/ ? "OPTIONS" : toupper(substr($0, 1, length($0) - 1)))
    next
}

/^        / {
    sub(/^ +/, "")
    print escaped($0)
    next
}

section == "DESCRIPTION" && /^  assay / {
    print ".IP\n" escaped(substr($0, 3))
    next
}

/^  -/ || /^  [^ ]+  / {
    if (/^  -/)
        enter("OPTIONS")
    term = substr($0, 3)
    meaning = ""
    if (match(term, /  +/)) {
        meaning = "\n" escaped(substr(term, RSTART + RLENGTH))
        term = substr(term, 1, RSTART - 1)
    }
    print ".TP\n" styled(term) meaning
    is_new_paragraph = 1
    next
}

{
    if (is_new_paragraph)
        print ".PP"
    is_new_paragraph = 0
    sub(/^ +/, "")
    print escaped($0)
}
