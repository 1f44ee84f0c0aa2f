package main

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"holdfast"
)

// repair mends the ACAS Xu networks that break property 2, and a classifier of digits.
func repair() {
	o, fixed := holdfast.RepairOptions{Options: holdfast.Options{Timeout: time.Minute}}, filepath.Join(*out, "fixed.onnx")
	var times, agreements []float64
	all, broken := expected("acasxu"), 0
	for _, q := range all {
		if !strings.HasSuffix(q[1], "prop_2.vnnlib") || q[2] != "sat" {
			continue
		}
		properties := []*holdfast.Property{must(holdfast.LoadProperty(q[1]))}
		for _, held := range all {
			if held[0] == q[0] && held[2] == "unsat" && slices.Contains([]string{"prop_1.vnnlib", "prop_3.vnnlib", "prop_4.vnnlib"}, filepath.Base(held[1])) {
				properties = append(properties, must(holdfast.LoadProperty(held[1])))
			}
		}
		broken++
		if r := must(holdfast.Repair(ctx, must(holdfast.LoadNetwork(q[0])), properties, fixed, o)); r.Proved {
			times, agreements = append(times, r.Elapsed.Seconds()), append(agreements, r.Drift.SameLowest)
		}
	}
	if slices.Sort(agreements); len(times) > 0 {
		below, _ := slices.BinarySearch(agreements, 0.99)
		fmt.Printf("ACAS Xu: %d of %d repaired, the slowest in %.1f s. %d keep 99%% of the advisories; the median keeps %.1f%% and the worst %.1f%%.\n",
			len(times), broken, slices.Max(times), len(times)-below, 100*agreements[len(times)/2], 100*agreements[0])
	}
	repairDigits(fixed, o)
}

// repairDigits trains on the first 500 test images, and is judged on the other 500.
func repairDigits(fixed string, o holdfast.RepairOptions) {
	const eps, wanted = 0.02, 10
	n := network("datasets/networks/mnist_relu_3_50.onnx.gz")
	o.Data = mnist(1000)
	o.Data.Count = 1000
	digits := images(o.Data, []int{784})
	o.Data.Count = 500
	right := func(n *holdfast.Network, i int) bool {
		x := slices.Clone(digits[i].Values)
		for k := range x {
			x[k] /= 255
		}
		y := must(n.Run(x))
		return slices.Index(y, slices.Max(y)) == digits[i].Label
	}
	var properties []*holdfast.Property
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(500) {
		if p := robustness(digits[i], eps); len(properties) < wanted && right(n, i) && must(holdfast.Verify(ctx, n, p, limited())).Verdict == holdfast.Sat {
			properties = append(properties, p)
		}
	}
	r := must(holdfast.Repair(ctx, n, properties, fixed, o))
	fmt.Printf("MNIST: %d images at ε = %v, proved: %v, in %.1f s.", len(properties), eps, r.Proved, r.Elapsed.Seconds())
	for i := 0; i < 2 && r.Proved; i++ {
		model, count := []*holdfast.Network{n, must(holdfast.LoadNetwork(fixed))}[i], 0
		for k := 500; k < 1000; k++ {
			count += map[bool]int{true: 1}[right(model, k)]
		}
		fmt.Printf(" Accuracy %s: %.1f%%.", []string{"before", "after"}[i], float64(count)/5)
	}
	fmt.Println()
}
