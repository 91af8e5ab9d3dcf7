package driver

// SetPushdown lets a test compare answers with those over whole tables.
func (s *Session) SetPushdown(on bool) { s.sqlite().NoPushdown = !on }
