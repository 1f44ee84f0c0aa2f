package report

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

// The geometry of a plot, in pixels.
const (
	plotLeft, plotRight, plotTop = 76, 22, 12
	plotBelow                    = 46
	titleHeight, legendHeight    = 28, 20
	// letterWidth is a generous mean for the plots' font.
	letterWidth = 6.8
	// mostDots is the most points of a line that get a dot each.
	mostDots = 40
)

// Colours for a white page. The report's style sheet overrides them by class.
const inkColour, mutedColour, gridColour = "#1f2933", "#5f6b7a", "#e4e7eb"

// colour returns the colour of the i-th series. The first seven differ to the colour-blind too.
func colour(i int) string {
	palette := [...]string{"#0b7bc1", "#e08a00", "#009e73", "#cc6aa7", "#d5491c", "#56b4e9", "#7b6fd6", "#8c6d31", "#7f8c99", "#9aa800"}
	if i < len(palette) {
		return palette[i]
	}
	return fmt.Sprintf("hsl(%d,55%%,48%%)", i*137%360)
}

type point struct{ x, y float64 }

// A line is one series. One without a name has no entry in the legend.
type line struct {
	name, colour string
	points       []point
	// dots marks the points if they are few, and filled shades the area below.
	dashed, dots, filled bool
}

// A plot draws lines on two axes, with a legend below.
type plot struct {
	// title is drawn if standalone is set, and is always the text for screen readers.
	title      string
	standalone bool
	// width is that of the picture, and height that of the area with the lines.
	width, height float64
	x, y          axis
	lines         []line
	// strip, if set, draws stripHeight pixels between the lines and the x axis.
	strip       func(b *builder, top float64)
	stripHeight float64
}

func (p *plot) top() float64 {
	if p.standalone && p.title != "" {
		return plotTop + titleHeight
	}
	return plotTop
}

func (p *plot) atX(v float64) float64 { return plotLeft + p.x.place(v)*(p.width-plotLeft-plotRight) }
func (p *plot) atY(v float64) float64 { return p.top() + (1-p.y.place(v))*p.height }

func (p *plot) svg() markup {
	var body, b builder
	bottom := p.top() + p.height + p.stripHeight
	p.axes(&body, bottom)
	for _, l := range p.lines {
		p.draw(&body, l)
	}
	if p.strip != nil {
		p.strip(&body, p.top()+p.height)
	}
	height := p.legend(&body, bottom+plotBelow)
	b.printf(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.0f %.0f" width="%.0f" height="%.0f" role="img" aria-label="%s"`+
		` font-family="system-ui, Helvetica, Arial, sans-serif" font-size="12">`, p.width, height, p.width, height, p.title)
	if p.standalone {
		b.printf(`<rect width="100%%" height="100%%" fill="#fff"/><text x="%d" y="24" font-size="14" font-weight="600" fill="%s">%s</text>`,
			plotLeft, inkColour, p.title)
	}
	b.printf("%s</svg>\n", markup(body.String()))
	return markup(b.String())
}

func (p *plot) axes(b *builder, bottom float64) {
	b.printf(`<path class="grid" fill="none" stroke="%s" d="`, gridColour)
	for _, v := range p.x.ticks {
		b.printf("M%.1f %.1fv%.0f", p.atX(v), p.top(), p.height)
	}
	for _, v := range p.y.ticks {
		b.printf("M%d %.1fH%.0f", plotLeft, p.atY(v), p.width-plotRight)
	}
	b.printf(`"/><g class="ticks" fill="%s" text-anchor="middle">`, mutedColour)
	for _, v := range p.x.ticks {
		b.printf(`<text x="%.1f" y="%.1f">%s</text>`, p.atX(v), bottom+17, p.x.label(v))
	}
	for _, v := range p.y.ticks {
		b.printf(`<text x="%d" y="%.1f" text-anchor="end">%s</text>`, plotLeft-7, p.atY(v)+4, p.y.label(v))
	}
	b.printf(`<text x="%.1f" y="%.1f">%s</text>`, (plotLeft+p.width-plotRight)/2, bottom+36, p.x.title)
	b.printf(`<text transform="translate(13 %.1f) rotate(-90)">%s</text></g>`, p.top()+p.height/2, p.y.title)
}

// path joins the points, less those that lie within a pixel of the one before.
func (p *plot) path(points []point) string {
	var d strings.Builder
	last, command := point{math.Inf(-1), 0}, 'M'
	for i, pt := range points {
		at := point{p.atX(pt.x), p.atY(pt.y)}
		far := func(q point) bool { return math.Abs(at.x-q.x) >= 1 || math.Abs(at.y-q.y) >= 1 }
		if far(last) || i == len(points)-1 || far(point{p.atX(points[i+1].x), p.atY(points[i+1].y)}) {
			fmt.Fprintf(&d, "%c%.1f %.1f", command, at.x, at.y)
			last, command = at, 'L'
		}
	}
	return d.String()
}

func (l line) stroke() markup {
	var b builder
	b.printf(`fill="none" stroke="%s" stroke-linejoin="round"`, l.colour)
	if l.dashed {
		b.printf(` stroke-width="1.3" stroke-dasharray="4 3"`)
	} else {
		b.printf(` stroke-width="2"`)
	}
	return markup(b.String())
}

func (p *plot) draw(b *builder, l line) {
	if len(l.points) == 0 {
		return
	}
	d := p.path(l.points)
	b.printf(`<g class="series"><title>%s</title>`, l.name)
	if l.filled {
		b.printf(`<path d="%sV%.1fH%.1fz" fill="%s" fill-opacity=".13"/>`, d, p.atY(p.y.lo), p.atX(l.points[0].x), l.colour)
	}
	b.printf(`<path d="%s" %s/>`, d, l.stroke())
	if l.dots && len(l.points) <= mostDots {
		for _, pt := range l.points {
			b.printf(`<circle cx="%.1f" cy="%.1f" r="3" fill="%s"><title>%s, %s</title></circle>`,
				p.atX(pt.x), p.atY(pt.y), l.colour, p.x.label(pt.x), p.y.label(pt.y))
		}
	}
	b.printf(`</g>`)
}

// legend flows the lines' names from y on, and returns where it ends.
func (p *plot) legend(b *builder, y float64) float64 {
	const key, gap = 24, 16
	x := float64(plotLeft)
	room := int((p.width - plotLeft - key) / letterWidth)
	for _, l := range p.lines {
		if l.name == "" {
			continue
		}
		name := shorten(l.name, room)
		width := key + letterWidth*float64(utf8.RuneCountInString(name))
		if x > plotLeft && x+width > p.width {
			x, y = plotLeft, y+legendHeight
		}
		b.printf(`<path d="M%.0f %.0fh18" %s/><text class="name" x="%.0f" y="%.0f" fill="%s">%s</text>`,
			x, y+9, l.stroke(), x+key, y+13, inkColour, name)
		x += width + gap
	}
	return y + legendHeight + 4
}

// Sizes of the plots in the page: one across it, or two side by side.
const wideWidth, halfWidth = 1080, 520

func (b *builder) figure(p *plot, caption string) {
	b.printf(`<figure class="card"><h3>%s</h3><div class="scroll">%s</div><figcaption>%s</figcaption></figure>`, p.title, p.svg(), caption)
}
