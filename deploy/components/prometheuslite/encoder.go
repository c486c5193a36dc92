package prometheuslite

import (
	"bufio"
	"bytes"
	"net/http"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/munnerz/goautoneg"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// encoding is the form in which a client wants the page.
type encoding struct {
	format expfmt.Format
	gzip   bool
}

func negotiate(header http.Header) (contentType expfmt.Format, e encoding) {
	contentType = expfmt.NegotiateAccept(header, expfmt.FmtProtoDelim, expfmt.FmtText)
	// Translated names are valid in every escaping scheme, so expfmt need not check them.
	return contentType, encoding{format: contentType.WithEscapingScheme(model.NoEscaping), gzip: acceptsGzip(header)}
}

func acceptsGzip(header http.Header) bool {
	// Codings are weighted as media types are, but the parser wants a subtype.
	var asTypes []string
	for coding := range strings.SplitSeq(header.Get("Accept-Encoding"), ",") {
		asTypes = append(asTypes, "coding/"+strings.TrimSpace(coding))
	}
	return slices.ContainsFunc(goautoneg.ParseAccept(strings.Join(asTypes, ",")), func(a goautoneg.Accept) bool {
		return strings.EqualFold(a.SubType, "gzip") && a.Q > 0
	})
}

// encoder writes pages. It keeps the compressor's tables from one page to the next.
type encoder struct {
	compressor *gzip.Writer
	// buffer gathers expfmt's many small writes.
	buffer bufio.Writer
}

func (enc *encoder) encode(families []*dto.MetricFamily, e encoding) ([]byte, error) {
	var page bytes.Buffer
	if !e.gzip {
		enc.buffer.Reset(&page)
		defer enc.buffer.Reset(nil) // Or it would keep the page alive.
		err := enc.write(families, e.format)
		return page.Bytes(), err
	}
	if enc.compressor == nil {
		enc.compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	}
	enc.compressor.Reset(&page)
	enc.buffer.Reset(enc.compressor)
	err := enc.write(families, e.format)
	if err != nil {
		return nil, err
	}
	err = enc.compressor.Close()
	return page.Bytes(), err
}

func (enc *encoder) write(families []*dto.MetricFamily, format expfmt.Format) error {
	out := expfmt.NewEncoder(&enc.buffer, format)
	for _, family := range families {
		err := out.Encode(family)
		if err != nil {
			return err
		}
	}
	return enc.buffer.Flush()
}
