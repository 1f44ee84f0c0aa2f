package dataset

import "io"

// A CIFAR record is a label byte, or for CIFAR-100 a coarse and a fine one, and then
// the red, the green and the blue plane of an image.
const (
	cifarSide          = 32
	cifarPixels        = 3 * cifarSide * cifarSide
	cifar10Classes     = 10
	cifarCoarseClasses = 20
	cifarFineClasses   = 100
)

// cifarLabelBytes returns the number of labels in a record, or 0 if data does not
// consist of CIFAR records.
func cifarLabelBytes(data []byte) int {
	for _, classes := range [][]byte{{cifar10Classes}, {cifarCoarseClasses, cifarFineClasses}} {
		record := len(classes) + cifarPixels
		fits := len(data) > 0 && len(data)%record == 0
		for at := 0; fits && at < len(data); at += record {
			for k, limit := range classes {
				fits = fits && data[at+k] < limit
			}
		}
		if fits {
			return len(classes)
		}
	}
	return 0
}

// readCIFAR takes CIFAR-100's coarse labels for a network with as many classes, and
// otherwise its fine ones.
func readCIFAR(path string, data []byte, classes int) (images, labels *part) {
	head := cifarLabelBytes(data)
	record, label := head+cifarPixels, head-1
	if classes == cifarCoarseClasses {
		label = 0
	}
	n := len(data) / record
	images = &part{
		path: path, n: n, shape: []int{3, cifarSide, cifarSide},
		layout: Layout{Channels: 3, Height: cifarSide, Width: cifarSide},
		read: func(i int, dst []float64) error {
			widen(dst, data[i*record+head:])
			return nil
		},
		hash: func(w io.Writer) { _, _ = w.Write(data) },
	}
	a := &array{element: element{kind: 'u', size: 1}, data: make([]byte, n), shape: []int{n}}
	for i := range a.data {
		a.data[i] = data[i*record+label]
	}
	return images, a.records(path, 0)
}
