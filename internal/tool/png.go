package tool

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
)

const pngMagic = "\x89PNG\r\n\x1a\n"

// mendPNG drops the optional chunks whose checksums are wrong. Viewers skip them,
// so such files are about, but strict decoders refuse the whole image.
func mendPNG(raw []byte) []byte {
	rest, isPNG := bytes.CutPrefix(raw, []byte(pngMagic))
	if !isPNG {
		return raw
	}
	const frame = 12 // a chunk's length, type and checksum
	mended := append(make([]byte, 0, len(raw)), pngMagic...)
	for len(rest) >= frame && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-frame) {
		end := frame + int(binary.BigEndian.Uint32(rest))
		optional := rest[4]&0x20 != 0
		if !optional || crc32.ChecksumIEEE(rest[4:end-4]) == binary.BigEndian.Uint32(rest[end-4:]) {
			mended = append(mended, rest[:end]...)
		}
		rest = rest[end:]
	}
	return append(mended, rest...)
}
