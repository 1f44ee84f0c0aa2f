// Command generate trains the example networks, and writes them and their data to the
// folder that its argument names.
//
//	go run ./examples/generate examples
package main

import (
	"log"
	"os"
	"path/filepath"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FOLDER")
	}
	classifier, table, err := shapes()
	if err != nil {
		log.Fatal(err)
	}
	for name, content := range map[string][]byte{"braking.onnx": braking(), "shapes.onnx": classifier, "shapes.csv": table} {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), content, 0o666); err != nil {
			log.Fatal(err)
		}
	}
}
