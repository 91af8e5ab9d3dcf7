package driver

import (
	"cmp"
	"context"
	"log/slog"
)

func (c *Config) logger() *slog.Logger {
	least := [...]slog.Level{slog.LevelWarn, slog.LevelInfo, slog.LevelDebug}[c.LogLevel]
	return slog.New(levelled{cmp.Or(c.Logger, slog.Default()).Handler(), least})
}

// levelled lets Log Level decide what a handler gets. One that takes warnings
// also gets the detail asked for, or Log Level=2 would do nothing by default.
type levelled struct {
	slog.Handler
	least slog.Level
}

func (h levelled) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= h.least && h.Handler.Enabled(ctx, max(level, slog.LevelWarn))
}

func (h levelled) WithAttrs(attrs []slog.Attr) slog.Handler {
	return levelled{h.Handler.WithAttrs(attrs), h.least}
}

func (h levelled) WithGroup(name string) slog.Handler {
	return levelled{h.Handler.WithGroup(name), h.least}
}
