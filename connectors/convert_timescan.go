package connectors

import (
	"strings"
	"time"
)

// writtenMoment holds the parts of a date, a time or both, as they were written.
type writtenMoment struct {
	hasDate, hasClock, hasOffset bool
	// orderOpen means that the date is numeric with the year last. Its first
	// number is then in day, and its second in month.
	orderOpen                bool
	year, month, day         int
	hour, minute, second, ms int
	offset                   time.Duration
}

func (w *writtenMoment) in(zone *time.Location) time.Time {
	return time.Date(w.year, time.Month(w.month), w.day, w.hour, w.minute, w.second, w.ms*1e6, zone)
}

// readMoment reads a date, a time of day, or a date and then a time.
func readMoment(s string) (w writtenMoment, ok bool) {
	const longest = 80
	if len(s) > longest {
		return w, false
	}
	if colon := strings.IndexByte(s, ':'); colon != 1 && colon != 2 {
		if rest, ok := w.readDate(s); ok {
			s = rest
		} else {
			w = writtenMoment{}
		}
	}
	if w.hasDate {
		s = skip(s, ", .日\u00a0")
		if after, ok := cutFold(s, "at "); ok {
			s = after
		} else if after, ok := cutFold(s, "T"); ok && after != "" {
			s = after
		}
	}
	if s != "" && isDigit(s[0]) {
		if s, ok = w.readClock(s); !ok {
			return w, false
		}
	}
	return w, (w.hasDate || w.hasClock) && w.readOffset(skip(s, spaces))
}

const spaces = " \u00a0\u202f"

// readDate reads three fields: numbers, of which one may be a month's name.
func (w *writtenMoment) readDate(s string) (rest string, ok bool) {
	w.hasDate = true
	if len(s) >= 10 && s[4] == '-' && s[7] == '-' && allDigits(s[:4]) && allDigits(s[5:7]) && allDigits(s[8:10]) && !allDigits(s[10:min(len(s), 11)]) {
		w.year, w.month, w.day = atoi(s[:4]), atoi(s[5:7]), atoi(s[8:10])
		return s[10:], true
	}
	if digits, rest := leadingDigits(s); len(digits) == 8 {
		w.year, w.month, w.day = atoi(digits[:4]), atoi(digits[4:6]), atoi(digits[6:])
		return rest, true
	}
	if word, rest := leadingLetters(s); isWeekday(word) {
		s = skip(rest, ",. ")
	}
	var numbers [3]string
	count, namedAt := 0, -1
	for field := range 3 {
		if field > 0 {
			s = skip(s, "-/., 年月\u00a0")
			s, _ = cutFold(s, "of ")
		}
		if word, rest := leadingLetters(s); word != "" {
			if namedAt >= 0 || field == 2 {
				return "", false
			}
			w.month, namedAt, s = monthNamed(word), field, rest
			continue
		}
		if numbers[count], s = leadingDigits(s); numbers[count] == "" {
			return "", false
		}
		count++
		if word, rest := leadingLetters(s); isOrdinal(word) {
			s = rest
		}
	}
	var year, month, day string
	switch yearFirst := len(numbers[0]) == 4; {
	case namedAt == 1 && yearFirst:
		year, day = numbers[0], numbers[1]
	case namedAt >= 0:
		day, year = numbers[0], numbers[1]
	case yearFirst:
		year, month, day = numbers[0], numbers[1], numbers[2]
	default:
		day, month, year, w.orderOpen = numbers[0], numbers[1], numbers[2], true
	}
	if len(day) > 2 || len(month) > 2 || len(year) != 2 && len(year) != 4 || namedAt >= 0 && w.month == 0 {
		return "", false
	}
	w.year, w.day = atoi(year), atoi(day)
	if namedAt < 0 {
		w.month = atoi(month)
	}
	if len(year) == 2 { // 1950 to 2049, as Windows reads two digits.
		w.year = 1950 + (w.year+50)%100
	}
	return s, true
}

// readClock reads 14:05, 14:05:09.5, 2:05 PM, 2 PM or 140509.
func (w *writtenMoment) readClock(s string) (rest string, ok bool) {
	w.hasClock = true
	hour, s := leadingDigits(s)
	var minute, second string
	if len(hour) == 6 && w.hasDate {
		hour, minute, second = hour[:2], hour[2:4], hour[4:]
	} else if after, ok := strings.CutPrefix(s, ":"); ok {
		if minute, s = leadingDigits(after); len(minute) != 2 {
			return "", false
		}
		if after, ok := strings.CutPrefix(s, ":"); ok {
			if second, s = leadingDigits(after); len(second) != 2 {
				return "", false
			}
		}
	}
	if second != "" && len(s) > 1 && (s[0] == '.' || s[0] == ',') && isDigit(s[1]) {
		var fraction string
		fraction, s = leadingDigits(s[1:])
		fraction = fraction[:min(len(fraction), 3)]
		w.ms = atoi(fraction) * [...]int{0, 100, 10, 1}[len(fraction)]
	}
	if len(hour) > 2 {
		return "", false
	}
	w.hour, w.minute, w.second = atoi(hour), atoi(minute), atoi(second)
	s, complete := skip(s, spaces), minute != ""
	for i, half := range [...]string{"am", "pm", "a.m.", "p.m."} {
		if after, ok := cutFold(s, half); ok {
			s, complete = after, w.hour >= 1 && w.hour <= 12
			w.hour = w.hour%12 + i%2*12
			break
		}
	}
	return s, complete && w.hour < 24 && w.minute < 60 && w.second < 60
}

// readOffset reads the end of the text: nothing, Z, UTC, or an offset such as
// +02, -0330 or GMT+2. Names such as CST are refused, since zones share them.
func (w *writtenMoment) readOffset(s string) bool {
	if s == "" {
		return true
	}
	w.hasOffset = true
	if s == "Z" || s == "z" {
		return true
	}
	s, _ = cutFold(s, "UTC")
	if s, _ = cutFold(s, "GMT"); s == "" {
		return true
	}
	if s[0] != '+' && s[0] != '-' {
		return false
	}
	hours, rest := leadingDigits(s[1:])
	var parts [2]string // minutes and seconds
	if len(hours) == 4 {
		hours, parts[0] = hours[:2], hours[2:]
	}
	for i := range parts {
		if after, ok := strings.CutPrefix(rest, ":"); ok && parts[i] == "" {
			if parts[i], rest = leadingDigits(after); len(parts[i]) != 2 || atoi(parts[i]) > 59 {
				return false
			}
		}
	}
	w.offset = time.Duration(atoi(hours)*3600+atoi(parts[0])*60+atoi(parts[1])) * time.Second
	if s[0] == '-' {
		w.offset = -w.offset
	}
	// Go prints the zone's name after its offset.
	name, end := leadingLetters(strings.TrimPrefix(rest, " "))
	named := strings.HasPrefix(rest, " ") && len(name) >= 3 && end == ""
	return (rest == "" || named) && hours != "" && len(hours) <= 2 && atoi(hours) <= 15 && atoi(parts[0]) < 60
}

func monthNamed(word string) int {
	for m := time.January; m <= time.December; m++ {
		if abbreviates(word, m.String()) {
			return int(m)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if abbreviates(word, d.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	_, ok := cutFold(name, word)
	return ok && len(word) >= 3
}

func isOrdinal(word string) bool {
	switch strings.ToLower(word) {
	case "st", "nd", "rd", "th":
		return true
	}
	return false
}

func leadingLetters(s string) (letters, rest string) {
	i := 0
	for i < len(s) && 'a' <= s[i]|0x20 && s[i]|0x20 <= 'z' {
		i++
	}
	return s[:i], s[i:]
}

// cutFold is strings.CutPrefix, ignoring case.
func cutFold(s, prefix string) (string, bool) {
	if len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix) {
		return s[len(prefix):], true
	}
	return s, false
}

// skip is strings.TrimLeft, but quick when a letter, a digit or nothing is next.
func skip(s, characters string) string {
	if s == "" || '0' <= s[0] && s[0] <= 'z' {
		return s
	}
	return strings.TrimLeft(s, characters)
}

// atoi returns the value of a few digits, or zero for none.
func atoi(digits string) int {
	n := 0
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}
