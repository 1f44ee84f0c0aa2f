package main

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

var (
	avx512 = instructionSet{"AVX512", "AVX-512"}
	avx2   = instructionSet{"AVX2", "AVX2"}
)

// x86 emits AVX-512 or AVX2 through avo, which allocates the registers.
type x86 struct {
	*build.Context
	wide      bool
	labels    int
	constants map[uint64]operand.Mem
}

// opaque hides the kernel package's types from avo, which needs only their sizes.
var opaque = strings.NewReplacer("[PanelRows]Vec", "byte", "Vec", "byte", "Panel", "byte",
	"Neuron", "byte", "Sums", "byte", "Step", "byte", "Factor", "byte")

func assembleX86() ([]byte, error) {
	m := &x86{Context: build.NewContext(), constants: map[uint64]operand.Mem{}}
	for _, s := range []instructionSet{avx512, avx2} {
		m.wide = s == avx512
		for _, r := range routines {
			m.Function(r.name + s.suffix)
			m.Attributes(attr.NOSPLIT)
			m.SignatureExpr("func" + opaque.Replace(r.signature))
			r.body(m)
			m.VZEROUPPER()
			m.RET()
		}
	}
	file, err := m.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "gen"}).Print(file)
	_, text, _ = bytes.Cut(text, []byte("\n\n"))
	return append([]byte(header), text...), err
}

func (m *x86) width() int {
	if m.wide {
		return 64
	}
	return 32
}

func (m *x86) registers() int { return m.width() / 2 }
func (m *x86) single() floats { return x86Floats{m, false} }
func (m *x86) double() floats { return x86Floats{m, true} }

func (m *x86) vector() reg.VecVirtual {
	if m.wide {
		return m.ZMM()
	}
	return m.YMM()
}

// half returns a register of half the machine's width.
func (m *x86) half() reg.VecVirtual {
	if m.wide {
		return m.YMM()
	}
	return m.XMM()
}

func op(register any) operand.Op { return register.(operand.Op) }

func mem(a address) operand.Mem {
	location := operand.Mem{Base: a.base.(reg.Register), Disp: a.offset}
	if a.index != nil {
		location = location.Idx(a.index.(reg.Register), 1)
	}
	return location
}

// pooled returns the place of eight bytes of read-only data.
func (m *x86) pooled(bits uint64) operand.Mem {
	if _, ok := m.constants[bits]; !ok {
		name := fmt.Sprintf("bits%x", bits)
		m.StaticGlobal(name)
		m.DataAttributes(attr.RODATA | attr.NOPTR)
		m.AddDatum(0, operand.U64(bits))
		m.constants[bits] = operand.NewDataAddr(operand.NewStaticSymbol(name), 0)
	}
	return m.constants[bits]
}

func (m *x86) place(c gotypes.Component) operand.Mem {
	basic, err := c.Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

func (m *x86) into(emit func(src, dst operand.Op), src operand.Op) word {
	w := m.GP64()
	emit(src, w)
	return w
}

func (m *x86) argument(name string) word {
	c := m.Param(name)
	if _, err := c.Base().Resolve(); err == nil {
		c = c.Base()
	}
	return m.into(m.MOVQ, m.place(c))
}

func (m *x86) length(name string) word  { return m.into(m.MOVQ, m.place(m.Param(name).Len())) }
func (m *x86) loadWord(a address) word  { return m.into(m.MOVQ, mem(a)) }
func (m *x86) loadInt32(a address) word { return m.into(m.MOVLQSX, mem(a)) }
func (m *x86) number(n int) word        { return m.into(m.MOVQ, operand.I32(n)) }
func (m *x86) copyOf(w word) word       { return m.into(m.MOVQ, op(w)) }
func (m *x86) addTo(dst, w word)        { m.ADDQ(op(w), op(dst)) }
func (m *x86) stepTo(dst word, n int)   { m.ADDQ(operand.I32(n), op(dst)) }

func (m *x86) prefetch(a address) { m.PREFETCHT0(mem(a)) }

func (m *x86) shifted(w word, bits int) word {
	w = m.copyOf(w)
	m.SHLQ(operand.U8(bits), op(w))
	return w
}

func (m *x86) product(a, b word) word {
	a = m.copyOf(a)
	m.IMULQ(op(b), op(a))
	return a
}

func (m *x86) consume(count word, n int, body func()) {
	m.labels++
	loop, done := fmt.Sprint("loop", m.labels), fmt.Sprint("done", m.labels)
	m.CMPQ(op(count), operand.I32(n))
	m.JL(operand.LabelRef(done))
	m.Label(loop)
	body()
	m.stepTo(count, -n)
	m.CMPQ(op(count), operand.I32(n))
	m.JGE(operand.LabelRef(loop))
	m.Label(done)
}

// halves splits a vector register.
func (m *x86) halves(v vec) (low, high reg.Register) {
	high = m.half()
	if m.wide {
		m.VEXTRACTF64X4(operand.U8(1), op(v), high)
		return v.(reg.Vec).AsY(), high
	}
	m.VEXTRACTF128(operand.U8(1), op(v), high)
	return v.(reg.Vec).AsX(), high
}

func (m *x86) widenTo(dst address, v vec) {
	f := m.double()
	low, high := m.halves(v)
	for _, part := range []reg.Register{low, high} {
		wide := m.vector()
		m.VCVTPS2PD(part, wide)
		f.store(dst, f.add(wide, f.load(dst)))
		dst.offset += m.width()
	}
}

func (m *x86) storeNarrow(dst address, v vec) {
	out := m.half()
	if m.wide {
		m.VCVTPD2PS(op(v), out)
	} else {
		m.VCVTPD2PSY(op(v), out)
	}
	m.VMOVUPS(out, mem(dst))
}

func (m *x86) result(v vec) {
	sum := m.YMM()
	if m.wide {
		low, high := m.halves(v)
		m.VADDPD(low, high, sum)
	} else {
		m.VMOVAPD(op(v), sum)
	}
	high := m.XMM()
	m.VEXTRACTF128(operand.U8(1), sum, high)
	m.VADDPD(sum.AsX(), high, high)
	m.VHADDPD(high, high, high)
	m.VMOVSD(high, m.place(m.ReturnIndex(0)))
}

// x86Floats works on float64s if isDouble is set. Operations that no kernel
// needs in float64 are float32 only.
type x86Floats struct {
	*x86
	isDouble bool
}

type instruction = func(...operand.Op)

func (f x86Floats) sized(single, double instruction) instruction {
	if f.isDouble {
		return double
	}
	return single
}

// emit runs an instruction into a new register.
func (f x86Floats) emit(i instruction, operands ...operand.Op) vec {
	v := f.vector()
	i(append(operands, v)...)
	return v
}

func (f x86Floats) spread(src operand.Mem) vec {
	return f.emit(f.sized(f.VBROADCASTSS, f.VBROADCASTSD), src)
}

func (f x86Floats) load(a address) vec                { return f.emit(f.VMOVUPS, mem(a)) }
func (f x86Floats) store(a address, v vec)            { f.VMOVUPS(op(v), mem(a)) }
func (f x86Floats) storeOne(a address, v vec)         { f.VMOVSD(v.(reg.Vec).AsX(), mem(a)) }
func (f x86Floats) broadcast(a address) vec           { return f.spread(mem(a)) }
func (f x86Floats) broadcastArgument(name string) vec { return f.spread(f.place(f.Param(name))) }
func (f x86Floats) constant(c float32) vec            { return f.spread(f.pooled(uint64(math.Float32bits(c)))) }
func (f x86Floats) zero() vec                         { return f.spread(f.pooled(0)) }
func (f x86Floats) moveTo(dst, v vec)                 { f.VMOVAPS(op(v), op(dst)) }
func (f x86Floats) add(a, b vec) vec                  { return f.emit(f.sized(f.VADDPS, f.VADDPD), op(b), op(a)) }
func (f x86Floats) mul(a, b vec) vec                  { return f.emit(f.sized(f.VMULPS, f.VMULPD), op(b), op(a)) }
func (f x86Floats) sub(a, b vec) vec                  { return f.emit(f.VSUBPS, op(b), op(a)) }
func (f x86Floats) div(a, b vec) vec                  { return f.emit(f.VDIVPS, op(b), op(a)) }
func (f x86Floats) min(a, b vec) vec                  { return f.emit(f.VMINPS, op(b), op(a)) }
func (f x86Floats) max(a, b vec) vec                  { return f.emit(f.VMAXPS, op(b), op(a)) }

func (f x86Floats) fmaTo(dst, a, b vec) {
	f.sized(f.VFMADD231PS, f.VFMADD231PD)(op(a), op(b), op(dst))
}

func (f x86Floats) loadOne(a address) vec {
	// A scalar load zeroes the rest of the register, but avo takes it for a partial
	// write: the first write tells avo where the register's life begins.
	v := f.zero()
	f.VMOVSD(mem(a), v.(reg.Vec).AsX())
	return v
}

func (f x86Floats) abs(a vec) vec {
	bits := uint64(math.MaxInt32)
	if f.isDouble {
		bits = math.MaxInt64
	}
	return f.emit(f.VANDPS, op(a), op(f.spread(f.pooled(bits))))
}

func (f x86Floats) rsqrt(a vec) vec {
	if f.wide {
		return f.emit(f.VRSQRT14PS, op(a))
	}
	return f.emit(func(o ...operand.Op) { f.VRSQRTPS(o[0], o[1]) }, op(a))
}

func (f x86Floats) less(a, b vec) mask {
	const lessOrderedQuiet = 0x11
	var out reg.Register = f.YMM()
	if f.wide {
		out = f.K()
	}
	f.VCMPPS(operand.U8(lessOrderedQuiet), op(b), op(a), out)
	return out
}

func (f x86Floats) both(a, b mask) mask {
	if !f.wide {
		return f.emit(f.VANDPS, op(a), op(b))
	}
	out := f.K()
	f.KANDW(op(a), op(b), out)
	return out
}

func (f x86Floats) choose(m mask, yes, no vec) vec {
	out := f.vector()
	if f.wide {
		f.moveTo(out, no) // avo counts a masked write as a read too
		f.VMOVAPS(op(yes), op(m), out)
	} else {
		f.VBLENDVPS(op(m), op(yes), op(no), out)
	}
	return out
}

func (f x86Floats) only(m mask, yes vec) vec {
	if !f.wide {
		return f.emit(f.VANDPS, op(m), op(yes))
	}
	out := f.vector()
	f.VMOVAPS_Z(op(yes), op(m), out)
	return out
}
