package archive

import (
	"archive/zip"
	"bytes"
	"context"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/flate"

	"skiff/internal/blob"
	"skiff/internal/cpu"
)

const (
	// A batch is the work of one goroutine, held in memory until its turn.
	// A file larger than that is streamed instead.
	batchSize = 1 << 20

	level          = 2        // nearly the size of the default level, in half the time
	firstDay       = 1<<5 | 1 // 1980-01-01, the earliest date a zip can hold
	zipVersion     = 20       // deflate
	flagDescriptor = 1 << 3   // sizes follow the data, so that it can be streamed
	flagUTF8       = 1 << 11
)

var compressors = sync.Pool{New: func() any {
	compressor, _ := flate.NewWriter(nil, level) // fails only for a bad level
	return compressor
}}

// Write writes a zip of entries, sorted by name. Of two with one name, the later wins.
func Write(ctx context.Context, w io.Writer, entries []Entry) error {
	batches := split(sorted(entries))
	ahead := cpu.Cores() + 1
	var workers sync.WaitGroup
	defer workers.Wait()
	out := zip.NewWriter(w)
	started := 0
	for i, b := range batches {
		for ; started < min(i+ahead, len(batches)); started++ {
			workers.Go(batches[started].compress)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := b.writeTo(out); err != nil {
			return err
		}
		batches[i] = nil
	}
	return out.Close()
}

func sorted(entries []Entry) []Entry {
	entries = slices.Clone(entries)
	slices.Reverse(entries)
	slices.SortStableFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(entries, func(a, b Entry) bool { return a.Name == b.Name })
}

// A batch is a run of entries that are compressed together, ahead of the writer.
type batch struct {
	entries []Entry
	headers []*zip.FileHeader // nil for an entry that is left to the writer
	data    bytes.Buffer
	done    chan error
}

func split(entries []Entry) []*batch {
	var batches []*batch
	var start int
	var size int64
	for i, entry := range entries {
		size += entry.Size
		if size >= batchSize || i == len(entries)-1 {
			batches = append(batches, &batch{entries: entries[start : i+1], done: make(chan error, 1)})
			start = i + 1
			size = 0
		}
	}
	return batches
}

func (b *batch) compress() {
	var err error
	b.headers = make([]*zip.FileHeader, len(b.entries))
	for i, entry := range b.entries {
		if err == nil && entry.packed == nil && entry.Size <= batchSize {
			b.headers[i] = entry.header()
			err = entry.deflate(&b.data, b.headers[i])
		}
	}
	b.done <- err
}

func (b *batch) writeTo(out *zip.Writer) error {
	if err := <-b.done; err != nil {
		return err
	}
	for i, entry := range b.entries {
		header := b.headers[i]
		ready := header != nil
		if !ready {
			header = entry.header()
		}
		w, err := out.CreateRaw(header)
		if err != nil {
			return err
		}
		if ready {
			_, err = w.Write(b.data.Next(int(header.CompressedSize64)))
		} else {
			err = entry.deflate(w, header)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e Entry) header() *zip.FileHeader {
	header := &zip.FileHeader{
		Name:           e.Name,
		Method:         zip.Deflate,
		Flags:          flagDescriptor | flagUTF8,
		CreatorVersion: zipVersion,
		ReaderVersion:  zipVersion,
		ModifiedDate:   firstDay, // CreateRaw does not read Modified
	}
	header.SetMode(e.mode())
	return header
}

// deflate writes the compressed content to w, and its checksum and sizes to header.
func (e Entry) deflate(w io.Writer, header *zip.FileHeader) error {
	if e.packed != nil && e.packed.Method == zip.Deflate {
		raw, err := e.packed.OpenRaw()
		if err != nil {
			return err
		}
		compressed, err := blob.Copy(w, raw)
		setSizes(header, e.packed.CRC32, compressed, e.Size)
		return err
	}
	compressor := compressors.Get().(*flate.Writer)
	defer compressors.Put(compressor)
	counted := &counter{to: w}
	checksum := crc32.NewIEEE()
	compressor.Reset(counted)
	size, err := e.WriteTo(io.MultiWriter(compressor, checksum))
	if err == nil {
		err = compressor.Close()
	}
	setSizes(header, checksum.Sum32(), counted.total, size)
	return err
}

func setSizes(header *zip.FileHeader, checksum uint32, compressed, size int64) {
	const limit = 1<<32 - 1
	header.CRC32 = checksum
	header.CompressedSize64 = uint64(compressed)
	header.UncompressedSize64 = uint64(size)
	header.CompressedSize = uint32(min(compressed, limit)) //nolint:staticcheck // the descriptor is written from it
	header.UncompressedSize = uint32(min(size, limit))     //nolint:staticcheck // the descriptor is written from it
}

type counter struct {
	to    io.Writer
	total int64
}

func (c *counter) Write(data []byte) (int, error) {
	n, err := c.to.Write(data)
	c.total += int64(n)
	return n, err
}
