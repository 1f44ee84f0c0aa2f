package dataset

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/format/source"
)

// openFolder reads a folder that holds a folder of images for each class, or else
// images without labels. The samples take one image from each class in turn, so that
// the first few are a fair selection.
func (s *Set) openFolder(dir string) error {
	if s.opts.LabelColumn != "" && s.opts.LabelColumn != none {
		return errors.New("--label-column is for CSV files; here the folders' names are the labels")
	}
	classes, loose, err := s.listFolder(os.DirFS(dir))
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(classes))
	files, class := takeTurns(names, classes)
	switch {
	case len(files) > 0 && len(loose) > 0:
		return fmt.Errorf("%q lies beside the folders of the classes; move it into one, or away", loose[0])
	case len(files) == 0 && len(loose) == 0:
		return errors.New("the folder holds no PNG or JPEG file")
	case len(files) == 0 && s.opts.Labels != "":
		return errors.New("--labels names classes, but the images are not in a folder for each class")
	case len(files) == 0:
		s.samples, err = s.images(dir, loose)
		return err
	}
	if s.samples, err = s.images(dir, files); err != nil || s.opts.LabelColumn == none {
		return err
	}
	return s.labelFolders(dir, names, class)
}

// listFolder returns the images of each class, and those that belong to none, sorted.
// It follows links to classes and to files, as a set is often assembled from those.
func (s *Set) listFolder(root fs.FS) (classes map[string][]string, loose []string, err error) {
	var skipped []string
	seen := 0
	collect := func(into *[]string) fs.WalkDirFunc {
		return func(name string, entry fs.DirEntry, err error) error {
			if seen++; seen > MaxImages {
				return fmt.Errorf("the folder holds more than the limit of %d files", MaxImages)
			}
			switch {
			case err != nil:
				return err
			case hidden(entry.Name()) && entry.IsDir():
				return fs.SkipDir
			case hidden(entry.Name()) || entry.IsDir():
			case slices.Contains([]string{".png", ".jpg", ".jpeg"}, source.Ext(name)):
				*into = append(*into, name)
			default:
				skipped = append(skipped, name)
			}
			return nil
		}
	}
	entries, err := fs.ReadDir(root, ".")
	if err != nil {
		return nil, nil, err
	}
	classes = map[string][]string{}
	for _, entry := range entries {
		name := entry.Name()
		if hidden(name) {
			continue
		}
		if info, statErr := fs.Stat(root, name); statErr == nil && info.IsDir() {
			var files []string
			err = fs.WalkDir(root, name, collect(&files))
			classes[name] = files
		} else {
			err = collect(&loose)(name, entry, nil)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if len(skipped) > 0 {
		s.note("left out %d files that are not PNG or JPEG, such as %q", len(skipped), skipped[0])
	}
	return classes, loose, nil
}

// hidden reports whether a file is one that file managers and archivers leave behind.
func hidden(name string) bool {
	return strings.HasPrefix(name, ".") || slices.Contains([]string{"__macosx", "thumbs.db", "desktop.ini"}, strings.ToLower(name))
}

// takeTurns lists the first file of each class, then the second, and so on, with the
// place of each one's class in names.
func takeTurns(names []string, classes map[string][]string) (files []string, class []int) {
	left := make([]int, len(names))
	for c := range left {
		left[c] = c
	}
	for turn := 0; len(left) > 0; turn++ {
		left = slices.DeleteFunc(left, func(c int) bool { return turn >= len(classes[names[c]]) })
		for _, c := range left {
			files, class = append(files, classes[names[c]][turn]), append(class, c)
		}
	}
	return files, class
}

func (s *Set) labelFolders(dir string, names []string, class []int) error {
	numbers, words, err := s.numberFolders(names)
	if err != nil {
		return err
	}
	s.truth = &part{
		path: dir, n: len(class), words: words, files: s.samples.files,
		read: func(i int, dst []float64) error {
			dst[0] = float64(numbers[class[i]])
			return nil
		},
		span: func() (float64, float64) { return float64(slices.Min(numbers)), float64(slices.Max(numbers)) },
		hash: func(w io.Writer) { fmt.Fprintln(w, numbers) },
	}
	return nil
}

// numberFolders returns each folder's label, and the name of each label if it has one.
func (s *Set) numberFolders(names []string) (numbers []int, words []string, err error) {
	if s.opts.Labels != "" {
		return numberByList(s.opts.Labels, names)
	}
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil && n >= 0 {
			numbers = append(numbers, n)
		}
	}
	if len(numbers) == len(names) {
		if !slices.IsSorted(numbers) {
			s.note("each folder's name is its class number; torchvision would put 10 before 2 (--labels lists the names in the network's order)")
		}
		return numbers, nil, nil
	}
	numbers = numbers[:0]
	for c := range names {
		numbers = append(numbers, c)
	}
	s.note("the classes are numbered from 0 in sorted order: %s (--labels)", list(names))
	return numbers, names, nil
}

// numberByList looks the folders up in a file with one class name a line.
func numberByList(file string, names []string) (numbers []int, words []string, err error) {
	text, err := source.Text(file)
	if err != nil {
		return nil, nil, err
	}
	place := map[string]int{}
	for word := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if word = strings.TrimSpace(word); word == "" {
			continue
		}
		if _, twice := place[word]; twice {
			return nil, nil, source.Errorf(file, 0, "the class %.40q is listed twice", word)
		}
		if len(words) == MaxClassNames {
			return nil, nil, source.Errorf(file, 0, "it lists more than the limit of %d classes", MaxClassNames)
		}
		place[word], words = len(words), append(words, word)
	}
	for _, name := range names {
		n, ok := place[name]
		if !ok {
			return nil, nil, source.Errorf(file, 0, "the folder %q is not among the class names, which go one to a line", name)
		}
		numbers = append(numbers, n)
	}
	return numbers, words, nil
}
