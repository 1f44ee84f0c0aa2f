package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

var neon = instructionSet{"NEON", "NEON"}

// arm emits NEON. It records a kernel over virtual registers, and then gives each a real
// one for as long as it lives. Go's assembler lacks most vector arithmetic, so those
// instructions are written as words.
type arm struct {
	lines []line
	// offsets gives the place of each argument in the frame.
	offsets map[string]int
	slices  map[string]bool
	labels  int
}

type register struct {
	vector      bool
	first, last int
	number      uint32
}

type line struct {
	registers []*register
	text      func(numbers []uint32) string
}

func assembleARM() ([]byte, error) {
	text := header + "#include \"textflag.h\"\n"
	m := &arm{}
	for _, r := range routines {
		m.lines = nil
		size := m.layOut(r.signature)
		r.body(m)
		body, err := m.allocate()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		text += fmt.Sprintf("\nTEXT ·%s%s(SB), NOSPLIT, $0-%d\n%s\tRET\n", r.name, neon.suffix, size, body)
	}
	return []byte(text), nil
}

// layOut finds the arguments of a signature, and returns the size of their frame.
func (m *arm) layOut(signature string) (size int) {
	m.offsets, m.slices = map[string]int{}, map[string]bool{}
	parameters, result, _ := strings.Cut(signature[1:], ")")
	var names []string
	for parameter := range strings.SplitSeq(parameters, ", ") {
		name, kind, typed := strings.Cut(parameter, " ")
		if names = append(names, name); !typed {
			continue
		}
		for _, name := range names {
			m.offsets[name], m.slices[name] = size, strings.HasPrefix(kind, "[]")
			switch size += 8; {
			case m.slices[name]:
				size += 16
			case kind == "float32": // these come last
				size -= 4
			}
		}
		names = nil
	}
	if m.offsets["ret"] = size; result != "" {
		size += 8
	}
	return size
}

func (m *arm) allocate() (string, error) {
	// R16 is our scratch register, R27 the assembler's, and R18 the platform's.
	free := map[bool][]uint32{false: {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 19, 20, 21, 22, 23, 24, 25}}
	for number := range uint32(32) {
		free[true] = append(free[true], number)
	}
	var (
		text strings.Builder
		live []*register
	)
	for at, l := range m.lines {
		var numbers []uint32
		for _, r := range l.registers {
			if !slices.Contains(live, r) {
				if len(free[r.vector]) == 0 {
					return "", fmt.Errorf("no register is left at instruction %d", at)
				}
				r.number, free[r.vector], live = free[r.vector][0], free[r.vector][1:], append(live, r)
			}
			numbers = append(numbers, r.number)
		}
		text.WriteString(l.text(numbers) + "\n")
		live = slices.DeleteFunc(live, func(r *register) bool {
			if r.last <= at {
				free[r.vector] = append(free[r.vector], r.number)
			}
			return r.last <= at
		})
	}
	return text.String(), nil
}

func (m *arm) fresh(vector bool) *register { return &register{vector: vector, first: len(m.lines)} }

func (m *arm) record(text func([]uint32) string, operands ...any) {
	l := line{text: text}
	for _, operand := range operands {
		r := operand.(*register)
		r.last, l.registers = len(m.lines), append(l.registers, r)
	}
	m.lines = append(m.lines, l)
}

// emit adds an instruction whose text has a %d for each register.
func (m *arm) emit(format string, operands ...any) {
	m.record(func(numbers []uint32) string {
		args := make([]any, len(numbers))
		for i, n := range numbers {
			args[i] = n
		}
		return "\t" + fmt.Sprintf(format, args...)
	}, operands...)
}

// into is emit with a new register for the last operand.
func (m *arm) into(vector bool, format string, operands ...any) *register {
	r := m.fresh(vector)
	m.emit(format, append(operands, r)...)
	return r
}

// encode adds a vector instruction with a destination and one or two sources.
func (m *arm) encode(name string, opcode uint32, operands ...any) {
	m.record(func(numbers []uint32) string {
		word := opcode
		for i, n := range numbers {
			word |= n << [...]int{0, 5, 16}[i]
		}
		return fmt.Sprintf("\tWORD $0x%08x // %s V%v", word, name, numbers)
	}, operands...)
}

func (m *arm) compute(name string, opcode uint32, sources ...any) *register {
	r := m.fresh(true)
	m.encode(name, opcode, append([]any{r}, sources...)...)
	return r
}

// operand returns the text of an address, and the register in it.
func (m *arm) operand(a address) (string, any) {
	if a.index != nil {
		a.base = m.into(false, "ADD R%d, R%d, R%d", a.index, a.base)
	}
	return fmt.Sprintf("%d(R%%d)", a.offset), a.base
}

func (m *arm) read(vector bool, instruction string, a address) *register {
	place, base := m.operand(a)
	return m.into(vector, instruction+" "+place+map[bool]string{false: ", R%d", true: ", F%d"}[vector], base)
}

func (m *arm) write(instruction string, a address, v vec) {
	place, base := m.operand(a)
	m.emit(instruction+" F%d, "+place, v, base)
}

func (m *arm) width() int     { return 16 }
func (m *arm) registers() int { return 32 }
func (m *arm) single() floats { return armFloats{m, 0} }
func (m *arm) double() floats { return armFloats{m, doubleBit} }

func (m *arm) argument(name string) word {
	suffix := map[bool]string{true: "_base"}[m.slices[name]]
	return m.into(false, fmt.Sprintf("MOVD %s%s+%d(FP), R%%d", name, suffix, m.offsets[name]))
}

func (m *arm) length(name string) word {
	return m.into(false, fmt.Sprintf("MOVD %s_len+%d(FP), R%%d", name, m.offsets[name]+8))
}

func (m *arm) loadWord(a address) word  { return m.read(false, "MOVD", a) }
func (m *arm) loadInt32(a address) word { return m.read(false, "MOVW", a) }
func (m *arm) prefetch(address)         {}
func (m *arm) number(n int) word        { return m.into(false, fmt.Sprintf("MOVD $%d, R%%d", n)) }
func (m *arm) product(a, b word) word   { return m.into(false, "MUL R%d, R%d, R%d", a, b) }
func (m *arm) addTo(dst, w word)        { m.emit("ADD R%d, R%d", w, dst) }
func (m *arm) stepTo(dst word, n int)   { m.emit(fmt.Sprintf("ADD $%d, R%%d", n), dst) }

func (m *arm) shifted(w word, bits int) word {
	return m.into(false, fmt.Sprintf("LSL $%d, R%%d, R%%d", bits), w)
}

func (m *arm) consume(count word, n int, body func()) {
	m.labels++
	label, compare := m.labels, fmt.Sprintf("CMP $%d, R%%d", n)
	mark := func(name string) { m.record(func([]uint32) string { return fmt.Sprint(name, label, ":") }) }
	m.emit(compare, count)
	m.emit(fmt.Sprint("BLT done", label))
	start := len(m.lines)
	mark("loop")
	body()
	m.stepTo(count, -n)
	m.emit(compare, count)
	m.emit(fmt.Sprint("BGE loop", label))
	// What the loop takes from before it must last for every turn.
	for _, l := range m.lines[start:] {
		for _, r := range l.registers {
			if r.first < start {
				r.last = len(m.lines) - 1
			}
		}
	}
	mark("done")
}

func (m *arm) widenTo(dst address, v vec) {
	f := m.double()
	for _, opcode := range []uint32{0x0e617800, 0x4e617800} {
		f.store(dst, f.add(m.compute("FCVTL", opcode, v), f.load(dst)))
		dst.offset += m.width()
	}
}

func (m *arm) storeNarrow(dst address, v vec) {
	m.write("FMOVD", dst, m.compute("FCVTN", 0x0e616800, v))
}

func (m *arm) result(v vec) {
	m.emit(fmt.Sprintf("FMOVD F%%d, ret+%d(FP)", m.offsets["ret"]), m.compute("FADDP", 0x7e70d800, v))
}

// armFloats works on float64s if size is doubleBit.
type armFloats struct {
	*arm
	size uint32
}

const doubleBit = 1 << 22

func (f armFloats) lanes() string { return map[uint32]string{0: "S4", doubleBit: "D2"}[f.size] }

func (f armFloats) broadcast(a address) vec {
	place, base := f.operand(a)
	f.emit("MOVD $"+place+", R16", base)
	return f.into(true, "VLD1R (R16), [V%d."+f.lanes()+"]")
}

func (f armFloats) spread() vec { return f.into(true, "VDUP R16, V%d."+f.lanes()) }

func (f armFloats) broadcastArgument(name string) vec {
	f.emit(fmt.Sprintf("%s %s+%d(FP), R16", map[uint32]string{0: "MOVWU", doubleBit: "MOVD"}[f.size], name, f.offsets[name]))
	return f.spread()
}

func (f armFloats) constant(c float32) vec {
	f.emit(fmt.Sprintf("MOVD $0x%x, R16", math.Float32bits(c)))
	return f.spread()
}

func (f armFloats) zero() vec                 { return f.constant(0) }
func (f armFloats) load(a address) vec        { return f.read(true, "FMOVQ", a) }
func (f armFloats) store(a address, v vec)    { f.write("FMOVQ", a, v) }
func (f armFloats) loadOne(a address) vec     { return f.read(true, "FMOVD", a) }
func (f armFloats) storeOne(a address, v vec) { f.write("FMOVD", a, v) }
func (f armFloats) moveTo(dst, v vec)         { f.encode("ORR", 0x4ea01c00, dst, v, v) }
func (f armFloats) add(a, b vec) vec          { return f.compute("FADD", 0x4e20d400|f.size, a, b) }
func (f armFloats) sub(a, b vec) vec          { return f.compute("FSUB", 0x4ea0d400|f.size, a, b) }
func (f armFloats) mul(a, b vec) vec          { return f.compute("FMUL", 0x6e20dc00|f.size, a, b) }
func (f armFloats) div(a, b vec) vec          { return f.compute("FDIV", 0x6e20fc00|f.size, a, b) }
func (f armFloats) min(a, b vec) vec          { return f.compute("FMIN", 0x4ea0f400|f.size, a, b) }
func (f armFloats) max(a, b vec) vec          { return f.compute("FMAX", 0x4e20f400|f.size, a, b) }
func (f armFloats) abs(a vec) vec             { return f.compute("FABS", 0x4ea0f800|f.size, a) }
func (f armFloats) fmaTo(dst, a, b vec)       { f.encode("FMLA", 0x4e20cc00|f.size, dst, a, b) }
func (f armFloats) less(a, b vec) mask        { return f.compute("FCMGT", 0x6ea0e400|f.size, b, a) }
func (f armFloats) both(a, b mask) mask       { return f.compute("AND", 0x4e201c00, a, b) }
func (f armFloats) only(m mask, yes vec) vec  { return f.both(m, yes) }

// rsqrt takes one Newton step, since the estimate alone has only eight bits.
func (f armFloats) rsqrt(a vec) vec {
	guess := f.compute("FRSQRTE", 0x6ea1d800, a)
	return f.mul(guess, f.compute("FRSQRTS", 0x4ea0fc00, f.mul(a, guess), guess))
}

func (f armFloats) choose(m mask, yes, no vec) vec {
	out := f.compute("ORR", 0x4ea01c00, m, m)
	f.encode("BSL", 0x6e601c00, out, yes, no)
	return out
}
