package tool

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const (
	byteOrderMark = "\uFEFF"
	// sniffBytes is how far git looks for the NUL that makes a file binary.
	sniffBytes = 8000
)

var errBinary = errors.New("it is a binary file; use bash, with a program such as file or od")

// wideEncoding returns the UTF-16 that a file's mark announces, or nil. The
// mark stays in the decoded text, and so comes back when that is encoded.
func wideEncoding(head []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(head, []byte{0xFF, 0xFE, 0, 0}): // UTF-32
	case bytes.HasPrefix(head, []byte{0xFF, 0xFE}):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(head, []byte{0xFE, 0xFF}):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

func isBinary(head []byte) bool {
	return wideEncoding(head) == nil && bytes.IndexByte(head[:min(len(head), sniffBytes)], 0) >= 0
}

// toUTF8 decodes text, and returns its encoding. UTF-8 has none, and comes back
// as it is, damaged bytes included.
func toUTF8(raw []byte) ([]byte, encoding.Encoding) {
	if utf8.Valid(raw) {
		return raw, nil
	}
	foreign := wideEncoding(raw)
	if foreign == nil && utf8.RuneCount(raw) == len(raw) { // not one character takes two bytes
		foreign = charmap.Windows1252
	}
	if foreign != nil {
		if decoded, err := foreign.NewDecoder().Bytes(raw); err == nil {
			return decoded, foreign
		}
	}
	return raw, nil
}
