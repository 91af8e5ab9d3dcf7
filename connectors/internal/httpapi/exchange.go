package httpapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/crmbulk/crmbulk/connectors"
)

// The largest replies, after decompression: one held in memory, and one that
// Request.Stream consumes.
const (
	MaxReplyBytes  = 128 << 20
	MaxStreamBytes = 2 << 30
)

// Codes of the faults that this package finds.
const (
	CodeUnreachable = "UNREACHABLE"
	CodeNoReply     = "NO_REPLY"
	CodeTimeout     = "TIMEOUT"
	CodeBadReply    = "BAD_REPLY"
	CodeHugeReply   = "REPLY_TOO_LARGE"
	CodeForeignHost = "FOREIGN_HOST"
	CodeTLS         = "TLS"
	CodeLogin       = "LOGIN_FAILED"
)

// exchange makes one round trip. It calls the transport directly, so there are
// no cookies and no redirects.
func (c *Client) exchange(ctx context.Context, req *Request, address string, header http.Header) (*Reply, error) {
	var connecting atomic.Bool
	var begun, ended atomic.Int32 // writes of the request
	timed, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	timed = httptrace.WithClientTrace(timed, &httptrace.ClientTrace{
		GetConn:      func(string) { connecting.Store(true) },
		GotConn:      func(httptrace.GotConnInfo) { connecting.Store(false); begun.Add(1) },
		WroteRequest: func(httptrace.WroteRequestInfo) { ended.Add(1) },
	})
	out, err := c.build(timed, req, address, header)
	if err != nil {
		return nil, err
	}

	start := time.Now()
	reply, err := c.roundTrip(out, req)
	req.inUse = req.inUse || ended.Load() < max(1, begun.Load())
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = ctx.Err()
	default:
		err = c.broken(err, out.URL.Host, req.Write, connecting.Load(), timed.Err() != nil)
	}
	if c.logger.Enabled(ctx, slog.LevelDebug) {
		// The query is left out: it may hold customers' values.
		result := slog.Any("error", err)
		if err == nil {
			result = slog.Int("status", reply.Status)
		}
		c.logger.DebugContext(ctx, "request", "method", out.Method, "url", c.Scrub(out.URL.Host+out.URL.EscapedPath()),
			"bytes", out.ContentLength, "elapsed", time.Since(start), result)
	}
	return reply, err
}

func (c *Client) build(ctx context.Context, req *Request, address string, header http.Header) (*http.Request, error) {
	out, err := http.NewRequestWithContext(ctx, req.Method, address, bytes.NewReader(req.Body))
	if err != nil || out.URL.Host == "" {
		return nil, c.Faultf(connectors.Denied, CodeForeignHost, "there is no usable address for %s; check Url", c.service.Name)
	}
	if err := c.checkURL(out.URL); err != nil {
		return nil, err
	}
	if req.Stored != nil && req.Stored.Size() > 0 {
		open := func() io.ReadCloser { return io.NopCloser(io.NewSectionReader(req.Stored, 0, req.Stored.Size())) }
		out.Body, out.ContentLength, out.GetBody = open(), req.Stored.Size(), func() (io.ReadCloser, error) { return open(), nil }
	}
	if req.Write {
		// A transport cannot replay a body that it cannot get again.
		out.GetBody = nil
	}
	header.Set("User-Agent", "crmbulk")
	out.Header = header
	return out, nil
}

func (c *Client) roundTrip(out *http.Request, req *Request) (*Reply, error) {
	resp, err := c.transport.RoundTrip(out)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply := &Reply{Status: resp.StatusCode, Header: resp.Header, client: c, write: req.Write}
	if req.Stream != nil && reply.OK() {
		if err := req.Stream(reply, http.MaxBytesReader(nil, resp.Body, MaxStreamBytes)); err != nil {
			return nil, err
		}
		return reply, nil
	}
	buf := bytes.NewBuffer(Buffer())
	if _, err := buf.ReadFrom(http.MaxBytesReader(nil, resp.Body, MaxReplyBytes)); err != nil {
		return nil, err
	}
	if reply.Body = buf.Bytes(); !reply.OK() {
		reply.Body = c.secrets.scrubBody(reply.Body)
	}
	return reply, nil
}

// broken names the fault of an exchange that gave no whole reply.
func (c *Client) broken(err error, host string, write, connecting, timedOut bool) *connectors.Fault {
	if f, ok := errors.AsType[*connectors.Fault](err); ok && !timedOut {
		return f
	}
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	_, noAddress := errors.AsType[*net.DNSError](err)
	op, isOp := errors.AsType[*net.OpError](err)
	huge, isHuge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case badCertificate, notTLS && connecting:
		return c.Faultf(connectors.Denied, CodeTLS, "no secure connection to %s: %v", host, err)
	case connecting, noAddress, isOp && op.Op == "dial":
		return c.Faultf(connectors.Unavailable, CodeUnreachable, "cannot reach %s: %v", host, err)
	case timedOut:
		return c.Faultf(connectors.TimedOut, CodeTimeout, "%s did not reply within the Timeout of %v", host, c.timeout)
	case isHuge:
		kind := connectors.TooBig
		if write {
			kind = connectors.Lost
		}
		return c.Faultf(kind, CodeHugeReply, "the reply from %s is over the limit of %d MiB", host, huge.Limit>>20)
	}
	return c.Faultf(unanswered(write), CodeNoReply, "no whole reply from %s: %v", host, err)
}

// unanswered is the kind of fault for a request that left and got no usable reply.
func unanswered(write bool) connectors.FaultKind {
	if write {
		return connectors.Lost
	}
	return connectors.Unavailable
}
