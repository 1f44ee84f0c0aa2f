package dataset

import (
	"bytes"
	"slices"
	"testing"
)

func TestTablesAsPeopleSaveThem(t *testing.T) {
	const want = "2 [5.5 -3 0.25] 0 [7 1200.5 0.5] 1 [6 4 1.5]"
	for name, text := range map[string]string{
		"clean":           "5.5,-3,0.25,2\n7,1200.5,0.5,0\n6,4,1.5,1\n",
		"label first":     "2,5.5,-3,0.25\n0,7,1200.5,0.5\n1,6,4,1.5",
		"named label":     "a,Label,b,c\n5.5,2,-3,0.25\n7,0,1200.5,0.5\n6,1,4,1.5\n",
		"windows":         "\ufeffa,b,c,d\r\n5.5,-3,0.25,2\r\n7,1200.5,0.5,0\r\n6,4,1.5,1\r\n",
		"old mac":         "5.5,-3,0.25,2\r7,1200.5,0.5,0\r6,4,1.5,1\r",
		"semicolons":      "sep=;\na;b;c;d\n5,5;−3;0,25;2\n7;1200,5;0,5;0\n6;4;1,5;1\n",
		"quoted commas":   "\"5,5\",-3,\"0,25\",2\n7,\"1200,5\",\"0,5\",0\n6,4,\"1,5\",1\n",
		"tabs":            "a\tb c\td\te\n5.5\t-3\t0.25\t2\n7\t1200.5\t0.5\t0\n6\t4\t1.5\t1\n",
		"savetxt":         "# a label b c\n5.5e0 2.0e0  -3e0 2.5e-01\n7 0 1.2005E+03 .5\n6 1 4 1.5 \n",
		"titles":          "Trial 7, 2024,,\nA \"good\" one\n,,,\na,b,c,d\n\n5.5,-3,0.25,2\n,,,\n7,1200.5,0.5,0\n6,4,1.5,1\n\nThe end\n",
		"wordy title":     "one, two, three, four, five, six\n5.5,-3,0.25,2\n7,1200.5,0.5,0\n6,4,1.5,1\n",
		"units":           "a,label,b,c\n,,cm,kg\n5.5,2,-3,0.25\n7,0,1200.5,0.5\n6,1,4,1.5\n",
		"margins":         ", a , b , c , d ,\n, 5.5, -3, 0.25, 2,\n, 7, 1200.5, 0.5, 0,\n, 6, 4, 1.5, 1,\n",
		"pandas":          ",0,1,2,3\n0,5.5,-3,0.25,2\n1,7,1200.5,0.5,0\n2,6,4,1.5,1\n",
		"joined":          "a,b,c,d\n5.5,-3,0.25,2\n# the second part\na,b,c,d\n7,1200.5,0.5,0\n6,4,1.5,1\n",
		"words":           "Id,a,b,c,kind\n1,5.5,-3,0.25,pear\n2,7,1200.5,0.5,apple\n3,6,4,1.5,\"fig, dried\"\n",
		"remarks":         "a,b,c,class,remark\n5.5,-3,0.25,2,\n7,1200.5,0.5,0,\"odd,\nvery\"\n6,4,1.5,1,\n",
		"header in lines": "\"a\n(cm)\",b,c,d\n5.5,-3,0.25,2\n7,1200.5,0.5,0\n6,4,1.5,1\n",
	} {
		t.Run(name, func(t *testing.T) {
			s := mustOpen(t, file(t, []byte(text)), Options{Input: []int{-1, 3}, Classes: 3})
			if got := dump(s); got != want || s.Pixels || s.Scale != 1 {
				t.Errorf("got %s (pixels %v, scale %v)", got, s.Pixels, s.Scale)
			}
		})
	}
}

func TestBadRowsKeepTheirPlace(t *testing.T) {
	const good = "1.5,2.5,1\n"
	for row, want := range map[string]string{
		"1.5,1":       ":2: the table has 3 columns, but this row has 2",
		"1.5,2,3,1":   ":2: the table has 3 columns, but this row has 4",
		"1.5,,1":      `:2: column 2 ("b") is empty`,
		"1.5,2,":      `:2: column 3 ("label") is empty`,
		"NaN,inf,1":   `:2: column 1 ("a") holds "NaN", which is not a number`,
		"1e999,0x1,1": `:2: column 1 ("a") holds "1e999", which is not a number`,
		"1,2\"5,1":    ":2: a quotation mark is out of place",
		"1.5,2.5,7":   ":2: the label 7 is not a whole number from 0 to 1",
	} {
		s := mustOpen(t, file(t, []byte("a,b,label\n"+row+"\n"+good+good)), Options{Input: []int{2}, Classes: 2})
		if got := dump(s); got != "!"+want+" 1 [1.5 2.5] 1 [1.5 2.5]" || s.Name(2) != "line 4" {
			t.Errorf("%s: got %s", row, got)
		}
	}
}

func TestUnclearTablesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "empty",
		"a,b,c\n":                               "no row of numbers",
		"0,2.5,1\n1,3.5,0\n":                    "--label-column",
		"1.5,2.5,3.5,4.5,1\n":                   "5 columns of numbers, but the network has 2 inputs",
		"a,label\n1.5,1\n":                      "1 columns of data besides its labels",
		"\"1,200\",2.5,1\n":                     `:1: the mark in "1,200"`,
		"1.200;3;1\n4.500;7;0\n":                `:1: the mark in "1.200"`,
		"1,5;3;1\n4.500;7;0\n":                  `:2: the mark in "4.500"`,
		"1.5,2,1\n\"1.5,2,1\n1.5,2,1\n":         ":2: a quotation mark is not closed",
		"a,b,label\n1.5,2,1\n1.5,2,2\n":         "run from 1 to 2",
		"a,b,label\n1.5,2,5\n1.5,2,6\n":         "2 of the first 2 labels",
		"1.5,2,cat\n1.5,2,Cat\n1.5,2,dog\n":     "3 class names",
		"a,b,label\n1.5,red,1\n1.5,blue,0\n":    `holds "red"`,
		"\xff\xfe1\x00,\x002\x00":               "UTF-16",
		"\x80\x02}q\x01":                        "pickle",
		string(bytes.Repeat([]byte{1, 9}, 999)): "CIFAR records",
	} {
		_, err := Open(file(t, []byte(text)), Options{Input: []int{2}, Classes: 2})
		wantError(t, err, want)
	}
}

func TestLabelColumn(t *testing.T) {
	path := file(t, []byte("u,v,w,z\n0,1,2.5,1\n"))
	for _, c := range []struct {
		opts Options
		want string
	}{
		{Options{Input: []int{3}, LabelColumn: "first"}, "0 [1 2.5 1]"},
		{Options{Input: []int{3}, LabelColumn: "last"}, "1 [0 1 2.5]"},
		{Options{Input: []int{3}, LabelColumn: "V"}, "1 [0 2.5 1]"},
		{Options{Input: []int{4}, LabelColumn: "none"}, "-1 [0 1 2.5 1]"},
		{Options{Input: []int{4}}, "-1 [0 1 2.5 1]"},
		{Options{Input: []int{3}, LabelColumn: "3", Targets: 1}, "[2.5] [0 1 1]"},
		{Options{Input: []int{2}, LabelColumn: "last", Targets: 2}, "[2.5 1] [0 1]"},
		{Options{Input: []int{2}, LabelColumn: "w, u", Targets: 2}, "[2.5 0] [1 1]"},
	} {
		if got := dump(mustOpen(t, path, c.opts)); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.opts, got, c.want)
		}
	}
	_, err := Open(path, Options{Input: []int{3}, Targets: 1})
	wantError(t, err, "--label-column")
	_, err = Open(path, Options{Input: []int{3}, LabelColumn: "k"})
	wantError(t, err, `the columns are "u", "v"`)
	if s := mustOpen(t, path, Options{Input: []int{3}, LabelColumn: "2"}); !slices.Equal(s.FeatureNames, []string{"u", "w", "z"}) {
		t.Errorf("the features are called %q", s.FeatureNames)
	}
}

func TestLabelFiles(t *testing.T) {
	data := file(t, []byte("1.5\n2.5\n3.5\n"))
	for name, labels := range map[string][]byte{
		"numbers":      []byte("1\n0\n1\n"),
		"header":       []byte("digit\n1\n0\n1\n"),
		"with ids":     []byte("ImageId,Digit\n1,1\n2,0\n3,1\n"),
		"words":        []byte("dog\ncat\ndog\n"),
		"words, named": []byte("animal\ndog\ncat\ndog\n"),
		"one-hot":      []byte("0,1\n1,0\n0,1\n"),
		"idx":          idxFile([]byte{1, 0, 1}, 3),
		"npy":          npyFile("<i8", "3,", []int64{1, 0, 1}),
		"npy row":      npyFile("<i8", "1, 3", []int64{1, 0, 1}),
		"npy one-hot":  npyFile("<f4", "3, 2", []float32{0, 1, 1, 0, 0, 1}),
		"npz":          npzFile(map[string][]byte{"x": nil, "y": npyFile("|u1", "3, 1", []byte{1, 0, 1})}),
	} {
		t.Run(name, func(t *testing.T) {
			s := mustOpen(t, data, Options{Input: []int{1}, Classes: 2, Labels: file(t, labels)})
			if got := dump(s); got != "1 [1.5] 0 [2.5] 1 [3.5]" {
				t.Errorf("got %s", got)
			}
		})
	}
	_, err := Open(data, Options{Input: []int{1}, Labels: file(t, []byte("1\n0\n1\n0\n"))})
	wantError(t, err, "4 labels for 3 samples")
	s := mustOpen(t, data, Options{Input: []int{1}, Targets: 2, Labels: file(t, []byte("p;q\n0,5;1\n2;3\n4;-5\n"))})
	if got := dump(s); got != "[0.5 1] [1.5] [2 3] [2.5] [4 -5] [3.5]" {
		t.Errorf("got %s", got)
	}
}
