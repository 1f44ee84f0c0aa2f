package report

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"holdfast/internal/runfolder"
)

// browser starts a headless Chromium, or skips the test.
func browser(t *testing.T) context.Context {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		// The sandbox does not start for root, as in a container.
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
			chromedp.WindowSize(1200, 900), chromedp.WSURLReadTimeout(time.Minute),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
		ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
		t.Cleanup(stop)
		ctx, stop = chromedp.NewExecAllocator(ctx, options...)
		t.Cleanup(stop)
		ctx, stop = chromedp.NewContext(ctx)
		t.Cleanup(stop)
		return ctx
	}
	t.Skip("needs Chromium")
	return nil
}

func TestInBrowser(t *testing.T) {
	ctx := browser(t)
	do := func(actions ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		check(t, chromedp.Do(ctx, actions...))
	}
	expect := func(expression, want string) {
		t.Helper()
		got, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
		check(t, err)
		if got != want {
			t.Errorf("%s is %q, want %q", expression, got, want)
		}
	}
	click := func(selector string) { t.Helper(); do(chromedp.Click(chromedp.CSS(selector))) }
	const indices = `[...document.querySelectorAll("#table tbody tr")].slice(0, 2).map(row => row.cells[1].textContent)`
	text := func(selector string) string { return `document.querySelector("` + selector + `").textContent` }

	m := runfolder.Manifest{Command: "batch", Total: 1, Mode: hostile, Settings: map[string]string{hostile: hostile}}
	odd := record(t, "a&b", m, []runfolder.Result{{Verdict: runfolder.Error, Network: hostile, Reason: hostile}})
	page := renderFile(t, large(t), odd, radiusRun(t, "radii", "inf", 1))
	do(chromedp.Navigate("file:///" + filepath.ToSlash(page)))

	expect(text("#row-pager span"), "1–25 of 10,005")
	expect(`document.querySelectorAll("*").length < 3000`, "true")
	expect(`performance.getEntriesByType("resource").length`, "0")
	expect(`document.documentElement.scrollWidth <= innerWidth`, "true")

	click(`th button[name=seconds]`)
	click(`th button[name=seconds]`)
	expect(indices, "9999,9998")
	click(`#row-pager [title="Next page"]`)
	expect(indices, "9974,9973")
	click(`th button[name=lower]`)
	click(`th button[name=lower]`)
	expect(`document.querySelector("#table tbody tr").innerText.includes("0.04999")`, "true") // not rounded up
	click(`th button[name=name]`)
	click(`th button[name=name]`)
	expect(indices, "9999,9998") // by number, not by letter

	do(chromedp.SendKeys(chromedp.CSS("#verdict"), "sat"))
	expect(text("#row-pager span"), "1–25 of 102")
	expect(text("#example-pager span"), "1–12 of 102")
	click("#table td button")
	_, err := chromedp.Run(ctx, chromedp.Poll[bool](`[...document.querySelectorAll("#detail[open] img")].filter(img => img.naturalWidth === 2).length === 3`))
	check(t, err)
	expect(text("#detail .pictures"), "originalclass 3counterexampleclass 8difference")
	click("#detail button")

	do(chromedp.Reload(), chromedp.SendKeys(chromedp.CSS("#search"), "onerror"))
	expect(text("#table td:last-child"), hostile)
	expect(`[window.broken, document.querySelectorAll("img[onerror]").length]`, ",0")
}
