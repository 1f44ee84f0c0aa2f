package outside

import (
	"fmt"
	"testing"

	"holdfast/internal/query"
)

func TestNarrow(t *testing.T) {
	region := func(lo, hi float64) query.Region {
		return query.Region{Lo: []query.Number{query.Float(lo)}, Hi: []query.Number{query.Float(hi)}}
	}
	q := &query.Query{Inputs: 1, Regions: []query.Region{region(0, 2), region(3, 4)}}
	for _, c := range []struct {
		point float64
		above bool
		want  string
	}{{1, true, "[1][2] [3][4] "}, {1, false, "[0][1] "}, {3, false, "[0][2] [3][3] "}, {5, true, ""}} {
		got := ""
		for _, r := range Narrow(q, 0, c.point, c.above).Regions {
			got += fmt.Sprintf("%v%v ", r.Lo, r.Hi)
		}
		if got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}
