// Command arm is a study of abstraction refinement and repair, after Pulina and
// Tacchella. A sigmoid network learns how far forward a six-joint robot arm reaches,
// from 141 poses. Its output must stay within the reach that those poses show, for
// all joint angles. The study proves its range, repairs it, and proves the new one.
//
//	go run ./examples/arm [FOLDER]
//
// The files are kept in FOLDER, if one is named.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"holdfast"
	"holdfast/internal/train"
)

const joints, poses, limit = 6, 141, math.Pi / 2

// reach returns the forward position of the tool, in metres, by the arm's kinematics. The
// links have the Denavit–Hartenberg parameters of a PUMA 560 with a tool of 0.1 m.
func reach(angles []float64) float64 {
	twist := [joints]float64{limit, 0, -limit, limit, -limit, 0}
	length := [joints]float64{0, 0.4318, 0.0203, 0, 0, 0}
	offset := [joints]float64{0, 0, 0.15005, 0.4318, 0, 0.1}
	var x, y, z float64
	for i := joints - 1; i >= 0; i-- {
		sin, cos := math.Sincos(twist[i])
		x, y, z = x+length[i], y*cos-z*sin, y*sin+z*cos+offset[i]
		sin, cos = math.Sincos(angles[i])
		x, y = x*cos-y*sin, x*sin+y*cos
	}
	return x
}

type study struct {
	folder          string
	angles, reaches [][]float64
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func (s *study) write(name string, content []byte) string {
	path := filepath.Join(s.folder, name)
	return must(path, os.WriteFile(path, content, 0o666))
}

// property is violated by an output outside the range.
func property(lo, hi float64) []byte {
	var b strings.Builder
	for i := range joints {
		fmt.Fprintf(&b, "(declare-const X_%d Real)\n(assert (>= X_%[1]d -1.5708))\n(assert (<= X_%[1]d 1.5708))\n", i)
	}
	fmt.Fprintf(&b, "(declare-const Y_0 Real)\n(assert (or (<= Y_0 %.3f) (>= Y_0 %.3f)))\n", lo, hi)
	return []byte(b.String())
}

// describe finds a network's range, has the engine cetar prove it, and prints a row.
func (s *study) describe(name string, n *holdfast.Network, safe *holdfast.Property) {
	const gap, room = 0.01, 0.02
	ctx, start := context.Background(), time.Now()
	y := must(holdfast.Bounds(ctx, n, safe, holdfast.BoundsMethod{Name: "exact", Gap: gap}, holdfast.Options{})).Boxes[0].Outputs[0]
	lo, hi := y.Least.Bound-room, y.Greatest.Bound+room
	r := must(holdfast.Verify(ctx, n, must(holdfast.ParseProperty("range.vnnlib", property(lo, hi))), holdfast.Options{Engine: "cetar"}))
	if r.Verdict != holdfast.Unsat {
		log.Fatalf("%s: the range from %.3f to %.3f is %s", name, lo, hi, r.Verdict)
	}
	squares := 0.0
	for i, x := range s.angles {
		squares += math.Pow(must(n.Run(x))[0]-s.reaches[i][0], 2)
	}
	verdict := must(holdfast.Verify(ctx, n, safe, holdfast.Options{Engine: "cetar"})).Verdict
	fmt.Printf("| %s | %.3f to %.3f | %d | %s | %.3f | %.1f s |\n", name, lo, hi, len(r.Rounds), verdict, math.Sqrt(squares/poses), time.Since(start).Seconds())
}

func main() {
	s := &study{}
	if len(os.Args) > 1 {
		s.folder = must(os.Args[1], os.MkdirAll(os.Args[1], 0o777))
	} else {
		s.folder = must(os.MkdirTemp("", "arm"))
		defer func() { _ = os.RemoveAll(s.folder) }()
	}
	random, table := rand.New(rand.NewPCG(1, 41)), "a1,a2,a3,a4,a5,a6,target\n"
	for range poses {
		x := make([]float64, joints)
		for i := range x {
			x[i] = limit * (2*random.Float64() - 1)
			table += fmt.Sprint(x[i], ",")
		}
		s.angles, s.reaches, table = append(s.angles, x), append(s.reaches, []float64{reach(x)}), table+fmt.Sprintln(reach(x))
	}
	all := slices.Concat(s.reaches...)
	lo, hi := slices.Min(all), slices.Max(all)
	safe := must(holdfast.LoadProperty(s.write("safe.vnnlib", property(lo, hi))))
	o := holdfast.RepairOptions{Data: holdfast.Data{Path: s.write("poses.csv", []byte(table))}, Regression: true}
	fmt.Printf("The safe range is %.3f to %.3f m.\n\n", lo, hi)
	fmt.Println("| Network | Proved range, m | Rounds of cetar | Leaves the safe range | Error on the poses, m | Time |\n|---|---|---|---|---|---|")
	for _, units := range []int{3, 100} {
		shape := train.Dense{Sizes: []int{joints, units, 1}, Activation: "Sigmoid", Steps: 4000, Rate: 0.04 / math.Cbrt(float64(units))}
		file := must(shape.Fit(random, func() (x, target []float64) {
			i := random.IntN(poses)
			return s.angles[i], s.reaches[i]
		}))
		n, fixed := must(holdfast.LoadNetwork(s.write(fmt.Sprintf("arm%d.onnx", units), file))), filepath.Join(s.folder, fmt.Sprintf("arm%d_fixed.onnx", units))
		s.describe(fmt.Sprint(units, " units"), n, safe)
		r := must(holdfast.Repair(context.Background(), n, []*holdfast.Property{safe}, fixed, o))
		s.describe(fmt.Sprintf("repaired, in %.1f s", r.Elapsed.Seconds()), must(holdfast.LoadNetwork(fixed)), safe)
	}
}
