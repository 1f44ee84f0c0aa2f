package instances

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func read(t *testing.T, text string) ([]Row, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "instances.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(path)
}

func TestListsAsUsersSaveThem(t *testing.T) {
	want := []Row{{Network: "a b.onnx", Property: "p.vnnlib", Timeout: 2500 * time.Millisecond}, {Network: "c.onnx.gz", Property: "q.vnnlib"}}
	for _, text := range []string{
		"a b.onnx,p.vnnlib,2.5\nc.onnx.gz,q.vnnlib",
		"\ufeffonnx,vnnlib,timeout\r\n\"a b.onnx\", \"p.vnnlib\", 2.5\r\n,,\r\n\r\nc.onnx.gz,q.vnnlib,\r\n",
		"My benchmark;;\n\nnetwork;property;seconds\na b.onnx;p.vnnlib;2,5\n;;\nc.onnx.gz;q.vnnlib;\n",
		"sep=;\n\"a b.onnx\";\"p.vnnlib\";2.5\r# d.onnx;r.vnnlib;3\rc.onnx.gz;q.vnnlib\r",
		"a b.onnx\tp.vnnlib\t2.5\tsat\nc.onnx.gz\tq.vnnlib\t\tunsat\n",
	} {
		if got, err := read(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

func TestBadRowCostsOnlyItself(t *testing.T) {
	for line, want := range map[string]string{
		"a.onnx":                 "expected a network, a property",
		"a.onnx,p.vnnlib,soon":   `"soon" is not a positive number`,
		"a.onnx,p.vnnlib,NaN":    "not a positive number",
		"a.onnx,p.vnnlib,-1":     "not a positive number",
		"a.onnx;p.vnnlib;1,200":  "decimals or thousands",
		"\"a.onnx,p.vnnlib,10":   "quotation mark",
		"a.onnx,,10,and,the,end": "expected a network, a property",
	} {
		rows, err := read(t, "\n"+line+"\nb.onnx,q.vnnlib,1\n")
		if err != nil || len(rows) != 2 || rows[1].Err != nil || rows[0].Err == nil {
			t.Fatalf("%s: %+v, %v", line, rows, err)
		}
		if got := rows[0].Err.Error(); !strings.Contains(got, want) || !strings.Contains(got, "instances.csv:2") {
			t.Errorf("%s: %q, want %q at line 2", line, got, want)
		}
	}
}

func TestNotAList(t *testing.T) {
	for text, want := range map[string]string{"": "no queries", "onnx,vnnlib,timeout\n": "no queries", "\xff\xfea\x00": "not UTF-8"} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func TestSeveralNetworks(t *testing.T) {
	rows, err := read(t, `"[('f', 'a.onnx'), ('g', 'b.onnx')]",p.vnnlib,1`)
	if err != nil || !reflect.DeepEqual(Networks(rows[0].Network), []Named{{"f", "a.onnx"}, {"g", "b.onnx"}}) || Networks("a.onnx") != nil {
		t.Errorf("%+v, %v", rows, err)
	}
}
