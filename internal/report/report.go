// Package report turns run folders into one HTML page that needs no other file.
//
// Summaries and plots are written here, as HTML and SVG. The results travel as JSON,
// and a small script shows them a page at a time.
package report

import (
	"crypto/sha256"
	_ "embed" // for the style sheet and the script
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
)

var (
	//go:embed page.css
	style string
	//go:embed page.js
	script string
	//go:embed results.html
	resultsSection string
)

// Write writes the report on the runs in dirs. The shards of one run count as one run.
// The folders may still be in use.
func Write(w io.Writer, dirs []string) error {
	if len(dirs) == 0 {
		return errors.New("a report needs a run folder")
	}
	runs, err := readRuns(dirs)
	if err != nil {
		return err
	}
	var page builder
	page.head(runs)
	page.summary(runs)
	page.cactus(runs)
	page.radii(runs)
	page.timelines(runs)
	page.printf("%s</main>\n<script type=\"application/json\" id=\"data\">", markup(resultsSection))
	if _, err := io.WriteString(w, page.String()); err != nil {
		return err
	}
	// The encoder escapes "<", so no text can end the element.
	if err := json.NewEncoder(w).Encode(tabulate(runs, maxExampleBytes)); err != nil {
		return err
	}
	_, err = io.WriteString(w, "</script>\n<script>"+script+"</script>\n</body>\n</html>\n")
	return err
}

func (b *builder) head(runs []*run) {
	names := make([]string, len(runs))
	for i, r := range runs {
		names[i] = r.name
	}
	// Browsers hash a script with plain line ends, whatever a checkout has made of them.
	sum := sha256.Sum256([]byte(strings.ReplaceAll(script, "\r\n", "\n")))
	b.printf(`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-%s'">
<title>%s · Holdfast</title>
<link rel="icon" href="data:,">
<style>%s</style>
</head>
<body>
<header><h1>Holdfast report</h1><nav><a href="#summary">Summary</a><a href="#load">Load</a><a href="#results">Results</a><a href="#examples">Counterexamples</a></nav></header>
<main>
`, base64.StdEncoding.EncodeToString(sum[:]), strings.Join(names, ", "), markup(style))
}
