package dataset

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A .npy file is the magic, a version of two bytes, the length of a header (two bytes
// in version 1, later four), the header, which is a Python dict, and the data.
const (
	npyMagic = "\x93NUMPY"
	// maxRank is NumPy's own limit.
	maxRank = 64
)

var errNPYHeader = errors.New("the .npy header is damaged or cut off")

func parseNPY(data []byte) (*array, error) {
	const shortest = len(npyMagic) + 6
	if len(data) < shortest || string(data[:len(npyMagic)]) != npyMagic {
		return nil, errNPYHeader
	}
	version, rest := data[len(npyMagic)], data[len(npyMagic)+2:]
	var length int
	switch version {
	case 1:
		length, rest = int(binary.LittleEndian.Uint16(rest)), rest[2:]
	case 2, 3:
		length, rest = int(binary.LittleEndian.Uint32(rest)), rest[4:]
	default:
		return nil, fmt.Errorf("version %d of the .npy format is not supported", version)
	}
	if length > len(rest) {
		return nil, errNPYHeader
	}
	a := &array{data: rest[length:]}
	if err := a.parseHeader(string(rest[:length])); err != nil {
		return nil, err
	}
	return a, a.checkSize()
}

// parseHeader reads {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
func (a *array) parseHeader(header string) error {
	header = strings.NewReplacer(" ", "", `"`, "'").Replace(header)
	value := func(key, end string) (string, bool) {
		_, rest, found := strings.Cut(header, key)
		text, _, ended := strings.Cut(rest, end)
		return text, found && ended
	}
	if strings.Contains(header, "'descr':[") {
		return errors.New("the array has named fields; save a plain array of numbers")
	}
	descr, hasType := value("'descr':'", "'")
	sizes, hasShape := value("'shape':(", ")")
	a.fortran = strings.Contains(header, "'fortran_order':True")
	if !hasType || !hasShape || !a.fortran && !strings.Contains(header, "'fortran_order':False") {
		return errNPYHeader
	}
	for size := range strings.FieldsFuncSeq(sizes, func(r rune) bool { return r == ',' }) {
		d, err := strconv.Atoi(strings.TrimSuffix(size, "L")) // Python 2 wrote 3L
		if err != nil || d < 0 || len(a.shape) == maxRank {
			return errNPYHeader
		}
		a.shape = append(a.shape, d)
	}
	return a.parseType(descr)
}

func (a *array) parseType(descr string) error {
	name := strings.TrimLeft(descr, "<>|=")
	if name == "b1" {
		name = "u1"
	}
	if !slices.Contains([]string{"u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8"}, name) {
		return fmt.Errorf("the array's type %.20q is not supported; save it as integers or floats, with astype", descr)
	}
	a.element = element{name[0], int(name[1] - '0'), binary.LittleEndian}
	if descr[0] == '>' {
		a.order = binary.BigEndian
	}
	return nil
}
