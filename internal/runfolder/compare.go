package runfolder

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
)

// Differs says in what way m asks other questions than an earlier manifest, or
// returns "" if they ask the same. It does not look at Shard and Total, so the
// shards of one run do not differ. Neither do any two lists of instances: for
// those, compare the Inputs' paths or the results' digests.
func (m Manifest) Differs(earlier Manifest) string {
	if m.Command != earlier.Command {
		return fmt.Sprintf("the command was %s, and is now %s", earlier.Command, m.Command)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(m.Settings)), maps.Keys(earlier.Settings))
	slices.Sort(names)
	for _, name := range names {
		if was, is := earlier.Settings[name], m.Settings[name]; was != is {
			return fmt.Sprintf("--%s was %.60s, and is now %.60s", name, cmp.Or(was, "not set"), cmp.Or(is, "not set"))
		}
	}
	if len(m.Inputs) != len(earlier.Inputs) {
		return "it read other files"
	}
	for i, in := range m.Inputs {
		if was := earlier.Inputs[i]; in.Role != was.Role || in.Digest != was.Digest {
			return fmt.Sprintf("the %s (%s) has changed", in.Role, in.Path)
		}
	}
	return ""
}

// A MismatchError says that a folder holds the results of other questions.
type MismatchError struct {
	Dir, Change string
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("%s: cannot resume the run in this folder: %s; name another folder, or delete this one", e.Dir, e.Change)
}
