package hubspot

import "bytes"

// withoutEchoes appends a reply's body with its "properties" objects emptied.
// HubSpot echoes every value that it has written, and parsing those would be the
// largest cost of a load.
//
// The opening cannot be inside a JSON string, since its second quote is not
// escaped. An object is emptied only if its end is as sure: a brace that follows
// an even number of quotes, with no escape or other brace before it.
func withoutEchoes(lean, body []byte) []byte {
	const opening = `"properties":{`
	for {
		brace := bytes.IndexByte(body, '{') + 1
		if brace == 0 {
			return append(lean, body...)
		}
		opens := bytes.HasSuffix(body[:brace], []byte(opening))
		if lean, body = append(lean, body[:brace]...), body[brace:]; !opens {
			continue
		}
		end := bytes.IndexByte(body, '}')
		if end < 0 {
			return append(lean, body...)
		}
		echo := body[:end]
		if bytes.Count(echo, []byte(`"`))%2 != 0 || bytes.IndexByte(echo, '\\') >= 0 || bytes.IndexByte(echo, '{') >= 0 {
			lean = append(lean, echo...)
		}
		body = body[end:]
	}
}
