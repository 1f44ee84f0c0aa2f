package holdfast

import (
	"context"
	"fmt"
	"time"

	"holdfast/internal/format/instances"
	"holdfast/internal/format/source"
	"holdfast/internal/runfolder"
)

// Batch answers the queries of a list in the form of VNN-COMP: a CSV file with rows of
// network, property and time-out in seconds, whose paths start at the list's folder.
//
// A bad row is answered Failed, and the others go on. If ctx ends first, the error is
// the context's; the summary counts what was settled in any case.
func Batch(ctx context.Context, list string, o RunOptions) (_ Summary, err error) {
	defer rescue(&err)
	s, err := batchSurvey(list, o.Folder != "")
	if err != nil {
		return Summary{}, err
	}
	return conduct(ctx, s, &o)
}

// A batch is a list of instances.
type batch struct {
	list     string
	rows     []instances.Row
	networks networkCache
	// digests is nil if nothing is recorded.
	digests *digestCache
}

func batchSurvey(list string, recorded bool) (*survey, error) {
	rows, err := instances.Read(list)
	if err != nil {
		return nil, err
	}
	b := &batch{list: list, rows: rows}
	if recorded {
		b.digests = new(digestCache)
	}
	return &survey{
		manifest: runfolder.Manifest{Command: "batch", Total: len(rows), Inputs: []runfolder.Input{{Role: "instances", Path: absolute(list)}}},
		question: func(index int) question { return instance{b, &rows[index]} },
		changed:  b.changed,
	}, nil
}

// changed lets rows be added to a list, time-outs be changed and failed rows be mended.
func (b *batch) changed(earlier runfolder.Result) string {
	switch {
	case earlier.Index >= len(b.rows):
		return fmt.Sprintf("%s has lost rows", b.list)
	case earlier.Verdict == runfolder.Error || earlier.Digest == (instance{b, &b.rows[earlier.Index]}).digest():
		return ""
	}
	return fmt.Sprintf("query %d (%s, %s) or one of its files has changed", earlier.Index, earlier.Network, earlier.Property)
}

// An instance is one row of a batch.
type instance struct {
	*batch
	row *instances.Row
}

func (in instance) timeout() time.Duration { return in.row.Timeout }

// files returns the row's networks and its property, as paths that can be opened.
func (in instance) files() (networks []instances.Named, property string) {
	if networks = instances.Networks(in.row.Network); networks == nil {
		networks = []instances.Named{{Path: in.row.Network}}
	}
	for i := range networks {
		networks[i].Path = instances.Resolve(in.list, networks[i].Path)
	}
	return networks, instances.Resolve(in.list, in.row.Property)
}

func (in instance) pose() (p *posed, err error) {
	if in.row.Err != nil {
		return nil, in.row.Err
	}
	in.digest() // before the files are read, so that a change meanwhile is noticed on a resume
	networks, property := in.files()
	p = &posed{networks: map[string]*Network{}}
	for _, named := range networks {
		n, err := in.networks.load(named.Path)
		if err != nil {
			return nil, err
		}
		if p.networks[named.Name] = n; named.Path == property && source.Ext(property) == ".rlv" {
			p.property = n.property
		}
	}
	if p.property == nil {
		if p.property, err = LoadProperty(property); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (in instance) digest() string {
	if in.digests == nil || in.row.Err != nil {
		return ""
	}
	networks, property := in.files()
	all := in.digests.of(property, fileDigest)
	for _, named := range networks {
		all += named.Name + in.digests.of(named.Path, networkDigest)
	}
	return shortHash([]byte(all))
}

func (in instance) describe(r *runfolder.Result) {
	r.Network, r.Property, r.Digest = in.row.Network, in.row.Property, in.digest()
}
