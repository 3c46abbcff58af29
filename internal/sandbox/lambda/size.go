package lambda

import (
	"archive/zip"
	"cmp"

	"github.com/aws/aws-sdk-go-v2/service/lambda/types"

	"skiff/internal/sandbox/wire"
)

const defaultUnzippedLimit = 262_144_000

func limitOverride(a *wire.Account) *uint64 { return wire.Global[uint64](a, "UnzippedLimit") }

// SetUnzippedLimit sets the size that a function with its layers must stay under.
func SetUnzippedLimit(a *wire.Account, bytes uint64) { *limitOverride(a) = bytes }

func unzippedLimit(a *wire.Account) uint64 { return cmp.Or(*limitOverride(a), defaultUnzippedLimit) }

func unzippedSize(reader *zip.Reader) (size uint64) {
	for _, file := range reader.File {
		size += min(file.UncompressedSize64, defaultUnzippedLimit) // so that the sum cannot wrap around
	}
	return size
}

// unzippedSize opens only code that is inline, or was stored in format 1.
func (c code) unzippedSize(blobs *wire.Blobs) (uint64, error) {
	if c.Unzipped > 0 || c.Zip.IsZero() {
		return c.Unzipped, nil
	}
	reader, err := c.open(blobs)
	if err != nil {
		return 0, err
	}
	return unzippedSize(reader), nil
}

// checkTotalSize is asked at each call, so new layers count with the code that
// is there now, and new code with the layers that are there now.
func checkTotalSize(r *wire.Region, own code, attached []types.Layer) error {
	parts := []code{own}
	for _, layer := range attached {
		parts = append(parts, wire.Value(findLayer(r, *layer.Arn)).Code)
	}
	var total uint64
	for _, part := range parts {
		size, err := part.unzippedSize(r.Account.Blobs)
		if err != nil {
			return err
		}
		total += size
	}
	if limit := unzippedLimit(r.Account); total >= limit {
		const format = "Function code combined with layers exceeds the maximum allowed size of %d bytes. " +
			"The actual size is %d bytes."
		return invalidValue(format, limit, total)
	}
	return nil
}
