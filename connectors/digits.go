package connectors

import (
	"cmp"
	"strings"
)

// DigitBounds returns the Min and Max of a number with at most so many digits
// before and after the point.
func DigitBounds(whole, scale int) (least, most string) {
	most = cmp.Or(strings.Repeat("9", whole), "0")
	if scale > 0 {
		most += "." + strings.Repeat("9", scale)
	}
	return "-" + most, most
}
