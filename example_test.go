package holdfast_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"holdfast"
)

func ExampleVerifyFiles() {
	files := holdfast.Files{Network: "examples/braking.onnx", Property: "examples/brakes_when_close.vnnlib"}
	result, err := holdfast.VerifyFiles(context.Background(), files, holdfast.Options{Timeout: time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Verdict)
	// Output: unsat
}

// One network answers several questions, and each starts from what the last one learnt.
func ExampleReuse() {
	network, err := holdfast.LoadNetwork("examples/braking.onnx")
	if err != nil {
		log.Fatal(err)
	}
	options := holdfast.Options{Reuse: new(holdfast.Reuse)}
	for _, metres := range []int{20, 60} {
		text := fmt.Sprintf("x0 >= 0 \n x0 <= %d \n x1 >= 15 \n x1 <= 30 \n +y1 -y0 <= 0", metres)
		cruises, err := holdfast.ParseProperty("cruises.txt", []byte(text))
		if err != nil {
			log.Fatal(err)
		}
		result, err := holdfast.Verify(context.Background(), network, cruises, options)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(metres, result.Verdict)
	}
	// Output:
	// 20 unsat
	// 60 sat
}

func ExampleRobust() {
	network, err := holdfast.LoadNetwork("examples/shapes.onnx")
	if err != nil {
		log.Fatal(err)
	}
	data := holdfast.Data{Path: "examples/shapes.csv"}
	summary, err := holdfast.Robust(context.Background(), network, data, holdfast.Robustness{Eps: "8/255"}, holdfast.RunOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Unsat, "of", summary.Total, "certified")
	// Output: 38 of 40 certified
}
