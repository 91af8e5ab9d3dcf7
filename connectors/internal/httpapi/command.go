package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/shlex"
)

// commandLogin runs a program that prints a token. Errors quote neither its
// arguments nor its standard output, since both may hold secrets.
func commandLogin(command string) (Login, error) {
	args, err := shlex.Split(command)
	if err != nil || len(args) == 0 {
		return nil, errors.New("the Token Command is blank or has an open quote")
	}
	return func(ctx context.Context, c *Client) (Token, error) {
		ctx, cancel := context.WithTimeout(ctx, c.timeout)
		defer cancel()
		stdout, stderr := head{room: 1 << 20}, head{room: 4 << 10}
		cmd := exec.CommandContext(ctx, args[0], args[1:]...)
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
		if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			var printed struct {
				Message string `json:"message"`
			}
			_ = Unmarshal(stdout.data, &printed)
			detail := cmp.Or(printed.Message, strings.TrimSpace(string(stderr.data)), "it gave no reason")
			return Token{}, fmt.Errorf("the Token Command %s failed (%w): %s", args[0], cmp.Or(ctx.Err(), err), detail)
		}
		return printedToken(bytes.TrimSpace(stdout.data))
	}, nil
}

// printedToken reads a bare token, or the JSON of the az and sf tools.
func printedToken(out []byte) (Token, error) {
	var printed struct {
		Access    string         `json:"accessToken"`
		OAuth     string         `json:"access_token"`
		ExpiresOn jsontext.Value `json:"expires_on"`
		Result    struct {
			Access      string `json:"accessToken"`
			InstanceURL string `json:"instanceUrl"`
		} `json:"result"`
	}
	token := Token{Access: strings.Trim(string(out), `"`)}
	if bytes.HasPrefix(out, []byte("{")) {
		if Unmarshal(out, &printed) != nil {
			return Token{}, errors.New("the Token Command printed broken JSON")
		}
		token = Token{Access: cmp.Or(printed.Access, printed.OAuth, printed.Result.Access), BaseURL: printed.Result.InstanceURL}
		if seconds, err := strconv.ParseInt(Text(printed.ExpiresOn), 10, 64); err == nil {
			token.Expiry = time.Unix(seconds, 0)
		}
	}
	switch {
	case strings.HasPrefix(token.Access, "[REDACTED]"):
		return Token{}, errors.New("the Token Command hid the token; use sf org auth show-access-token --json")
	case !isToken(token.Access):
		return Token{}, errors.New("the Token Command must print only a token, or JSON with an accessToken")
	}
	return token, nil
}

// head keeps the start of what is written to it.
type head struct {
	data []byte
	room int
}

func (h *head) Write(p []byte) (int, error) {
	h.data = append(h.data, p[:min(len(p), h.room-len(h.data))]...)
	return len(p), nil
}
