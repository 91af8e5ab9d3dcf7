package connectors

import (
	"strconv"
	"strings"
	"time"
)

func (f Format) moment(c *Column, s string) (string, *Fault) {
	w, ok := readMoment(s)
	if c.Type == TimeOfDay {
		if !ok || !w.hasClock {
			return "", badValue(s, "is not a time of day; write it like 14:05:00")
		}
		w.year, w.month, w.day, w.orderOpen = 2000, 1, 1, false
	} else if !ok || !w.hasDate {
		return "", badValue(s, "is not a date that can be read; write it like 2026-03-04, 2026-03-04 14:05 or 2026-03-04T14:05:00+01:00")
	}
	if fault := f.settleOrder(&w, s); fault != nil {
		return "", fault
	}
	t := w.in(time.UTC)
	if c.Type == DateTime {
		var fault *Fault
		if t, fault = f.instant(&w, s); fault != nil {
			return "", fault
		}
	}
	if t.Year() < 1 || t.Year() > 9999 {
		return "", Faultf(Invalid, CodeOutOfRange, "%s is outside the years 1 to 9999", excerpt(s))
	}
	text := momentText(c.Type, t, c.Scale, s)
	return text, c.checkRange(text, compareMoments)
}

// isCanonicalDate spares the usual spelling of a date the search for others.
func isCanonicalDate(s string) bool {
	if len(s) != len(time.DateOnly) || s[4] != '-' || s[7] != '-' || max(s[0]-'0', s[1]-'0', s[2]-'0', s[3]-'0', s[5]-'0', s[6]-'0', s[8]-'0', s[9]-'0') > 9 {
		return false
	}
	two := func(tens, ones byte) int { return int(tens-'0')*10 + int(ones-'0') }
	year := two(s[0], s[1])*100 + two(s[2], s[3])
	return year > 0 && isDay(year, two(s[5], s[6]), two(s[8], s[9]))
}

// settleOrder puts day and month in their places, and checks the calendar.
func (f Format) settleOrder(w *writtenMoment, s string) *Fault {
	note := ""
	if w.orderOpen {
		switch {
		case strings.EqualFold(f.DateOrder, "DMY"):
			note = " when Date Order is DMY"
		case strings.EqualFold(f.DateOrder, "MDY"):
			w.day, w.month, note = w.month, w.day, " when Date Order is MDY"
		case orderEvidence(s) != NoEvidence:
			// Even 13/04/2026 is refused: were it taken, its neighbour
			// 03/04/2026 would be the only sign that the order is not set.
			return Faultf(Invalid, CodeDateOrder, "%s needs the order of day and month; set Date Order to DMY or MDY, or write the date like 2026-03-04", excerpt(s))
		}
	}
	if !isDay(w.year, w.month, w.day) {
		return badValue(s, "is not a day of the calendar"+note)
	}
	return nil
}

func orderEvidence(s string) Evidence {
	w, ok := readMoment(s)
	if !ok || !w.orderOpen {
		return NoEvidence
	}
	switch dayFirst, monthFirst := isDay(w.year, w.month, w.day), isDay(w.year, w.day, w.month); {
	case dayFirst && monthFirst:
		return EitherOrder
	case dayFirst:
		return DayFirst
	case monthFirst:
		return MonthFirst
	}
	return NoEvidence
}

func isDay(year, month, day int) bool {
	if month < 1 || month > 12 || day < 1 {
		return false
	}
	return day <= 28 || time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day
}

func (f Format) instant(w *writtenMoment, s string) (time.Time, *Fault) {
	if w.hasOffset || f.Zone == nil {
		return w.in(time.UTC).Add(-w.offset), nil
	}
	exists := func(t time.Time) bool { return t.Day() == w.day && t.Hour() == w.hour && t.Minute() == w.minute }
	if !w.hasClock && !exists(w.in(f.Zone)) {
		w.hour = 1 // Where the clocks skip midnight, the day starts at one.
	}
	t := w.in(f.Zone)
	if !exists(t) {
		return t, badValue(s, "does not exist in "+f.Zone.String()+", where the clocks skip it; correct the time, or add its offset")
	}
	return t.UTC(), nil
}

func (c *Column) wireMoment(wire string) (string, *Fault) {
	if c.Type == Date && isCanonicalDate(wire) {
		return wire, nil
	}
	if c.Type != TimeOfDay && allDigits(strings.TrimPrefix(wire, "-")) {
		ms, err := strconv.ParseInt(wire, 10, 64)
		t := time.UnixMilli(ms).UTC()
		if err != nil || t.Year() < 1 || t.Year() > 9999 {
			return "", badValue(wire, "is not a time in milliseconds since 1970")
		}
		return momentText(c.Type, t, AnyScale, ""), nil
	}
	return Format{}.moment(&Column{Type: c.Type, Scale: AnyScale}, wire)
}

// momentText returns the canonical text of t, which is in UTC.
func momentText(typ Type, t time.Time, scale int, source string) string {
	b := t.AppendFormat(make([]byte, 0, 32), time.RFC3339)
	const dateEnd, clockEnd = len(time.DateOnly), len(time.DateTime)
	if typ == Date {
		return reuse(b[:dateEnd], source)
	}
	b = b[:clockEnd]
	ms := t.Nanosecond() / 1e6
	if scale >= 0 && scale < 3 {
		ms -= ms % [...]int{1000, 100, 10}[scale]
	}
	if ms != 0 {
		b = append(b, '.', byte('0'+ms/100), byte('0'+ms/10%10), byte('0'+ms%10))
	}
	if typ == TimeOfDay {
		return reuse(b[dateEnd+1:], source)
	}
	if typ == DateTime {
		b = append(b, 'Z')
	}
	return reuse(b, source)
}

// compareMoments orders canonical texts. Without the Z, a whole second comes
// before its fractions.
func compareMoments(a, b string) int {
	return strings.Compare(strings.TrimSuffix(a, "Z"), strings.TrimSuffix(b, "Z"))
}
