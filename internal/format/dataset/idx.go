package dataset

import (
	"encoding/binary"
	"errors"
)

// An IDX file starts with two zero bytes, the code of its element type and its rank.
// The sizes follow as 32-bit numbers, and then the data; all is big-endian.

func idxElement(code byte) (element, bool) {
	const codes, kinds, sizes = "\x08\x09\x0b\x0c\x0d\x0e", "uiiiff", "\x01\x01\x02\x04\x04\x08"
	for i := range len(codes) {
		if codes[i] == code {
			return element{kinds[i], int(sizes[i]), binary.BigEndian}, true
		}
	}
	return element{}, false
}

func looksIDX(data []byte) bool {
	if len(data) < 4 || data[0] != 0 || data[1] != 0 || data[3] == 0 {
		return false
	}
	_, ok := idxElement(data[2])
	return ok
}

// parseIDX reads data for which looksIDX holds.
func parseIDX(data []byte) (*array, error) {
	header := 4 + 4*int(data[3])
	if len(data) < header {
		return nil, errors.New("the IDX header is cut off")
	}
	a := &array{data: data[header:]}
	a.element, _ = idxElement(data[2])
	for at := 4; at < header; at += 4 {
		a.shape = append(a.shape, int(binary.BigEndian.Uint32(data[at:])))
	}
	return a, a.checkSize()
}
