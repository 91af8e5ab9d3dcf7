package order

import "math/bits"

// holders are the rows that have been granted a name: their count, and in the
// lowest two bits their mode. It is zero for a name that nobody holds.
type holders uint32

func (h holders) mode() Mode { return Mode(h & 3) }

func (h holders) admits(m Mode) bool { return h == 0 || h.mode() == m && m != Exclusive }

func (h holders) with(m Mode) holders { return (h+4)&^3 | holders(m) }

func (h holders) withOneLess() holders {
	if h < 8 {
		return 0
	}
	return h - 4
}

// heldNames maps names to their holders. Every row passes through it, and with
// jobs it has over a hundred thousand entries. A Go map would take twice the
// memory and three cache misses for this table's one, since names are hashes
// already. Neighbours fill the gap that an entry leaves, so it never degrades.
type heldNames struct {
	slots []slot
	count int
}

// slot has its name in halves, so that it needs no padding.
type slot struct {
	low, high uint32
	holders   holders
}

func (s slot) name() Name { return Name(s.high)<<32 | Name(s.low) }

const fewestSlots = 64

func (t *heldNames) home(name Name) int {
	i, _ := bits.Mul64(uint64(name), uint64(len(t.slots)))
	return int(i)
}

func (t *heldNames) after(i int) int {
	if i++; i == len(t.slots) {
		return 0
	}
	return i
}

// distance counts the steps from one slot on to another.
func (t *heldNames) distance(from, to int) int {
	if to < from {
		to += len(t.slots)
	}
	return to - from
}

// find returns the index of the name's slot, or of the free one that it would take.
func (t *heldNames) find(name Name) int {
	i := t.home(name)
	for t.slots[i].holders != 0 && t.slots[i].name() != name {
		i = t.after(i)
	}
	return i
}

func (t *heldNames) get(name Name) holders {
	if t.count == 0 {
		return 0
	}
	return t.slots[t.find(name)].holders
}

func (t *heldNames) set(name Name, h holders) {
	// A small table is kept roomy, for speed, and a large one tight, for memory.
	spare := min(t.count, 12<<10)
	if t.count*5/4+spare >= len(t.slots) || 16*t.count < len(t.slots)-16*fewestSlots {
		t.resize(max(fewestSlots, t.count*3/2+2*spare))
	}
	i := t.find(name)
	switch was := t.slots[i].holders; {
	case h == 0 && was != 0:
		t.remove(i)
	case h != 0:
		if t.slots[i] = (slot{uint32(name), uint32(name >> 32), h}); was == 0 {
			t.count++
		}
	}
}

// remove frees a slot, and moves back the later entries that had to pass it.
func (t *heldNames) remove(gap int) {
	for i := t.after(gap); t.slots[i].holders != 0; i = t.after(i) {
		if t.distance(t.home(t.slots[i].name()), i) >= t.distance(gap, i) {
			t.slots[gap], gap = t.slots[i], i
		}
	}
	t.slots[gap] = slot{}
	t.count--
}

func (t *heldNames) resize(size int) {
	old := t.slots
	t.slots = make([]slot, size)
	for _, s := range old {
		if s.holders != 0 {
			t.slots[t.find(s.name())] = s
		}
	}
}
