package tool

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	_ "image/gif" // registers the format
	"image/jpeg"
	"image/png"
	"io"

	"golang.org/x/image/draw"
	_ "golang.org/x/image/webp" // registers the format

	"lernie/schemas"
)

const (
	maxImageFileBytes = 32 << 20
	maxImagePixels    = 50_000_000
	// Model APIs take these even when a request holds many images.
	maxSentEdge  = 2000
	maxSentBytes = 3 << 20
)

func isImage(head []byte) bool {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	return starts(pngMagic) || starts("\xff\xd8\xff") ||
		(starts("GIF87a") || starts("GIF89a")) && isBinary(head) ||
		starts("RIFF") && len(head) >= 12 && string(head[8:12]) == "WEBP"
}

// Image returns a line about an image, and then the image as every model API takes it.
func Image(raw []byte) (Result, error) { return readImage(bytes.NewReader(raw), int64(len(raw))) }

// readImage decodes the whole image. One that an API refused would stay in the
// transcript, and have every later request refused too.
func readImage(from io.Reader, size int64) (Result, error) {
	raw, err := readLimited(from, size, maxImageFileBytes)
	if err != nil {
		return Result{}, err
	}
	raw = mendPNG(raw)
	header, format, err := image.DecodeConfig(bytes.NewReader(raw))
	if pixels := int64(header.Width) * int64(header.Height); err == nil && (pixels == 0 || pixels > maxImagePixels) {
		return Result{}, fmt.Errorf("the image is %dx%d, and the limit is %d megapixels; resize it first", header.Width, header.Height, maxImagePixels/1_000_000)
	}
	var picture image.Image
	if err == nil {
		picture, _, err = image.Decode(bytes.NewReader(raw))
	}
	if err != nil {
		return Result{}, fmt.Errorf("the image is damaged or of an unusual kind (%w); convert it to PNG first", err)
	}
	note := fmt.Sprintf("%s image, %dx%d", format, header.Width, header.Height)
	// Not every API takes GIF or WebP.
	if max(header.Width, header.Height) > maxSentEdge || len(raw) > maxSentBytes || format == "gif" || format == "webp" {
		if picture = shrink(picture, maxSentEdge); picture.Bounds().Dx() != header.Width || picture.Bounds().Dy() != header.Height {
			note += fmt.Sprintf(", shown at %dx%d", picture.Bounds().Dx(), picture.Bounds().Dy())
		}
		if raw, format, err = encodeImage(picture, format == "jpeg"); err != nil {
			return Result{}, err
		}
	}
	source := &schemas.ImageSource{Kind: "base64", MediaType: "image/" + format, Data: base64.StdEncoding.EncodeToString(raw)}
	return Result{Content: append(schemas.Text("["+note+"]"), schemas.Block{Type: schemas.BlockImage, Source: source})}, nil
}

// shrink goes by halves at most, so that the quick scaler skips no pixel.
func shrink(picture image.Image, edge int) image.Image {
	for {
		size := picture.Bounds().Size()
		longest := max(size.X, size.Y)
		if longest <= edge {
			return picture
		}
		size = size.Mul(max(edge, longest/2)).Div(longest)
		smaller := image.NewRGBA(image.Rect(0, 0, max(size.X, 1), max(size.Y, 1)))
		draw.ApproxBiLinear.Scale(smaller, smaller.Bounds(), picture, picture.Bounds(), draw.Src, nil)
		picture = smaller
	}
}

// encodeImage prefers PNG, which keeps small text sharp.
func encodeImage(picture image.Image, photo bool) (_ []byte, format string, err error) {
	var encoded bytes.Buffer
	if !photo {
		encoder := png.Encoder{CompressionLevel: png.BestSpeed}
		if err = encoder.Encode(&encoded, picture); err != nil || encoded.Len() <= maxSentBytes {
			return encoded.Bytes(), "png", err
		}
	}
	for quality := 85; ; quality /= 2 {
		encoded.Reset()
		if err = jpeg.Encode(&encoded, picture, &jpeg.Options{Quality: quality}); err != nil || encoded.Len() <= maxSentBytes || quality == 0 {
			return encoded.Bytes(), "jpeg", err
		}
	}
}
