#!/bin/sh
# Makes the man pages from docs/ and from "fftd --help", so that each fact is written once.
set -eu

[ $# -eq 2 ] || { echo "usage: $0 FFTD_PROGRAM DIR" >&2 && exit 2; }
docs=$(dirname "$(readlink -f "$0")")/../docs
version=$("$1" --version)
flags=$("$1" --help)
out=$2
date=$(date -u -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}" +%F)
pages="service fftd 8 run FFTs on the GPU for other processes
configuration fftd.conf 5 settings of the FFT service
fftctl fftctl 1 watch, use and measure the FFT service
recordings fftctl-spectrum 1 spectra and waterfalls of recordings
fftw fftctl-exec 1 serve the FFTW calls of an unchanged program
offload fftd-offload 7 how unchanged programs choose between the CPU and the FFT service
library libfftd 3 client library of the FFT service
protocol fftd-protocol 7 wire protocol of the FFT service"

# A link to one of these documents names its page; any other local link keeps only its text.
links=$(echo "$pages" |
    awk '{ printf "s/\\[([^]]*)\\]\\(%s\\.md[^)]*\\)/\\1 (see **%s**(%s))/g\n", $1, $2, $3 }')

# shellcheck disable=SC2016
markdown() {
    printf '# NAME\n\n%s - %s\n\n# DESCRIPTION\n' "$name" "$summary"
    sed -E -e 1d -e "$links" -e 's/\[([^]]*)\]\([^):]*\)/\1/g' \
        -e '/^`{3}/,/^`{3}/!{s/^## (.*)/# \U\1/; s/^##(#)/#\1/}' "$docs/$source.md"
    [ "$name" != fftd ] || printf '\n# OPTIONS\n\n~~~\n%s\n~~~\n' "$flags"
    printf '\n# SEE ALSO\n\n'
    echo "$pages" | awk -v self="$name" '$2 != self { printf "%s**%s**(%s)", n++ ? ", " : "", $2, $3 }'
}

# Tables of sentences do not fit a terminal: each row becomes an entry of a definition list.
tables_to_lists() {
    awk '/^\|/ {
        gsub(/\\\|/, "\001")
        count = split($0, cell, / *\| */) - 1
        if (++row == 1)
            split($0, heading, / *\| */)
        if (row <= 2)
            next
        entry = cell[2] "\n:"
        for (i = 3; i <= count; i++)
            if (cell[i] != "")
                entry = entry " " (count > 3 ? "*" heading[i] ":* " : "") cell[i] \
                    (i < count && cell[i] !~ /\.$/ ? "." : "")
        gsub(/\001/, "|", entry)
        print entry "\n"
        next
    }
    { row = 0; print }'
}

mkdir -p "$out"
echo "$pages" | while read -r source name section summary; do
    [ -r "$docs/$source.md" ] || { echo "$0: cannot read $docs/$source.md" >&2 && exit 1; }
    markdown | tables_to_lists | lowdown -s -tman --out-no-smarty --parse-no-super \
        -M "title=$(echo "$name" | tr '[:lower:]' '[:upper:]')" -M "section=$section" \
        -M "date=$date" -M "source=$version" -o "$out/$name.$section"
done
