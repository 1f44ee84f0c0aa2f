// Package source opens the files that users name. It unpacks gzip, which it
// knows by content, keeps to size limits, and words errors the same way for
// every format.
package source

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// Limits on a file that is read whole. They hold for its size on disk and for
// its unpacked size.
const (
	MaxBinary = 768 << 20
	MaxText   = 256 << 20
)

const (
	gzipMagic = "\x1f\x8b"
	// maxInflation is the most that deflate can expand its input.
	maxInflation = 1032
)

// An Error is a fault of a file. Line counts from 1, and is 0 if there is none.
type Error struct {
	Path string
	Line int
	Err  error
}

func (e *Error) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err)
	}
	return fmt.Sprintf("%s: %v", e.Path, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Errorf returns an Error with a formatted cause.
func Errorf(path string, line int, format string, args ...any) error {
	return &Error{path, line, fmt.Errorf(format, args...)}
}

// Wrap names path in err, unless err is nil or names a file already.
func Wrap(path string, err error) error {
	if _, named := errors.AsType[*Error](err); named || err == nil {
		return err
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok && cause.Path == path {
		err = cause.Err
	}
	return &Error{Path: path, Err: err}
}

// Ext returns the extension of path in lower case, looking past a final ".gz".
func Ext(path string) string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
}

// Read returns the unpacked content of a file of up to MaxBinary bytes.
func Read(path string) ([]byte, error) { return ReadUpTo(path, MaxBinary) }

// Text returns the unpacked content of a text file of up to MaxText bytes,
// without its byte-order mark.
func Text(path string) ([]byte, error) {
	data, err := ReadUpTo(path, MaxText)
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// ReadUpTo returns the unpacked content of a file of up to limit bytes.
func ReadUpTo(path string, limit int64) ([]byte, error) {
	data, err := readFile(path, limit)
	if err == nil && bytes.HasPrefix(data, []byte(gzipMagic)) {
		data, err = gunzip(data, limit)
	}
	return data, Wrap(path, err)
}

func readFile(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > limit {
		return nil, tooLarge("file", limit)
	}
	if info.Mode().IsRegular() && info.Size() > 0 {
		data := make([]byte, info.Size())
		_, err = io.ReadFull(f, data)
		return data, err
	}
	data, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge("file", limit)
	}
	return data, err
}

// gunzip allocates once, by the size in the trailer. Where the trailer
// understates, as with several members, it counts first and unpacks again.
func gunzip(packed []byte, limit int64) ([]byte, error) {
	var size int64
	if n := len(packed); n >= 4 {
		size = int64(binary.LittleEndian.Uint32(packed[n-4:]))
	}
	if size > limit || size > maxInflation*int64(len(packed)) {
		size = 0 // too large or cut off: counting tells which
	}
	for {
		r, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return nil, damaged(err)
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(r, data); err != nil {
			return nil, damaged(err)
		}
		rest, err := io.Copy(io.Discard, io.LimitReader(r, limit-size+1))
		if err != nil {
			return nil, damaged(err)
		}
		if rest == 0 {
			return data, nil
		}
		if size += rest; size > limit {
			return nil, tooLarge("unpacked file", limit)
		}
	}
}

func damaged(err error) error { return fmt.Errorf("the gzip data is damaged or cut off: %w", err) }

func tooLarge(what string, limit int64) error {
	return fmt.Errorf("the %s is larger than the limit of %d MiB", what, limit>>20)
}

// Open returns a reader of a file's unpacked content, for formats that are read
// in part. It sets no limit.
func Open(path string) (io.ReadCloser, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, Wrap(path, err)
	}
	buffered := bufio.NewReaderSize(f, 64<<10)
	if start, _ := buffered.Peek(len(gzipMagic)); string(start) != gzipMagic {
		return stream{buffered, f}, nil
	}
	r, err := gzip.NewReader(buffered)
	if err != nil {
		_ = f.Close()
		return nil, Wrap(path, damaged(err))
	}
	return stream{r, f}, nil
}

type stream struct {
	io.Reader
	io.Closer
}
