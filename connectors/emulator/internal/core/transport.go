package core

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

// maxBody is above the largest request that any of the services takes.
const maxBody = 160 << 20

// delivery is what reaches the client. Its zero value is a dropped connection.
type delivery struct {
	status int
	header http.Header
	length int64 // as announced; -1 if not
	body   io.Reader
}

// spoil applies the faults that strike after the service has answered.
func (x *Exchange) spoil(r Response) delivery {
	kind := x.Fault.Kind
	switch kind {
	case DropReply, Hang, DropRequest, CommitLate:
		return delivery{}
	case CutReply, HalfReply:
		if len(r.Body) == 0 {
			return delivery{}
		}
	case BadGateway:
		r = Response{Status: http.StatusBadGateway, Body: []byte("<html><body><h1>502 Bad Gateway</h1></body></html>\r\n")}.With("Content-Type", "text/html")
	}
	d := delivery{status: r.Status, header: http.Header{}, length: int64(len(r.Body)), body: bytes.NewReader(r.Body)}
	maps.Copy(d.header, r.Header)
	d.header.Set("Date", time.Now().UTC().Format(http.TimeFormat))
	switch kind {
	case CutReply:
		d.body = io.MultiReader(io.LimitReader(d.body, d.length/2), cut{})
	case HalfReply:
		d.body, d.length = io.LimitReader(d.body, d.length/2), d.length/2
	case EndlessReply:
		d.status, d.length = http.StatusOK, -1
		d.body = io.MultiReader(io.LimitReader(d.body, int64(len(r.Body)/2)), endless{x})
	}
	return d
}

type cut struct{}

func (cut) Read([]byte) (int, error) { return 0, io.ErrUnexpectedEOF }

type endless struct{ x *Exchange }

func (e endless) Read(p []byte) (int, error) {
	if !e.x.org.open() {
		return 0, io.ErrUnexpectedEOF
	}
	for i := range p {
		p[i] = ' '
	}
	return len(p), e.x.Request.Context().Err()
}

// exchange hands the request to the service, and waits for a delivery or the end of its context.
func (o *Org) exchange(r *http.Request, scheme string) (delivery, error) {
	var body bytes.Buffer
	if r.Body != nil {
		body.Grow(int(min(max(r.ContentLength, 0), maxBody)) + bytes.MinRead)
		_, err := body.ReadFrom(io.LimitReader(r.Body, maxBody+1))
		if err = errors.Join(err, r.Body.Close()); err != nil {
			return delivery{}, err
		}
	}
	if body.Len() > maxBody {
		return delivery{status: http.StatusRequestEntityTooLarge, header: http.Header{}, body: http.NoBody}, nil
	}
	ctx := r.Context()
	if ctx.Err() != nil {
		return delivery{}, context.Cause(ctx)
	}
	x := &Exchange{Request: r.Clone(ctx), Body: body.Bytes(), org: o, start: time.Now(), delivery: make(chan delivery, 1)}
	x.Request.Host, x.Request.Body = cmp.Or(r.Host, r.URL.Host), io.NopCloser(bytes.NewReader(x.Body))
	x.Request.Method, x.Request.RequestURI = cmp.Or(r.Method, http.MethodGet), r.URL.RequestURI()
	x.Base = scheme + "://" + x.Request.Host
	if !o.Go(x.run) {
		return delivery{}, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	}
	select {
	case d := <-x.delivery:
		if d.status != 0 {
			return d, nil
		}
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return delivery{}, context.Cause(ctx)
	}
	return delivery{}, &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
}

// ServeHTTP serves the org over real connections.
func (o *Org) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	scheme := "http"
	if r.TLS != nil {
		scheme = "https"
	}
	d, err := o.exchange(r, scheme)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), d.header)
	if d.length > 0 {
		w.Header().Set("Content-Length", strconv.FormatInt(d.length, 10))
	}
	w.WriteHeader(d.status)
	if _, err := io.Copy(w, d.body); err != nil {
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}
}

// RoundTrip serves the org in memory, whatever host the request names.
func (o *Org) RoundTrip(r *http.Request) (*http.Response, error) {
	d, err := o.exchange(r, r.URL.Scheme)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for name, values := range d.header {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return &http.Response{
		Status: fmt.Sprintf("%d %s", d.status, http.StatusText(d.status)), StatusCode: d.status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, ContentLength: d.length, Body: io.NopCloser(d.body), Request: r,
	}, nil
}
